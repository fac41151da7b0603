/** How a pointwise op becomes one ATen call. */
import { type Argument, Constant } from '../encoder.js';

/** An ATen operator that writes to an output, and its arguments if they are not the op's operands as they come. */
export type Mapping = string | readonly [name: string, arrange: (...operands: Argument[]) => Argument[] | undefined];

/** For an argument that ATen takes only as a number. */
export const withNumber = (operand: Argument, arrange: (value: Argument) => Argument[]) =>
  operand instanceof Constant ? arrange(operand.value) : undefined;
