import { defineFused } from '../../backend/dispatch.js';
import type { SgdAttrs } from '../../backend/kernels.js';
import type { Guard } from '../../backend/signatures/optim.js';
import type { Tensor } from '../../tensor/tensor.js';
import { checkGuardedUpdate, checkUpdate, effectiveGradient, updateRule } from './update.js';

type Flags = [maximize: boolean, decays: boolean, hasMomentum: boolean, first: boolean, nesterov: boolean];

const update = /* @__PURE__ */ updateRule<Flags>(
  '_fused_sgd_',
  ([maximize, decays, hasMomentum, first, nesterov], [param, grad, buffer], scalars, count) => {
    const [lr, weightDecay, momentum, undamped] = scalars;
    const g = effectiveGradient(grad, maximize, param, decays ? weightDecay : undefined);
    if (!hasMomentum) return [param.sub(g.mul(lr))];
    const velocity = first ? g : buffer.mul(momentum).add(g.mul(count ? count.eq(1).select(1, undamped) : undamped));
    return [param.sub((nesterov ? g.add(velocity.mul(momentum)) : velocity).mul(lr)), velocity];
  },
);

function lower(
  [param, grad, buffer, count, skip]: readonly [Tensor, Tensor, Tensor | undefined, ...Partial<Guard<Tensor>>],
  { lr, momentum, dampening, weightDecay, nesterov, maximize, first }: SgdAttrs,
): [] {
  return update(
    [maximize, weightDecay !== 0, buffer !== undefined, first, nesterov],
    buffer && !first ? [param, grad, buffer] : [param, grad],
    [lr, weightDecay, momentum, 1 - dampening],
    buffer ? [param, buffer] : [param],
    count,
    skip,
  );
}

/** One step of SGD on one parameter. */
export const fusedSgd = /* @__PURE__ */ defineFused({
  name: '_fused_sgd_',
  caller: 'step',
  mutates: [0, 2],
  infer: checkUpdate,
  lower,
  derivative: 'none',
});

/** The same, for a step that may be skipped. */
export const guardedSgd = /* @__PURE__ */ defineFused({
  name: 'sgd_step_',
  caller: 'step',
  mutates: [0, 2],
  infer: checkGuardedUpdate,
  lower,
  derivative: 'none',
});
