import { makeView } from '../autograd/views.js';
import type { Layout } from '../tensor/layout.js';
import type { Tensor } from '../tensor/tensor.js';

/** A view of part of the input. `again` takes the same part of another tensor. */
export function part(caller: string, input: Tensor, layout: Layout, again: (whole: Tensor) => Tensor): Tensor {
  const original = input.shape;
  return makeView(caller, input, layout, (grad) => {
    const whole = grad.newZeros(original);
    again(whole).copy_(grad);
    return whole;
  });
}
