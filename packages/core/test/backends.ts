/** A backend for tests of core: the plain CPU path, watched from outside. */
import { cpu } from '@sconce/backend-cpu';
import * as torch from '@sconce/core';
import { expect } from 'vitest';

/** Counts live buffers, programs and elements read, and refuses a freed buffer. Without `sync` it reads as a GPU does. */
export function watchedBackend(name = 'cpu', { sync = true, dtypes = undefined } = {}) {
  const inner = cpu({ wasm: false, name });
  const alive = (buffer) => {
    if (!backend.live.has(buffer)) throw new Error('core used a buffer that it had freed');
    return buffer;
  };
  const read = (buffer, offset, length) => {
    backend.elementsRead += length;
    return inner.readSync(alive(buffer), offset, length);
  };
  const backend = {
    name,
    dtypes: dtypes ?? inner.dtypes,
    live: new Set(),
    programs: new Set(),
    elementsRead: 0,
    allocate(dtype, length) {
      const buffer = inner.allocate(dtype, length);
      backend.live.add(buffer);
      return buffer;
    },
    free: (buffer) => backend.live.delete(alive(buffer)),
    write: (buffer, data) => inner.write(alive(buffer), data),
    read: async (...args) => read(...args),
    readSync: sync ? read : undefined,
  };
  for (const kind of ['map', 'reduce', 'matmul', 'gather', 'scatter', 'scan', 'sort']) {
    backend[kind] = (step) => {
      for (const operand of Object.values(step).flat()) if (operand.buffer) alive(operand.buffer);
      if (step.program) backend.programs.add(step.program);
      inner[kind](step);
    };
  }
  return backend;
}

/** Makes a new watched backend the default, and returns it. */
export async function useWatched(...args) {
  const backend = watchedBackend(...args);
  await torch.use(backend);
  return backend;
}

/** A float32 leaf that requires gradients. */
export const leaf = (data) => torch.tensor(data, { requiresGrad: true });

/** An int64 tensor. */
export const longs = (data, options) => torch.tensor(data, { dtype: 'int64', ...options });

/** The elements, from any device. */
export const valuesOf = async (tensor) => (await (await tensor).read()).tolist();

/** Expects an error of class `kind` whose message contains `text`. */
export function expectError(fn, kind, text) {
  expect(fn).toThrow(kind);
  expect(fn).toThrow(text);
}
