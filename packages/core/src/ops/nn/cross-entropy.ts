/** Cross-entropy from logits. For class targets it is a fused op that saves the logits and nothing else of their size. */
import { defineFused } from '../../backend/dispatch.js';
import type { CrossEntropyAttrs } from '../../backend/signatures/loss.js';
import { ArgumentError } from '../../errors.js';
import { computeType } from '../../ir/expr.js';
import { commonDType } from '../../tensor/promotion.js';
import { temporaries } from '../../tensor/scope.js';
import type { Tensor } from '../../tensor/tensor.js';
import { PointwiseOp } from '../pointwise/op.js';
import { widen } from './floats.js';
import { checkClassCount, inferClassLoss, nllLossBackward, nllLossOp } from './nll-loss.js';
import { logSoftmax, softmax } from './softmax.js';

const THROUGH_SOFTMAX = /* @__PURE__ */ new PointwiseOp({
  name: 'cross_entropy_gradient',
  takes: 'onlyFloat',
  expression: (grad, p, total) => grad.sub(p.mul(total)),
});

/** Multiplies by a `[C]` weight along `dim`, if there is one. */
function weighted(values: Tensor, weight: Tensor | undefined, dim = 1): Tensor {
  return weight ? values.mul(weight.view(values.shape.map((_, d) => (d === dim ? weight.shape[0] : 1)))) : values;
}

const isIgnored = (target: Tensor, { ignoreIndex }: CrossEntropyAttrs) => target.to('int64').eq(ignoreIndex);

const crossEntropyBackward = /* @__PURE__ */ defineFused({
  name: 'cross_entropy_loss_backward',
  infer: ([, { shape, dtype }]) => [{ shape, dtype }],
  lower([given, input, target, narrow, total], attrs) {
    const { labelSmoothing, reduction } = attrs;
    const [grad, weight, classes] = [widen(given), narrow && widen(narrow), input.shape[1]];
    const hard = labelSmoothing > 0 ? grad.mul(1 - labelSmoothing) : grad;
    let [slopes] = nllLossBackward([hard, target, weight, total], { ...attrs, classes });
    if (labelSmoothing > 0) {
      const each = (reduction === 'mean' ? grad.div(total) : grad).mul(labelSmoothing / classes).expand(target.shape);
      slopes = slopes.sub(weighted(each.maskedFill(isIgnored(target, attrs), 0).unsqueeze(1), weight));
    }
    return [THROUGH_SOFTMAX.apply([slopes, softmax(widen(input), 1), slopes.sum(1, { keepdim: true })], input.dtype)];
  },
  derivative: 'lowering',
});

/** The loss and the total weight, for `[N, C, ...d]` logits and class targets. */
export const crossEntropyOp = /* @__PURE__ */ defineFused({
  name: 'cross_entropy_loss',
  caller: 'crossEntropy',
  infer: (inputs, { reduction }) => [
    inferClassLoss('crossEntropy', inputs, reduction),
    { shape: [], dtype: computeType(inputs[0].dtype), constant: true },
  ],
  lower([input, target, narrow], attrs) {
    const { labelSmoothing, reduction } = attrs;
    const [logProbs, weight] = [logSoftmax(widen(input), 1), narrow && widen(narrow)];
    const [loss, total] = nllLossOp([logProbs, target, weight], attrs);
    if (labelSmoothing > 0) {
      const each = weighted(logProbs, weight).sum(1).maskedFill_(isIgnored(target, attrs), 0);
      const spread = reduction === 'none' ? each : reduction === 'sum' ? each.sum() : each.sum().div_(total);
      loss.mul_(1 - labelSmoothing).sub_(spread.mul_(labelSmoothing / input.shape[1]));
    }
    return [loss.to(input.dtype), total];
  },
  derivative({ inputs, outputs, attrs, save }) {
    const [input, target, total] = [save(inputs[0]), save(inputs[1]), save(outputs[1])];
    const weight = inputs[2] && save(inputs[2]);
    return (grad) => crossEntropyBackward([grad, input(), target(), weight?.(), total()], attrs);
  },
});

/** The loss for a target that holds probabilities in the shape of the `[N, C, ...d]` or `[C]` logits. */
export function softCrossEntropy(
  input: Tensor,
  target: Tensor,
  weight: Tensor | undefined,
  { reduction, ignoreIndex, labelSmoothing }: CrossEntropyAttrs,
): Tensor {
  const dim = input.ndim === 1 ? 0 : 1;
  const classes = input.shape[dim];
  if (ignoreIndex >= 0) {
    throw new ArgumentError(`crossEntropy: ignoreIndex needs class targets, got ${ignoreIndex} with probabilities`);
  }
  if (weight) checkClassCount('crossEntropy', weight, classes);
  return temporaries(() => {
    const smoothed =
      labelSmoothing > 0
        ? widen(target)
            .mul(1 - labelSmoothing)
            .add(labelSmoothing / classes)
        : target;
    const terms = weighted(logSoftmax(widen(input), dim).mul(smoothed), weight, dim);
    const divisor = reduction === 'mean' ? input.numel() / classes : 1;
    const total = reduction === 'none' ? terms.sum(dim) : terms.sum();
    return total.div(-divisor).to(commonDType(weight ? [input, target, weight] : [input, target]));
  });
}
