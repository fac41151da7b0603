/** Copies, casts, fills and moves between devices. */
import { checkNoMore, checkNoOptions } from '../arguments.js';
import { hold, Node } from '../autograd/graph.js';
import { isGradEnabled } from '../autograd/mode.js';
import { needsRecording } from '../backend/dispatch.js';
import type { Device } from '../backend/registry.js';
import { ShapeError } from '../errors.js';
import { upload } from '../tensor/allocate.js';
import type { DType, Scalar, StorageArray } from '../tensor/dtype.js';
import { formatShape, isContiguous } from '../tensor/layout.js';
import { temporaries } from '../tensor/scope.js';
import { checkTensor, Tensor } from '../tensor/tensor.js';
import { type Destination, resolveDestination } from './destination.js';
import { identity, PointwiseOp } from './pointwise/op.js';
import { readElements, readElementsSync } from './read.js';
import { checkFits } from './scalars.js';

const FILL = new PointwiseOp({ name: 'fill', takes: 'any', expression: (value) => value });

/** A contiguous copy. Gradients flow back through it. */
export function clone(input: Tensor): Tensor {
  checkNoOptions('clone', arguments, 1);
  return identity.apply([checkTensor('clone', 'the input', input)]);
}

/** The tensor itself if it is contiguous, and otherwise a contiguous copy. */
export function contiguous(input: Tensor): Tensor {
  checkNoOptions('contiguous', arguments, 1);
  return isContiguous(checkTensor('contiguous', 'the input', input)) ? input : clone(input);
}

/** Overwrites the elements with those of `source`, which broadcasts and may have another dtype or device. */
export function copy_(target: Tensor, source: Tensor): Tensor {
  checkNoOptions('copy_', arguments, 2);
  const { storage, dtype } = checkTensor('copy_', 'the target', target);
  if (checkTensor('copy_', 'the source', source).storage.device === storage.device)
    return identity.applyTo(target, [source], dtype);
  return temporaries(() => copy_(target, convert(source, dtype, storage.device)));
}

/** Sets every element to `value`, a number or a 0-d tensor. */
export function fill_(target: Tensor, value: Scalar | Tensor): Tensor {
  checkNoOptions('fill_', arguments, 2);
  const { dtype } = checkTensor('fill_', 'the target', target);
  if (!(value instanceof Tensor)) checkFits('fill_', value, dtype);
  else if (value.ndim > 0) throw new ShapeError(`fill_: the value must be 0-d, got shape ${formatShape(value.shape)}`);
  return FILL.applyTo(target, [value], dtype);
}

/** Sets every element to 0. */
export function zero_(target: Tensor): Tensor {
  checkNoOptions('zero_', arguments, 1);
  return fill_(target, 0);
}

const cast = (input: Tensor, dtype: DType) => (input.dtype === dtype ? input : identity.apply([input], dtype));

/** Casts before the move where the source device can, since the other may lack the input's dtype. */
const castEarly = (input: Tensor, dtype: DType) =>
  input.storage.device.backend.dtypes.includes(dtype) ? cast(input, dtype) : input;

function arrive(source: Tensor, data: StorageArray, dtype: DType, device: Device): Tensor {
  const moved = upload('to', device, source.dtype, source.shape, data);
  if (needsRecording([source])) {
    const origin = source.storage.device;
    const node = new Node('to', [source]);
    node.backward = (grad) => [convert(grad, grad.dtype, origin)];
    node.addOutput(moved);
  }
  return cast(moved, dtype);
}

function convert(input: Tensor, dtype: DType, device: Device): Tensor {
  if (device === input.storage.device) return cast(input, dtype);
  return temporaries(() => {
    const source = castEarly(input, dtype);
    return arrive(source, readElementsSync('to', source, 'toAsync()'), dtype, device);
  });
}

/**
 * The tensor in another dtype or on another device, or the tensor itself if nothing changes and `copy` is not set.
 * Leaving a device that cannot read synchronously takes `toAsync`.
 */
export function to(input: Tensor, destination: Destination, ...extra: never[]): Tensor {
  checkNoMore('to', extra, 'Give a dtype and a device as { dtype, device }');
  const { storage } = checkTensor('to', 'the input', input);
  const { dtype = input.dtype, device = storage.device, copy } = resolveDestination('to', destination);
  const result = convert(input, dtype, device);
  return copy && result === input ? clone(input) : result;
}

/** Like `to`, from any device. It moves the elements as they are at the call. */
export async function toAsync(input: Tensor, destination: Destination): Promise<Tensor> {
  checkNoOptions('toAsync', arguments, 2);
  const { storage } = checkTensor('toAsync', 'the input', input);
  const { dtype = input.dtype, device = storage.device } = resolveDestination('toAsync', destination);
  if (device === storage.device) return to(input, destination);
  // A handle of its own keeps the history as it is now, whatever happens to the input during the read.
  const source = temporaries(() => hold(castEarly(input, dtype)));
  if (!isGradEnabled()) source.setHistory(undefined);
  try {
    const data = await readElements('toAsync', source);
    return temporaries(() => arrive(source, data, dtype, device));
  } finally {
    source.dispose();
  }
}

/** Short for `to('float32')`. */
export function float(input: Tensor): Tensor {
  checkNoOptions('float', arguments, 1);
  return to(input, 'float32');
}

/** Short for `to('float64')`. */
export function double(input: Tensor): Tensor {
  checkNoOptions('double', arguments, 1);
  return to(input, 'float64');
}

/** Short for `to('int64')`. */
export function long(input: Tensor): Tensor {
  checkNoOptions('long', arguments, 1);
  return to(input, 'int64');
}

/** Short for `to('float16')`. */
export function half(input: Tensor): Tensor {
  checkNoOptions('half', arguments, 1);
  return to(input, 'float16');
}

/** Short for `to('bfloat16')`. */
export function bfloat16(input: Tensor): Tensor {
  checkNoOptions('bfloat16', arguments, 1);
  return to(input, 'bfloat16');
}

/** Short for `to('int32')`. */
export function int(input: Tensor): Tensor {
  checkNoOptions('int', arguments, 1);
  return to(input, 'int32');
}

/** Short for `to('int16')`. */
export function short(input: Tensor): Tensor {
  checkNoOptions('short', arguments, 1);
  return to(input, 'int16');
}

/** Short for `to('int8')`. */
export function char(input: Tensor): Tensor {
  checkNoOptions('char', arguments, 1);
  return to(input, 'int8');
}

/** Short for `to('uint8')`. */
export function byte(input: Tensor): Tensor {
  checkNoOptions('byte', arguments, 1);
  return to(input, 'uint8');
}

/** Short for `to('bool')`. */
export function bool(input: Tensor): Tensor {
  checkNoOptions('bool', arguments, 1);
  return to(input, 'bool');
}

/** The tensor in the dtype of `other`, and on its device. */
export function typeAs(input: Tensor, other: Tensor): Tensor {
  checkNoOptions('typeAs', arguments, 2);
  return to(input, checkTensor('typeAs', 'other', other));
}
