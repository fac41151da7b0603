import { ArgumentError } from '../errors.js';
import { isExpanded, type Layout, numel, sameShape, span } from './layout.js';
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

/** The dim of the largest stride whose slices may share elements with each other, if there is one. */
export function overlappingDim({ shape, strides }: Layout): number | undefined {
  if (numel(shape) === 0) return undefined;
  const dims = [...shape.keys()]
    .filter((d) => shape[d] > 1)
    .sort((a, b) => strides[a] - strides[b] || shape[a] - shape[b] || b - a);
  let [found, reach]: [number | undefined, number] = [undefined, 0];
  for (const d of dims) {
    if (strides[d] <= reach) found = d;
    reach += (shape[d] - 1) * strides[d];
  }
  return found;
}
