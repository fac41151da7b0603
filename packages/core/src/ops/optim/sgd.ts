import { defineFused } from '../../backend/dispatch.js';
import { checkUpdate, effectiveGradient, updateRule } from './update.js';

type Flags = [maximize: boolean, decays: boolean, hasMomentum: boolean, first: boolean, nesterov: boolean];

const update = /* @__PURE__ */ updateRule<Flags>(
  '_fused_sgd_',
  ([maximize, decays, hasMomentum, first, nesterov], [param, grad, buffer], [lr, weightDecay, momentum, undamped]) => {
    const g = effectiveGradient(grad, maximize, param, decays ? weightDecay : undefined);
    if (!hasMomentum) return [param.sub(g.mul(lr))];
    const velocity = first ? g : buffer.mul(momentum).add(g.mul(undamped));
    return [param.sub((nesterov ? g.add(velocity.mul(momentum)) : velocity).mul(lr)), velocity];
  },
);

/** One step of SGD on one parameter. */
export const fusedSgd = /* @__PURE__ */ defineFused({
  name: '_fused_sgd_',
  caller: 'step',
  mutates: [0, 2],
  infer: checkUpdate,
  lower: ([param, grad, buffer], { lr, momentum, dampening, weightDecay, nesterov, maximize, first }) =>
    update(
      [maximize, weightDecay !== 0, buffer !== undefined, first, nesterov],
      buffer && !first ? [param, grad, buffer] : [param, grad],
      [lr, weightDecay, momentum, 1 - dampening],
      buffer ? [param, buffer] : [param],
    ),
  derivative: 'none',
});
