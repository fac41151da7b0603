import { ShapeError } from '../errors.js';
import { checkDim } from '../tensor/layout.js';
import { checkTensor, type Tensor } from '../tensor/tensor.js';

/** Checks the input, and resolves a dim that has to exist, which rules out a 0-d tensor. */
export function existingDim(caller: string, input: Tensor, dim: number): number {
  const { ndim } = checkTensor(caller, 'the input', input);
  if (ndim === 0) throw new ShapeError(`${caller}: the input must have at least one dimension`);
  return checkDim(caller, dim, ndim);
}
