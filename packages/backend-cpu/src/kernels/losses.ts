/** The kernels of the losses. Every elementwise one is `map_sum`. */
import { buildProgram, type Kernels } from '@sconce/core/backend';
import type { CpuBuffer } from '../memory/arena.js';
import { blank, type Runtime } from '../runtime.js';
import { crossEntropyKernels } from './losses/cross-entropy.js';
import { marginKernels } from './losses/margin.js';
import { nllKernels } from './losses/nll.js';
import { reduce } from './reduce.js';

const DIVIDE = buildProgram('div', { inputs: ['float64'], scalars: ['float64'], outputs: ['float64'] }, ([x], [by]) => [
  x.div(by),
]);

export function lossKernels(runtime: Runtime): Kernels<CpuBuffer> {
  return {
    ...nllKernels(runtime),
    ...crossEntropyKernels(runtime),
    ...marginKernels(runtime),

    map_sum(inputs, { program, scalars, divisor }, [{ dtype }]) {
      const output = blank(dtype, []);
      reduce(
        runtime,
        { op: 'sum', prologue: { program, scalars }, epilogue: { program: DIVIDE, scalars: [divisor] } },
        inputs,
        output,
      );
      return { outputs: [output] };
    },
  };
}
