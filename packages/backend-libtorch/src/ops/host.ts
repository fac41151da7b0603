/** A program that ATen lacks costs a call for each instruction, so on a few elements it is quicker to interpret. */
import {
  coalesce,
  Interpreter,
  isContiguous,
  isHalf,
  type MapStep,
  numel,
  type Program,
  type StorageArray,
} from '@sconce/core/backend';
import type { Aten } from '../aten.js';
import type { TorchBuffer } from '../buffer.js';

/** With inputs, and without. The latter are random numbers, which take about a hundred instructions. */
const [MOST_READ, MOST_DRAWN] = [16, 256];
const LEAST_INSTRUCTIONS = 4;

const interpreters = new WeakMap<Program, Interpreter>();

/** Runs a small step with one output in JS, or returns false. */
export function mapOnHost(aten: Aten, { program, inputs, scalars, outputs }: MapStep<TorchBuffer>): boolean {
  const [output] = outputs;
  const count = numel(output.shape);
  if (count > (inputs.length > 0 ? MOST_READ : MOST_DRAWN) || program.instructions.length < LEAST_INSTRUCTIONS)
    return false;
  if (outputs.length > 1 || (inputs.length > 0 && !aten.isCpu) || inputs.some(({ dtype }) => isHalf(dtype)))
    return false;
  const { sizes, strides } = coalesce(
    output.shape,
    inputs.map((input) => input.strides),
  );
  if (sizes.length > 1 || strides.some(([stride]) => stride > 1)) return false;

  const interpreter = interpreters.get(program) ?? new Interpreter(program, MOST_DRAWN);
  interpreters.set(program, interpreter);
  interpreter.inputs.forEach((register, i) => {
    const repeats = strides[i][0] === 0;
    const data = aten.read(inputs[i].buffer, inputs[i].offset, repeats ? 1 : count);
    if (repeats) register?.fill(data[0] as never, 0, count);
    else register?.set(data as never);
  });
  interpreter.run(count, scalars, 0);

  const { type } = program.instructions[program.results[0]];
  const values = interpreter.outputs[0].slice(0, count) as StorageArray;
  const isWhole = type === output.dtype && values.byteLength === output.buffer.bytes && isContiguous(output);
  if (isWhole) aten.write(output.buffer, values);
  else aten.call('copy_', [output, aten.temporary(aten.upload(type, output.shape, values))]);
  return true;
}
