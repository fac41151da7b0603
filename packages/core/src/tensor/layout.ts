/** Arithmetic on shapes and strides. Nothing here touches memory. */
import { describe } from '../arguments.js';
import { ShapeError } from '../errors.js';

/** The size of each dimension. */
export type Shape = readonly number[];

/** Where a tensor's elements lie in its storage. Strides and offset count elements, and are never negative. */
export interface Layout {
  readonly shape: Shape;
  readonly strides: readonly number[];
  readonly offset: number;
}

/** The most dimensions that a tensor can have. */
export const MAX_RANK = 64;

/** A shape as error messages print it. */
export function formatShape(shape: Shape): string {
  return `[${shape.join(', ')}]`;
}

/** The number of elements in a tensor of this shape. */
export function numel(shape: Shape): number {
  let count = 1;
  for (let d = 0; d < shape.length; d++) count *= shape[d];
  return count;
}

/** Whether two shapes, or two lists of strides, are equal. */
export function sameShape(a: Shape, b: Shape): boolean {
  if (a === b) return true;
  if (a.length !== b.length) return false;
  for (let d = 0; d < a.length; d++) if (a[d] !== b[d]) return false;
  return true;
}

/** Row-major strides. */
export function contiguousStrides(shape: Shape): number[] {
  const strides = shape.slice();
  for (let d = shape.length - 1, step = 1; d >= 0; d--) {
    strides[d] = step;
    step *= shape[d] || 1;
  }
  return strides;
}

/** Whether the elements lie in row-major order with no gaps. */
export function isContiguous({ shape, strides }: Layout): boolean {
  for (let d = shape.length - 1, step = 1; d >= 0; d--) {
    if (shape[d] !== 1 && strides[d] !== step) return shape.includes(0);
    step *= shape[d];
  }
  return true;
}

/** The number of storage elements from the first that the layout reaches to the last. */
export function span({ shape, strides }: Layout): number {
  let last = 0;
  for (let d = 0; d < shape.length; d++) {
    if (shape[d] === 0) return 0;
    last += (shape[d] - 1) * strides[d];
  }
  return last + 1;
}

/** Whether a dimension repeats its elements, as after `expand`. */
export function isExpanded({ shape, strides }: Layout): boolean {
  for (let d = 0; d < shape.length; d++) if (strides[d] === 0 && shape[d] > 1) return !shape.includes(0);
  return false;
}

/** Returns a copy of a user's shape, after checking that every size is an integer of at least `least`. */
export function checkShape(caller: string, shape: unknown, least = 0): number[] {
  const sizes: number[] | undefined = Array.isArray(shape) && shape.length <= MAX_RANK ? [...shape] : undefined;
  if (sizes?.every((size) => Number.isSafeInteger(size) && size >= least)) return sizes;
  throw new ShapeError(
    `${caller}: a shape must be one array of up to ${MAX_RANK} sizes, such as [2, 3], got ${describe(shape)}`,
  );
}

/** Resolves a negative `dim`. A 0-d tensor accepts 0 and -1, as in PyTorch. */
export function checkDim(caller: string, dim: unknown, rank: number): number {
  const count = rank || 1;
  if (typeof dim === 'number' && Number.isInteger(dim) && dim >= -count && dim < count) {
    return dim < 0 ? dim + count : dim;
  }
  throw new ShapeError(`${caller}: dim must be an integer in [${-count}, ${count - 1}], got ${describe(dim)}`);
}

/** Resolves one dim or a list of distinct dims. */
export function checkDims(caller: string, dims: number | readonly number[], rank: number): number[] {
  if (!Array.isArray(dims)) return [checkDim(caller, dims, rank)];
  const resolved = Array.from(dims, (dim) => checkDim(caller, dim, rank));
  if (resolved.some((dim, i) => resolved.indexOf(dim) !== i)) {
    throw new ShapeError(`${caller}: a dim appears twice in ${describe(dims)}`);
  }
  return resolved;
}

/** The shape that `a` and `b` both broadcast to. */
export function broadcastShapes(caller: string, a: Shape, b: Shape): Shape {
  if (b.length === 0 || sameShape(a, b)) return a;
  if (a.length === 0) return b;
  const shape = (a.length >= b.length ? a : b).slice();
  const other = a.length >= b.length ? b : a;
  for (let d = shape.length - other.length, e = 0; e < other.length; d++, e++) {
    if (shape[d] === 1) shape[d] = other[e];
    else if (other[e] !== 1 && other[e] !== shape[d]) {
      throw new ShapeError(`${caller}: shapes ${formatShape(a)} and ${formatShape(b)} do not broadcast`);
    }
  }
  return shape;
}

/** Whether `shape` broadcasts to exactly `target`. */
export function broadcastsTo(shape: Shape, target: Shape): boolean {
  const lead = target.length - shape.length;
  return lead >= 0 && shape.every((size, d) => size === 1 || size === target[lead + d]);
}

/** The strides that repeat `layout` over `shape`, which it must broadcast to. */
export function broadcastStrides(layout: Layout, shape: Shape): number[] {
  const lead = shape.length - layout.shape.length;
  const strides = shape.slice();
  for (let d = 0; d < shape.length; d++) {
    strides[d] = d >= lead && layout.shape[d - lead] === shape[d] ? layout.strides[d - lead] : 0;
  }
  return strides;
}

/** The strides that show the same elements, in the same order, as `shape`. Undefined if that takes a copy. */
export function viewStrides(layout: Layout, shape: Shape): number[] | undefined {
  if (isContiguous(layout)) return contiguousStrides(shape);
  // The old dims form evenly spaced runs. Each new dim has to divide what is left of the current run.
  const runs = coalesce(layout.shape, [layout.strides]);
  const strides = shape.slice();
  let run = 0;
  let left = runs.sizes[0];
  let step = runs.strides[0][0];
  for (let d = shape.length - 1; d >= 0; d--) {
    if (left === 1 && shape[d] !== 1) {
      left = runs.sizes[++run];
      step = runs.strides[0][run];
    }
    if (left % shape[d] !== 0) return undefined;
    strides[d] = step;
    step *= shape[d];
    left /= shape[d];
  }
  return strides;
}

/** A loop nest over several operands, innermost dimension first. It has at least one dimension. */
export interface LoopNest {
  readonly sizes: number[];
  /** For each operand, its stride along each dimension. */
  readonly strides: number[][];
}

/**
 * The shortest loop nest that visits dims `from` to `to` (exclusive) of `shape` in row-major order. It drops dims of
 * size 1, and merges neighbours that every operand steps through evenly.
 */
export function coalesce(shape: Shape, operands: readonly Shape[], from = 0, to = shape.length): LoopNest {
  const sizes: number[] = [];
  const strides = operands.map((): number[] => []);
  for (let d = to - 1; d >= from; d--) {
    if (shape[d] === 1) continue;
    const last = sizes.length - 1;
    let merges = last >= 0;
    for (let i = 0; merges && i < operands.length; i++) merges = operands[i][d] === strides[i][last] * sizes[last];
    if (merges) sizes[last] *= shape[d];
    else {
      sizes.push(shape[d]);
      for (let i = 0; i < operands.length; i++) strides[i].push(operands[i][d]);
    }
  }
  if (sizes.length === 0) {
    sizes.push(1);
    for (const operand of strides) operand.push(1);
  }
  return { sizes, strides };
}
