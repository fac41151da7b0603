/**
 * The kernels for contractions with too few columns to fill a tile, as in a depthwise convolution. Each column is a batch
 * of its own, and vectors run along the image. That is the rows, or the depth for a weight's gradient.
 */
import { computeType, type DType, elementSize, type LoopNest } from '@sconce/core/backend';
import { local, type Value, when } from '../../assembler/function.js';
import { i32 } from '../../assembler/instructions.js';
import type { Params } from '../../codegen/kernel.js';
import { advance, forRange, least } from '../../codegen/loops.js';
import { laneMask, type Spacing, Stream, spacingOf } from '../../codegen/stream.js';
import { LANES, Vec } from '../../codegen/vec.js';
import { type Runtime, scratchAddress } from '../../runtime.js';
import {
  ALL_OPERANDS,
  type Contraction,
  type Dim,
  holdOperands,
  nestOf,
  Offsets,
  placeTables,
  pushOffsets,
  sizeOf,
  type Table,
} from './contraction.js';

/** The most vectors in a task, and the most taps: the size of the role that vectors do not run along. */
const [VECTORS, TAPS] = [512, 2048];
/** Vectors are read whole, so their stride must keep them within the slack. See Note [Reading past the end]. */
const WIDEST_STRIDE = 1024;
const NANOSECONDS_PER_VECTOR_TAP = 0.3;

/** The operand besides `a` that varies along the vectors. The remaining one varies along the taps. */
type Partner = 'out' | 'b';
const remaining = (partner: Partner) => (partner === 'out' ? 'b' : 'out');

/** A task, in a kernel being generated. */
interface Task {
  readonly a: Value;
  readonly b: Value;
  readonly out: Value;
  readonly bias: Vec;
  readonly vectors: Value;
  readonly taps: Value;
  /** For each tap, the offsets of `a` and of the remaining operand. */
  readonly tapA: Table;
  readonly tapOther: Table;
  /** Vector `v + skip` of `a` and of the partner, and how many elements its run has left. */
  vector(v: Value, skip: number): { a: Stream; partner: Stream; left: Value };
}

/** Four vectors of outputs at a time, each a sum over the taps. */
function alongRows({ b, bias, vectors, taps, tapA, tapOther, vector }: Task, dtype: DType): void {
  forRange(0, vectors, 4, (v) => {
    const places = [0, 1, 2, 3].map((skip) => vector(v, skip));
    const sums = places.map(() => bias.variable());
    forRange(0, taps, 1, (t) => {
      const weight = new Stream(dtype, i32.add(b, tapOther.get(t)), 0).load(0);
      const offset = local(tapA.get(t));
      for (const [i, { a }] of places.entries())
        sums[i].set(a.from(i32.add(a.address, offset)).load(0).madd(weight, sums[i]));
    });
    for (const [i, { partner, left }] of places.entries())
      when(
        i32.geU(left, LANES),
        () => partner.store(0, sums[i]),
        () => partner.store(0, sums[i], left),
      );
  });
}

/** Three taps at a time, each a sum over the vectors. */
function alongDepth({ out, vectors, taps, tapA, tapOther, vector }: Task, dtype: DType): void {
  forRange(0, taps, 3, (t) => {
    const offsets = [0, 1, 2].map((skip) => local(tapA.get(t, skip)));
    const sums = offsets.map(() => Vec.constant(computeType(dtype), 0).variable());
    forRange(0, vectors, 1, (v) => {
      const { a, partner, left } = vector(v, 0);
      const [factor, mask] = [partner.load(0), laneMask(left)];
      for (const [i, offset] of offsets.entries())
        sums[i].set(sums[i].add(mask.select(a.from(i32.add(a.address, offset)).load(0).mul(factor), 0)));
    });
    for (const [i, sum] of sums.entries())
      new Stream(dtype, i32.add(out, tapOther.get(t, i))).store(
        0,
        sum.across((x, y) => x.add(y)),
        1,
      );
  });
}

