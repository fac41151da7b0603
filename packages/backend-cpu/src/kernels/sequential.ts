/** Scans and arg-reductions, which go through a line in order. */
import { computeType, type ReduceStep, relayout, type ScanStep } from '@sconce/core/backend';
import { cast } from '../codegen/convert.js';
import { Total } from '../codegen/fold.js';
import { Vec } from '../codegen/vec.js';
import type { CpuBuffer } from '../memory/arena.js';
import type { Runtime } from '../runtime.js';
import { forLines, type LineKernel } from './lines.js';

const scanKernel = (op: 'sum' | 'prod'): LineKernel => ({
  cost: 0.5,
  sequential: true,
  body(line, [{ dtype }]) {
    const total = new Total(op, computeType(dtype));
    line.each((at) => {
      total.absorb([at.load(0)]);
      at.store(1, cast(total.each, computeType(dtype)));
    });
  },
});

const argKernel = (op: 'argmax' | 'argmin'): LineKernel => ({
  cost: 0.5,
  sequential: true,
  body(line) {
    const ordered = (x: Vec) => (x.type === 'bool' ? cast(x, 'int32') : x);
    const best = ordered(line.first.load(0)).variable();
    const position = Vec.constant('int32', 0).variable();
    line.each((at) => {
      const x = ordered(at.load(0));
      const stays = (op === 'argmax' ? x.le(best) : best.le(x)).or(best.ne(best));
      position.set(stays.select(position, Vec.splat('int32', at.index)));
      best.set(stays.select(best, x));
    });
    line.first.store(1, cast(position, 'int64').and(2 ** 32 - 1));
  },
});

const KERNELS = {
  sum: scanKernel('sum'),
  prod: scanKernel('prod'),
  argmax: argKernel('argmax'),
  argmin: argKernel('argmin'),
};

export function scan(runtime: Runtime, { op, input, output }: ScanStep<CpuBuffer>): void {
  forLines(runtime, KERNELS[op], [input, output], input.shape.length - 1);
}

export function argReduce(runtime: Runtime, op: 'argmax' | 'argmin', { input, output }: ReduceStep<CpuBuffer>): void {
  forLines(runtime, KERNELS[op], [input, relayout(output, input.shape, [...output.strides, 0])], output.shape.length);
}
