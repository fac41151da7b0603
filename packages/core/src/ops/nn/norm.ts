/** Layer, RMS, group, instance and batch normalization as one fused op. Callers validate the operands. */
import { isGradEnabled } from '../../autograd/mode.js';
import { defineFused, type OutputSpec } from '../../backend/dispatch.js';
import type { NormAttrs } from '../../backend/signatures/normalization.js';
import { computeType } from '../../ir/expr.js';
import type { Shape } from '../../tensor/layout.js';
import { temporaries } from '../../tensor/scope.js';
import type { Tensor } from '../../tensor/tensor.js';
import { PointwiseOp } from '../pointwise/op.js';
import { onContiguous } from './contiguous.js';
import { widen } from './floats.js';

const RSTD = /* @__PURE__ */ new PointwiseOp({
  name: 'norm_rstd',
  takes: 'onlyFloat',
  expression: (variance, eps) => variance.like(1).div(variance.add(eps).sqrt()),
});

/** A running statistic after it takes in a batch's, which counts for `share` of the result. */
export const BLEND = /* @__PURE__ */ new PointwiseOp({
  name: 'norm_blend',
  takes: 'float',
  expression: (running, batch, share) => running.mul(share.like(1).sub(share)).add(batch.mul(share)),
});

/** The operands in four dims, `[N, groups, C / groups, S]`, where each kind of statistic is a mean over some of them. */
class Grouping {
  private readonly attrs: NormAttrs;
  private readonly shape: Shape;
  private readonly dims: readonly number[];

  constructor(attrs: NormAttrs) {
    const [N, C, S] = attrs.sizes;
    const byChannel = attrs.kind === 'batch' || attrs.kind === 'running';
    this.attrs = attrs;
    this.shape = byChannel ? [N, C, 1, S] : [N, attrs.groups, C / attrs.groups, S];
    this.dims = byChannel ? [0, 2, 3] : [2, 3];
  }

  elements(values: Tensor): Tensor {
    return widen(values).view(this.shape);
  }

  channels(values: Tensor): Tensor {
    return widen(values).view([1, this.shape[1], this.shape[2], 1]);
  }

  statistics(values: Tensor): Tensor {
    return widen(values).view(this.shape.map((size, d) => (this.dims.includes(d) ? 1 : size)));
  }

  average(values: Tensor): Tensor {
    return values.mean(this.dims, { keepdim: true });
  }

  /** The variance comes from the centered elements, so a large mean costs it no accuracy. */
  measure(x: Tensor): { mean: Tensor | undefined; centered: Tensor; variance: Tensor } {
    const mean = this.attrs.kind === 'rms' ? undefined : this.average(x);
    const centered = mean ? x.sub(mean) : x;
    return { mean, centered, variance: this.average(centered.mul(centered)) };
  }

  /** What {@link measure} gives, from statistics that are known. */
  recall(x: Tensor, mean: Tensor | undefined, spread: Tensor): ReturnType<Grouping['measure']> {
    return { mean, centered: mean ? x.sub(this.statistics(mean)) : x, variance: this.statistics(spread) };
  }
}

const normBackward = /* @__PURE__ */ onContiguous(
  /* @__PURE__ */ defineFused({
    name: 'norm_backward',
    infer([, { shape, dtype }, weight], { sizes, wanted }) {
      const channels = { shape: weight?.shape ?? [sizes[1]], dtype: weight?.dtype ?? computeType(dtype) };
      return [{ shape, dtype }, channels, channels].filter((_, i) => wanted[i]);
    },
    lower([given, input, weight, mean, spread], attrs, specs) {
      const { kind, eps, wanted } = attrs;
      const grouping = new Grouping(attrs);
      const [grad, x] = [grouping.elements(given), grouping.elements(input)];
      // The saved statistics have no history, which a second derivative needs.
      const measures = kind !== 'running' && isGradEnabled();
      const { centered, variance } = measures ? grouping.measure(x) : grouping.recall(x, mean, spread);
      const rstd = measures || kind === 'running' ? RSTD.apply([variance, eps]) : variance;
      const z = centered.mul(rstd);
      const ofInput = () => {
        const g = weight ? grad.mul(grouping.channels(weight)) : grad;
        if (kind === 'running') return g.mul(rstd);
        const shifted = kind === 'rms' ? g : g.sub(grouping.average(g));
        return shifted.sub(z.mul(grouping.average(g.mul(z)))).mul(rstd);
      };
      return [ofInput, () => grad.mul(z).sum([0, 3]), () => grad.sum([0, 3])]
        .filter((_, i) => wanted[i])
        .map((compute, i) => compute().view(specs[i].shape).to(specs[i].dtype));
    },
    derivative: 'lowering',
  }),
);

