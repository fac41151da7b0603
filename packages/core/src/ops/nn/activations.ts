/**
 * The activations as ops. Each gives its own derivative, which takes PyTorch's side of every kink. The first operand is
 * the input, and the others are numbers.
 */
import { assign } from '../../autograd/writes.js';
import { defineFused, defineOp, needsRecording } from '../../backend/dispatch.js';
import type { Expr } from '../../ir/expr.js';
import { temporaries } from '../../tensor/scope.js';
import type { Tensor } from '../../tensor/tensor.js';
import { cat } from '../join.js';
import { PointwiseOp } from '../pointwise/op.js';

type Formula = (x: Expr, ...parameters: Expr[]) => Expr;
type Gradient = (grad: Expr, x: Expr, ...parameters: Expr[]) => Expr;

const activation = (name: string, expression: Formula, gradient: Gradient) =>
  new PointwiseOp({
    name,
    takes: 'number',
    expression,
    derivative: (grad, _result, x, ...parameters) => [gradient(grad, x, ...parameters)],
  });

const formula = (name: string, expression: Formula) => new PointwiseOp({ name, takes: 'onlyFloat', expression });

/** What the functionals need of an activation. */
export type Activation = Pick<PointwiseOp, 'apply' | 'applyTo'>;

/** Stores `compute(input)` in `input`. Backward needs the elements that this overwrites, so it gets a copy. */
export function computeInPlace(caller: string, input: Tensor, compute: (input: Tensor) => Tensor): Tensor {
  return temporaries(() => assign(caller, input, compute(needsRecording([input]) ? input.clone() : input)));
}

/** An activation whose backward is a fused op, because ATen has no form of it that writes to a given output. */
function withFusedBackward(name: 'mish' | 'hardswish', expression: Formula, gradient: Gradient): Activation {
  const [plain, slope] = [formula(name, expression), formula(`${name}_gradient`, gradient)];
  const backward = defineFused({
    name: `${name}_backward`,
    infer: ([{ shape, dtype }]) => [{ shape, dtype }],
    lower: (operands) => [slope.apply(operands)],
    derivative: 'lowering',
  });
  const recorded = defineOp<[Tensor]>({
    name,
    infer: ([{ shape, dtype }]) => [{ shape, dtype }],
    lower: (operands) => [plain.apply(operands)],
    derivative({ inputs, save }) {
      const input = save(inputs[0]);
      return (grad) => backward([grad, input()], undefined);
    },
  });
  const compute = (input: Tensor) => (needsRecording([input]) ? recorded([input], undefined)[0] : plain.apply([input]));
  return {
    apply: ([input]) => compute(input as Tensor),
    applyTo: (input) =>
      needsRecording([input]) ? computeInPlace(`${name}_`, input, compute) : plain.applyTo(input, [input]),
  };
}

/** The sigmoids of `x` and of `-x`. The exponential never overflows, so their derivatives are finite too. */
function sigmoids(x: Expr): [Expr, Expr] {
  const negative = x.lt(0);
  const decay = negative.select(x, x.neg()).exp();
  const large = x.like(1).div(decay.add(1));
  const small = decay.mul(large);
  return [negative.select(small, large), negative.select(large, small)];
}

const gated = (x: Expr, gate: Expr) => x.div(gate.neg().exp().add(1));

/** The derivative of `x * sigmoid(gate)`, where `rate` is `x` times the derivative of `gate`. */
function gatedSlope(gate: Expr, rate: Expr): Expr {
  const [open, closed] = sigmoids(gate);
  return open.mul(rate.mul(closed).add(1));
}

/** ELU, SELU and CELU: `scale * x` above 0, and `scale * alpha * expm1(rate * x)` elsewhere. */
export const ELU = /* @__PURE__ */ activation(
  'elu',
  (x, alpha, scale, rate) => x.le(0).select(x.mul(rate).apply('expm1').mul(alpha), x).mul(scale),
  (grad, x, alpha, scale, rate) => grad.mul(scale).mul(x.le(0).select(x.mul(rate).exp().mul(alpha.mul(rate)), 1)),
);

