/** Distances between vectors, and scaling them to one length. */
import { checkBoolean, checkNumber } from '../../arguments.js';
import { assign } from '../../autograd/writes.js';
import { ArgumentError, ShapeError } from '../../errors.js';
import { computeType } from '../../ir/expr.js';
import { checkFloating, checkSameDType, commonFloat, widen } from '../../ops/nn/floats.js';
import { pdistOp } from '../../ops/nn/pdist.js';
import { PointwiseOp } from '../../ops/pointwise/op.js';
import { broadcastShapes, checkDim, formatShape } from '../../tensor/layout.js';
import { temporaries } from '../../tensor/scope.js';
import { checkSameDevice, checkTensor, type Tensor } from '../../tensor/tensor.js';
import { checkSameShape } from './loss/shared.js';
import { type FunctionalOptions, readOptions } from './options.js';

function checkNotNegative(caller: string, name: string, value: unknown): number {
  if (checkNumber(caller, name, value) >= 0) return value as number;
  throw new ArgumentError(`${caller}: ${name} must be at least 0, got ${value}`);
}

/** Options of {@link cosineSimilarity}. */
export interface CosineSimilarityFuncOptions {
  /** The dim that holds the vectors. Defaults to 1. */
  dim?: number;
  /** The least that a norm counts as. Defaults to 1e-8. */
  eps?: number;
}

/** As in PyTorch, the gradient passes through the clamps, and does not need the result, which can thus be overwritten. */
const COSINE = /* @__PURE__ */ new PointwiseOp({
  name: 'cosine',
  takes: 'onlyFloat',
  expression: (dot, a, b, eps) => dot.div(a.max(eps)).div(b.max(eps)),
  derivative(grad, _cosine, dot, a, b, eps) {
    const [first, second] = [a.max(eps), b.max(eps)];
    const pull = grad.neg().mul(dot.div(first).div(second));
    return [grad.div(first).div(second), pull.div(first), pull.div(second)];
  },
});

/** The cosine of the angle between the vectors along `dim` of two tensors that broadcast. The result lacks that dim. */
export function cosineSimilarity(
  x1: Tensor,
  x2: Tensor,
  options?: FunctionalOptions<CosineSimilarityFuncOptions>,
): Tensor {
  const caller = 'cosineSimilarity';
  const given = readOptions(caller, options, ['dim', 'eps']);
  const dtype = commonFloat(caller, [x1, x2]);
  const shape = broadcastShapes(caller, x1.shape, x2.shape);
  const dim = checkDim(caller, given.dim ?? 1, shape.length);
  const eps = checkNotNegative(caller, 'eps', given.eps ?? 1e-8);
  return temporaries(() => {
    // Each is stretched only along `dim`, so that a vector that is repeated has its norm taken once.
    const [a, b] = [x1, x2].map((x) => {
      const own = shape.map((size, d) => (d === dim ? size : (x.shape[d - shape.length + x.ndim] ?? 1)));
      const wide = x.to(computeType(dtype));
      return x.ndim === shape.length && x.shape[dim] === shape[dim] ? wide : wide.expand(own);
    });
    return COSINE.apply([a.mul(b).sum(dim), a.norm(2, dim), b.norm(2, dim), eps]).to(dtype);
  });
}

/** Options of {@link pairwiseDistance}. */
export interface PairwiseDistanceFuncOptions {
  /** The order of the norm. Defaults to 2. */
  p?: number;
  /** Added to each difference. Defaults to 1e-6. */
  eps?: number;
  /** Whether the last dim stays, with size 1. Defaults to false. */
  keepdim?: boolean;
}

const GAP = /* @__PURE__ */ new PointwiseOp(
  { name: 'shifted_gap', takes: 'float', expression: (a, b, eps) => a.sub(b).add(eps) },
  'pairwiseDistance',
);

/** The `p`-norm of `x1 - x2 + eps` along the last dim, for two tensors that broadcast. */
export function pairwiseDistance(
  x1: Tensor,
  x2: Tensor,
  options?: FunctionalOptions<PairwiseDistanceFuncOptions>,
): Tensor {
  const caller = 'pairwiseDistance';
  const given = readOptions(caller, options, ['p', 'eps', 'keepdim']);
  const [p, eps] = [checkNumber(caller, 'p', given.p ?? 2), checkNumber(caller, 'eps', given.eps ?? 1e-6)];
  const keepdim = checkBoolean(caller, 'keepdim', given.keepdim ?? false);
  const operands = [checkTensor(caller, 'x1', x1), checkTensor(caller, 'x2', x2), eps];
  return temporaries(() => GAP.apply(operands).norm(p, -1, { keepdim }));
}

/** Options of {@link pdist}. */
export interface PdistFuncOptions {
  /** The order of the norm, from 0 to infinity. Defaults to 2. */
  p?: number;
}

/** The `p`-norm distance between rows `i` and `j` of an `[N, D]` input for each `i < j`, as `[N * (N - 1) / 2]`. */
export function pdist(input: Tensor, options?: FunctionalOptions<PdistFuncOptions>): Tensor {
  const p = checkNotNegative('pdist', 'p', readOptions('pdist', options, ['p']).p ?? 2);
  if (checkFloating('pdist', 'the input', input).ndim === 2) return pdistOp([input], { p })[0];
  throw new ShapeError(`pdist: the input must have shape [N, D], got ${formatShape(input.shape)}`);
}

/** Options of {@link normalize}. */
export interface NormalizeFuncOptions {
  /** The order of the norm. Defaults to 2. */
  p?: number;
  /** The dim or dims that hold the vectors. Defaults to 1. */
  dim?: number | readonly number[];
  /** The least that a norm counts as. Defaults to 1e-12. */
  eps?: number;
  /** A tensor like the input, which is overwritten with the result and returned. Defaults to none. */
  out?: Tensor | null;
}

/** The input divided by its `p`-norm along `dim`. A vector of zeros stays zeros. */
export function normalize(input: Tensor, options?: FunctionalOptions<NormalizeFuncOptions>): Tensor {
  const given = readOptions('normalize', options, ['p', 'dim', 'eps', 'out']);
  const [p, eps] = [checkNumber('normalize', 'p', given.p ?? 2), checkNumber('normalize', 'eps', given.eps ?? 1e-12)];
  checkFloating('normalize', 'the input', input);
  const { out } = given;
  if (out != null) {
    checkSameShape('normalize', 'out', out, input);
    checkSameDType('normalize', 'out', out, input);
    checkSameDevice('normalize', input, out);
  }
  return temporaries(() => {
    const wide = widen(input);
    const result = wide.div(wide.norm(p, given.dim ?? 1, { keepdim: true }).clamp({ min: eps })).to(input.dtype);
    return out ? assign('normalize', out, result) : result;
  });
}
