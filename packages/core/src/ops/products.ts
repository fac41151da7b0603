/** Products of vectors and matrices that are written with `matmul` and `mul`. */

import { checkNoOptions, gatherArguments, type InOrder } from '../arguments.js';
import { ShapeError } from '../errors.js';
import { promoteTypes } from '../tensor/dtype.js';
import { checkDim, formatShape } from '../tensor/layout.js';
import { temporaries } from '../tensor/scope.js';
import { checkSameDevice, checkTensor, type Tensor } from '../tensor/tensor.js';
import { addProduct, type Factors } from './add-product.js';
import { inLowPrecision, isAutocastEnabled, withoutAutocast } from './autocast.js';
import { tensordot } from './einsum.js';
import { cat } from './join.js';

function checkRanks(caller: string, a: Tensor, b: Tensor, rankA?: number, rankB?: number): void {
  checkSameDevice(caller, checkTensor(caller, 'the input', a), checkTensor(caller, 'the other operand', b));
  if (rankA === undefined || (a.ndim === rankA && b.ndim === rankB)) return;
  throw new ShapeError(
    `${caller}: expected ${rankA}-d and ${rankB}-d operands, got shapes ${formatShape(a.shape)} and ${formatShape(b.shape)}`,
  );
}

/** The matrix of all products of an element of one vector with an element of the other. */
export function outer(input: Tensor, vec2: Tensor): Tensor {
  checkNoOptions('outer', arguments, 2);
  checkRanks('outer', input, vec2, 1, 1);
  return temporaries(() => input.unsqueeze(1).mul(vec2));
}

/** The product of a matrix and a vector. */
export function mv(input: Tensor, vec: Tensor): Tensor {
  checkNoOptions('mv', arguments, 2);
  checkRanks('mv', input, vec, 2, 1);
  return withoutAutocast(() => input.matmul(vec));
}

/** Sums the products over the last dim of both, and keeps the other dims of each. With a 0-d operand it multiplies. */
export function inner(input: Tensor, other: Tensor): Tensor {
  checkNoOptions('inner', arguments, 2);
  checkRanks('inner', input, other);
  if (input.ndim === 0 || other.ndim === 0) return input.mul(other);
  if (input.size(-1) === other.size(-1)) return tensordot(input, other, [[-1], [-1]]);
  throw new ShapeError(`inner: the last sizes of ${formatShape(input.shape)} and ${formatShape(other.shape)} differ`);
}

/** The Kronecker product: each element of the input becomes a block, which is `other` times that element. */
export function kron(input: Tensor, other: Tensor): Tensor {
  checkNoOptions('kron', arguments, 2);
  checkRanks('kron', input, other);
  const rank = Math.max(input.ndim, other.ndim);
  const [a, b] = [input, other].map(({ shape }) => [...Array<number>(rank - shape.length).fill(1), ...shape]);
  return temporaries(() =>
    input
      .view(a.flatMap((size) => [size, 1]))
      .mul(other.view(b.flatMap((size) => [1, size])))
      .view(a.map((size, d) => size * b[d])),
  );
}

/** The cross products of the vectors along `dim`, by default the first of size 3. The other dims broadcast. */
export function cross(input: Tensor, other: Tensor, ...args: InOrder<[dim: number], { dim?: number }>): Tensor {
  checkRanks('cross', input, other);
  const { dim = input.shape.indexOf(3) } = gatherArguments<{ dim: number }>('cross', args, ['dim']);
  const d = checkDim('cross', dim, input.ndim);
  if (input.ndim !== other.ndim || input.shape[d] !== 3 || other.shape[d] !== 3) {
    throw new ShapeError(
      `cross: expected one rank and a dim of size 3, got shapes ${formatShape(input.shape)} and ${formatShape(other.shape)}`,
    );
  }
  return temporaries(() => {
    const [a, b] = [input.split(1, d), other.split(1, d)];
    const minor = (i: number, j: number) => a[i].mul(b[j]).addcmul(a[j].neg(), b[i]);
    return cat([minor(1, 2), minor(2, 0), minor(0, 1)], d);
  });
}

/** `beta * input + alpha * bmm(batch1, batch2)`. `input` broadcasts. */
export function baddbmm(input: Tensor, batch1: Tensor, batch2: Tensor, options?: Factors): Tensor {
  if (isAutocastEnabled()) return inLowPrecision('baddbmm', baddbmm, input, batch1, batch2, options);
  checkRanks('baddbmm', batch1, batch2, 3, 3);
  return addProduct('baddbmm', input, options, () => batch1.bmm(batch2));
}

/** `beta * input + alpha * bmm(batch1, batch2).sum(0)`. `input` broadcasts. */
export function addbmm(input: Tensor, batch1: Tensor, batch2: Tensor, options?: Factors): Tensor {
  if (isAutocastEnabled()) return inLowPrecision('addbmm', addbmm, input, batch1, batch2, options);
  checkRanks('addbmm', batch1, batch2, 3, 3);
  return addProduct('addbmm', input, options, () => {
    const products = batch1.bmm(batch2);
    return products.sum(0, { dtype: products.dtype });
  });
}

/** `beta * input + alpha * mv(mat, vec)`. `input` broadcasts. */
export function addmv(input: Tensor, mat: Tensor, vec: Tensor, options?: Factors): Tensor {
  return addProduct('addmv', input, options, () => mv(mat, vec));
}

/** `beta * input + alpha * outer(vec1, vec2)`. `input` broadcasts, and the dtypes promote. */
export function addr(input: Tensor, vec1: Tensor, vec2: Tensor, options?: Factors): Tensor {
  checkRanks('addr', vec1, vec2, 1, 1);
  const dtype = [vec1.dtype, vec2.dtype].reduce(promoteTypes, checkTensor('addr', 'the input', input).dtype);
  return temporaries(() => addProduct('addr', input.to(dtype), options, () => outer(vec1.to(dtype), vec2)));
}
