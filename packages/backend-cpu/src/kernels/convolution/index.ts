/** Convolution and its two gradients, each stated as a contraction. */
import {
  type ConvolutionAttrs,
  computeType,
  contiguousStrides,
  isFloating,
  type Kernels,
  numel,
  phasesAlong,
  relayout,
  type Spec,
} from '@sconce/core/backend';
import type { CpuBuffer } from '../../memory/arena.js';
import { blank, type CpuView, checkLoop, type Runtime } from '../../runtime.js';
import { copy, zeros } from '../map.js';
import { matmul, plusBias } from '../matmul.js';
import { reduce } from '../reduce.js';
import { Workspace } from '../workspace.js';
import { type Contraction, type Dim, RANK, sizeOf } from './contraction.js';
import { contractThin, planThin } from './thin.js';
import { contractTiled } from './tiled.js';

/** A weight's gradient is summed in up to this many parts, so that threads can share a small weight. */
const MOST_PARTS = 8;
const LEAST_PART = 1024;
const LARGEST_SPLIT_WEIGHT = 2 ** 16;

const spatial = ({ shape }: Spec) => shape.slice(2);
const shifted = (view: CpuView, by: number): CpuView => ({
  ...relayout(view, view.shape, view.strides),
  offset: view.offset + by,
});
const dot = (a: readonly number[], b: readonly number[]) => a.reduce((sum, x, d) => sum + x * b[d], 0);

/** `image` in its compute type, such that indices from `-before` up to `reach` exist and are 0 outside it. */
function padded(space: Workspace, image: CpuView, before: readonly number[], reach: readonly number[]): CpuView {
  const sizes = spatial(image).map((size, d) => before[d] + Math.max(size, reach[d]));
  if (sizes.every((size, d) => size === image.shape[d + 2])) return space.widened(image);
  const whole = space.own(zeros(space.runtime, computeType(image.dtype), [image.shape[0], image.shape[1], ...sizes]));
  const inner = shifted(relayout(whole, image.shape, whole.strides), dot(before, whole.strides.slice(2)));
  copy(space.runtime, image, inner);
  return inner;
}

/** The padded image from its first window on, with the dims that step from window to window and from tap to tap. */
function windows(
  space: Workspace,
  image: CpuView,
  places: readonly number[],
  taps: readonly number[],
  attrs: ConvolutionAttrs,
) {
  const { stride, padding, dilation } = attrs;
  const reach = places.map((size, d) => (size - 1) * stride[d] + (taps[d] - 1) * dilation[d] + 1 - padding[d]);
  const inner = padded(space, image, padding, reach);
  const steps = inner.strides.slice(2);
  return {
    a: shifted(inner, -dot(padding, steps)),
    place: (d: number): Dim => ({ size: places[d], a: steps[d] * stride[d] }),
    tap: (d: number): Dim => ({ size: taps[d], a: steps[d] * dilation[d] }),
  };
}

function contract(runtime: Runtime, job: Contraction): void {
  const thin = planThin(job.rows.slice(1), job.depth, job.column.size, 'out');
  if (thin) contractThin(runtime, { ...job, batch: [job.rows[0], ...job.batch] }, thin);
  else contractTiled(runtime, job);
}

/** Runs a 1x1 convolution as a matmul, which packs the image. Read in place, large planes would share cache sets. */
function pointwise(
  runtime: Runtime,
  image: CpuView,
  [rowStride, columnStride]: number[],
  weight: CpuView,
  bias: CpuView | undefined,
  out: CpuView,
  attrs: ConvolutionAttrs,
): boolean {
  const [[batch, from], to, places] = [image.shape, out.shape[1], numel(spatial(out))];
  const inner = contiguousStrides(spatial(out));
  const plain = spatial(out).every(
    (size, d) =>
      size === image.shape[d + 2] &&
      attrs.padding[d] === 0 &&
      attrs.stride[d] === 1 &&
      weight.shape[d + 2] === 1 &&
      image.strides[d + 2] === inner[d],
  );
  if (!plain || image.dtype !== out.dtype || attrs.groups > 1 || places < 256 || to < 4) return false;
  matmul(
    runtime,
    relayout(weight, [batch, to, from], [0, rowStride, columnStride]),
    relayout(image, [batch, from, places], [image.strides[0], image.strides[1], 1]),
    relayout(out, [batch, to, places]),
    bias && plusBias(relayout(bias, [to, places], [bias.strides[0], 0])),
  );
  return true;
}

