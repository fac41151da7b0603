import type { IndexFault } from '../backend/contract.js';
import { temporaries } from '../tensor/scope.js';
import type { Tensor } from '../tensor/tensor.js';
import { gatherOp } from './gather-op.js';

/**
 * Checks that every int32 or int64 value is in `[0, bound)` without reading it, and returns a copy of the values.
 *
 * Go on with the copy: a backend that defers the check rejects only the reads that depend on it.
 */
export function checkRange(values: Tensor, bound: number, fault: IndexFault): Tensor {
  return temporaries(() => {
    const zeros = values.newZeros([1]).expand([bound]);
    const [gathered] = gatherOp([zeros, values.flatten()], { dim: 0, fault });
    return gathered.view(values.shape).add(values);
  });
}

/** Checks that no element of a bool tensor is true, as {@link checkRange} does. It returns int32 zeros to go on with. */
export function checkNone(flags: Tensor, fault: (position: number) => Error): Tensor {
  return temporaries(() => checkRange(flags.to('int32'), 1, (_value, position) => fault(position)));
}
