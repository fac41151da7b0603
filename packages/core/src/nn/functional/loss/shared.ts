/** How the losses read their arguments. */
import { checkChoice, checkNumber } from '../../../arguments.js';
import type { Reduction } from '../../../backend/kernels.js';
import { ArgumentError, ShapeError } from '../../../errors.js';
import { formatShape } from '../../../tensor/layout.js';
import { temporaries } from '../../../tensor/scope.js';
import { checkTensor, type Tensor } from '../../../tensor/tensor.js';
import { REDUCTIONS } from '../options.js';

/** The option that every loss takes. */
export interface ReductionOptions {
  /** Defaults to `'mean'`. `'none'` gives each loss, and `'sum'` their total. */
  reduction?: Reduction;
}

/** The checked `reduction` option. */
export function reductionOf(caller: string, { reduction }: ReductionOptions): Reduction {
  return checkChoice(caller, 'reduction', reduction ?? 'mean', REDUCTIONS);
}

/** A checked tensor option, which null also leaves unset. */
export function optionalTensor(caller: string, name: string, value: Tensor | null | undefined): Tensor | undefined {
  return value == null ? undefined : checkTensor(caller, name, value);
}

/** Returns `value` if it is a number above 0. */
export function checkPositive(caller: string, name: string, value: unknown): number {
  if (checkNumber(caller, name, value) > 0) return value as number;
  throw new ArgumentError(`${caller}: ${name} must be positive, got ${value}`);
}

/** Runs a loss on class targets, with a `[C]` input as a batch of one, and frees its temporaries. */
export function onBatch(
  caller: string,
  input: Tensor,
  target: Tensor,
  loss: (input: Tensor, target: Tensor) => Tensor,
): Tensor {
  checkTensor(caller, 'target', target);
  return temporaries(() => {
    const classes = target.dtype === 'uint8' ? target.to('int32') : target;
    if (input.ndim !== 1) return loss(input, classes);
    if (target.ndim > 1 || target.numel() !== 1) {
      throw new ShapeError(
        `${caller}: an input of shape ${formatShape(input.shape)} needs a 0-d target, got shape ${formatShape(target.shape)}`,
      );
    }
    return loss(input.unsqueeze(0), classes.view([1])).view([]);
  });
}
