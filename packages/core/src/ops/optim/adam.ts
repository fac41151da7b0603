import { defineFused } from '../../backend/dispatch.js';
import { checkUpdate, effectiveGradient, updateRule } from './update.js';

const update = /* @__PURE__ */ updateRule<[maximize: boolean, decays: boolean, amsgrad: boolean]>(
  '_fused_adam_',
  ([maximize, decays, amsgrad], [param, grad, expAvg, expAvgSq, maxExpAvgSq], scalars) => {
    const [weightDecay, gain1, beta2, gain2, eps, stepSize, unbias2] = scalars;
    const g = effectiveGradient(grad, maximize, param, decays ? weightDecay : undefined);
    const mean = expAvg.add(g.sub(expAvg).mul(gain1));
    const square = expAvgSq.mul(beta2).add(g.mul(gain2).mul(g));
    const scale = amsgrad ? maxExpAvgSq.max(square) : square;
    const next = param.sub(mean.mul(stepSize).div(scale.sqrt().mul(unbias2).add(eps)));
    return amsgrad ? [next, mean, square, scale] : [next, mean, square];
  },
);

/** One step of Adam on one parameter. The bias corrections are folded into scalars. */
export const fusedAdam = /* @__PURE__ */ defineFused({
  name: '_fused_adam_',
  caller: 'step',
  mutates: [0, 2, 3, 4],
  infer: checkUpdate,
  lower([param, grad, expAvg, expAvgSq, maxExpAvgSq], { lr, beta1, beta2, eps, weightDecay, maximize, step }) {
    const state = maxExpAvgSq ? [expAvg, expAvgSq, maxExpAvgSq] : [expAvg, expAvgSq];
    return update(
      [maximize, weightDecay !== 0, maxExpAvgSq !== undefined],
      [param, grad, ...state],
      [weightDecay, 1 - beta1, beta2, 1 - beta2, eps, lr / (1 - beta1 ** step), 1 / Math.sqrt(1 - beta2 ** step)],
      [param, ...state],
    );
  },
  derivative: 'none',
});