/** Gives the result first. The running statistics that a `'batch'` call updates must be contiguous. */
export const normOp = /* @__PURE__ */ onContiguous(
  /* @__PURE__ */ defineFused({
    name: 'norm',
    infer([{ shape, dtype }], { kind, sizes, groups }) {
      const result: OutputSpec = { shape, dtype };
      if (kind === 'running') return [result];
      const count = kind === 'batch' ? sizes[1] : sizes[0] * groups;
      const statistic = { shape: [count], dtype: computeType(dtype), constant: true };
      return kind === 'rms' ? [result, statistic] : [result, statistic, statistic];
    },
    lower([input, weight, bias, runningMean, runningVar], attrs, specs) {
      const { kind, sizes, eps, momentum } = attrs;
      const grouping = new Grouping(attrs);
      const x = grouping.elements(input);
      const { mean, centered, variance } =
        kind === 'running' ? grouping.recall(x, runningMean, runningVar as Tensor) : grouping.measure(x);
      const rstd = RSTD.apply([variance, eps]);
      const result = centered.mul(rstd);
      if (weight) result.mul_(grouping.channels(weight));
      if (bias) result.add_(grouping.channels(bias));
      const count = sizes[0] * sizes[2];
      if (kind === 'batch' && mean && runningMean && runningVar && count > 0) {
        BLEND.applyTo(runningMean, [runningMean, mean.flatten(), momentum]);
        BLEND.applyTo(runningVar, [runningVar, variance.flatten().mul(count / (count - 1)), momentum]);
      }
      const outputs = [result.to(input.dtype), mean ?? rstd, rstd];
      return specs.map(({ shape }, i) => outputs[i].view(shape));
    },
    derivative({ inputs: [input, weight, bias, runningMean, runningVar], outputs, attrs, needs, save }) {
      // A later batch may update the running statistics before backward runs.
      const snapshot = (running?: Tensor) => (running as Tensor).to({ dtype: computeType(input.dtype), copy: true });
      const [mean, spread] =
        attrs.kind === 'running'
          ? temporaries(() => [save(snapshot(runningMean)), save(snapshot(runningVar))])
          : [outputs.length > 2 ? save(outputs[1]) : undefined, save(outputs[outputs.length - 1])];
      const saved = { input: save(input), weight: weight && save(weight), mean, spread };
      return normGradients(saved, { ...attrs, wanted: [needs[0], needs[1], needs[2]] }, bias?.shape);
    },
  }),
);

type Saved = () => Tensor;

/** Stands apart so that the closure holds no tensor but the saved ones. */
function normGradients(
  { input, weight, mean, spread }: { input: Saved; weight?: Saved; mean?: Saved; spread: Saved },
  attrs: Parameters<typeof normBackward>[1],
  biasShape: Shape | undefined,
) {
  return (grad: Tensor) => {
    const found = normBackward([grad, input(), weight?.(), mean?.(), spread()], attrs);
    const gradients = attrs.wanted.map((wanted) => (wanted ? found.shift() : undefined));
    if (biasShape && !weight) gradients[2] = gradients[2]?.view(biasShape);
    return gradients;
  };
}
