/** The softmax family, forward and backward. A line stays in cache across its passes. */
import { isHalf, type Kernels, type SoftmaxAttrs } from '@sconce/core/backend';
import { expNonPositive, log } from '../codegen/math.js';
import type { Vec } from '../codegen/vec.js';
import type { CpuBuffer } from '../memory/arena.js';
import { blank, type CpuView, type Runtime } from '../runtime.js';
import { forLines, type LineKernel } from './lines.js';

// A NaN that the first pass goes over still reaches the sum, and through it every output.
const normalized = (extreme: 'peak' | 'trough'): LineKernel => ({
  cost: 0.6,
  body(line, [{ dtype }]) {
    const top = line.fold(extreme, (at) => at.load(0));
    // A 16-bit output would round the terms before they are scaled, so there they are computed twice.
    const keepsTerms = !isHalf(dtype);
    const term = (x: Vec) => expNonPositive(extreme === 'peak' ? x.sub(top) : top.sub(x));
    const sum = line.fold('sum', (at) => {
      const value = term(at.load(0));
      if (keepsTerms) at.store(1, value);
      return value;
    });
    const scale = sum.like(1).div(sum);
    line.each((at) => at.store(1, (keepsTerms ? at.load(1) : term(at.load(0))).mul(scale)));
  },
});

/** From the input to the output, which may be the same memory. */
export const LOG_SOFTMAX: LineKernel = {
  cost: 0.6,
  body(line) {
    const peak = line.fold('peak', (at) => at.load(0));
    const logSum = log(line.fold('sum', (at) => expNonPositive(at.load(0).sub(peak))));
    line.each((at) => at.store(1, at.load(0).sub(peak).sub(logSum)));
  },
};

const SOFTMAX = normalized('peak');
const SOFTMIN = normalized('trough');

const SOFTMAX_BACKWARD: LineKernel = {
  cost: 0.25,
  body(line) {
    const dot = line.fold('sum', (at) => at.load(0).mul(at.load(1)));
    line.each((at) => at.store(2, at.load(0).sub(dot).mul(at.load(1))));
  },
};

const LOG_SOFTMAX_BACKWARD: LineKernel = {
  cost: 0.6,
  body(line) {
    const sum = line.fold('sum', (at) => at.load(0));
    line.each((at) => at.store(2, at.load(0).sub(expNonPositive(at.load(1)).mul(sum))));
  },
};

export function softmaxKernels(runtime: Runtime): Kernels<CpuBuffer> {
  const kernel =
    (lines: LineKernel) =>
    (inputs: readonly CpuView[], { dim }: SoftmaxAttrs) => {
      const { dtype, shape } = inputs[0];
      if (shape.length === 0) return undefined;
      const output = blank(dtype, shape);
      forLines(runtime, lines, [...inputs, output], dim);
      return { outputs: [output] };
    };
  return {
    _softmax: kernel(SOFTMAX),
    _log_softmax: kernel(LOG_SOFTMAX),
    softmin: kernel(SOFTMIN),
    _softmax_backward_data: kernel(SOFTMAX_BACKWARD),
    _log_softmax_backward_data: kernel(LOG_SOFTMAX_BACKWARD),
  };
}