const normalCdf = (x: Expr) => x.mul(Math.SQRT1_2).apply('erf').add(1).mul(0.5);

export const GELU = /* @__PURE__ */ activation(
  'gelu',
  (x) => x.mul(normalCdf(x)),
  (grad, x) => {
    const bell = x.mul(x).mul(-0.5).exp();
    return grad.mul(normalCdf(x).add(x.mul(bell).mul(1 / Math.sqrt(2 * Math.PI))));
  },
);

/** With a `weight` of 1 it is twice the argument of GELU's tanh, and with 3 it is `x` times the derivative of that. */
function geluCubic(x: Expr, weight: number): Expr {
  const square = x.mul(x);
  return x.mul(Math.sqrt(8 / Math.PI)).mul(square.mul(0.044715 * weight).add(1));
}

/** `(1 + tanh(u)) / 2` is `sigmoid(2u)`, which does not cancel in the left tail. */
export const GELU_TANH = /* @__PURE__ */ activation(
  'gelu_tanh',
  (x) => gated(x, geluCubic(x, 1)),
  (grad, x) => {
    // The slope is 0 or 1 long before the cube overflows.
    const capped = x.max(-30).min(30);
    return grad.mul(gatedSlope(geluCubic(capped, 1), geluCubic(capped, 3)));
  },
);

export const SILU = /* @__PURE__ */ activation(
  'silu',
  (x) => gated(x, x),
  (grad, x) => grad.mul(gatedSlope(x, x)),
);

/** `tanh(softplus(x))` is `n / (n + 2)`, where `n = e * (e + 2)` and `e = exp(x)`. From 25 on it rounds to 1. */
function mishTerms(x: Expr) {
  const capped = x.min(25);
  const e = capped.exp();
  const n = e.mul(e.add(2));
  const divisor = n.add(2);
  return { capped, e, divisor, gate: n.div(divisor) };
}

export const MISH = /* @__PURE__ */ withFusedBackward(
  'mish',
  (x) => x.mul(mishTerms(x).gate),
  (grad, x) => {
    const { capped, e, divisor, gate } = mishTerms(x);
    return grad.mul(gate.add(capped.mul(4).mul(e.div(divisor)).mul(e.add(1).div(divisor))));
  },
);

export const SOFTPLUS = /* @__PURE__ */ activation(
  'softplus',
  (x, beta, threshold) => {
    const scaled = x.mul(beta);
    return scaled.gt(threshold).select(x, scaled.exp().apply('log1p').div(beta));
  },
  (grad, x, beta, threshold) => {
    const scaled = x.mul(beta);
    return scaled.gt(threshold).select(grad, grad.mul(sigmoids(scaled)[0]));
  },
);

export const SOFTSIGN = /* @__PURE__ */ activation(
  'softsign',
  (x) => x.div(x.abs().add(1)),
  (grad, x) => {
    const divisor = x.abs().add(1);
    return grad.div(divisor).div(divisor);
  },
);

export const TANHSHRINK = /* @__PURE__ */ activation(
  'tanhshrink',
  (x) => x.sub(x.apply('tanh')),
  (grad, x) => {
    const tanh = x.apply('tanh');
    return grad.mul(tanh).mul(tanh);
  },
);

export const HARDTANH = /* @__PURE__ */ activation(
  'hardtanh',
  (x, low, high) => x.lt(low).select(low, x.gt(high).select(high, x)),
  (grad, x, low, high) => x.le(low).or(x.ge(high)).select(0, grad),
);

const ramp = (x: Expr) => x.add(3).max(0).min(6).div(6);

export const HARDSIGMOID = /* @__PURE__ */ activation('hardsigmoid', ramp, (grad, x) =>
  x.abs().lt(3).select(grad.div(6), 0),
);

