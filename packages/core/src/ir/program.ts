/** Expressions in the flat form that backends render. */

import type { DType } from '../tensor/dtype.js';
import { DTYPES, dtypeCode } from '../tensor/dtype.js';
import { computeType, Expr, linearize, type Operator, type ScalarType } from './expr.js';

/** One operation of a program. `args` are the positions of earlier instructions. */
export interface Instruction {
  readonly op: Operator;
  readonly type: ScalarType;
  readonly args: readonly number[];
  readonly value: number;
}

/** The operands of a program. Sizes, strides and the values of scalars are not part of it. */
export interface Signature {
  readonly inputs: readonly DType[];
  readonly scalars: readonly ScalarType[];
  readonly outputs: readonly DType[];
}

/** What `map` computes for each element. Core builds each program once, so a backend can cache by identity. */
export interface Program extends Signature {
  /** The ATen name of the op that the program computes. */
  readonly name: string;
  readonly instructions: readonly Instruction[];
  /** For each output, the instruction whose value is stored. It has the output's compute type. */
  readonly results: readonly number[];
  /**
   * Set where the program is one call of the pointwise op `name`, so that a backend can run its own version of that op.
   * `operands` are in the op's order, and take the inputs and the scalars in turn. The op computes in `dtype`.
   */
  readonly call?: { readonly operands: readonly ('input' | 'scalar')[]; readonly dtype: DType };
}

/** The value of a program's scalar: a bigint for int64, and a number otherwise. */
export type ScalarValue = number | bigint;

/** Builds a program from a function of its inputs and scalars. Results are cast to the outputs' types. */
export function buildProgram(
  name: string,
  signature: Signature,
  body: (inputs: Expr[], scalars: Expr[]) => Expr[],
): Program {
  const inputs = signature.inputs.map((dtype, i) => new Expr('input', computeType(dtype), [], i));
  const scalars = signature.scalars.map((type, i) => new Expr('scalar', type, [], i));
  const results = body(inputs, scalars).map((result, i) => result.cast(computeType(signature.outputs[i])));
  const nodes = linearize(results);
  const positions = new Map(nodes.map((node, position) => [node, position]));
  const position = (node: Expr) => positions.get(node) as number;
  return {
    name,
    inputs: signature.inputs,
    scalars: signature.scalars,
    outputs: signature.outputs,
    instructions: nodes.map(({ op, type, args, value }) => ({ op, type, args: args.map(position), value })),
    results: results.map(position),
  };
}

/**
 * Evaluates a program node by node, and returns one value for each output. `step` gets each instruction with the values
 * of its arguments. A backend that wraps an array library passes whole arrays through it; a code generator passes code.
 */
export function evaluate<T>(program: Program, step: (instruction: Instruction, args: T[]) => T): T[] {
  const values: T[] = [];
  const lookUp = (position: number) => values[position];
  for (const instruction of program.instructions) values.push(step(instruction, instruction.args.map(lookUp)));
  return program.results.map(lookUp);
}

/** Converts a JS value to what a scalar of `type` holds. */
export function scalarValue(value: number | bigint | boolean, type: ScalarType): ScalarValue {
  if (type === 'bool') return Number(value) === 0 ? 0 : 1;
  if (type === 'float32' || type === 'float64') return Number(value);
  if (type === 'int32' && typeof value === 'number') return value | 0;
  const whole = BigInt(typeof value === 'number' ? Math.trunc(value) : value);
  return type === 'int64' ? BigInt.asIntN(64, whole) : Number(BigInt.asIntN(32, whole));
}

const copies: Program[] = [];

/** The program that copies its one input, and casts it. */
export function copyProgram(from: DType, to: DType = from): Program {
  const key = dtypeCode(from) * DTYPES.length + dtypeCode(to);
  copies[key] ??= buildProgram('copy', { inputs: [from], scalars: [], outputs: [to] }, (x) => x);
  return copies[key];
}
