/**
 * Convolution and its two derivatives, as one product for each group that never builds its right-hand matrix.
 *
 * That matrix's column and depth each count through four digits: a sample or a channel, and three spatial dims. A place in
 * it is an offset and three coordinates, all linear in the digits, and the element is 0 where a coordinate is outside.
 * Negative numbers wrap, so one comparison checks both ends. The three ops differ only in these parameters.
 */
import { type ConvolutionAttrs, isFloating, type Kernels, numel, phasesAlong, type Spec } from '@sconce/core/backend';
import type { GpuBuffer, GpuView } from '../runtime/memory.js';
import { blank, type Runtime } from '../runtime/runtime.js';
import type { Shader } from '../wgsl/shader.js';
import { type Addressing, chooseTiling, generateProduct, type Sizes, Split, type Tiling } from './product.js';

/** Rows are channels, so there are far fewer of them than columns. */
const TILINGS: readonly Tiling[] = [
  { threads: [8, 16], patch: [8, 8], slabs: true },
  { threads: [8, 8], patch: [4, 8], slabs: true },
  { threads: [4, 16], patch: [4, 4], slabs: true },
];
/** A depthwise convolution has next to no rows, and nothing for threads to share. */
const DEPTHWISE: Tiling = { threads: [1, 64], patch: [1, 4] };
/** Its weight has few columns too, so neighbouring threads go along the features. */
const DEPTHWISE_WEIGHT: Tiling = { threads: [1, 1], patch: [1, 9], deep: 64 };
const MOST_DEPTHWISE_ROWS = 2;

/** One digit of the column or the depth. */
interface Digit {
  readonly size: number;
  /** How far one step goes along the dim of B that the digit belongs to. */
  readonly step: number;
  /** The stride of one step in the output for a column, and in A for a depth. */
  readonly stride: number;
}

/** A spatial dim of a product: B's coordinate where both digits are 0, and what A and the output then skip. */
interface Axis {
  readonly column: Digit;
  readonly depth: Digit;
  readonly origin: number;
  readonly skipped?: readonly [a: number, output: number];
}

/** A product for each group. B's first two dims are a sample and a channel, and the rest are spatial. */
interface Convolution {
  readonly a: GpuView;
  readonly b: GpuView;
  readonly bias: GpuView | undefined;
  readonly groups: number;
  readonly rows: number;
  /** The strides of a group and of a row. */
  readonly inA: readonly [number, number];
  readonly inOutput: readonly [number, number];
  /** The dim of B that a column's first digit counts. The depth's counts the other. */
  readonly columnDim: 0 | 1;
  /** Set if there are no terms outside B, where otherwise there is padding. */
  readonly hasGaps?: boolean;
  /** The strides of the first digits, in the output and in A. */
  readonly leading: readonly [column: number, depth: number];
  /** For each spatial dim, the axes that together cover the output. Each choice of one for each dim is a launch. */
  readonly axes: readonly (readonly Axis[])[];
}

const FUNCTIONS = /* wgsl */ `
  fn digits(i: u32, sizes: vec4u) -> vec4u {
    let third = i / sizes.w;
    let second = third / sizes.z;
    let first = second / sizes.y;
    return vec4u(first, second, third, i) - vec4u(0u, first, second, third) * sizes;
  }
  fn add_digits(a: vec4u, b: vec4u, sizes: vec4u) -> vec4u {
    let sum = a + b;
    let third = u32(sum.w >= sizes.w);
    let second = u32(sum.z + third >= sizes.z);
    let first = u32(sum.y + second >= sizes.y);
    return sum + vec4u(first, second, third, 0u) - vec4u(0u, first, second, third) * sizes;
  }
  fn place_of(digits: vec4u, strides: vec4u, steps: vec4u) -> vec4u {
    return vec4u(dot(digits, strides), digits.yzw * steps.yzw);
  }
  fn fetch(place: vec4u, bounds: vec4u) -> f32 {
    let inside = all(place.yzw < bounds.yzw);
    return select(0.0, load1(select(0u, place.x, inside)), inside);
  }`;

