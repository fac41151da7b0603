/** Fills in which the shape plays no part. */
import { checkNumber, checkOptions } from '../../arguments.js';
import type { RandomOptions } from '../../ops/random/generator.js';
import type { Tensor } from '../../tensor/tensor.js';
import { fill } from './write.js';

/** Draws uniformly from `[a, b)`, by default `[0, 1)`. */
export function uniform_(tensor: Tensor, options?: { a?: number; b?: number } & RandomOptions): Tensor {
  const { a = 0, b = 1, generator } = checkOptions('uniform_', options, ['a', 'b', 'generator']);
  const [from, to] = [checkNumber('uniform_', 'a', a), checkNumber('uniform_', 'b', b)];
  return fill('uniform_', tensor, () => tensor.uniform_(from, to, { generator }));
}

/** Draws from a normal distribution, by default with `mean` 0 and `std` 1. */
export function normal_(tensor: Tensor, options?: { mean?: number; std?: number } & RandomOptions): Tensor {
  const { mean, std, generator } = checkOptions('normal_', options, ['mean', 'std', 'generator']);
  return fill('normal_', tensor, () => tensor.normal_(mean, std, { generator }));
}

/** Sets every element to `value`. */
export function constant_(tensor: Tensor, value: number): Tensor {
  return fill('constant_', tensor, () => tensor.fill_(value));
}

/** Sets every element to 0. */
export function zeros_(tensor: Tensor): Tensor {
  return fill('zeros_', tensor, () => tensor.fill_(0));
}

/** Sets every element to 1. */
export function ones_(tensor: Tensor): Tensor {
  return fill('ones_', tensor, () => tensor.fill_(1));
}
