import { defineFused } from '../../backend/dispatch.js';
import { checkGuardedUpdate, effectiveGradient, updateRule } from './update.js';

const update = /* @__PURE__ */ updateRule<[maximize: boolean, decays: boolean]>(
  'adagrad_step_',
  ([maximize, decays], [param, grad, sum], [lr, lrDecay, eps, weightDecay], count) => {
    const g = effectiveGradient(grad, maximize, param, decays ? weightDecay : undefined);
    const total = sum.add(g.mul(g));
    const rate = count ? lr.div(count.sub(1).mul(lrDecay).add(1)) : lr;
    return [param.sub(g.mul(rate).div(total.sqrt().add(eps))), total];
  },
);

/** One step of Adagrad on one parameter. */
export const adagradStep = /* @__PURE__ */ defineFused({
  name: 'adagrad_step_',
  caller: 'step',
  mutates: [0, 2],
  infer: checkGuardedUpdate,
  lower([param, grad, sum, count, skip], { lr, lrDecay, eps, weightDecay, maximize, step }) {
    const scalars = [count ? lr : lr / (1 + (step - 1) * lrDecay), lrDecay, eps, weightDecay];
    return update([maximize, weightDecay !== 0], [param, grad, sum], scalars, [param, sum], count, skip);
  },
  derivative: 'none',
});
