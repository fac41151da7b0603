/**
 * The norms, forward and backward. Every operand is broadcast to `[N, groups, C / groups, S]`, where a batch norm has C
 * groups. A missing weight or bias is a constant.
 */
import {
  arrayClass,
  computeType,
  type DType,
  type Kernels,
  type NormAttrs,
  type Program,
  relayout,
} from '@sconce/core/backend';
import type { CpuBuffer } from '../memory/arena.js';
import { blank, type CpuView, type Runtime } from '../runtime.js';
import { forLines, type LineKernel } from './lines.js';
import { copy, map } from './map.js';
import * as stages from './normalization-stages.js';
import { reduce } from './reduce.js';
import { Workspace } from './workspace.js';

type Family = (dtype: DType) => Program;

const [SAMPLES, GROUPS, MEMBERS, SPACE] = [0, 1, 2, 3];
const ALL = [SAMPLES, GROUPS, MEMBERS, SPACE];
const CHANNELS = [GROUPS, MEMBERS];
const PLANES = [SAMPLES, GROUPS, MEMBERS];

/** The views and passes of one call. */
class Grouping {
  readonly shape: readonly number[];
  readonly byChannel: boolean;
  /** The dims that statistics vary along. */
  readonly sets: readonly number[];
  /** The elements that share statistics. */
  readonly count: number;
  readonly dtype: DType;
  private readonly space: Workspace;
  private readonly eps: number;
  private constants: CpuView | undefined;

  constructor(space: Workspace, { kind, sizes: [N, C, S], groups, eps }: NormAttrs, dtype: DType) {
    this.byChannel = kind === 'batch' || kind === 'running';
    this.shape = this.byChannel ? [N, C, 1, S] : [N, groups, C / groups, S];
    this.sets = this.byChannel ? CHANNELS : [SAMPLES, GROUPS];
    this.count = (this.byChannel ? N : C / groups) * S;
    this.dtype = computeType(dtype);
    this.space = space;
    this.eps = eps;
  }

  /** A contiguous operand that varies along `dims`, and repeats along the others. */
  over(dims: readonly number[], given: CpuView): CpuView {
    const strides = [0, 0, 0, 0];
    for (let i = dims.length - 1, stride = 1; i >= 0; stride *= this.shape[dims[i--]]) strides[dims[i]] = stride;
    return relayout(this.space.widened(given), this.shape, strides);
  }

  /** A temporary for {@link over}. */
  blank(dims: readonly number[]): CpuView {
    return this.space.own(blank(this.dtype, this.sizes(dims)));
  }

  constant(name: 'zero' | 'one' | 'count' | 'eps'): CpuView {
    if (!this.constants) {
      this.constants = this.space.own(blank(this.dtype, [4]));
      const values = new (arrayClass(this.dtype) as Float64ArrayConstructor)([0, 1, this.count, this.eps]);
      this.space.runtime.arena.write(this.constants.buffer, values);
    }
    return { ...this.over([], this.constants), offset: ['zero', 'one', 'count', 'eps'].indexOf(name) };
  }

  /** A weight or a bias. */
  channels(given: CpuView | undefined, fallback: 'zero' | 'one'): CpuView {
    return given ? this.over(CHANNELS, given) : this.constant(fallback);
  }

  /** Runs a program on the elements of `dims`. */
  map(family: Family, dims: readonly number[], operands: readonly CpuView[], scalars?: number[]): void {
    const views = dims === ALL ? operands : operands.map((operand) => this.select(dims, operand));
    map(this.space.runtime, family(this.dtype), views, scalars);
  }

  /** Sums `term` of the inputs along the dims `summed`, and divides by `divisor`. Gives `output`, seen over `kept`. */
  sum(
    [kept, summed]: readonly (readonly number[])[],
    term: Family | undefined,
    inputs: readonly CpuView[],
    divisor: number,
    output = this.blank(kept),
  ): CpuView {
    const prologue = term && { program: term(this.dtype), scalars: [] };
    const epilogue = { program: stages.average(this.dtype), scalars: [divisor] };
    const order = [...kept, ...summed];
    const views = inputs.map((input) => this.select(order, input));
    reduce(this.space.runtime, { op: 'sum', prologue, epilogue }, views, relayout(output, this.sizes(kept)));
    return this.over(kept, output);
  }

  lines(kernel: LineKernel, operands: readonly CpuView[], dim: number): void {
    forLines(this.space.runtime, kernel, operands, dim);
  }

  /** `1 / sqrt(variance + eps)`, for each channel. */
  inverseRoot(variance: CpuView, output = this.blank(CHANNELS)): CpuView {
    const rstd = this.over(CHANNELS, output);
    this.map(stages.inverseRoot, CHANNELS, [variance, rstd], [this.eps]);
    return rstd;
  }

  private sizes(dims: readonly number[]): number[] {
    return dims.map((d) => this.shape[d]);
  }

  private select(dims: readonly number[], view: CpuView): CpuView {
    const strides = dims.map((d) => view.strides[d]);
    return relayout(view, this.sizes(dims), strides);
  }
}

const OVER_BATCH = [CHANNELS, [SAMPLES, SPACE]];
const OVER_SAMPLES = [CHANNELS, [SAMPLES]];
const OVER_MEMBERS = [[SAMPLES, GROUPS], [MEMBERS]];