function forward(
  space: Workspace,
  image: CpuView,
  b: CpuView,
  bias: CpuView | undefined,
  out: CpuView,
  attrs: ConvolutionAttrs,
): void {
  if (pointwise(space.runtime, image, b.strides.slice(0, 2), b, bias, out, attrs)) return;
  const [places, taps] = [spatial(out), spatial(b)];
  const { a, place, tap } = windows(space, image, places, taps, attrs);
  const [from, to] = [b.shape[1], b.shape[0] / attrs.groups];
  const biasStride = bias?.strides[0] ?? 0;
  contract(space.runtime, {
    a,
    b,
    out,
    bias,
    batch: [
      {
        size: attrs.groups,
        a: from * a.strides[1],
        b: to * b.strides[0],
        out: to * out.strides[1],
        bias: to * biasStride,
      },
    ],
    rows: [
      { size: out.shape[0], a: a.strides[0], out: out.strides[0] },
      ...places.map((_, d) => ({ ...place(d), out: out.strides[d + 2] })),
    ],
    depth: [
      { size: from, a: a.strides[1], b: b.strides[1] },
      ...taps.map((_, d) => ({ ...tap(d), b: b.strides[d + 2] })),
    ],
    column: { size: to, b: b.strides[0], out: out.strides[1], bias: biasStride },
  });
}

/** Each phase of the image is a convolution of the features, with stride 1 and with some of the taps in reverse. */
function backwardInput(
  space: Workspace,
  features: CpuView,
  b: CpuView,
  bias: CpuView | undefined,
  out: CpuView,
  attrs: ConvolutionAttrs,
): void {
  const { runtime } = space;
  if (pointwise(runtime, features, [b.strides[1], b.strides[0]], b, bias, out, attrs)) return;
  const { stride, groups } = attrs;
  const phases = spatial(out).map((size, d) => phasesAlong(attrs, d, size, b.shape[d + 2]));
  const biasStride = bias?.strides[0] ?? 0;
  if (phases.some(({ length }, d) => length < Math.min(stride[d], out.shape[d + 2]))) {
    const unreached = bias ?? space.own(zeros(runtime, out.dtype, []));
    copy(
      runtime,
      relayout(
        unreached,
        out.shape,
        out.shape.map((_, d) => (d === 1 ? biasStride : 0)),
      ),
      out,
    );
  }
  const a = padded(
    space,
    features,
    phases.map((along) =>
      along.reduce((most, { taps, feature, gap }) => Math.max(most, (taps - 1) * gap - feature), 0),
    ),
    phases.map((along) => along.reduce((most, { places, feature }) => Math.max(most, feature + places), 0)),
  );
  const [from, to] = [b.shape[0] / groups, b.shape[1]];
  const visit = (d: number, job: Contraction): void => {
    if (d === phases.length) {
      contract(runtime, job);
      return;
    }
    const [aStep, bStep, outStep] = [a, b, out].map(({ strides }) => strides[d + 2]);
    for (const { start, places, tap, taps, period, feature, gap } of phases[d]) {
      visit(d + 1, {
        ...job,
        a: shifted(job.a, feature * aStep),
        b: shifted(job.b, tap * bStep),
        out: shifted(job.out, start * outStep),
        rows: [...job.rows, { size: places, a: aStep, out: stride[d] * outStep }],
        depth: [...job.depth, { size: taps, a: -gap * aStep, b: period * bStep }],
      });
    }
  };
  visit(0, {
    a,
    b,
    out,
    bias,
    batch: [
      { size: groups, a: from * a.strides[1], b: from * b.strides[0], out: to * out.strides[1], bias: to * biasStride },
    ],
    rows: [{ size: out.shape[0], a: a.strides[0], out: out.strides[0] }],
    depth: [{ size: from, a: a.strides[1], b: b.strides[0] }],
    column: { size: to, b: b.strides[1], out: out.strides[1], bias: biasStride },
  });
}

