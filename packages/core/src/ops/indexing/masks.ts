/** Turning masks into positions. Only the number of true elements ever comes to the host. */
import { indexDType } from '../../tensor/dtype.js';
import { temporaries } from '../../tensor/scope.js';
import type { Tensor } from '../../tensor/tensor.js';
import { rangeFault, runScatter } from '../gather-op.js';
import { positionsLike } from '../positions.js';
import { read, readSync } from '../read.js';

/** The number of true elements, as a 0-d tensor. */
export function countOnDevice(mask: Tensor): Tensor {
  return mask.sum({ dtype: indexDType(mask.numel()) });
}

/** The number of true elements. Where the device cannot read at once, the error names the async `twin`. */
export function countSync(caller: string, mask: Tensor, twin = `${caller}Async()`): number {
  return temporaries(() => readSync(caller, countOnDevice(mask), twin).item());
}

/**
 * Waits for the counts of the masks among `snapshots`, and then calls `finish`. It takes over the snapshots, which are
 * copies that nothing else can change or free in the meantime.
 */
export async function afterCounting(
  snapshots: readonly Tensor[],
  masks: readonly Tensor[],
  finish: (counts: number[]) => Tensor,
): Promise<Tensor> {
  for (const snapshot of snapshots) snapshot.kept = true;
  try {
    const counts = await temporaries(() => Promise.all(masks.map((mask) => read(countOnDevice(mask)))));
    return temporaries(() => finish(counts.map((count) => count.item())));
  } finally {
    for (const snapshot of snapshots) snapshot.dispose();
  }
}

/** The row-major positions of the true elements of `mask`, of which there must be `count`. */
export function truePositions(caller: string, mask: Tensor, count: number): Tensor {
  const flags = mask.flatten();
  const positions = positionsLike(mask, flags.numel());
  // The true elements are numbered from 1, and all the others land in slot 0.
  const slots = flags.cumsum(0, { dtype: positions.dtype }).mul_(flags);
  const found = positions.newZeros([count + 1]);
  runScatter(found, slots, positions, { op: 'set', dim: 0, fault: rangeFault(caller, 'the count', count + 1) });
  return found.narrow(0, 1, count);
}
