/** What the pointwise activations share. */
import { checkBoolean } from '../../../arguments.js';
import type { Activation } from '../../../ops/nn/activations.js';
import { checkFloating } from '../../../ops/nn/floats.js';
import type { Tensor } from '../../../tensor/tensor.js';
import { type FunctionalOptions, readOptions } from '../options.js';

/** The option of every function that can work in place. */
export interface InPlaceFuncOptions {
  /** Whether to overwrite the input and return it. Defaults to false. */
  inplace?: boolean;
}

/** Runs `op` on a tensor and its parameters, in the tensor's dtype. */
export function run(caller: string, op: Activation, operands: [Tensor, ...number[]], inplace: unknown = false): Tensor {
  const [input] = operands;
  if (checkBoolean(caller, 'inplace', inplace)) return op.applyTo(input, operands, input.dtype);
  return op.apply(operands, input.dtype);
}

/** The same, for an op that takes only floating-point input. */
export function runOnFloats(
  caller: string,
  op: Activation,
  operands: [Tensor, ...number[]],
  inplace?: boolean,
): Tensor {
  checkFloating(caller, 'the input', operands[0]);
  return run(caller, op, operands, inplace);
}

/** Reads options that have nothing but `inplace`. */
export const inPlaceOf = (caller: string, options?: FunctionalOptions<InPlaceFuncOptions>) =>
  readOptions(caller, options, ['inplace']).inplace;

/** The options of the in-place form of a function whose options are `T`. */
export type Overwriting<T> = Omit<T, 'inplace'>;

/** Checks the options of an in-place form, and gives those of the plain function. */
export function overwriting<T extends object>(caller: string, options: T | undefined, known: (keyof T & string)[]) {
  return { ...readOptions(caller, options, known), inplace: true };
}