export function normalizationKernels(runtime: Runtime): Kernels<CpuBuffer> {
  /** Gives the batch's mean and `rstd`, and updates the running statistics. */
  function measureBatch(
    grouping: Grouping,
    x: CpuView,
    running: readonly (CpuView | undefined)[],
    momentum: number,
    outputs: readonly CpuView[],
  ): CpuView[] {
    const { count } = grouping;
    const mean = grouping.sum(OVER_BATCH, undefined, [x], count, outputs[1]);
    const variance = grouping.sum(OVER_BATCH, stages.squaredGap, [x, mean], count);
    for (const [i, given] of running.entries()) {
      if (!given) continue;
      const kept = grouping.over(CHANNELS, given);
      const share = i === 0 ? momentum : (momentum * count) / (count - 1);
      grouping.map(stages.blend, CHANNELS, [kept, i === 0 ? mean : variance, kept], [1 - momentum, share]);
      if (kept.buffer !== given.buffer) copy(runtime, relayout(kept, given.shape), given);
    }
    return [mean, grouping.inverseRoot(variance, outputs[2])];
  }

  return {
    norm: ([input, scale, shift, ...running], attrs, specs) =>
      Workspace.run(runtime, specs, (space, outputs) => {
        const { kind } = attrs;
        const grouping = new Grouping(space, attrs, input.dtype);
        const [x, y] = [grouping.over(ALL, input), grouping.over(ALL, outputs[0])];
        const affine = [grouping.channels(scale, 'one'), grouping.channels(shift, 'zero')];
        let statistics: CpuView[];
        if (kind === 'batch') statistics = measureBatch(grouping, x, running, attrs.momentum, outputs);
        else if (kind === 'running') {
          statistics = running.map((given) => grouping.over(CHANNELS, given as CpuView));
          statistics[1] = grouping.inverseRoot(statistics[1]);
        } else {
          statistics = [outputs[1], outputs[outputs.length - 1]].map((output) => grouping.over(grouping.sets, output));
          const [N, groups, members, S] = grouping.shape;
          const firsts = relayout(x, x.shape, [x.strides[SAMPLES], x.strides[GROUPS], 0, 0]);
          const measured = [x, firsts, grouping.constant('count'), grouping.constant('eps'), ...statistics];
          // Where a line has one weight, or one for each element, it is finished while it is in cache.
          if (S === 1 || members === 1) {
            const kernel = kind === 'rms' ? stages.RMS_LINES : stages.LAYER_LINES;
            return grouping.lines(kernel, [...measured, ...affine, y], S === 1 ? MEMBERS : SPACE);
          }
          const merged = measured.map((view) => relayout(view, [N, groups, members * S], view.strides.toSpliced(2, 1)));
          grouping.lines(stages.MEASURE_LINES, merged, 2);
        }
        grouping.map(stages.normalized, ALL, [x, ...statistics, ...affine, y]);
      }),

    norm_backward: ([outer, input, scale, center, spread], attrs, specs) =>
      Workspace.run(runtime, specs, (space, outputs) => {
        const { kind, wanted } = attrs;
        const grouping = new Grouping(space, attrs, input.dtype);
        const { sets, count, byChannel } = grouping;
        const unused = [...outputs];
        const [ofInput, ofWeight, ofBias] = wanted.map((wants) => (wants ? unused.shift() : undefined));
        const [grad, x] = [grouping.over(ALL, outer), grouping.over(ALL, input)];
        const weight = grouping.channels(scale, 'one');
        const mean = center ? grouping.over(sets, center) : grouping.constant('zero');
        const rstd =
          kind === 'running' ? grouping.inverseRoot(grouping.over(sets, spread)) : grouping.over(sets, spread);
        const operands = [grad, x, mean, rstd];

        // For each channel of each sample: the sums of `grad * z` and of `grad`, which with one element are just terms.
        const hasSpace = grouping.shape[SPACE] > 1;
        const planes = hasSpace ? [0, 1].map(() => grouping.over(PLANES, grouping.blank(PLANES))) : undefined;
        if (planes && (kind !== 'running' || ofWeight || ofBias))
          grouping.lines(stages.GRADIENT_SUMS, [...operands, ...planes], SPACE);
        const overSamples = (i: number, output?: CpuView) => {
          if (planes || i === 1) return grouping.sum(OVER_SAMPLES, undefined, [planes?.[i] ?? grad], 1, output);
          return grouping.sum(OVER_SAMPLES, stages.weightTerm, operands, 1, output);
        };
        const needsSums = kind === 'batch' && ofInput;
        const sums = [ofWeight, ofBias].map((output, i) => (output || needsSums ? overSamples(i, output) : undefined));
        if (!ofInput) return;

        const result = grouping.over(ALL, ofInput);
        if (kind === 'running') return grouping.map(stages.runningGradient, ALL, [grad, rstd, weight, result]);
        if (!byChannel && !planes) {
          const kernel = kind === 'rms' ? stages.RMS_GRADIENT_LINES : stages.LAYER_GRADIENT_LINES;
          return grouping.lines(kernel, [...operands, weight, grouping.constant('count'), result], MEMBERS);
        }
        const averages = ((byChannel ? sums : planes) as CpuView[]).map((sum) =>
          grouping.sum(byChannel ? [CHANNELS, []] : OVER_MEMBERS, stages.product, [sum, weight], count),
        );
        grouping.map(stages.inputGradient, ALL, [...operands, weight, ...averages, result]);
      }),
  };
}