function address(shader: Shader): Addressing {
  const digitNames = (name: string) => ['sizes', 'steps', 'in_b', 'strides'].map((field) => `${name}_${field}`);
  return {
    setUp: `
      ${shader.name('a_first', 'a_group', 'a_row', 'output_first', 'output_group', 'output_row')}
      ${shader.name('b_group', 'bias_stride', 'column_dim', 'has_gaps')}
      ${shader.vectors('origin', 'bounds', ...digitNames('column'), ...digitNames('depth'))}
      let corner = origin + vec4u(batch * b_group, 0u, 0u, 0u);`,
    tabled: 'vec4u',
    adjacent: ['a_row == 1u', 'column_dim == 0u'],
    row: (i) => `a_first + batch * a_group + ${i} * a_row`,
    column: (j) => `corner + place_of(digits(${j}, column_sizes), column_in_b, column_steps)`,
    counter: (d) => `digits(${d}, depth_sizes)`,
    advance: (counter, step) => `add_digits(${counter}, ${step}, depth_sizes)`,
    depths: (counter) => [`dot(${counter}, depth_strides)`, `place_of(${counter}, depth_in_b, depth_steps)`],
    fetch: (place) => `fetch(${place}, bounds)`,
    gaps: { when: 'has_gaps != 0u', at: (place) => `any((${place}).yzw >= bounds.yzw)` },
    bias: (i) => `load2((batch * m + ${i}) * bias_stride)`,
    outputRow: (i) => `output_first + batch * output_group + ${i} * output_row`,
    outputColumn: (j) => `dot(digits(${j}, column_sizes), column_strides)`,
  };
}

/** A value for the first digit and one for each spatial dim, with `missing` for the dims short of three. */
const vector = (first: number, spatial: readonly number[], missing: number) => [
  first,
  ...[missing, missing, ...spatial].slice(-3),
];

/** The sizes and the parameters of one launch. */
function describe(job: Convolution, axes: readonly Axis[]): { sizes: Sizes; parameters: number[] } {
  const { b, groups, columnDim } = job;
  const leadingSizes = [b.shape[0], b.shape[1] / groups];
  const total = (of: (axis: Axis, d: number) => number) => axes.reduce((sum, axis, d) => sum + of(axis, d), 0);
  const spatial = (first: number, missing: number, of: (axis: Axis, d: number) => number) =>
    vector(first, axes.map(of), missing);
  const digitWords = (name: 'column' | 'depth', dim: number, stride: number) => [
    ...spatial(leadingSizes[dim], 1, (axis) => axis[name].size),
    ...spatial(0, 0, (axis) => axis[name].step),
    ...spatial(b.strides[dim], 0, (axis, d) => Math.imul(axis[name].step, b.strides[d + 2])),
    ...spatial(stride, 0, (axis) => axis[name].stride),
  ];
  const columns = digitWords('column', columnDim, job.leading[0]);
  const depths = digitWords('depth', 1 - columnDim, job.leading[1]);
  const corner = total(({ origin }, d) => Math.imul(origin, b.strides[d + 2]));
  return {
    sizes: { batches: groups, m: job.rows, n: numel(columns.slice(0, 4)), k: numel(depths.slice(0, 4)) },
    parameters: [
      total(({ skipped }) => skipped?.[0] ?? 0),
      ...job.inA,
      total(({ skipped }) => skipped?.[1] ?? 0),
      ...job.inOutput,
      leadingSizes[1] * b.strides[1],
      job.bias?.strides[0] ?? 0,
      columnDim,
      Number(job.hasGaps === true),
      ...spatial(corner, 0, ({ origin }) => origin),
      ...vector(0, b.shape.slice(2), 1),
      ...columns,
      ...depths,
    ],
  };
}

function convolve(runtime: Runtime, job: Convolution, output: GpuView): void {
  const { a, b, bias } = job;
  const launches = job.axes
    .reduce<Axis[][]>((chosen, options) => chosen.flatMap((axes) => options.map((axis) => [...axes, axis])), [[]])
    .map((axes) => describe(job, axes));
  const { sizes } = launches.reduce((deepest, launch) => (launch.sizes.k > deepest.sizes.k ? launch : deepest));
  const depthwise = job.columnDim === 0 ? DEPTHWISE : DEPTHWISE_WEIGHT;
  const tiling = job.rows <= MOST_DEPTHWISE_ROWS ? depthwise : chooseTiling(runtime, a, sizes, TILINGS);
  const split = new Split(runtime, tiling, sizes, output);
  for (const launch of launches) {
    const { groups, parameters } = split.plan(launch.sizes);
    runtime.launch({
      op: 'convolution',
      family: tiling,
      variant: 'convolution',
      inputs: [a, b, bias ?? runtime.zero(a.dtype)],
      outputs: [split.target],
      parameters: parameters.concat(launch.parameters),
      groups,
      generate: (shader) => FUNCTIONS + generateProduct(shader, tiling, address),
    });
  }
  split.finish();
}

