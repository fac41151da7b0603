/** The minimal backend's buffers, and the copying of views to and from plain arrays. */
import {
  arrayClass,
  type DType,
  halfCodecs,
  isFloating,
  isHalf,
  type Layout,
  numel,
  type ScalarValue,
  type StorageArray,
  span,
  type View,
} from '@sconce/core/backend';

/** A buffer of the minimal backend. */
export interface Block {
  readonly dtype: DType;
  readonly data: StorageArray;
  freed: boolean;
  /** A deferred error that the contents depend on. */
  fault?: Error;
}

/** Throws if core has not kept one of the contract's promises. */
export function promised(kept: boolean, promise: string): void {
  if (!kept) throw new Error(`The backend contract was broken. It promises that ${promise}`);
}

/** Makes every float NaN, and every other element a value that no correct result would hide. */
export function poison({ dtype, data }: Block): void {
  new Uint8Array(data.buffer).fill(isFloating(dtype) ? 0xff : 0x55);
}

/** A poisoned buffer. */
export function allocate(dtype: DType, length: number): Block {
  const block = { dtype, data: new (arrayClass(dtype))(length), freed: false };
  poison(block);
  return block;
}

/** Where each element lies in storage, in row-major order. */
export function positions({ shape, strides, offset }: Layout): number[] {
  const found = new Array<number>(numel(shape)).fill(offset, 0, 1);
  let block = 1;
  for (let d = shape.length - 1; d >= 0; block *= shape[d--]) {
    for (let i = block; i < block * shape[d] && i < found.length; i++) found[i] = found[i - block] + strides[d];
  }
  return found;
}

function locate(view: View<Block>): number[] {
  const { buffer, shape, strides, offset } = view;
  promised(!buffer.freed, 'a freed buffer is not used again');
  promised(buffer.dtype === view.dtype, 'a view has the dtype of its buffer');
  promised(numel(shape) > 0, 'no step has an empty operand');
  promised(shape.length === strides.length && Math.min(offset, ...strides) >= 0, 'strides are not negative');
  promised(offset + span(view) <= buffer.data.length, 'a view lies inside its buffer');
  return positions(view);
}

/** The elements of a view in row-major order. */
export function load(view: View<Block>): ScalarValue[] {
  const { dtype, data } = view.buffer;
  const decode = isHalf(dtype) ? halfCodecs[dtype].decode : undefined;
  const places = locate(view);
  const values = new Array<ScalarValue>(places.length);
  for (let i = 0; i < places.length; i++) values[i] = decode ? decode(data[places[i]] as number) : data[places[i]];
  return values;
}

/** Writes the elements of a view, rounded or wrapped to its dtype. */
export function store(view: View<Block>, values: ArrayLike<ScalarValue>): void {
  const { dtype, data } = view.buffer;
  const encode = isHalf(dtype) ? halfCodecs[dtype].encode : undefined;
  const places = locate(view);
  promised(places.length === values.length, 'an output has the size of its result');
  promised(
    view.strides.every((stride, d) => stride > 0 || view.shape[d] === 1),
    'an output repeats no element',
  );
  for (let i = 0; i < places.length; i++) data[places[i]] = encode ? encode(values[i] as number) : values[i];
}

/** Whether two views have an element in common. */
export function overlap(a: View<Block>, b: View<Block>): boolean {
  if (a.buffer !== b.buffer || a.offset + span(a) <= b.offset || b.offset + span(b) <= a.offset) return false;
  const taken = new Set(positions(a));
  return positions(b).some((position) => taken.has(position));
}

/** Whether two layouts of one shape put every element in the same place. */
export function samePlaces(a: Layout, b: Layout): boolean {
  return a.offset === b.offset && a.shape.every((size, d) => size === 1 || a.strides[d] === b.strides[d]);
}
