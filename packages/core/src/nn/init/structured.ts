/** Fills that give a weight a structure. */
import { checkInteger, checkNumber, checkOptions } from '../../arguments.js';
import { ArgumentError, ShapeError } from '../../errors.js';
import { checkFloating } from '../../ops/nn/floats.js';
import { rand, randn } from '../../ops/random/factories.js';
import type { RandomOptions } from '../../ops/random/generator.js';
import { temporaries } from '../../tensor/scope.js';
import type { Tensor } from '../../tensor/tensor.js';
import { checkRank, fill } from './write.js';

/** A view of the diagonal of the last two dims. */
function diagonal(matrices: Tensor): Tensor {
  const { shape, strides } = matrices;
  const rank = shape.length - 2;
  return matrices.asStrided(
    [...shape.slice(0, rank), Math.min(shape[rank], shape[rank + 1])],
    [...strides.slice(0, rank), strides[rank] + strides[rank + 1]],
  );
}

/** Makes a matrix, which need not be square, the identity. */
export function eye_(tensor: Tensor): Tensor {
  checkRank('eye_', tensor, 2);
  return fill('eye_', tensor, () => diagonal(tensor.zero_()).fill_(1));
}

/**
 * Makes the `[out, in, ...kernel]` weight of a convolution in 1 to 3 dims pass on as many channels as it can, in each of
 * its `groups`, by default 1. Throws unless they divide `out`.
 */
export function dirac_(tensor: Tensor, options?: { groups?: number }): Tensor {
  const { groups = 1 } = checkOptions('dirac_', options, ['groups']);
  const [outputs, , ...kernel] = checkRank('dirac_', tensor, 3, 5);
  if (outputs % checkInteger('dirac_', 'groups', groups, 1) !== 0) {
    throw new ShapeError(`dirac_: the size of dim 0 must be a multiple of the ${groups} groups, got ${outputs}`);
  }
  return fill('dirac_', tensor, () => {
    if (tensor.zero_().numel() === 0) return;
    const centre = kernel.reduce((view, size) => view.select(2, Math.floor(size / 2)), tensor);
    diagonal(centre.unflatten(0, [groups, outputs / groups])).fill_(1);
  });
}

/** Gram-Schmidt on the rows of a matrix, in place. It recurses on halves, so nearly all the work is in large products. */
function orthonormalize(rows: Tensor): void {
  const [count] = rows.shape;
  temporaries(() => {
    if (count === 1) return void rows.div_(rows.square().sum().sqrt_());
    const [done, rest] = rows.split([count >> 1, count - (count >> 1)]);
    orthonormalize(done);
    rest.sub_(rest.mm(done.t()).mm(done));
    orthonormalize(rest);
  });
}

/**
 * Draws a matrix whose rows, or columns if those are fewer, are orthonormal, and multiplies it by `gain`, by default 1.
 * Dims past the first count as one.
 */
export function orthogonal_(tensor: Tensor, options?: { gain?: number } & RandomOptions): Tensor {
  const caller = 'orthogonal_';
  const { gain = 1, generator } = checkOptions(caller, options, ['gain', 'generator']);
  checkNumber(caller, 'gain', gain);
  const shape = checkRank(caller, checkFloating(caller, 'the input', tensor), 2, Infinity);
  if (tensor.numel() === 0) return tensor;
  return fill(caller, tensor, () => {
    const [rows, columns] = [shape[0], tensor.numel() / shape[0]];
    const [count, length] = [Math.min(rows, columns), Math.max(rows, columns)];
    const dtype = tensor.dtype === 'float64' ? 'float64' : 'float32';
    const basis = randn([count, length], { dtype, device: tensor.device, generator });
    // A pass leaves an error that grows with the condition number, and a nearly square draw can have a huge one.
    for (let passes = 2 * count > length ? 3 : 2; passes > 0; passes--) orthonormalize(basis);
    tensor.copy_((rows > columns ? basis.t() : basis).mul(gain).view(shape));
  });
}

/**
 * Fills a matrix from a normal distribution with deviation `std`, by default 0.01, and then zeroes a random fraction
 * `sparsity` of each column, rounded up.
 */
export function sparse_(tensor: Tensor, sparsity: number, options?: { std?: number } & RandomOptions): Tensor {
  const caller = 'sparse_';
  const { std = 0.01, generator } = checkOptions(caller, options, ['std', 'generator']);
  const shape = checkRank(caller, checkFloating(caller, 'the input', tensor), 2);
  if (checkNumber(caller, 'sparsity', sparsity) < 0 || sparsity > 1) {
    throw new ArgumentError(`${caller}: sparsity must be in [0, 1], got ${sparsity}`);
  }
  return fill(caller, tensor, () => {
    tensor.normal_(0, std, { generator });
    const shuffled = rand(shape, { device: tensor.device, generator }).argsort(0);
    tensor.maskedFill_(shuffled.lt(Math.ceil(sparsity * shape[0])), 0);
  });
}
