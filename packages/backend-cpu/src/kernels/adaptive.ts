/** One cluster of an adaptive softmax. Only the rows whose target is in the cluster are multiplied by its weight. */
import { IndexError, isHalf, type KernelContext, type Kernels, relayout, transposed } from '@sconce/core/backend';
import { expNonPositive } from '../codegen/math.js';
import type { CpuBuffer } from '../memory/arena.js';
import { blank, type CpuView, type Runtime, startOf } from '../runtime.js';
import { floatsOf, readIndices } from './host.js';
import { gather, scatter } from './indexed.js';
import { forLines, type LineKernel } from './lines.js';
import { zeros } from './map.js';
import { matmul } from './matmul.js';
import { LOG_SOFTMAX } from './softmax.js';

/** The rows in the cluster. A cluster with none has no context. */
interface Compacted extends KernelContext {
  readonly rows: readonly number[];
  /** Each row's target, counted from the start of the cluster. */
  readonly labels: readonly number[];
  /** `rows` on the device, repeated along the hidden dim. */
  readonly index: CpuView;
  readonly hidden: CpuView;
  readonly logProbs: CpuView;
}

const SPREAD: LineKernel = {
  cost: 0.5,
  body(line) {
    const scale = line.first.load(1).op('neg');
    line.each((at) => at.store(2, expNonPositive(at.load(0)).mul(scale)));
  },
};

const fault = (row: number) => new IndexError(`adaptiveCluster: there is no row ${row}`);

function compact(
  runtime: Runtime,
  source: CpuView,
  weight: CpuView,
  target: CpuView,
  first: number,
): Compacted | undefined {
  const [classes, width] = weight.shape;
  const targets = readIndices(runtime, target);
  const rows = [...targets.keys()].filter((row) => targets[row] >= first && targets[row] < first + classes);
  if (rows.length === 0) return undefined;
  const index = relayout(blank('int32', [rows.length]), [rows.length, width], [1, 0]);
  runtime.arena.write(index.buffer, new Int32Array(rows));
  const hidden = blank(source.dtype, index.shape);
  gather(runtime, { source, dim: 0, index, output: hidden, fault });
  const logProbs = blank(source.dtype, [rows.length, classes]);
  matmul(runtime, hidden, transposed(weight), logProbs);
  forLines(runtime, LOG_SOFTMAX, [logProbs, logProbs], 1);
  const labels = rows.map((row) => targets[row] - first);
  return { rows, labels, index, hidden, logProbs, release: () => runtime.free(index, hidden, logProbs) };
}

/** The gradient of the compacted logits: `grad * (oneHot - probabilities)`. */
function logitGradient(runtime: Runtime, grad: CpuView, { rows, labels, index, logProbs }: Compacted): CpuView {
  const { dtype, shape } = logProbs;
  const [picked, result] = [blank(dtype, [rows.length]), blank(dtype, shape)];
  gather(runtime, { source: grad, dim: 0, index: relayout(index, picked.shape, [1]), output: picked, fault });
  forLines(runtime, SPREAD, [logProbs, relayout(picked, shape, [1, 0]), result], 1);
  const data = floatsOf(runtime, result);
  for (const [i, label] of labels.entries()) data[startOf(result) + i * shape[1] + label] += data[startOf(picked) + i];
  runtime.free(picked);
  return result;
}

export function adaptiveKernels(runtime: Runtime): Kernels<CpuBuffer> {
  return {
    adaptive_cluster([hidden, weight, target], { first }, [{ dtype, shape }]) {
      if (isHalf(dtype)) return undefined;
      const context = compact(runtime, hidden, weight, target, first);
      const output = zeros(runtime, dtype, shape);
      if (context) {
        const { rows, labels, logProbs } = context;
        runtime.arena.hold([output, logProbs]);
        const data = floatsOf(runtime, output);
        for (const [i, row] of rows.entries())
          data[startOf(output) + row] = data[startOf(logProbs) + i * weight.shape[0] + labels[i]];
      }
      return { outputs: [output], context };
    },

    adaptive_cluster_backward([grad, hidden, weight, target], { first, context }) {
      const { dtype } = hidden;
      if (isHalf(dtype)) return undefined;
      const compacted = (context as Compacted | undefined) ?? compact(runtime, hidden, weight, target, first);
      const hiddenGrad = zeros(runtime, dtype, hidden.shape);
      if (!compacted) return { outputs: [hiddenGrad, zeros(runtime, dtype, weight.shape)] };

      const logits = logitGradient(runtime, grad, compacted);
      const [rowGrads, weightGrad] = [blank(dtype, compacted.hidden.shape), blank(dtype, weight.shape)];
      matmul(runtime, logits, weight, rowGrads);
      matmul(runtime, transposed(logits), compacted.hidden, weightGrad);
      scatter(runtime, { op: 'set', target: hiddenGrad, dim: 0, index: compacted.index, source: rowGrads, fault });
      runtime.free(logits, rowGrads);
      if (!context) compacted.release();
      return { outputs: [hiddenGrad, weightGrad] };
    },
  };
}
