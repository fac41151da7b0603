/** NLL, cross-entropy and KL divergence. */

import { isHalf, numel, relayout, type Shape } from '@sconce/core/backend';
import type { Aten } from '../../aten.js';
import type { TorchView } from '../../buffer.js';
import { Constant } from '../../encoder.js';
import { checkIndices } from '../indices.js';
import type { AtenKernels } from '../kernel.js';
import { REDUCTIONS } from './reductions.js';

/** ATen takes a matrix, or else exactly two dims after the classes. `lead` dims come before those. */
const spatial = (shape: Shape, lead: number) =>
  shape.length === lead ? shape : [...shape.slice(0, lead), 1, numel(shape.slice(lead))];
const targetOf = (aten: Aten, target: TorchView) => aten.reshape(aten.cast(target, 'int64'), spatial(target.shape, 1));
const nllName = ({ shape }: TorchView) => (shape.length === 1 ? 'nll_loss' : 'nll_loss2d');

// ATen adds up 16-bit losses in 16 bits, so those go to the decompositions.
export const probabilityKernels: AtenKernels = {
  nll_loss_forward(aten, [input, target, weight], { reduction, ignoreIndex, fault }, specs) {
    if (isHalf(input.dtype)) return undefined;
    checkIndices(aten, target, input.shape[1], fault, ignoreIndex);
    const outputs = specs.map(({ dtype, shape }) => aten.blank(dtype, shape));
    const loss = reduction === 'none' ? relayout(outputs[0], spatial(target.shape, 1)) : outputs[0];
    const args = [
      aten.reshape(input, spatial(input.shape, 2)),
      targetOf(aten, target),
      weight,
      REDUCTIONS[reduction],
      ignoreIndex,
    ];
    aten.call(`${nllName(target)}_forward.output`, args, [loss, outputs[1]]);
    return { outputs };
  },

  nll_loss_backward(aten, [grad, target, weight, totalWeight], { reduction, ignoreIndex, fault }, [{ dtype, shape }]) {
    if (isHalf(dtype)) return undefined;
    checkIndices(aten, target, shape[1], fault, ignoreIndex);
    const output = aten.blank(dtype, shape);
    // ATen wants the forward input only for its shape.
    const like = relayout(output, spatial(shape, 2));
    const given = reduction === 'none' ? aten.reshape(grad, spatial(target.shape, 1)) : grad;
    const args = [given, like, targetOf(aten, target), weight, REDUCTIONS[reduction], ignoreIndex, totalWeight];
    aten.call(`${nllName(target)}_backward.grad_input`, args, [like]);
    return { outputs: [output] };
  },

  // The forward op needs no kernel: its decomposition is ATen's own, a log-softmax and then NLL.
  cross_entropy_loss_backward(aten, [grad, input, target, weight, totalWeight], attrs) {
    const { reduction, ignoreIndex, labelSmoothing, fault } = attrs;
    if (isHalf(input.dtype) || labelSmoothing > 0) return undefined;
    checkIndices(aten, target, input.shape[1], fault, ignoreIndex);
    const column = input.shape.with(1, 1);
    const targets = aten.reshape(aten.cast(target, 'int64'), column);
    const counted = aten.evaluate('ne.Scalar', [targets, ignoreIndex]);
    const classes = aten.evaluate('mul.Tensor', [targets, counted]);
    let scale = reduction === 'none' ? aten.reshape(grad, column) : grad;
    if (reduction === 'mean') scale = aten.evaluate('div.Tensor', [scale, totalWeight]);
    if (weight) scale = aten.evaluate('mul.Tensor', [scale, aten.evaluate('take', [weight, classes])]);
    const [output] = aten.results('_softmax', [input, 1, false]);
    const minusOnes = aten.scratch(input.dtype, column);
    aten.call('fill_.Scalar', [minusOnes, -1]);
    aten.call('scatter_add_', [output, 1, classes, minusOnes]);
    aten.call('mul_.Tensor', [output, aten.evaluate('where.self', [counted, scale, new Constant(input.dtype, 0)])]);
    return { outputs: [output] };
  },

  kl_div(aten, [input, target], { reduction, logTarget }) {
    if (isHalf(input.dtype)) return undefined;
    const [loss] = aten.results('kl_div', [input, target, REDUCTIONS[reduction], logTarget]);
    // ATen differs only by giving NaN for a class that the target rules out.
    if (!(reduction === 'none' ? aten.extremes(loss) : aten.numbers(loss)).some(Number.isNaN))
      return { outputs: [loss] };
    aten.free(loss);
    return undefined;
  },
};
