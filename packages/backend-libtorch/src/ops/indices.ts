/**
 * Indices are checked before ATen sees them. On a GPU a bad one would end the whole context, and on the CPU it could
 * leave a write half done.
 */
import { checkIndex, type IndexFault, numel } from '@sconce/core/backend';
import type { Aten } from '../aten.js';
import { distinct, type TorchView } from '../buffer.js';

/** Up to this many indices, reading them all is faster than asking ATen for their range. */
const FEW = 256;

/** Throws the fault of the first index outside `[0, bound)` that is not `ignored`. */
export function checkIndices(aten: Aten, index: TorchView, bound: number, fault: IndexFault, ignored?: number): void {
  const unique = distinct(index);
  const isBad = (value: number) => (value < 0 || value >= bound) && value !== ignored;
  if (numel(unique.shape) > FEW) {
    const [least, greatest] = aten.extremes(unique);
    if (least >= 0 && greatest < bound) return;
  }
  if (!aten.numbers(unique).some(isBad)) return;
  const values = aten.numbers(index);
  const position = values.findIndex(isBad);
  checkIndex(values[position], bound, fault, position);
}