function backwardWeight(space: Workspace, b: CpuView, image: CpuView, out: CpuView, attrs: ConvolutionAttrs): void {
  const { runtime } = space;
  const [places, taps] = [spatial(b), spatial(out)];
  const { a, place, tap } = windows(space, image, places, taps, attrs);
  const [from, to, length] = [out.shape[1], out.shape[0] / attrs.groups, numel(out.shape)];
  const samples = { size: b.shape[0], a: a.strides[0], b: b.strides[0] };
  const job: Contraction = {
    a,
    b,
    out,
    batch: [{ size: attrs.groups, a: from * a.strides[1], b: to * b.strides[1], out: to * out.strides[0] }],
    rows: [
      { size: from, a: a.strides[1], out: out.strides[1] },
      ...taps.map((_, d) => ({ ...tap(d), out: out.strides[d + 2] })),
    ],
    depth: [samples, ...places.map((_, d) => ({ ...place(d), b: b.strides[d + 2] }))],
    column: { size: to, b: b.strides[1], out: out.strides[0] },
  };
  const thin = planThin(job.depth, job.rows, to, 'b');
  const steps = sizeOf(job.depth);
  const depth =
    length > LARGEST_SPLIT_WEIGHT
      ? steps
      : Math.ceil(steps / Math.min(MOST_PARTS, 2 ** Math.floor(Math.log2(Math.ceil(steps / LEAST_PART)))));
  const parts = thin?.blocks ?? Math.ceil(steps / depth);
  const partial = parts > 1 ? space.own(blank(out.dtype, [parts, length])) : out;
  if (thin) contractThin(runtime, { ...job, out: partial }, thin, length);
  else contractTiled(runtime, { ...job, out: partial }, { depth, stride: length });
  if (parts > 1)
    reduce(runtime, { op: 'sum' }, [relayout(partial, [length, parts], [1, length])], relayout(out, [length]));
}

/** It can also say no if the sum overflows. */
function allFinite(runtime: Runtime, weight: CpuView): boolean {
  if (!isFloating(weight.dtype)) return true;
  const sum = blank(weight.dtype === 'float64' ? 'float64' : 'float32', []);
  reduce(runtime, { op: 'sum' }, [weight], sum);
  const [value] = runtime.arena.read(sum.buffer, 0, 1);
  runtime.free(sum);
  return Number.isFinite(value);
}

export function convolutionKernels(runtime: Runtime): Kernels<CpuBuffer> {
  const run = (features: Spec, result: Spec, compute: (space: Workspace, out: CpuView) => void) => {
    if (!isFloating(result.dtype) || result.shape.length > RANK) return undefined;
    checkLoop(numel(features.shape));
    return Workspace.run(runtime, [result], (space, [out]) => compute(space, out));
  };
  return {
    convolution: ([image, weight, bias], attrs, [result]) =>
      run(result, result, (space, out) =>
        forward(space, image, space.widened(weight), bias && space.widened(bias), out, attrs),
      ),
    // Features past the ends are read as zeros, and an infinite weight would turn those into NaN.
    convolution_backward_input: ([features, weight, bias], attrs, [result]) =>
      !allFinite(runtime, weight)
        ? undefined
        : run(features, result, (space, out) =>
            backwardInput(space, features, space.widened(weight), bias && space.widened(bias), out, attrs),
          ),
    convolution_backward_weight: ([features, image], attrs, [result]) =>
      run(features, result, (space, out) => backwardWeight(space, space.widened(features), image, out, attrs)),
  };
}
