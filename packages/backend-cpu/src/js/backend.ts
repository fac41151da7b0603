import { arrayClass, type Backend, DTYPES, OutOfMemoryError, type StorageArray } from '@sconce/core/backend';
import * as primitives from './primitives.js';

/** The backend where WebAssembly cannot run. A buffer is a typed array, which the garbage collector frees. */
export function plainBackend(name: string): Backend<StorageArray> {
  return {
    name,
    dtypes: DTYPES,
    allocate(dtype, length) {
      try {
        return new (arrayClass(dtype))(length);
      } catch (cause) {
        throw new OutOfMemoryError(`${name}: cannot allocate ${length} elements of ${dtype}`, { cause });
      }
    },
    free() {},
    write: (buffer, data) => buffer.set(data as never),
    read: async (buffer, offset, length) => buffer.slice(offset, offset + length),
    readSync: (buffer, offset, length) => buffer.slice(offset, offset + length),
    ...primitives,
  };
}
