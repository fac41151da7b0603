import { ArgumentError } from '../errors.js';
import { isExpanded, numel, sameShape, span } from './layout.js';
import type { Tensor } from './tensor.js';

const isDense = (tensor: Tensor) => !isExpanded(tensor) && span(tensor) === numel(tensor.shape);

/** Whether the two tensors reach into the same stretch of one storage. */
export function mayShareElements(a: Tensor, b: Tensor): boolean {
  if (a.storage !== b.storage || a.numel() === 0 || b.numel() === 0) return false;
  return a.offset < b.offset + span(b) && b.offset < a.offset + span(a);
}

/**
 * Whether an elementwise write to `target` could change `input` before it is read, so that the input needs a copy.
 * Where the two certainly overlap in part, this throws, as PyTorch does.
 */
export function needsSnapshot(caller: string, target: Tensor, input: Tensor): boolean {
  if (!mayShareElements(target, input)) return false;
  const aligned = target.offset === input.offset && sameShape(target.shape, input.shape);
  if (aligned && target.strides.every((stride, d) => stride === input.strides[d] || target.shape[d] === 1))
    return false;
  if (!isDense(target) || !isDense(input)) return true;
  throw new ArgumentError(`${caller}: an operand overlaps part of the tensor being written. clone() the operand first`);
}
