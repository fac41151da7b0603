/** Checks on values, for kernels that have read their indices to the host. */
import type { Shape } from '../tensor/layout.js';
import type { IndexFault } from './contract.js';
import type { CtcLossAttrs } from './kernels.js';

/** Throws the fault for a `value` outside `[0, bound)`. */
export function checkIndex(value: number, bound: number, fault: IndexFault, position: number): void {
  if (value < 0 || value >= bound) throw fault(value, position);
}

/** The integer operands of `_ctc_loss`, in row-major order. */
export interface CtcValues {
  readonly labels: readonly number[];
  readonly frames: readonly number[];
  readonly lengths: readonly number[];
}

/** Checks CTC's lengths and labels against the shapes of its operands. Returns where each sample's labels start. */
export function checkCtcValues(
  [T, N, C]: Shape,
  targets: Shape,
  { labels, frames, lengths }: CtcValues,
  { faults }: CtcLossAttrs,
): number[] {
  const S = targets[targets.length - 1];
  const starts: number[] = [];
  let total = 0;
  for (let n = 0; n < N; n++) {
    checkIndex(frames[n], T + 1, faults.inputLength, n);
    checkIndex(lengths[n], S + 1, faults.targetLength, n);
    starts.push(targets.length === 1 ? total : n * S);
    total += lengths[n];
  }
  if (targets.length === 1 && total !== S) throw faults.totalLength(total, 0);
  for (let n = 0; n < N; n++) {
    for (let at = starts[n]; at < starts[n] + lengths[n]; at++) checkIndex(labels[at], C, faults.label, at);
  }
  return starts;
}
