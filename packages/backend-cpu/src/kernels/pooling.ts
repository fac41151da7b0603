/** Pooling, forward and backward. This file lays out the tables that `pooling-kernel.ts` reads. */
import {
  computeType,
  contiguousStrides,
  coveringWindows,
  elementSize,
  type FractionalPoolAttrs,
  isFloating,
  type Kernels,
  numel,
  type PoolAttrs,
  type Shape,
  type Spec,
  type Windows,
  windowsAlong,
} from '@sconce/core/backend';
import { nestKey, pushNest } from '../codegen/nest.js';
import { LANES } from '../codegen/vec.js';
import type { CpuBuffer } from '../memory/arena.js';
import { addressOf, blank, type CpuView, type Runtime, startOf } from '../runtime.js';
import { GROUP, generateMaxPoolBackward, generatePool, OUTER_ENTRY, type PoolPlan } from './pooling-kernel.js';
import { Workspace } from './workspace.js';

const MOST_UNROLLED = 3;

/** The windows along each dim of planes of `inputSize`: one set for all planes, or one for each. */
interface Geometry {
  readonly inputSize: Shape;
  readonly sets: readonly (readonly Windows[])[];
  readonly dilation?: readonly number[];
}

/** Writes the groups of a row from `at` on. Regular windows have `width` taps and are `step` apart. */
function writeGroups(table: Int32Array, at: number, windows: Windows, step: number, width: number): void {
  const { starts, counts, divisors } = windows;
  for (let first = 0; first < starts.length; first += LANES, at += GROUP.size) {
    // Spare lanes may read a little past the row. See Note [Reading past the end].
    let regular = step <= 2 || first + LANES <= starts.length;
    let widest = 0;
    for (let lane = 0; lane < LANES; lane++) {
      const o = Math.min(first + lane, starts.length - 1);
      table[at + GROUP.starts + lane] = starts[o];
      table[at + GROUP.counts + lane] = counts[o];
      table[at + GROUP.divisors + lane] = divisors[o];
      regular &&= counts[o] === width && starts[o] === starts[first] + (o - first) * step;
      widest = Math.max(widest, counts[o]);
    }
    table[at + GROUP.width] = widest;
    table[at + GROUP.regular] = Number(regular);
  }
}

function writeEntries(table: Int32Array, at: number, { starts, counts, divisors }: Windows): void {
  for (let o = 0; o < starts.length; o++) {
    table[at++] = starts[o];
    table[at++] = counts[o];
    table[at++] = divisors[o];
  }
}

/** Pools `input` into the first of `outputs`. A second gets the indices. */
function pool(
  space: Workspace,
  fold: 'mean' | 'max',
  input: CpuView,
  [output, indices]: readonly CpuView[],
  { inputSize, sets, dilation }: Geometry,
): void {
  const { runtime } = space;
  const outer = inputSize.length - 1;
  const outputSize = sets[0].map(({ starts }) => starts.length);
  const [length, planes] = [outputSize[outer], numel(output.shape) / numel(outputSize)];
  // The middle of a row is the furthest from the padding.
  const { starts, counts } = sets[0][outer];
  const middle = length >> 1;
  const [step, width] = [middle > 0 ? Math.max(starts[middle] - starts[middle - 1], 0) : 1, counts[middle]];

  // A set's table has the groups of a row, and then the entries of each outer dim.
  const sections = [0, Math.ceil(length / LANES) * GROUP.size];
  for (let d = 0; d < outer; d++) sections.push(sections[d + 1] + outputSize[d] * OUTER_ENTRY);
  const setSize = sections.pop() as number;
  const table = space.own(blank('int32', [sets.length * setSize]));
  runtime.arena.hold([input, output, indices ?? output, table]);
  const words = runtime.arena.array('int32') as Int32Array;
  for (const [i, set] of sets.entries()) {
    const at = startOf(table) + i * setSize;
    writeGroups(words, at, set[outer], step, width);
    for (let d = 0; d < outer; d++) writeEntries(words, at + sections[d + 1], set[d]);
  }

  const sizes = [planes, ...outputSize.slice(0, outer)];
  const ofPlane = (bytes: number) => sizes.map((_, d) => (d === 0 ? bytes : 0));
  const ofRow = (bytes: number) => contiguousStrides(sizes).map((stride) => stride * length * bytes);
  const ofSet = ofPlane(sets.length > 1 ? 4 * setSize : 0);
  const strides = [
    ofPlane(numel(inputSize) * elementSize(input.dtype)),
    ofRow(elementSize(output.dtype)),
    ofRow(8),
    ...sections.map((_, d) => (d === 0 ? ofSet : ofSet.with(d, 4 * OUTER_ENTRY))),
  ];
  const plan: PoolPlan = {
    mode: indices ? 'argmax' : fold,
    from: input.dtype,
    to: output.dtype,
    step: Math.min(step, 3),
    unrolled: width <= MOST_UNROLLED ? width : 0,
    outer,
    rows: { sizes: sizes.toReversed(), strides: strides.map((operand) => operand.toReversed()) },
  };
  const key = `${plan.mode}${plan.from}${plan.to}${plan.step}${plan.unrolled},${nestKey(plan.rows)}`;
  const kernel = runtime.kernel(generatePool, key, (params) => generatePool(params, plan));
  const args = [input, output, indices ?? output].map(addressOf);
  for (const section of sections) args.push(addressOf(table) + 4 * section);
  args.push(length, dilation?.[outer] ?? 1, step * elementSize(input.dtype));
  const pitches = contiguousStrides(inputSize);
  for (let d = 0; d < outer; d++) args.push(pitches[d], pitches[d] * (dilation?.[d] ?? 1));
  pushNest(args, plan.rows);
  const taps = sets[0].reduce((product, windows) => product * windows.counts[windows.counts.length >> 1], 1);
  runtime.launch(kernel, args, numel(sizes), numel(sizes) * (length + LANES) * (0.3 * taps + 0.5));
}

