/** The softmax family as fused ops. */
import { checkOptions } from '../../arguments.js';
import { defineFused, type Op } from '../../backend/dispatch.js';
import type { SoftmaxAttrs } from '../../backend/kernels.js';
import { checkDType, type DType } from '../../tensor/dtype.js';
import { checkDim } from '../../tensor/layout.js';
import { temporaries } from '../../tensor/scope.js';
import { checkTensor, type Tensor } from '../../tensor/tensor.js';
import { PointwiseOp } from '../pointwise/op.js';
import { reducedShape, runReduce } from '../reduce-op.js';
import { checkFloating, widen } from './floats.js';

/** Options of `softmax`, `logSoftmax` and `softmin`. */
export interface SoftmaxDTypeOptions {
  /** The dtype that the input is cast to first. Defaults to the input's, which must then be floating-point. */
  dtype?: DType;
}

const EXP_GAP = new PointwiseOp({ name: 'exp_gap', takes: 'onlyFloat', expression: (a, b) => a.sub(b).exp() });
const LOG_SHARE = new PointwiseOp({
  name: 'log_share',
  takes: 'onlyFloat',
  expression: (x, top, total) => x.sub(top).sub(total.log()),
});
const SOFTMAX_GRADIENT = new PointwiseOp({
  name: 'softmax_gradient',
  takes: 'onlyFloat',
  expression: (grad, y, total) => y.mul(grad.sub(total)),
});
const LOG_SOFTMAX_GRADIENT = new PointwiseOp({
  name: 'log_softmax_gradient',
  takes: 'onlyFloat',
  expression: (grad, y, total) => grad.sub(y.exp().mul(total)),
});

const along = (op: 'sum' | 'max' | 'min', input: Tensor, dim: number) =>
  runReduce(op, input, [dim], reducedShape(input.shape, [dim], true));
const normalized = (weights: Tensor, dim: number) => weights.div_(along('sum', weights, dim));

const softmaxBackward = defineFused({
  name: '_softmax_backward_data',
  infer: ([, { shape, dtype }]) => [{ shape, dtype }],
  lower([grad, output], { dim }) {
    const total = widen(grad).mul(widen(output)).sum(dim, { keepdim: true });
    return [SOFTMAX_GRADIENT.apply([grad, output, total], output.dtype)];
  },
  derivative: 'lowering',
});

const logSoftmaxBackward = defineFused({
  name: '_log_softmax_backward_data',
  infer: ([, { shape, dtype }]) => [{ shape, dtype }],
  lower([grad, output], { dim }) {
    const total = widen(grad).sum(dim, { keepdim: true });
    return [LOG_SOFTMAX_GRADIENT.apply([grad, output, total], output.dtype)];
  },
  derivative: 'lowering',
});

/** An op of the family. `compute` gets a non-empty input of at least 32 bits. */
function define(
  name: '_softmax' | '_log_softmax' | 'softmin',
  caller: string,
  compute: (input: Tensor, dim: number) => Tensor,
  gradient: (grad: Tensor, output: Tensor, attrs: SoftmaxAttrs) => Tensor,
): (input: Tensor, dim: number, options?: SoftmaxDTypeOptions) => Tensor {
  const op: Op<readonly [Tensor], SoftmaxAttrs> = defineFused({
    name,
    caller,
    infer: ([input]) => [{ shape: input.shape, dtype: checkFloating(caller, 'the input', input).dtype }],
    lower: ([input], { dim }) => [input.numel() === 0 ? input : compute(widen(input), dim).to(input.dtype)],
    derivative({ outputs, attrs, save }) {
      const output = save(outputs[0]);
      return (grad) => [gradient(grad, output(), attrs)];
    },
  });
  return (input, dim, options) => {
    const attrs = { dim: checkDim(caller, dim, checkTensor(caller, 'the input', input).ndim) };
    const { dtype } = checkOptions(caller, options, ['dtype']);
    if (dtype === undefined) return op([input], attrs)[0];
    return temporaries(() => op([input.to(checkDType(caller, dtype))], attrs)[0]);
  };
}

/** `exp(x)`, scaled so that each slice along `dim` sums to 1. A slice that holds NaN or +inf, or only -inf, is NaN. */
export const softmax = define(
  '_softmax',
  'softmax',
  (x, dim) => normalized(EXP_GAP.apply([x, along('max', x, dim)]), dim),
  (grad, output, attrs) => softmaxBackward([grad, output], attrs)[0],
);

/** The logarithm of `softmax` along `dim`. It stays finite where the probabilities would round to 0. */
export const logSoftmax = define(
  '_log_softmax',
  'logSoftmax',
  (x, dim) => {
    const top = along('max', x, dim);
    return LOG_SHARE.apply([x, top, along('sum', EXP_GAP.apply([x, top]), dim)]);
  },
  (grad, output, attrs) => logSoftmaxBackward([grad, output], attrs)[0],
);

/** `softmax` of `-x`. */
export const softmin = define(
  'softmin',
  'softmin',
  (x, dim) => normalized(EXP_GAP.apply([along('min', x, dim), x]), dim),
  (grad, output, attrs) => softmaxBackward([grad, output], attrs)[0].neg_(),
);