export const HARDSWISH = /* @__PURE__ */ withFusedBackward(
  'hardswish',
  (x) => x.mul(ramp(x)),
  (grad, x) => x.le(-3).select(0, x.lt(3).select(grad.mul(x.div(3).add(0.5)), grad)),
);

const beyond = (value: Expr, x: Expr, lambda: Expr) => x.abs().le(lambda).select(0, value);

export const HARDSHRINK = /* @__PURE__ */ activation('hardshrink', (x, lambda) => beyond(x, x, lambda), beyond);

export const SOFTSHRINK = /* @__PURE__ */ activation(
  'softshrink',
  (x, lambda) => beyond(x.gt(0).select(x.sub(lambda), x.add(lambda)), x, lambda),
  beyond,
);

export const THRESHOLD = /* @__PURE__ */ activation(
  'threshold',
  (x, threshold, value) => x.le(threshold).select(value, x),
  (grad, x, threshold) => x.le(threshold).select(0, grad),
);

const leak = (value: Expr, x: Expr, slope: Expr) => x.gt(0).select(value, value.mul(slope));

export const LEAKY_RELU = /* @__PURE__ */ activation('leaky_relu', (x, slope) => leak(x, x, slope), leak);

const PRELU = /* @__PURE__ */ formula('prelu', (x, weight) => leak(x, x, weight));
const PRELU_INPUT_GRADIENT = /* @__PURE__ */ formula('prelu_input_gradient', leak);
const PRELU_WEIGHT_GRADIENT = /* @__PURE__ */ formula('prelu_weight_gradient', (grad, x) =>
  x.gt(0).select(0, grad.mul(x)),
);

const preluBackward = /* @__PURE__ */ defineFused({
  name: '_prelu_kernel_backward',
  infer: ([{ shape, dtype }]) => [
    { shape, dtype },
    { shape, dtype },
  ],
  lower: ([grad, x, weight]) => [PRELU_INPUT_GRADIENT.apply([grad, x, weight]), PRELU_WEIGHT_GRADIENT.apply([grad, x])],
  derivative: 'lowering',
});

/** A leaky ReLU whose slopes are a tensor that has the input's dtype and rank, and broadcasts to it. */
export const preluOp = /* @__PURE__ */ defineFused({
  name: '_prelu_kernel',
  caller: 'prelu',
  infer: ([{ shape, dtype }]) => [{ shape, dtype }],
  lower: (operands) => [PRELU.apply(operands)],
  derivative({ inputs, save }) {
    const [input, weight] = inputs.map(save);
    return (grad) => preluBackward([grad, input(), weight()], undefined);
  },
});

const GATE = /* @__PURE__ */ formula('glu_gate', (x, gate) => x.mul(sigmoids(gate)[0]));
const GATE_GRADIENT = /* @__PURE__ */ formula('glu_gate_gradient', (grad, x, gate) => {
  const [open, closed] = sigmoids(gate);
  return grad.mul(x).mul(open.mul(closed));
});

function halves(input: Tensor, dim: number): Tensor[] {
  const size = input.shape[dim] / 2;
  return [input.narrow(dim, 0, size), input.narrow(dim, size, size)];
}

const gluBackward = /* @__PURE__ */ defineFused({
  name: 'glu_backward',
  infer: ([, { shape, dtype }]) => [{ shape, dtype }],
  lower([grad, input], { dim }) {
    const [x, gate] = halves(input, dim);
    return [cat([GATE.apply([grad, gate]), GATE_GRADIENT.apply([grad, x, gate])], dim)];
  },
  derivative: 'lowering',
});

/** The gated linear unit, along a `dim` of even size. */
export const gluOp = /* @__PURE__ */ defineFused({
  name: 'glu',
  infer: ([{ shape, dtype }], { dim }) => [{ shape: shape.with(dim, shape[dim] / 2), dtype }],
  lower: ([input], { dim }) => [GATE.apply(halves(input, dim))],
  derivative({ inputs, attrs, save }) {
    const input = save(inputs[0]);
    return (grad) => gluBackward([grad, input()], attrs);
  },
});
