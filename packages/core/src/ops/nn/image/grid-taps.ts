/** Which elements a coordinate of a sampling grid reads along its dim, and how much each counts, as expressions. */
import type { GridSamplerAttrs } from '../../../backend/signatures/vision.js';
import { differentiate } from '../../../ir/derivative.js';
import { computeType, type Expr } from '../../../ir/expr.js';
import { buildProgram, type Program } from '../../../ir/program.js';
import type { DType } from '../../../tensor/dtype.js';
import { PointwiseOp } from '../../pointwise/op.js';

/** How a grid is read. */
export type Sampling = Omit<GridSamplerAttrs, 'taps'>;

/** The parts of a tap, in the order of `GridSamplerAttrs.taps`. */
const PARTS = ['index', 'weight', 'slope'] as const;
type Part = (typeof PARTS)[number];

/** Brings a position inside the image, unless zeros surround it. A position on the border has no gradient. */
function confine(position: Expr, size: Expr, { paddingMode, alignCorners }: Sampling): Expr {
  if (paddingMode === 'zeros') return position;
  const last = size.sub(1);
  let x = position;
  if (paddingMode === 'reflection') {
    const [low, period] = alignCorners ? [0, last.mul(2)] : [-0.5, size.mul(2)];
    const distance = x.sub(low).abs();
    const phase = distance.sub(distance.div(period).apply('trunc').mul(period));
    x = period.gt(0).select(phase.min(period.sub(phase)).add(low), 0);
  }
  return x.gt(0).select(x.lt(last).select(x, last), 0);
}

/** Keys' cubic with slope -0.75, for a distance of at most 1 and for one from 1 to 2. */
const near = (x: Expr) => x.mul(1.25).sub(2.25).mul(x).mul(x).add(1);
const far = (x: Expr) => x.mul(-0.75).add(3.75).mul(x).sub(6).mul(x).add(3);

/** The whole-numbered position and the weight of each tap. */
function neighbours(position: Expr, size: Expr, sampling: Sampling): [Expr, Expr][] {
  const x = sampling.mode === 'bicubic' ? position : confine(position, size, sampling);
  if (sampling.mode === 'nearest') return [[x.apply('round'), x.like(1)]];
  const before = x.apply('floor');
  const past = x.sub(before);
  const short = x.like(1).sub(past);
  if (sampling.mode === 'bilinear') return [short, past].map((weight, j) => [before.add(j), weight]);
  const weights = [far(past.add(1)), near(past), near(short), far(short.add(1))];
  return weights.map((weight, j) => [confine(before.add(j - 1), size, sampling), weight]);
}

function tapsAt(coordinate: Expr, size: Expr, sampling: Sampling): Record<Part, Expr>[] {
  const shifted = coordinate.add(1);
  const position = sampling.alignCorners ? shifted.mul(size.sub(1).mul(0.5)) : shifted.mul(size.mul(0.5)).sub(0.5);
  return neighbours(position, size, sampling).map(([at, weight]) => ({
    index: at.ge(0).and(at.lt(size)).select(at, size),
    weight,
    slope: differentiate(weight, coordinate, coordinate.like(1)),
  }));
}

/** The taps of one way of sampling, in the forms that kernels and the decomposition take. */
export interface GridTaps {
  /** The number of taps along each dim. */
  readonly count: number;
  /** Each takes a coordinate, the size of its dim and the number of a tap. An index comes as a float. */
  readonly ops: Record<Part, PointwiseOp>;
  readonly program: GridSamplerAttrs['taps'];
}

function build(sampling: Sampling): GridTaps {
  const count = { nearest: 1, bilinear: 2, bicubic: 4 }[sampling.mode];
  const opOf = (part: Part) =>
    new PointwiseOp({
      name: `grid_sampler_${part}`,
      takes: 'onlyFloat',
      expression: (coordinate, size, tap) =>
        tapsAt(coordinate, size, sampling)
          .map((parts) => parts[part])
          .reduce((earlier, value, j) => tap.eq(j).select(value, earlier)),
    });
  const programs: Partial<Record<DType, Program>> = {};
  const program = (dtype: DType) => {
    programs[dtype] ??= buildProgram(
      'grid_sampler_taps',
      { inputs: [dtype], scalars: [computeType(dtype)], outputs: Array(count).fill(['int32', dtype, dtype]).flat() },
      ([coordinate], [size]) => tapsAt(coordinate, size, sampling).flatMap((parts) => PARTS.map((part) => parts[part])),
    );
    return programs[dtype];
  };
  return { count, ops: { index: opOf('index'), weight: opOf('weight'), slope: opOf('slope') }, program };
}

const built: Record<string, GridTaps> = {};

/** Builds each way of sampling once. */
export function gridTaps({ mode, paddingMode, alignCorners }: Sampling): GridTaps {
  const key = `${mode} ${paddingMode} ${alignCorners}`;
  built[key] ??= build({ mode, paddingMode, alignCorners });
  return built[key];
}
