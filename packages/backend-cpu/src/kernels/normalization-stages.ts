/**
 * The arithmetic of the norms: kernels on lines, which stay in cache across their passes, and programs for `map` and
 * `reduce`. A variance is always summed from centered elements, so a large mean costs it no accuracy.
 */
import { buildProgram, type DType, type Expr, type Program } from '@sconce/core/backend';
import type { Vec } from '../codegen/vec.js';
import type { Cursor, Line, LineKernel } from './lines.js';
import { programFamily } from './programs.js';

/** Takes the input, each line's first element, its length and eps, and stores the mean and `rstd` to operands 4 and 5. */
function measure(line: Line, centers: boolean): (at: Cursor) => Vec {
  const [first, length, eps] = [1, 2, 3].map((k) => line.first.load(k));
  // Summing from the first element on makes the mean of equal elements exact.
  const mean = centers ? first.add(line.fold('sum', (at) => at.load(0).sub(first)).div(length)) : undefined;
  const centered = (at: Cursor) => (mean ? at.load(0).sub(mean) : at.load(0));
  const squares = line.fold('sum', (at) => {
    const gap = centered(at);
    return gap.mul(gap);
  });
  const rstd = squares.like(1).div(squares.div(length).add(eps).op('sqrt'));
  if (mean) line.first.store(4, mean);
  line.first.store(5, rstd);
  return (at) => centered(at).mul(rstd);
}

export const MEASURE_LINES: LineKernel = { cost: 0.25, body: (line) => void measure(line, true) };

/** Takes what {@link measure} does, and then the weight, the bias and the output. */
const normalizeLines = (centers: boolean): LineKernel => ({
  cost: 0.45,
  body(line) {
    const normalized = measure(line, centers);
    line.each((at) => at.store(8, normalized(at).madd(at.load(6), at.load(7))));
  },
});
export const LAYER_LINES = normalizeLines(true);
export const RMS_LINES = normalizeLines(false);

/** Takes the gradient, the input, the mean and `rstd`. */
function normalizer(line: Line): (at: Cursor) => Vec {
  const [mean, rstd] = [line.first.load(2), line.first.load(3)];
  return (at) => at.load(1).sub(mean).mul(rstd);
}

/** After the operands of {@link normalizer}, stores the sums of `grad * z` and of `grad`. */
export const GRADIENT_SUMS: LineKernel = {
  cost: 0.3,
  body(line) {
    const z = normalizer(line);
    const sums = [line.fold('sum', (at) => at.load(0).mul(z(at))), line.fold('sum', (at) => at.load(0))];
    for (const [i, sum] of sums.entries()) line.first.store(4 + i, sum);
  },
};

/** After the operands of {@link normalizer}, takes the weight, the length and the input's gradient. */
const differentiateLines = (centers: boolean): LineKernel => ({
  cost: 0.6,
  body(line) {
    const z = normalizer(line);
    const [rstd, length] = [line.first.load(3), line.first.load(5)];
    const g = (at: Cursor) => at.load(0).mul(at.load(4));
    const slope = line.fold('sum', (at) => g(at).mul(z(at))).div(length);
    const level = centers ? line.fold('sum', g).div(length) : 0;
    line.each((at) => at.store(6, g(at).sub(z(at).madd(slope, level)).mul(rstd)));
  },
});
export const LAYER_GRADIENT_LINES = differentiateLines(true);
export const RMS_GRADIENT_LINES = differentiateLines(false);

const averages: Partial<Record<DType, Program>> = {};

/** An epilogue that divides the total while it is still a float64. */
export function average(dtype: DType): Program {
  averages[dtype] ??= buildProgram(
    'norm_average',
    { inputs: ['float64'], scalars: ['float64'], outputs: [dtype] },
    ([total], [count]) => [total.div(count)],
  );
  return averages[dtype];
}

const standard = (x: Expr, mean: Expr, rstd: Expr) => x.sub(mean).mul(rstd);

export const squaredGap = programFamily('norm_squared_gap', 2, ([x, mean]) => {
  const gap = x.sub(mean);
  return [gap.mul(gap)];
});

export const inverseRoot = programFamily(
  'norm_rstd',
  1,
  ([variance], [eps]) => [variance.like(1).div(variance.add(eps).sqrt())],
  1,
);

export const blend = programFamily(
  'norm_blend',
  2,
  ([running, batch], [kept, share]) => [running.mul(kept).add(batch.mul(share))],
  2,
);

export const normalized = programFamily('norm', 5, ([x, mean, rstd, weight, bias]) => [
  standard(x, mean, rstd).mul(weight).add(bias),
]);

export const product = programFamily('norm_product', 2, ([a, b]) => [a.mul(b)]);

export const weightTerm = programFamily('norm_weight_term', 4, ([grad, x, mean, rstd]) => [
  grad.mul(standard(x, mean, rstd)),
]);

export const runningGradient = programFamily('norm_running_gradient', 3, ([grad, rstd, weight]) => [
  grad.mul(rstd.mul(weight)),
]);

/** `slope` and `level` are the averages of `g * z` and of `g`. */
export const inputGradient = programFamily('norm_input_gradient', 7, ([grad, x, mean, rstd, weight, slope, level]) => [
  grad
    .mul(weight)
    .sub(level)
    .sub(standard(x, mean, rstd).mul(slope))
    .mul(rstd),
]);
