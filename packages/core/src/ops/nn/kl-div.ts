/** The Kullback-Leibler divergence as a fused op. */
import { defineFused } from '../../backend/dispatch.js';
import type { Expr } from '../../ir/expr.js';
import { ElementLoss } from './map-sum.js';

/**
 * A class that the target rules out adds nothing to the loss or to either gradient, where the formulas would give
 * `0 * inf`. An input of NaN or +inf is no log-probability, and still shows.
 */
const unlessRuledOut = (ruledOut: Expr, x: Expr, value: Expr) => ruledOut.and(x.lt(Infinity)).select(0, value);

const PROBABILITIES = /* @__PURE__ */ new ElementLoss({
  name: 'kl_div',
  expression: (x, t) => unlessRuledOut(t.eq(0), x, t.mul(t.log()).sub(t.mul(x))),
  derivative: (grad, x, t) => [grad.neg().mul(t), unlessRuledOut(t.eq(0), x, grad.mul(t.log().add(1).sub(x)))],
});

const LOG_PROBABILITIES = /* @__PURE__ */ new ElementLoss({
  name: 'kl_div_log_target',
  expression: (x, t) => unlessRuledOut(t.eq(-Infinity), x, t.exp().mul(t.sub(x))),
  derivative: (grad, x, t) => [
    grad.neg().mul(t.exp()),
    unlessRuledOut(t.eq(-Infinity), x, grad.mul(t.exp()).mul(t.sub(x).add(1))),
  ],
});

const formula = (logTarget: boolean) => (logTarget ? LOG_PROBABILITIES : PROBABILITIES);

/** The divergence of two floating-point tensors that the caller has brought to one shape and dtype. */
export const klDivOp = /* @__PURE__ */ defineFused({
  name: 'kl_div',
  infer: ([{ shape, dtype }], { reduction }) => [{ shape: reduction === 'none' ? shape : [], dtype }],
  lower: (inputs, { reduction, logTarget }) => [formula(logTarget).lower(inputs, reduction)],
  derivative: (call) => formula(call.attrs.logTarget).derivative(call, call.attrs.reduction),
});
