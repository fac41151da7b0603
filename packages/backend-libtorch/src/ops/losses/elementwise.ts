/**
 * The losses that are a formula for each element. Those that are not listed, and the gradients of targets and weights,
 * take about as many ATen calls node by node as PyTorch makes. ATen adds up 16-bit losses in 16 bits, so they go that way too.
 */
import { type ElementLossAttrs, isHalf, numel, type Reduction } from '@sconce/core/backend';
import type { Aten } from '../../aten.js';
import { distinct, type TorchView } from '../../buffer.js';
import { type Argument, Constant } from '../../encoder.js';
import { type AtenKernels, areAlike } from '../kernel.js';
import { REDUCTIONS } from './reductions.js';

type Inputs = readonly (TorchView | undefined)[];
type BackwardAttrs = ElementLossAttrs & { readonly operand: number };

const isSupported = (inputs: Inputs) => areAlike(inputs) && !isHalf((inputs[0] as TorchView).dtype);

/** A call of the ATen loss `name`. Some take the reduction before their other numbers, and some after. */
const forward =
  (name: string, reductionFirst = true) =>
  (aten: Aten, inputs: Inputs, { reduction, scalars }: ElementLossAttrs) => {
    if (!isSupported(inputs)) return undefined;
    const numbers = reductionFirst ? [REDUCTIONS[reduction], ...scalars] : [...scalars, REDUCTIONS[reduction]];
    return { outputs: aten.results(name, [...inputs, ...numbers]) };
  };

/** A call of ATen's backward op. In a `symmetric` loss, the target's gradient is the input's with the two swapped. */
const backward =
  (name: string, symmetric = true) =>
  (aten: Aten, [grad, ...inputs]: Inputs, { reduction, scalars, operand }: BackwardAttrs) => {
    if (!isSupported(inputs) || (operand > 0 && !symmetric)) return undefined;
    const ordered = operand === 0 ? inputs : inputs.toReversed();
    return { outputs: aten.results(name, [grad, ...ordered, REDUCTIONS[reduction], ...scalars]) };
  };

/** For a loss that ATen has no backward op for. `slopes` makes a new tensor, which is then scaled in place. */
const scaled =
  (slopes: (aten: Aten, inputs: Inputs, operand: number) => TorchView | undefined) =>
  (aten: Aten, [grad, ...inputs]: Inputs, { reduction, operand }: BackwardAttrs) => {
    const output = isSupported(inputs) ? slopes(aten, inputs, operand) : undefined;
    if (!output) return undefined;
    const count = new Constant(output.dtype, numel(output.shape));
    aten.call('mul_.Tensor', [output, reduction === 'mean' ? aten.evaluate('div.Tensor', [grad, count]) : grad]);
    return { outputs: [output] };
  };

/** Calls `name`, and then each in-place operator of `steps` on its result. */
function chain(
  aten: Aten,
  name: string,
  args: Argument[],
  ...steps: (false | undefined | [string, ...Argument[]])[]
): TorchView {
  const [result] = aten.results(name, args);
  for (const step of steps) if (step) aten.call(step[0], [result, ...step.slice(1)]);
  return result;
}

/** The loss whose elements are `factor` times the `terms`, a new tensor that this takes over. */
function reduced(aten: Aten, terms: TorchView, reduction: Reduction, factor: number) {
  const outputs = reduction === 'none' ? [terms] : aten.results(reduction, [aten.temporary(terms)]);
  aten.call('mul_.Scalar', [outputs[0], factor]);
  return { outputs };
}

/** Up to this many values, reading them all is faster than asking ATen for their range. */
const FEW = 1024;

function areProbabilities(aten: Aten, given: TorchView): boolean {
  const view = distinct(given);
  return (numel(view.shape) > FEW ? aten.extremes(view) : aten.numbers(view)).every(
    (value) => value >= 0 && value <= 1,
  );
}

export const elementKernels: AtenKernels = {
  l1_loss: forward('l1_loss'),
  l1_loss_backward: scaled((aten, [x, t], operand) =>
    chain(aten, 'sub.Tensor', operand === 0 ? [x, t] : [t, x], ['sign_']),
  ),
  mse_loss: forward('mse_loss'),
  mse_loss_backward: backward('mse_loss_backward'),
  smooth_l1_loss: forward('smooth_l1_loss'),
  smooth_l1_loss_backward: backward('smooth_l1_loss_backward'),
  huber_loss: forward('huber_loss'),
  huber_loss_backward: backward('huber_loss_backward'),
  hinge_embedding_loss: forward('hinge_embedding_loss', false),
  poisson_nll_loss: forward('poisson_nll_loss', false),

  // On a GPU, ATen's own check would end the whole context. The decomposition reports the fault.
  binary_cross_entropy: (aten, inputs, attrs) =>
    isSupported(inputs) && inputs.slice(0, 2).every((view) => areProbabilities(aten, view as TorchView))
      ? forward('binary_cross_entropy')(aten, inputs, attrs)
      : undefined,
  binary_cross_entropy_backward: backward('binary_cross_entropy_backward', false),

  binary_cross_entropy_with_logits: forward('binary_cross_entropy_with_logits'),
  binary_cross_entropy_with_logits_backward: scaled((aten, [x, t, weight, positive], operand) => {
    if (operand > 0) return undefined;
    const boosted = positive ? aten.evaluate('mul.Tensor', [positive, t]) : t;
    const total = positive && aten.temporary(chain(aten, 'sub.Tensor', [boosted, t], ['add_.Scalar', 1]));
    return chain(
      aten,
      'sigmoid',
      [x],
      total && ['mul_.Tensor', total],
      ['sub_.Tensor', boosted],
      weight && ['mul_.Tensor', weight],
    );
  }),

  gaussian_nll_loss(aten, inputs, { reduction, scalars: [full, eps] }) {
    const [x, t, variance] = inputs as TorchView[];
    if (!isSupported(inputs) || !(aten.numbers(aten.evaluate('min', [distinct(variance)]))[0] >= 0)) return undefined;
    const clamped = aten.evaluate('clamp_min', [distinct(variance), eps]);
    const terms = chain(aten, 'sub.Tensor', [x, t], ['square_'], ['div_.Tensor', clamped]);
    aten.call('log_', [clamped]);
    if (full) aten.call('add_.Scalar', [clamped, Math.log(2 * Math.PI)]);
    aten.call('add_.Tensor', [terms, clamped]);
    return reduced(aten, terms, reduction, 0.5);
  },

  // ATen's own overflows for a margin below about -88.
  soft_margin_loss(aten, inputs, { reduction }) {
    if (!isSupported(inputs)) return undefined;
    const [terms] = aten.results('log_sigmoid', [aten.evaluate('mul.Tensor', inputs)]);
    return reduced(aten, terms, reduction, -1);
  },
};