/** An axis for each phase of an image. One that no tap meets has no depth, and so gets just the bias. */
function phasesOf(weight: GpuView, image: GpuView, attrs: ConvolutionAttrs, d: number): Axis[] {
  const [stride, size] = [attrs.stride[d], image.shape[d + 2]];
  const [inWeight, inImage] = [weight.strides[d + 2], image.strides[d + 2]];
  const met = new Map(phasesAlong(attrs, d, size, weight.shape[d + 2]).map((phase) => [phase.start, phase]));
  return Array.from({ length: Math.min(stride, size) }, (_, start) => {
    const { tap = 0, taps = 0, period = 0, feature = 0, gap = 0 } = met.get(start) ?? {};
    return {
      column: { size: Math.ceil((size - start) / stride), step: 1, stride: stride * inImage },
      depth: { size: taps, step: -gap, stride: period * inWeight },
      origin: feature,
      skipped: [tap * inWeight, start * inImage],
    };
  });
}

const digitOf = ({ shape, strides }: GpuView, d: number, step: number): Digit => ({
  size: shape[d + 2],
  step,
  stride: strides[d + 2],
});

/** The strides of a group and of a row, where the rows of all groups in turn make up `dim`. */
const rowStrides = ({ shape, strides }: GpuView, dim: number, groups: number) =>
  [(shape[dim] / groups) * strides[dim], strides[dim]] as const;

/** Coordinates, and the depths and columns that are rounded up to tiles, have to fit in 32 bits. */
const MOST_REACH = 2 ** 30;

export function convolutionKernels(runtime: Runtime): Kernels<GpuBuffer> {
  const run = (attrs: ConvolutionAttrs, { dtype, shape }: Spec, jobFor: (output: GpuView) => Convolution) => {
    const { stride, padding, dilation } = attrs;
    if (!isFloating(dtype) || stride.length > 3) return undefined;
    if (Math.max(...stride, ...padding, ...dilation) > MOST_REACH) return undefined;
    const output = blank(dtype, shape);
    convolve(runtime, jobFor(output), output);
    return { outputs: [output] };
  };
  return {
    convolution: ([image, weight, bias], attrs, [spec]) =>
      run(attrs, spec, (features) => ({
        a: weight,
        b: image,
        bias,
        groups: attrs.groups,
        rows: weight.shape[0] / attrs.groups,
        inA: rowStrides(weight, 0, attrs.groups),
        inOutput: rowStrides(features, 1, attrs.groups),
        columnDim: 0,
        leading: [features.strides[0], weight.strides[1]],
        axes: attrs.stride.map((stride, d) => [
          {
            column: digitOf(features, d, stride),
            depth: digitOf(weight, d, attrs.dilation[d]),
            origin: -attrs.padding[d],
          },
        ]),
      })),

    convolution_backward_input: ([features, weight, bias], attrs, [spec]) =>
      run(attrs, spec, (image) => ({
        a: weight,
        b: features,
        bias,
        groups: attrs.groups,
        rows: weight.shape[1],
        inA: [rowStrides(weight, 0, attrs.groups)[0], weight.strides[1]],
        inOutput: rowStrides(image, 1, attrs.groups),
        columnDim: 0,
        hasGaps: true,
        leading: [image.strides[0], weight.strides[0]],
        axes: attrs.stride.map((_, d) => phasesOf(weight, image, attrs, d)),
      })),

    convolution_backward_weight: ([features, image], attrs, [spec]) =>
      run(attrs, spec, (weight) => ({
        a: features,
        b: image,
        bias: undefined,
        groups: attrs.groups,
        rows: weight.shape[0] / attrs.groups,
        inA: rowStrides(features, 1, attrs.groups),
        inOutput: rowStrides(weight, 0, attrs.groups),
        columnDim: 1,
        leading: [weight.strides[1], features.strides[0]],
        axes: attrs.stride.map((stride, d) => [
          {
            column: digitOf(weight, d, attrs.dilation[d]),
            depth: digitOf(features, d, stride),
            origin: -attrs.padding[d],
          },
        ]),
      })),
  };
}
