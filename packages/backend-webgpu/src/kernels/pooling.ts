/**
 * Pooling, with a thread for each element of the result. Backward, an input looks through the windows that can cover it,
 * so no two threads add to one sum. Every call has three dims here, of which the first may have size 1.
 */
import { type AvgPoolAttrs, isFloating, type Kernels, numel, type PoolAttrs, type Spec } from '@sconce/core/backend';
import type { GpuBuffer, GpuView } from '../runtime/memory.js';
import { blank, type Runtime } from '../runtime/runtime.js';
import { wordsOf } from '../wgsl/render.js';
import { entry, type Shader } from '../wgsl/shader.js';
import { THREADS } from './map.js';
import { LONGEST_FOLD } from './team.js';

/** Declares the window of output `o`: the inputs from `first` up to `end`, `dilation` apart, and its `divisor`. */
const WINDOW = `
  var first = o * stride - padding;
  var end = first + reach;
  if (adaptive != 0u) { first = o * inputs / outputs; end = ((o + 1) * inputs + outputs - 1) / outputs; }
  let padded = min(end, inputs + padding) - first;
  first += (max(-first, vec3i()) + dilation - 1) / dilation * dilation;
  end = min(end, inputs);
  let counted = select(end - first, padded, counts_padding != 0u);
  let divisor = select(f32(counted.x * counted.y * counted.z), bitcast<f32>(given_divisor), given_divisor != 0u);`;

/** Declares `low` and `high`, between which are the outputs whose windows span the input `own`. */
const COVERING = `
  var low = max(own + padding - reach + stride, vec3i()) / stride;
  var high = min((own + padding) / stride + 1, outputs);
  if (adaptive != 0u) { low = own * outputs / inputs; high = ((own + 1) * outputs + inputs - 1) / inputs; }`;

/** Loops over a box of the plane that has `sizes`. `body` has the `place` in the plane, and the element's position `at`. */
const eachIn = (sizes: string, from: string, to: string, step: string, body: string) => `
  for (var x = ${from}.x; x < ${to}.x; x += ${step}.x) {
    for (var y = ${from}.y; y < ${to}.y; y += ${step}.y) {
      for (var z = ${from}.z; z < ${to}.z; z += ${step}.z) {
        let place = u32((x * ${sizes}.y + y) * ${sizes}.z + z);
        let at = plane * u32(${sizes}.x * ${sizes}.y * ${sizes}.z) + place;
        ${body}
      }
    }
  }`;

const overWindow = (body: string) => `let o = own; ${WINDOW} ${eachIn('inputs', 'first', 'end', 'dilation', body)}`;

const sumOverOutputs = (body: string, output: number) =>
  `var sum = 0.0; ${COVERING} ${eachIn('outputs', 'low', 'high', 'vec3i(1)', body)} store${output}(thread, sum);`;

/** What a thread does for the element at `own` in its `plane`. */
const BODIES = {
  max_pool: (shader: Shader) => `
    var best = 0.0;
    var winner = 0xffffffffu;
    ${overWindow(`
      let value = load0(at);
      if ((winner == 0xffffffffu) | is_nan(value) | lt_f32(best, value)) { best = value; winner = place; }`)}
    store1(thread, best);
    ${shader.dtypes.length > 2 ? 'store2(thread, vec2u(winner, 0u));' : ''}`,
  avg_pool: () => `var sum = 0.0; ${overWindow('sum += load0(at);')} store1(thread, sum / divisor);`,
  max_pool_backward: () => sumOverOutputs('if (load1(at).x == own_place) { sum += load0(at); }', 2),
  avg_pool_backward: () => sumOverOutputs(`let o = vec3i(x, y, z); ${WINDOW} sum += load0(at) / divisor;`, 1),
};

type Name = keyof typeof BODIES;

function generate(shader: Shader, name: Name): string {
  const names = shader.name('total', 'adaptive', 'counts_padding', 'given_divisor');
  const vectors = ['inputs', 'outputs', 'reach', 'stride', 'padding', 'dilation'].map((vector) => {
    const first = shader.claim(3);
    return `let ${vector} = vec3i(vec3u(word(${first}u), word(${first + 1}u), word(${first + 2}u)));`;
  });
  return entry(
    THREADS,
    `${names}
    ${vectors.join('\n')}
    if (thread >= total) { return; }
    let sizes = vec3u(${name.endsWith('backward') ? 'inputs' : 'outputs'});
    let plane = thread / (sizes.x * sizes.y * sizes.z);
    let own_place = thread - plane * sizes.x * sizes.y * sizes.z;
    let line = own_place / sizes.z;
    let own = vec3i(vec3u(line / sizes.y, line % sizes.y, own_place - line * sizes.z));
    ${BODIES[name](shader)}`,
  );
}

/** Whether the coordinates fit in 32 bits, and no thread has a long loop. */
function suits(name: Name, { inputSize, outputSize, sliding }: PoolAttrs, reach: readonly number[]): boolean {
  const backward = name.endsWith('backward');
  const turns = inputSize.map((inputs, d) => {
    const outputs = outputSize[d];
    if (!sliding) return Math.ceil(backward ? outputs / inputs : inputs / outputs);
    return backward ? Math.min(Math.ceil(reach[d] / sliding.stride[d]), outputs) : sliding.kernelSize[d];
  });
  const furthest = inputSize.map((inputs, d) => ((sliding?.stride[d] ?? inputs) + 1) * (outputSize[d] + 1) + reach[d]);
  return numel(turns) <= LONGEST_FOLD && Math.max(...furthest) < 2 ** 30;
}

const inThreeDims = (values: readonly number[] | undefined, missing: number) =>
  [missing, missing, missing, ...(values ?? [])].slice(-3);

export function poolingKernels(runtime: Runtime): Kernels<GpuBuffer> {
  function pool(
    name: Name,
    inputs: readonly GpuView[],
    attrs: PoolAttrs & Partial<AvgPoolAttrs>,
    specs: readonly Spec[],
  ) {
    const { inputSize, outputSize, sliding } = attrs;
    const reach = inputSize.map((_, d) => (sliding ? (sliding.kernelSize[d] - 1) * sliding.dilation[d] + 1 : 1));
    if (!isFloating(inputs[0].dtype) || !suits(name, attrs, reach)) return undefined;
    const outputs = specs.map(({ dtype, shape }) => blank(dtype, shape));
    const total = numel(specs[0].shape);
    runtime.launch({
      op: name.startsWith('max') ? 'maxPool' : 'avgPool',
      family: BODIES[name],
      inputs,
      outputs,
      overwrites: true,
      parameters: [
        total,
        Number(!sliding),
        Number(attrs.countIncludePad === true),
        ...wordsOf(attrs.divisorOverride ?? 0, 'float32'),
        ...[inputSize, outputSize, reach, sliding?.stride].flatMap((values) => inThreeDims(values, 1)),
        ...inThreeDims(sliding?.padding, 0),
        ...inThreeDims(sliding?.dilation, 1),
      ],
      groups: Math.ceil(total / THREADS),
      generate: (shader) => generate(shader, name),
    });
    return { outputs };
  }

  return {
    max_pool: (inputs, attrs, specs) => pool('max_pool', inputs, attrs, specs),
    max_pool_backward: (inputs, attrs, specs) =>
      attrs.fractional ? undefined : pool('max_pool_backward', inputs, attrs, specs),
    avg_pool: (inputs, attrs, specs) => pool('avg_pool', inputs, attrs, specs),
    avg_pool_backward: (inputs, attrs, specs) => pool('avg_pool_backward', inputs, attrs, specs),
  };
}
