/** What the helpers that take many tensors share. */
import { describe } from '../../arguments.js';
import { ArgumentError } from '../../errors.js';
import { checkTensor, Tensor } from '../../tensor/tensor.js';

/** One tensor, or several as `model.parameters()` gives them. */
export type Tensors = Tensor | Iterable<Tensor>;

/** The tensors as an array. */
export function listTensors(caller: string, given: Tensors): Tensor[] {
  if (!(given instanceof Tensor) && (typeof given !== 'object' || !(Symbol.iterator in Object(given)))) {
    throw new ArgumentError(`${caller}: expected tensors, as model.parameters() gives, got ${describe(given)}`);
  }
  return Array.from(given instanceof Tensor ? [given] : given, (item) => checkTensor(caller, 'each item', item));
}

/** The gradient, if there is one. Reading `grad` would hand it to the user, and `zeroGrad` could then not free it. */
export const gradientOf = ({ gradient }: Tensor): Tensor | undefined => (gradient?.isDisposed ? undefined : gradient);

/** Views of consecutive parts of `vector`, with the shapes of `tensors`. */
export function piecesOf(vector: Tensor, tensors: readonly Tensor[]): Tensor[] {
  let end = 0;
  return tensors.map((tensor) => {
    const length = tensor.numel();
    end += length;
    return vector.narrow(0, end - length, length).view(tensor.shape);
  });
}
