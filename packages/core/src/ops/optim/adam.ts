import { defineFused } from '../../backend/dispatch.js';
import type { AdamAttrs } from '../../backend/kernels.js';
import type { Guard } from '../../backend/signatures/optim.js';
import type { Expr } from '../../ir/expr.js';
import type { Tensor } from '../../tensor/tensor.js';
import { checkGuardedUpdate, checkUpdate, effectiveGradient, updateRule } from './update.js';

type Flags = [maximize: boolean, decays: boolean, decoupled: boolean, amsgrad: boolean];

/** The step size and the factor on the root mean square, from a count of steps that only the device has. */
function corrections(count: Expr, [lr, logBeta1, logBeta2]: Expr[]): Expr[] {
  const bias = (logBeta: Expr) => count.mul(logBeta).apply('expm1').neg();
  return [lr.div(bias(logBeta1)), lr.like(1).div(bias(logBeta2).sqrt())];
}

const update = /* @__PURE__ */ updateRule<Flags>(
  '_fused_adam_',
  ([maximize, decays, decoupled, amsgrad], [param, grad, expAvg, expAvgSq, maxExpAvgSq], scalars, count) => {
    const [decay, gain1, beta2, gain2, eps, ...rates] = scalars;
    const [stepSize, unbias2] = count ? corrections(count, rates) : rates;
    const g = effectiveGradient(grad, maximize, param, decays && !decoupled ? decay : undefined);
    const mean = expAvg.add(g.sub(expAvg).mul(gain1));
    const square = expAvgSq.mul(beta2).add(g.mul(gain2).mul(g));
    const scale = amsgrad ? maxExpAvgSq.max(square) : square;
    const shrunk = decays && decoupled ? param.mul(decay) : param;
    const next = shrunk.sub(mean.mul(stepSize).div(scale.sqrt().mul(unbias2).add(eps)));
    return amsgrad ? [next, mean, square, scale] : [next, mean, square];
  },
);

type Operands = readonly [Tensor, Tensor, Tensor, Tensor, Tensor | undefined, ...Partial<Guard<Tensor>>];

function lower(
  [param, grad, expAvg, expAvgSq, maxExpAvgSq, count, skip]: Operands,
  { lr, beta1, beta2, eps, weightDecay, maximize, step, decoupled = false }: AdamAttrs & { decoupled?: boolean },
): [] {
  const state = maxExpAvgSq ? [expAvg, expAvgSq, maxExpAvgSq] : [expAvg, expAvgSq];
  const scalars = [decoupled ? 1 - lr * weightDecay : weightDecay, 1 - beta1, beta2, 1 - beta2, eps];
  if (count) scalars.push(lr, Math.log(beta1), Math.log(beta2));
  else scalars.push(lr / (1 - beta1 ** step), 1 / Math.sqrt(1 - beta2 ** step));
  const flags: Flags = [maximize, weightDecay !== 0, decoupled, maxExpAvgSq !== undefined];
  return update(flags, [param, grad, ...state], scalars, [param, ...state], count, skip);
}

/** One step of Adam on one parameter. The bias corrections are folded into scalars. */
export const fusedAdam = /* @__PURE__ */ defineFused({
  name: '_fused_adam_',
  caller: 'step',
  mutates: [0, 2, 3, 4],
  infer: checkUpdate,
  lower,
  derivative: 'none',
});

/** The same, for AdamW or a step that may be skipped. */
export const adamStep = /* @__PURE__ */ defineFused({
  name: 'adam_step_',
  caller: 'step',
  mutates: [0, 2, 3, 4],
  infer: checkGuardedUpdate,
  lower,
  derivative: 'none',
});
