/** The norms. */
import { isHalf, type NormAttrs, type Spec } from '@sconce/core/backend';
import type { Aten } from '../aten.js';
import type { TorchView } from '../buffer.js';
import type { AtenKernels } from './kernel.js';
import { narrowed, widened } from './precision.js';

type Operand = TorchView | undefined;

/** The operands in the shapes and dtypes that ATen takes. It keeps float32 statistics only for a mixed batch norm. */
function arrange(aten: Aten, { kind, sizes: [N, C, S] }: NormAttrs, weight: Operand) {
  const byChannel = kind === 'batch' || kind === 'running';
  const mixed = byChannel && weight?.dtype === 'float32';
  const shape = kind === 'layer' || kind === 'rms' ? [N, C] : [N, C, S];
  return {
    elements: (view: TorchView) => aten.reshape(mixed ? view : widened(aten, view), shape),
    channels: (view: Operand) => view && aten.reshape(widened(aten, view), [C]),
  };
}

const finish = (aten: Aten, results: readonly TorchView[], specs: readonly Spec[]) => ({
  outputs: results.map((result, i) => narrowed(aten, result, specs[i].dtype)),
});

export const normalizationKernels: AtenKernels = {
  norm(aten, [given, scale, shift, ...running], attrs, specs) {
    const { kind, sizes, groups, eps, momentum } = attrs;
    const { elements, channels } = arrange(aten, attrs, scale);
    const [input, weight, bias] = [elements(given), channels(scale), channels(shift)];
    const call = (name: string, args: Parameters<Aten['results']>[1]) =>
      finish(aten, aten.results(name, args, specs.length), specs);
    if (kind === 'layer') return call('native_layer_norm', [input, [sizes[1]], weight, bias, eps]);
    if (kind === 'rms') return call('_fused_rms_norm', [input, [sizes[1]], weight, eps]);
    if (kind === 'group') return call('native_group_norm', [input, weight, bias, ...sizes, groups, eps]);
    const [mean, variance] = running.map(channels);
    const result = call('native_batch_norm', [input, weight, bias, mean, variance, kind === 'batch', momentum, eps]);
    if (kind === 'batch' && running[0] && isHalf(running[0].dtype)) {
      aten.call('copy_', [running[0], mean]);
      aten.call('copy_', [running[1], variance]);
    }
    return result;
  },

  norm_backward(aten, [outer, given, scale, mean, rstd], attrs, specs) {
    const { kind, sizes, groups, eps, wanted } = attrs;
    // On the CPU, ATen has no backward kernel for the RMS norm. It makes a bias's gradient like the weight.
    if (kind === 'rms' || !mean || (wanted[2] && !scale)) return undefined;
    const { elements, channels } = arrange(aten, attrs, scale);
    const [grad, input, weight] = [elements(outer), elements(given), channels(scale)];
    const call = (name: string, args: Parameters<Aten['results']>[1]) => {
      const results = aten.results(name, [grad, input, ...args, wanted], wanted.lastIndexOf(true) + 1);
      aten.free(...results.filter((_, i) => !wanted[i]));
      return finish(
        aten,
        results.filter((_, i) => wanted[i]),
        specs,
      );
    };
    if (kind === 'layer') return call('native_layer_norm_backward', [[sizes[1]], mean, rstd, weight, weight]);
    if (kind === 'group') return call('native_group_norm_backward', [mean, rstd, weight, ...sizes, groups]);
    if (kind === 'batch')
      return call('native_batch_norm_backward', [weight, undefined, undefined, mean, rstd, true, eps]);
    const unsaved = aten.scratch(mean.dtype, [0]);
    return call('native_batch_norm_backward', [weight, mean, rstd, unsaved, unsaved, false, eps]);
  },
};
