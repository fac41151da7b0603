/** How each dtype lies in a GPU buffer. WGSL has only 32-bit words, so bools and small integers take a word each. */
import { arrayClass, type DType, elementSize, isHalf, type StorageArray } from '@sconce/core/backend';

/** Bytes that one element takes on the GPU. */
export const gpuSize = (dtype: DType): number => (isHalf(dtype) ? 2 : Math.max(elementSize(dtype), 4));

const isWidened = (dtype: DType) => gpuSize(dtype) !== elementSize(dtype);

/** A copy of `data` as the GPU holds it, in whole words. */
export function toWords(dtype: DType, data: StorageArray): ArrayBuffer {
  if (isWidened(dtype)) return new Int32Array(data as Int8Array).buffer;
  const bytes = new Uint8Array(Math.ceil(data.byteLength / 4) * 4);
  bytes.set(new Uint8Array(data.buffer, data.byteOffset, data.byteLength));
  return bytes.buffer;
}

/** A copy of the `length` elements that start `skip` bytes into `words`. */
export function fromWords(dtype: DType, words: ArrayBuffer, skip: number, length: number): StorageArray {
  const Stored = arrayClass(dtype);
  if (!isWidened(dtype)) return new Stored(words, skip, length).slice();
  const data = new Stored(length);
  data.set(new Int32Array(words, skip, length) as never);
  return data;
}
