/** How the losses read their arguments. */
import { checkChoice, checkNumber } from '../../../arguments.js';
import type { Reduction } from '../../../backend/kernels.js';
import { ArgumentError, ShapeError } from '../../../errors.js';
import type { ElementLossOp } from '../../../ops/nn/element-loss.js';
import { commonFloat } from '../../../ops/nn/floats.js';
import { broadcastShapes, formatShape, sameShape } from '../../../tensor/layout.js';
import { temporaries } from '../../../tensor/scope.js';
import { checkSameDevice, checkTensor, type Tensor } from '../../../tensor/tensor.js';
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

/** Throws unless the tensors have one number of dims. */
export function checkSameRank(caller: string, tensors: readonly Tensor[]): void {
  for (const tensor of tensors) checkTensor(caller, 'an operand', tensor);
  if (tensors.every(({ ndim }) => ndim === tensors[0].ndim)) return;
  const shapes = tensors.map(({ shape }) => formatShape(shape)).join(' and ');
  throw new ShapeError(`${caller}: the inputs must have one number of dims, got shapes ${shapes}`);
}

/** Throws unless `value` has the shape of `input`. */
export function checkSameShape(caller: string, name: string, value: Tensor, input: Tensor): void {
  if (sameShape(checkTensor(caller, 'the input', input).shape, checkTensor(caller, name, value).shape)) return;
  throw new ShapeError(
    `${caller}: ${name} must have the input's shape ${formatShape(input.shape)}, got ${formatShape(value.shape)}`,
  );
}

/** Runs an elementwise loss, after broadcasting and promoting its inputs. Only the `optional` ones can be missing. */
export function elementLoss(
  caller: string,
  op: ElementLossOp,
  required: readonly Tensor[],
  reduction: Reduction,
  scalars: readonly number[] = [],
  optional: readonly (Tensor | undefined)[] = [],
): Tensor {
  const given = required.concat(optional.filter((input) => input !== undefined));
  const dtype = commonFloat(caller, given);
  let { shape } = given[0];
  for (const input of given) {
    checkSameDevice(caller, given[0], input);
    shape = broadcastShapes(caller, shape, input.shape);
  }
  const align = (input: Tensor | undefined) => {
    const cast = input && input.dtype !== dtype ? input.to(dtype) : input;
    return cast && !sameShape(cast.shape, shape) ? cast.expand(shape) : cast;
  };
  return temporaries(() => op([...required, ...optional].map(align), { reduction, scalars })[0]);
}