const windowsOf = (attrs: PoolAttrs) => attrs.inputSize.map((_, d) => windowsAlong(attrs, d));

/** Each plane's windows. `samples` has its compute type. */
function fractionalWindows(runtime: Runtime, samples: CpuView, attrs: FractionalPoolAttrs): Windows[][] {
  const { inputSize, outputSize, kernelSize } = attrs;
  const rank = inputSize.length;
  const values = runtime.arena.read(samples.buffer, samples.offset, numel(samples.shape)) as Float32Array;
  const round = samples.dtype === 'float32' ? Math.fround : Number;
  const counts = outputSize.map((size, d) => new Int32Array(size).fill(kernelSize[d]));
  return Array.from({ length: values.length / rank }, (_, plane) =>
    outputSize.map((size, d) => {
      const sample = values[plane * rank + (rank === 2 ? 1 - d : d)];
      const last = inputSize[d] - kernelSize[d];
      const step = round(last / (size - 1));
      const shift = Math.trunc(round(sample * step));
      const starts = counts[d].map((_, o) => {
        const start = Math.trunc(round(round(o + sample) * step)) - shift;
        // A sample outside [0, 1) must not lead outside the input.
        return o < size - 1 && start < last ? Math.max(start, 0) : last;
      });
      return { starts, counts: counts[d], divisors: counts[d] };
    }),
  );
}

export function poolingKernels(runtime: Runtime): Kernels<CpuBuffer> {
  function run(specs: readonly Spec[], compute: Parameters<typeof Workspace.run>[2]) {
    if (!isFloating(specs[0].dtype)) return undefined;
    return Workspace.run(runtime, specs, (space, outputs) => {
      // An output that is too large is refused before any table is made for it.
      runtime.arena.hold(outputs);
      compute(space, outputs);
    });
  }

  return {
    max_pool: ([input], attrs, specs) =>
      run(specs, (space, outputs) => {
        const geometry = { inputSize: attrs.inputSize, sets: [windowsOf(attrs)], dilation: attrs.sliding?.dilation };
        pool(space, 'max', input, outputs, geometry);
      }),

    fractional_max_pool: ([input, samples], attrs, specs) =>
      run(specs, (space, outputs) => {
        const sets = fractionalWindows(runtime, space.widened(samples), attrs);
        pool(space, 'max', input, outputs, { inputSize: attrs.inputSize, sets });
      }),

    max_pool_backward: ([given, indices], { inputSize, outputSize }, specs) =>
      run(specs, (space, [output]) => {
        const { dtype } = output;
        const operands = [space.widened(given), indices, output];
        const kernel = runtime.kernel(generateMaxPoolBackward, dtype, (params) =>
          generateMaxPoolBackward(params, dtype),
        );
        runtime.arena.hold(operands);
        const [pooled, length] = [numel(outputSize), numel(inputSize)];
        const planes = numel(output.shape) / length;
        runtime.launch(kernel, [...operands.map(addressOf), pooled, length], planes, planes * (pooled + 0.1 * length));
      }),

    avg_pool: ([input], attrs, specs) =>
      run(specs, (space, outputs) =>
        pool(space, 'mean', input, outputs, { inputSize: attrs.inputSize, sets: [windowsOf(attrs)] }),
      ),

    // Each input's gradient is a sum over a run of windows, which is again a pooling.
    avg_pool_backward: ([grad], attrs, specs) =>
      run(specs, (space, outputs) => {
        const { inputSize, outputSize } = attrs;
        const windows = windowsOf(attrs);
        const covering = windows.map((ofDim, d) => coveringWindows(ofDim, inputSize[d]));
        let shares = grad;
        if (windows.every(({ divisors }) => divisors.every((divisor) => divisor === divisors[0]))) {
          for (const [d, { divisors }] of covering.entries()) divisors.fill(windows[d].divisors[0]);
        } else {
          shares = space.own(blank(computeType(grad.dtype), grad.shape));
          const singles = windows.map(({ divisors }) => ({
            starts: divisors.map((_, o) => o),
            counts: divisors.map(() => 1),
            divisors,
          }));
          pool(space, 'mean', grad, [shares], { inputSize: outputSize, sets: [singles] });
        }
        pool(space, 'mean', shares, outputs, { inputSize: outputSize, sets: [covering] });
      }),
  };
}
