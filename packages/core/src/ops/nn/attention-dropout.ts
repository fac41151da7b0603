/** Dropout on attention's weights. It is a function of a seed and the position, so backward can compute it again. */
import { defineFused } from '../../backend/dispatch.js';
import { runMap } from '../../backend/map.js';
import { type AttentionDropout, dropoutRowKey, keepsWeight } from '../../backend/signatures/attention.js';
import { computeType } from '../../ir/expr.js';
import { drawKey } from '../../ir/keyed-hash.js';
import { buildProgram, type Program } from '../../ir/program.js';
import { allocate } from '../../tensor/allocate.js';
import type { DType } from '../../tensor/dtype.js';
import { numel } from '../../tensor/layout.js';
import { positionsLike } from '../positions.js';
import { defaultGenerator } from '../random/generator.js';

/** Draws the next seed of the default generator, for dropout with probability `p`. */
export function drawDropout(p: number): AttentionDropout {
  const [seed] = drawKey(defaultGenerator);
  return { seed, threshold: Math.round(p * 2 ** 24), gain: p < 1 ? 1 / (1 - p) : 0 };
}

const programs: Partial<Record<DType, Program>> = {};

function build(dtype: DType): Program {
  const scalars = ['int32', 'int32', 'int32', 'int32', computeType(dtype)] as const;
  const signature = { inputs: ['int32', 'int32', 'int32'], scalars, outputs: [dtype] } as const;
  return buildProgram('attention_dropout', signature, ([matrix, query, column], values) => {
    const [first, queryCount, seed, threshold, gain] = values;
    const rowKey = dropoutRowKey(seed, matrix.mul(queryCount).add(first).add(query));
    return [keepsWeight(rowKey, column, threshold).cast(gain.type).mul(gain)];
  });
}

/** `attention_dropout`. */
export const dropoutGains = /* @__PURE__ */ defineFused({
  name: 'attention_dropout',
  infer: ([{ shape, dtype }]) => [{ shape, dtype, constant: true }],
  lower([weights], { first, queryCount, seed, threshold, gain }) {
    const { shape, dtype, storage } = weights;
    const [samples, heads, queries, keys] = shape;
    const gains = allocate('attentionDropout', storage.device, dtype, shape);
    const positions = [[samples, heads, 1, 1], [queries, 1], [keys]].map((sizes) =>
      positionsLike(gains, numel(sizes)).view(sizes),
    );
    programs[dtype] ??= build(dtype);
    runMap(programs[dtype], positions, [first | 0, queryCount, seed, threshold, gain], [gains]);
    return [gains];
  },
  derivative: 'none',
});
