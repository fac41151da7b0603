/** The connectionist temporal classification loss as fused ops. */
import { defineFused, defineOp } from '../../backend/dispatch.js';
import type { CtcLossAttrs } from '../../backend/kernels.js';
import { ArgumentError, IndexError, ShapeError } from '../../errors.js';
import { formatShape } from '../../tensor/layout.js';
import type { Tensor } from '../../tensor/tensor.js';
import { checkIndexTensor, rangeFault } from '../gather-op.js';
import { PointwiseOp } from '../pointwise/op.js';
import { Lattice } from './ctc-lattice.js';
import { lengthFault } from './ctc-lengths.js';
import { checkFloating } from './floats.js';
import { ElementLoss } from './map-sum.js';

/** The errors for bad values, given `time` frames, `classes` classes and targets whose last dim has `size`. */
export function ctcFaults(time: number, classes: number, size: number): CtcLossAttrs['faults'] {
  return {
    inputLength: lengthFault('ctcLoss', 'inputLengths', time),
    targetLength: lengthFault('ctcLoss', 'targetLengths', size),
    totalLength: (total) =>
      new IndexError(`ctcLoss: targetLengths must add up to ${size}, the length of the 1-d targets, got ${total}`),
    label: rangeFault('ctcLoss', 'targets', classes),
  };
}

/** Throws unless `blank` is one of `classes` classes. */
export function checkBlank(caller: string, blank: number, classes: number): void {
  if (blank < 0 || blank >= classes)
    throw new ArgumentError(`${caller}: blank must be in [0, ${classes}), got ${blank}`);
}

const GRADIENT = new PointwiseOp({
  name: 'ctc_gradient',
  takes: 'onlyFloat',
  masks: 1,
  expression: (silent, posterior, grad, loss) =>
    silent.select(0, loss.abs().lt(Infinity).select(grad.neg().mul(posterior), Number.NaN)),
});

const ctcLossBackward = defineFused({
  name: '_ctc_loss_backward',
  infer: ([, { shape, dtype }]) => [{ shape, dtype }],
  lower([grad, ...inputs], attrs, [{ dtype }]) {
    const lattice = new Lattice(inputs, attrs);
    const { losses, posteriors } = lattice.posteriors();
    const loss = losses.unsqueeze(1);
    const silent = attrs.zeroInfinity ? lattice.padding().logicalOr(loss.eq(Infinity)) : lattice.padding();
    return [GRADIENT.apply([silent, posteriors, grad.unsqueeze(1), loss], dtype)];
  },
  derivative: 'none',
});

/** The `[N]` losses of `[T, N, C]` log-probabilities. The caller has brought both lengths to `[N]`. */
export const ctcLossOp = defineFused({
  name: '_ctc_loss',
  infer([logProbs, targets], { blank }) {
    const { shape, dtype } = checkFloating('ctcLoss', 'logProbs', logProbs);
    checkIndexTensor('ctcLoss', 'targets', targets);
    checkBlank('ctcLoss', blank, shape[2]);
    if (targets.ndim === 1 || (targets.ndim === 2 && targets.shape[0] === shape[1]))
      return [{ shape: [shape[1]], dtype }];
    throw new ShapeError(
      `ctcLoss: targets must be padded to shape [${shape[1]}, S] or concatenated in 1 dim, got shape ${formatShape(targets.shape)}`,
    );
  },
  lower(inputs, attrs, [{ dtype }]) {
    const losses = new Lattice(inputs, attrs).losses();
    return [(attrs.zeroInfinity ? losses.maskedFill_(losses.eq(Infinity), 0) : losses).to(dtype)];
  },
  derivative({ inputs, attrs, save, context }) {
    const [logProbs, targets, inputLengths, targetLengths] = inputs.map(save);
    return (grad) =>
      ctcLossBackward([grad, logProbs(), targets(), inputLengths(), targetLengths()], { ...attrs, context: context() });
  },
});

const PER_LABEL = new ElementLoss({
  name: 'ctc_per_label',
  expression: (loss, length) => loss.div(length.max(1)),
  derivative: (grad, _loss, length) => [grad.div(length.max(1))],
});

/** CTC's `'mean'`: the mean of the losses, each divided by its target's length, or by 1 for an empty target. */
export const ctcMeanOp = defineOp<readonly [losses: Tensor, targetLengths: Tensor]>({
  name: 'ctc_mean',
  caller: 'ctcLoss',
  infer: ([{ dtype }]) => [{ shape: [], dtype }],
  lower: (inputs) => [PER_LABEL.lower(inputs, 'mean')],
  derivative: (call) => PER_LABEL.derivative(call, 'mean'),
});
