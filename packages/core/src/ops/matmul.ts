/** Matrix products. */
import { checkNoOptions } from '../arguments.js';
import { defineFused, defineOp, type Op } from '../backend/dispatch.js';
import { DTypeError, ShapeError } from '../errors.js';
import { allocate } from '../tensor/allocate.js';
import { isHalf } from '../tensor/dtype.js';
import { broadcastShapes, broadcastsTo, formatShape, numel, sameShape } from '../tensor/layout.js';
import { temporaries } from '../tensor/scope.js';
import { checkSameDevice, checkTensor, type Tensor } from '../tensor/tensor.js';
import { addProduct, type Factors } from './add-product.js';
import { inLowPrecision, isAutocastEnabled, withoutAutocast } from './autocast.js';

function checkFactors(caller: string, a: Tensor, b: Tensor, rank?: number): void {
  checkSameDevice(caller, checkTensor(caller, 'the input', a), checkTensor(caller, 'the other operand', b));
  if (a.dtype !== b.dtype)
    throw new DTypeError(`${caller}: both operands must have one dtype, got ${a.dtype} and ${b.dtype}`);
  if (a.dtype === 'bool') throw new DTypeError(`${caller}: expected numeric operands, got bool`);
  const ranked = rank === undefined ? a.ndim > 0 && b.ndim > 0 : a.ndim === rank && b.ndim === rank;
  if (ranked && a.shape[a.ndim - 1] === b.shape[Math.max(b.ndim - 2, 0)]) return;
  const need = ranked ? 'The inner sizes differ' : `Both must be ${rank === undefined ? 'at least 1' : rank}-d`;
  throw new ShapeError(
    `${caller}: cannot multiply shapes ${formatShape(a.shape)} and ${formatShape(b.shape)}. ${need}`,
  );
}

const flip = (matrices: Tensor) => matrices.transpose(-1, -2);
const times = (a: Tensor, b: Tensor) => product([a, b], undefined)[0];

/** The gradient of a transposed factor is computed transposed, so that it reaches the weight behind it contiguous. */
function factorGradients(
  a: Tensor,
  b: Tensor,
  needsA: boolean,
  needsB: boolean,
  save: (tensor: Tensor) => () => Tensor,
) {
  const left = needsB ? save(a) : undefined;
  const right = needsA ? save(b) : undefined;
  const [flippedA, flippedB] = [a, b].map(
    ({ strides }) => strides[strides.length - 2] === 1 && strides[strides.length - 1] !== 1,
  );
  return (grad: Tensor) => [
    right && (flippedA ? flip(times(right(), flip(grad))) : times(grad, flip(right()))),
    left && (flippedB ? flip(times(flip(grad), left())) : times(flip(left()), grad)),
  ];
}

/** `[...batch, m, k]` by `[...batch, k, n]`. */
const product: Op<[Tensor, Tensor], undefined> = defineOp({
  name: 'matmul',
  infer: ([a, b]) => [{ shape: a.shape.with(-1, b.shape[b.ndim - 1]), dtype: a.dtype }],
  lower([a, b], _attrs, [{ shape, dtype }]) {
    const output = allocate('matmul', a.storage.device, dtype, shape);
    if (a.numel() === 0 || b.numel() === 0) output.zero_();
    else a.storage.device.submit({ kind: 'matmul', a, b, output });
    return [output];
  },
  derivative: ({ inputs: [a, b], needs, save }) => factorGradients(a, b, needs[0], needs[1], save),
});

const addmmOp = defineFused({
  name: 'addmm',
  infer([bias, a, b]) {
    checkFactors('addmm', a, b, 2);
    const shape = [a.shape[0], b.shape[1]];
    if (bias.dtype !== a.dtype)
      throw new DTypeError(`addmm: the bias must be ${a.dtype} like the factors, got ${bias.dtype}`);
    if (broadcastsTo(bias.shape, shape)) return [{ shape, dtype: a.dtype }];
    throw new ShapeError(
      `addmm: a bias of shape ${formatShape(bias.shape)} does not broadcast to ${formatShape(shape)}`,
    );
  },
  lower([bias, a, b]) {
    const wide = isHalf(a.dtype) ? 'float32' : a.dtype;
    return [times(a.to(wide), b.to(wide)).add_(bias).to(a.dtype)];
  },
  derivative({ inputs: [, a, b], needs, save }) {
    const factors = factorGradients(a, b, needs[1], needs[2], save);
    return (grad) => [grad, ...factors(grad)];
  },
});

/** `beta * input + alpha * (a @ b)` for matrices `a` and `b`. `input` broadcasts. */
export function addmm(input: Tensor, a: Tensor, b: Tensor, options?: Factors): Tensor {
  if (isAutocastEnabled()) return inLowPrecision('addmm', addmm, input, a, b, options);
  if (options === undefined) return addmmOp([input, a, b], undefined)[0];
  checkFactors('addmm', a, b, 2);
  return addProduct('addmm', input, options, () => times(a, b));
}

/** The product of two matrices. */
export function mm(input: Tensor, other: Tensor): Tensor {
  checkNoOptions('mm', arguments, 2);
  if (isAutocastEnabled()) return inLowPrecision('mm', mm, input, other);
  checkFactors('mm', input, other, 2);
  return times(input, other);
}

/** The products of two equally long batches of matrices. */
export function bmm(input: Tensor, other: Tensor): Tensor {
  checkNoOptions('bmm', arguments, 2);
  if (isAutocastEnabled()) return inLowPrecision('bmm', bmm, input, other);
  checkFactors('bmm', input, other, 3);
  if (input.shape[0] === other.shape[0]) return times(input, other);
  throw new ShapeError(`bmm: the batch sizes of ${formatShape(input.shape)} and ${formatShape(other.shape)} differ`);
}

/** The inner product of two vectors. */
export function dot(input: Tensor, other: Tensor): Tensor {
  checkNoOptions('dot', arguments, 2);
  checkFactors('dot', input, other, 1);
  return withoutAutocast(() => matmul(input, other));
}

/** The matrix product. A vector counts as one row on the left and one column on the right, and batch dims broadcast. */
export function matmul(input: Tensor, other: Tensor): Tensor {
  checkNoOptions('matmul', arguments, 2);
  if (isAutocastEnabled()) return inLowPrecision('matmul', matmul, input, other);
  checkFactors('matmul', input, other);
  if (input.ndim === 2 && other.ndim === 2) return times(input, other);
  return temporaries(() => {
    if (other.ndim === 1) return matmul(input, other.unsqueeze(1)).squeeze(-1);
    if (input.ndim === 1) return matmul(input.unsqueeze(0), other).squeeze(-2);
    if (other.ndim === 2) {
      const rows = input.shape.slice(0, -1);
      return times(input.reshape([numel(rows), other.shape[0]]), other).view([...rows, other.shape[1]]);
    }
    const batch = broadcastShapes('matmul', input.shape.slice(0, -2), other.shape.slice(0, -2));
    const [a, b] = [input, other].map((x) =>
      sameShape(x.shape.slice(0, -2), batch) ? x : x.expand([...batch, -1, -1]),
    );
    return times(a, b);
  });
}
