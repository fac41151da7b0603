/** What the initializers share. */
import { withGradMode } from '../../autograd/mode.js';
import { ShapeError } from '../../errors.js';
import { formatShape, type Shape } from '../../tensor/layout.js';
import { temporaries } from '../../tensor/scope.js';
import { checkTensor, type Tensor } from '../../tensor/tensor.js';

/** Has `write` fill `tensor` unseen by autograd, frees what it made, and returns `tensor`. */
export function fill(caller: string, tensor: Tensor, write: () => unknown): Tensor {
  checkTensor(caller, 'the input', tensor);
  withGradMode(false, () => temporaries(() => void write()));
  return tensor;
}

/** The shape of `tensor`, which must have from `least` to `most` dims. */
export function checkRank(caller: string, tensor: Tensor, least: number, most = least): Shape {
  const { shape, ndim } = checkTensor(caller, 'the input', tensor);
  if (ndim >= least && ndim <= most) return shape;
  const wanted = most === Infinity ? `at least ${least}` : most === least ? least : `${least} to ${most}`;
  throw new ShapeError(`${caller}: expected ${wanted} dims, got shape ${formatShape(shape)}`);
}