function generate(params: Params, dtype: DType, partner: Partner, spacings: readonly Spacing[]): void {
  const bases = params.ints(4);
  const [total, taps, batchCount, run, partStride] = params.ints(5);
  const steps = params.ints(2);
  const batches = new Offsets(params, dtype, ALL_OPERANDS);
  const vectorOffsets = new Offsets(params, dtype, ['a', partner, 'lane']);
  const tapOffsets = new Offsets(params, dtype, ['a', remaining(partner)]);
  const [[tapA, tapOther, ...tables]] = placeTables(scratchAddress(params), [TAPS, TAPS, VECTORS, VECTORS, VECTORS]);
  tapOffsets.fill([tapA, tapOther], i32.const(0), taps);

  const listed = local(i32.const(-1));
  forRange(params.begin, params.end, 1, (task) => {
    const block = local(i32.divU(task, batchCount));
    const first = local(i32.mul(block, VECTORS));
    const vectors = least(VECTORS, i32.sub(total, first));
    when(i32.ne(block, listed), () => vectorOffsets.fill(tables, first, vectors));
    listed.set(block);
    const [a, b, whole, biasAt] = batches.locate(bases, local(i32.remU(task, batchCount)));
    const out = local(advance(whole, block, partStride));
    const bias = Vec.constant(computeType(dtype), 0).variable();
    when(bases[3], () => bias.set(new Stream(dtype, biasAt, 0).load(0)));
    const vector: Task['vector'] = (v, skip) => {
      const [first, second] = [a, partner === 'out' ? out : b].map(
        (base, k) => new Stream(dtype, local(i32.add(base, tables[k].get(v, skip))), spacings[k], steps[k]),
      );
      return { a: first, partner: second, left: local(i32.sub(run, tables[2].get(v, skip))) };
    };
    (partner === 'out' ? alongRows : alongDepth)({ a, b, out, bias, vectors, taps, tapA, tapOther, vector }, dtype);
  });
}

/** How the image's dims are cut into vectors. */
export interface ThinPlan {
  readonly partner: Partner;
  readonly run: number;
  readonly steps: readonly number[];
  readonly nest: LoopNest;
  readonly vectors: number;
  /** Tasks for each batch. Along the depth, each gives a partial sum. */
  readonly blocks: number;
}

/** Plans vectors along `image`, or gives undefined if they would not pay. */
export function planThin(
  image: readonly Dim[],
  taps: readonly Dim[],
  columns: number,
  partner: Partner,
): ThinPlan | undefined {
  const { sizes, strides } = nestOf(image, ['a', partner]);
  const [run] = sizes;
  const steps = strides.map(([step]) => step);
  const adjacent = steps[0] === 1;
  if (columns > (adjacent ? 3 : 1) || sizeOf(taps) > TAPS || Math.max(...steps) > WIDEST_STRIDE) return undefined;
  sizes[0] = Math.ceil(run / LANES);
  for (const operand of strides) operand[0] *= LANES;
  strides.push(sizes.map((_, d) => (d === 0 ? LANES : 0)));
  const vectors = sizes.reduce((a, b) => a * b);
  return { partner, run, steps, nest: { sizes, strides }, vectors, blocks: Math.ceil(vectors / VECTORS) };
}

/** Along the depth, block `p` sums into an output that is `p * partStride` elements further on. */
export function contractThin(runtime: Runtime, job: Contraction, plan: ThinPlan, partStride = 0): void {
  const { partner, run, steps, nest, vectors, blocks } = plan;
  const { dtype } = job.out;
  const size = elementSize(dtype);
  const batch = [...job.batch, job.column];
  const taps = partner === 'out' ? job.depth : job.rows;
  const spacings = steps.map(spacingOf);
  const kernel = runtime.kernel(generate, `${dtype}${partner}${spacings}`, (params) =>
    generate(params, dtype, partner, spacings),
  );
  const args = holdOperands(runtime, job);
  args.push(vectors, sizeOf(taps), sizeOf(batch), run, partStride * size, steps[0] * size, steps[1] * size);
  pushOffsets(args, nestOf(batch, ALL_OPERANDS));
  pushOffsets(args, nest);
  pushOffsets(args, nestOf(taps, ['a', remaining(partner)]));
  const work = sizeOf(batch) * (vectors * (sizeOf(taps) + 4) * NANOSECONDS_PER_VECTOR_TAP + 30);
  runtime.launch(kernel, args, blocks * sizeOf(batch), work);
}
