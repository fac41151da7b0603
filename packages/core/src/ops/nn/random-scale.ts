/** Multiplying by random factors, which dropout and RReLU share. Backward draws them again, so nothing is saved. */
import { defineFused, type Op } from '../../backend/dispatch.js';
import type { WithContext } from '../../backend/kernels.js';
import { runMap } from '../../backend/map.js';
import type { RandomScaleAttrs } from '../../backend/signatures/activation.js';
import { computeType, elementIndex } from '../../ir/expr.js';
import { drawKey, KEYED_BITS, keyedBits } from '../../ir/keyed-hash.js';
import { buildProgram, type Program } from '../../ir/program.js';
import { allocate } from '../../tensor/allocate.js';
import type { DType } from '../../tensor/dtype.js';
import type { Shape } from '../../tensor/layout.js';
import type { Tensor } from '../../tensor/tensor.js';
import { defaultGenerator } from '../random/generator.js';

const programs: Partial<Record<DType, Program>> = {};

function build(dtype: DType): Program {
  const real = computeType(dtype);
  const signature = { inputs: [dtype], scalars: ['int32', 'int32', 'int32', real, real], outputs: [dtype] } as const;
  return buildProgram('random_scale', signature, ([x], [low, high, cutoff, base, slope]) => {
    const bits = keyedBits(elementIndex(), [low, high]);
    return [x.mul(bits.lt(cutoff).select(0, bits.cast(real).mul(slope).add(base)))];
  });
}

/** Multiplies each element of a floating-point tensor by its factor. The same attributes give the same factors. */
export const randomScale: Op<readonly [Tensor], WithContext<RandomScaleAttrs>> = /* @__PURE__ */ defineFused({
  name: 'random_scale',
  caller: 'dropout',
  infer: ([{ shape, dtype }]) => [{ shape, dtype }],
  lower([input], { key, cutoff, base, slope }) {
    const { dtype, shape, storage } = input;
    const output = allocate('dropout', storage.device, dtype, shape);
    programs[dtype] ??= build(dtype);
    runMap(programs[dtype], [input], [key[0], key[1], cutoff, base, slope], [output]);
    return [output];
  },
  derivative:
    ({ attrs, context }) =>
    (grad) =>
      randomScale([grad], { ...attrs, context: context() }),
});

/** Draws factors that are 0 with probability `p`, and otherwise uniform between `from` and `to`. */
export function drawFactors(p: number, from: number, to = from): RandomScaleAttrs {
  const range = 2 ** KEYED_BITS;
  return { key: drawKey(defaultGenerator), cutoff: Math.round(p * range), base: from, slope: (to - from) / range };
}

/** The factors themselves, with the dtype and device of `like`. It leaves temporaries. */
export function factorsLike(like: Tensor, shape: Shape, factors: RandomScaleAttrs): Tensor {
  return randomScale([like.newOnes([]).expand(shape)], factors)[0];
}
