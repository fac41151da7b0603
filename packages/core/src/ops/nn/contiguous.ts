import type { Op } from '../../backend/dispatch.js';
import { isContiguous } from '../../tensor/layout.js';
import { temporaries } from '../../tensor/scope.js';
import type { Tensor } from '../../tensor/tensor.js';

const isPacked = (input: Tensor | undefined) => !input || isContiguous(input);

/** `op`, called with a contiguous copy of each input that needs one. */
export function onContiguous<I extends readonly (Tensor | undefined)[], A>(op: Op<I, A>): Op<I, A> {
  return (inputs, attrs) =>
    inputs.every(isPacked)
      ? op(inputs, attrs)
      : temporaries(() => op(inputs.map((input) => input?.contiguous()) as unknown as I, attrs));
}
