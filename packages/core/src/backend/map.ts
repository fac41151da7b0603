import { copyProgram, type Program, type ScalarValue } from '../ir/program.js';
import { broadcastStrides, type Shape, sameShape } from '../tensor/layout.js';
import type { Tensor } from '../tensor/tensor.js';
import type { View } from './contract.js';

function stretch(input: Tensor, shape: Shape): View<unknown> {
  if (sameShape(input.shape, shape)) return input;
  return {
    buffer: input.buffer,
    dtype: input.dtype,
    shape,
    strides: broadcastStrides(input, shape),
    offset: input.offset,
  };
}

/** Runs a program into `outputs`, which have one shape that the inputs broadcast to. It checks and records nothing. */
export function runMap(
  program: Program,
  inputs: readonly Tensor[],
  scalars: readonly ScalarValue[],
  outputs: readonly Tensor[],
): void {
  const { shape, storage } = outputs[0];
  if (shape.includes(0)) return;
  storage.device.submit({
    kind: 'map',
    program,
    inputs: inputs.map((input) => stretch(input, shape)),
    scalars,
    outputs,
  });
}

/** Copies `source`, which broadcasts, to `target` and casts it. It checks and records nothing. */
export function runCopy(source: Tensor, target: Tensor): void {
  runMap(copyProgram(source.dtype, target.dtype), [source], [], [target]);
}
