/** Parameters as one vector. */
import { withGradMode } from '../../autograd/mode.js';
import { checkWritable } from '../../autograd/writes.js';
import { ArgumentError, ShapeError } from '../../errors.js';
import { cat } from '../../ops/join.js';
import { formatShape } from '../../tensor/layout.js';
import { temporaries } from '../../tensor/scope.js';
import { checkSameDevice, checkTensor, type Tensor } from '../../tensor/tensor.js';
import { listTensors, piecesOf, type Tensors } from './tensors.js';

/** A new vector with the elements of each parameter in turn. Gradients flow back through it. */
export function parametersToVector(parameters: Tensors): Tensor {
  const tensors = listTensors('parametersToVector', parameters);
  if (tensors.length === 0) throw new ArgumentError('parametersToVector: the list of parameters is empty');
  return temporaries(() => cat(tensors.map((tensor) => tensor.flatten())));
}

/** Copies the elements of `vec` into each parameter in turn, unseen by autograd. Throws if it has too few. */
export function vectorToParameters(vec: Tensor, parameters: Tensors): void {
  const caller = 'vectorToParameters';
  const { shape } = checkTensor(caller, 'vec', vec);
  const tensors = listTensors(caller, parameters);
  const length = tensors.reduce((sum, tensor) => sum + tensor.numel(), 0);
  if (shape.length !== 1 || shape[0] < length) {
    throw new ShapeError(`${caller}: vec must have shape [${length}], got ${formatShape(shape)}`);
  }
  const write = () => {
    for (const tensor of tensors) {
      checkSameDevice(caller, vec, tensor);
      checkWritable(caller, tensor, false);
    }
    const source = tensors.some(({ storage }) => storage === vec.storage) ? vec.clone() : vec;
    for (const [i, piece] of piecesOf(source, tensors).entries()) tensors[i].copy_(piece);
  };
  withGradMode(false, () => temporaries(write));
}
