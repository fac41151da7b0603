/** Runs any IR program as one ATen call for each instruction. */
import {
  broadcastShapes,
  type DType,
  evaluate,
  type Instruction,
  type MapStep,
  numel,
  type Operator,
  relayout,
  type Shape,
  sameShape,
  scalarValue,
} from '@sconce/core/backend';
import type { Aten } from '../aten.js';
import { distinct, type TorchBuffer, type TorchView } from '../buffer.js';
import { Constant } from '../encoder.js';

type Value = TorchView | Constant;

/** The operators whose ATen name is not their own with `.out`. */
const NAMES: Partial<Record<Operator, string>> = {
  not: 'bitwise_not.out',
  and: 'bitwise_and.Tensor_out',
  or: 'bitwise_or.Tensor_out',
  xor: 'bitwise_xor.Tensor_out',
  shl: 'bitwise_left_shift.Tensor_out',
  shr: 'bitwise_right_shift.Tensor_out',
  rem: 'fmod.Tensor_out',
  pow: 'pow.Tensor_Tensor_out',
  min: 'minimum.out',
  max: 'maximum.out',
  eq: 'eq.Tensor_out',
  ne: 'ne.Tensor_out',
  lt: 'lt.Tensor_out',
  le: 'le.Tensor_out',
  select: 'where.self_out',
};

const isInteger = (type: DType) => type === 'int32' || type === 'int64';
const shapeOf = (value: Value): Shape => (value instanceof Constant ? [] : value.shape);

function apply(aten: Aten, op: Operator, type: DType, ...args: Value[]): TorchView {
  const result = aten.scratch(
    type,
    args.map(shapeOf).reduce((a, b) => broadcastShapes('libtorch', a, b)),
  );
  aten.call(NAMES[op] ?? `${op}.out`, args, [result]);
  return result;
}

/** The CPU traps on a zero divisor, and on the lowest value over -1, so neither reaches ATen. */
function divideIntegers(aten: Aten, op: 'div' | 'rem', a: Value, b: Value, result: TorchView): void {
  const { dtype } = result;
  const [zero, one, minusOne] = [0, 1, -1].map((value) => new Constant(dtype, value));
  const trivial = apply(aten, 'or', 'bool', apply(aten, 'eq', 'bool', b, zero), apply(aten, 'eq', 'bool', b, minusOne));
  const divisor = apply(aten, 'select', dtype, trivial, one, b);
  if (op === 'rem') aten.call('fmod.Tensor_out', [a, divisor], [result]);
  else
    aten.call(
      'div.out_mode',
      [apply(aten, 'mul', dtype, a, apply(aten, 'select', dtype, trivial, b, one)), divisor, 'trunc'],
      [result],
    );
}

function compute(aten: Aten, { op, type }: Instruction, args: Value[], result: TorchView): void {
  if (op === 'cast') aten.call('copy_', [result, args[0]]);
  else if (isInteger(type) && (op === 'div' || op === 'rem')) divideIntegers(aten, op, args[0], args[1], result);
  else {
    aten.call(NAMES[op] ?? `${op}.out`, args, [result]);
    // ATen's shift copies the sign bit.
    if (op === 'shr') aten.call('bitwise_and_.Scalar', [result, (-1 >>> Number((args[1] as Constant).value)) | 0]);
  }
}

function source(
  aten: Aten,
  { op, type, value }: Instruction,
  { inputs, scalars, outputs }: MapStep<TorchBuffer>,
): Value {
  if (op === 'scalar') return new Constant(type, scalars[value]);
  if (op === 'constant') return new Constant(type, scalarValue(value, type));
  if (op === 'input') return aten.cast(distinct(inputs[value]), type);
  const positions = aten.scratch(type, [numel(outputs[0].shape)]);
  aten.call('arange.out', [positions.shape[0]], [positions]);
  return relayout(positions, outputs[0].shape);
}

/** Repeated inputs are not expanded, and each intermediate value is freed after its last use. */
export function evaluateByNodes(aten: Aten, step: MapStep<TorchBuffer>): void {
  const { program, inputs, outputs } = step;
  const lastUse: number[] = [];
  for (const [position, { args }] of program.instructions.entries()) for (const arg of args) lastUse[arg] = position;
  for (const result of program.results) lastUse[result] = Infinity;
  const isInput = ({ buffer }: TorchView) => inputs.some((input) => input.buffer === buffer);

  let position = -1;
  const results = evaluate<Value>(program, (instruction, args) => {
    position++;
    if (args.length === 0) return source(aten, instruction, step);
    const shape = args.map(shapeOf).reduce((a, b) => broadcastShapes('libtorch', a, b));
    const [output] = outputs;
    const isOutput =
      outputs.length === 1 &&
      position === program.results[0] &&
      output.dtype === instruction.type &&
      sameShape(shape, output.shape);
    const result = isOutput ? output : aten.scratch(instruction.type, shape);
    compute(aten, instruction, args, result);
    for (const [i, arg] of args.entries()) {
      if (lastUse[instruction.args[i]] === position && !(arg instanceof Constant) && !isInput(arg) && arg.buffer.slot)
        aten.free(arg);
    }
    return result;
  });

  // One output may be an input that another output copies.
  const values = results.map((value) =>
    outputs.length > 1 && !(value instanceof Constant) && isInput(value) ? aten.copy(value) : value,
  );
  for (const [i, value] of values.entries()) if (value !== outputs[i]) aten.call('copy_', [outputs[i], value]);
}
