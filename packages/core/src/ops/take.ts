/** Reading and writing by flat positions, broadcast indices and masks. None of it reads values on the host. */
import { checkNoOptions, gatherArguments, type InOrder } from '../arguments.js';
import { assign } from '../autograd/writes.js';
import { DTypeError, IndexError, ShapeError } from '../errors.js';
import { indexDType, type Scalar } from '../tensor/dtype.js';
import { broadcastShapes, broadcastsTo, formatShape } from '../tensor/layout.js';
import { temporaries } from '../tensor/scope.js';
import { checkSameDevice, checkTensor, type Tensor } from '../tensor/tensor.js';
import { gatherOp, scatterOp } from './gather-op.js';
import { checkOperands, checkSource } from './gather-operands.js';
import { cat } from './join.js';

/** Lets negative indices count from the end. Those that are still out of range stay as they are, for the error. */
function wrapped(caller: string, index: Tensor, size: number) {
  const positions = index.add(size).where(index.lt(0).logicalAnd_(index.ge(-size)), index);
  const fault = (value: number) => new IndexError(`${caller}: index must be in [${-size}, ${size}), got ${value}`);
  return { positions, fault };
}

/** The elements at `index` in the flattened input, in the shape of `index`. Negative positions count from the end. */
export function take(input: Tensor, index: Tensor): Tensor {
  checkNoOptions('take', arguments, 2);
  checkOperands('take', input, 0, index);
  return temporaries(() => {
    const { positions, fault } = wrapped('take', index.flatten(), input.numel());
    return gatherOp([input.flatten(), positions], { dim: 0, fault })[0].view(index.shape);
  });
}

/** Like `gather`, but the other dims broadcast, and negative indices count from the end. With no dim, both are flattened. */
export function takeAlongDim(
  input: Tensor,
  indices: Tensor,
  ...args: InOrder<[dim: number], { dim?: number }>
): Tensor {
  const caller = 'takeAlongDim';
  const { dim } = gatherArguments<{ dim: number }>(caller, args, ['dim']);
  const d = checkOperands(caller, input, dim ?? 0, indices);
  return temporaries(() => {
    if (dim === undefined) return takeAlongDim(input.flatten(), indices.flatten(), 0);
    if (input.ndim !== indices.ndim) {
      throw new ShapeError(
        `${caller}: indices must have as many dims as the input, got shapes ${formatShape(indices.shape)} and ${formatShape(input.shape)}`,
      );
    }
    if (input.ndim === 0) return take(input, indices);
    const shape = broadcastShapes(caller, input.shape.with(d, 1), indices.shape);
    const { positions, fault } = wrapped(caller, indices, input.shape[d]);
    return gatherOp([input.expand(shape.with(d, input.shape[d])), positions.expand(shape)], { dim: d, fault })[0];
  });
}

function sliceFiller(caller: string, fill: 'maskedFill' | 'maskedFill_') {
  return function indexFill(input: Tensor, dim: number, index: Tensor, value: Scalar | Tensor): Tensor {
    checkNoOptions(caller, arguments, 4);
    const d = checkOperands(caller, input, dim, index);
    if (index.ndim > 1)
      throw new ShapeError(`${caller}: index must be a vector, got shape ${formatShape(index.shape)}`);
    return temporaries(() => {
      const size = input.shape[d] ?? 1;
      const { positions, fault } = wrapped(caller, index.flatten(), size);
      const [none, marks] = [
        input.newZeros([size], { dtype: 'bool' }),
        input.newOnes(positions.shape, { dtype: 'bool' }),
      ];
      const [chosen] = scatterOp([none, positions, marks], { op: 'set', dim: 0, fault });
      return input[fill](chosen.view(input.shape.map((_, other) => (other === d ? size : 1))), value);
    });
  };
}

/** A copy with `value`, a number or a 0-d tensor, in the slices along `dim` that the vector `index` names. */
export const indexFill = sliceFiller('indexFill', 'maskedFill');

/** `indexFill` in place. */
export const indexFill_ = sliceFiller('indexFill_', 'maskedFill_');

function fillFrom(caller: string, input: Tensor, mask: Tensor, source: Tensor): Tensor {
  checkSameDevice(caller, checkTensor(caller, 'the input', input), checkTensor(caller, 'the mask', mask));
  if (mask.dtype !== 'bool') throw new DTypeError(`${caller}: the mask must be bool, got ${mask.dtype}`);
  const available = checkSource(caller, input, source).numel();
  const shape = broadcastShapes(caller, input.shape, mask.shape);
  const fault = () => new ShapeError(`${caller}: the mask has more true elements than the ${available} of the source`);
  const flags = mask.expand(shape).flatten();
  // The true elements are numbered from 1, and all the others read a spare element 0.
  const positions = flags.cumsum(0, { dtype: indexDType(flags.numel()) }).mul_(flags);
  const [picked] = gatherOp([cat([source.newZeros([1]), source.flatten()]), positions], { dim: 0, fault });
  return picked.view(shape).where(mask, input);
}

/** A copy where the places that the bool `mask` marks take the elements of `source`, in row-major order. The mask broadcasts. */
export function maskedScatter(input: Tensor, mask: Tensor, source: Tensor): Tensor {
  checkNoOptions('maskedScatter', arguments, 3);
  return temporaries(() => fillFrom('maskedScatter', input, mask, source));
}

/** `maskedScatter` in place. */
export function maskedScatter_(input: Tensor, mask: Tensor, source: Tensor): Tensor {
  checkNoOptions('maskedScatter_', arguments, 3);
  const caller = 'maskedScatter_';
  return temporaries(() => {
    const result = fillFrom(caller, input, mask, source);
    if (broadcastsTo(mask.shape, input.shape)) return assign(caller, input, result);
    throw new ShapeError(
      `${caller}: a mask of shape ${formatShape(mask.shape)} does not broadcast to ${formatShape(input.shape)}`,
    );
  });
}
