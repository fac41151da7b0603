import { cpu } from '@sconce/backend-cpu';
import * as torch from '@sconce/core';

export const F = torch.nn.functional;

/** Makes the plain CPU backend the default, with some members replaced, and counts its buffers. */
export async function useProbe(overrides = {}) {
  const base = cpu({ wasm: false });
  const sizes = new Map();
  const counts = { live: 0, elements: 0, peak: 0, largest: 0 };
  await torch.use({
    ...base,
    allocate(dtype, length) {
      const buffer = base.allocate(dtype, length);
      sizes.set(buffer, length);
      counts.live++;
      counts.elements += length;
      counts.peak = Math.max(counts.peak, counts.elements);
      counts.largest = Math.max(counts.largest, length);
      return buffer;
    },
    free(buffer) {
      counts.live--;
      counts.elements -= sizes.get(buffer);
      sizes.delete(buffer);
      base.free(buffer);
    },
    ...overrides,
  });
  torch.manualSeed(0);
  return counts;
}

export const ints = (data, dtype = 'int64') => torch.tensor(data, { dtype });
export const leaf = (data) => torch.tensor(data, { requiresGrad: true });
