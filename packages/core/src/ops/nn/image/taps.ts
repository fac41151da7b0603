/**
 * Resampling along one dim, as a sparse matrix. Positions are rounded as ATen rounds them, since in float32 that decides
 * which neighbour is the nearest, and shifts the weights of a wide image by far more than an epsilon.
 */
import type { Taps, UpsampleAttrs, UpsampleFilter } from '../../../backend/signatures/vision.js';
import { OutOfMemoryError } from '../../../errors.js';

/** What decides the taps of all dims. */
export type Resampling = Omit<UpsampleAttrs, 'taps'>;

interface Axis {
  readonly from: number;
  /** The distance in the input between neighbours of the output. */
  readonly step: number;
  readonly alignCorners: boolean;
  round(value: number): number;
}

/** Lists the taps of output `o`. */
type Sampler = (axis: Axis, o: number, tap: (index: number, weight: number) => void) => void;

const clamp = (value: number, low: number, high: number) => Math.min(Math.max(value, low), high);

/** Keys' cubic, with slope `a` at 1. */
function cubic(distance: number, a: number): number {
  const x = Math.abs(distance);
  if (x < 1) return ((a + 2) * x - (a + 3)) * x * x + 1;
  return x < 2 ? (((x - 5) * x + 8) * x - 4) * a : 0;
}

const sinc = (x: number) => (x === 0 ? 1 : Math.sin(Math.PI * x) / (Math.PI * x));

const nearest =
  (offset: number): Sampler =>
  ({ from, step }, o, tap) =>
    tap(Math.min(Math.floor(Math.fround((o + offset) * step)), from - 1), 1);

/** The element at or before output `o`, and the fraction of the way to the next. */
function locate({ from, step, alignCorners, round }: Axis, o: number, least: number): [number, number] {
  const position = Math.max(round(alignCorners ? step * o : step * (o + 0.5) - 0.5), least);
  const index = Math.min(Math.floor(Math.fround(position)), from - 1);
  return [index, clamp(position - index, 0, 1)];
}

const linear: Sampler = (axis, o, tap) => {
  const [index, fraction] = locate(axis, o, 0);
  tap(index, 1 - fraction);
  tap(Math.min(index + 1, axis.from - 1), fraction);
};

const bicubic: Sampler = (axis, o, tap) => {
  const [index, fraction] = locate(axis, o, -Infinity);
  for (let j = -1; j <= 2; j++) tap(clamp(index + j, 0, axis.from - 1), cubic(j - fraction, -0.75));
};

/** A filter that widens when it shrinks an image. It is cut off at the edges, and scaled to sum to 1. */
const antialiased =
  (radius: number, filter: (distance: number) => number): Sampler =>
  ({ from, step, round }, o, tap) => {
    const stretch = Math.max(step, 1);
    const [center, support] = [round(step * (o + 0.5)), round(radius * stretch)];
    const first = Math.max(Math.trunc(round(center - support) + 0.5), 0);
    const end = Math.min(Math.trunc(round(center + support) + 0.5), from);
    const weights: number[] = [];
    for (let i = first; i < end; i++) weights.push(filter((i - center + 0.5) / stretch));
    const total = weights.reduce((sum, weight) => sum + weight, 0) || 1;
    for (const [j, weight] of weights.entries()) tap(first + j, weight / total);
  };

function samplerOf(filter: UpsampleFilter, antialias: boolean): Sampler {
  switch (filter) {
    case 'nearest':
      return nearest(0);
    case 'nearest-exact':
      return nearest(0.5);
    case 'linear':
      return antialias ? antialiased(1, (x) => Math.max(1 - Math.abs(x), 0)) : linear;
    case 'cubic':
      return antialias ? antialiased(2, (x) => cubic(x, -0.5)) : bicubic;
    case 'lanczos':
      return antialiased(3, (x) => (Math.abs(x) < 3 ? sinc(x) * sinc(x / 3) : 0));
  }
}

/** ATen's CPU kernel for 2-d outputs whose sizes add up to at most this finds the nearest element in its own way. */
const SMALL_OUTPUT = 128;

/** The filter along `dim`, its {@link Axis.step}, and whether positions keep 64 bits. */
function plan(resampling: Resampling, dim: number, wide: boolean): [UpsampleFilter, step: number, wide: boolean] {
  const { filter, antialias, alignCorners, scales } = resampling;
  const [from, to] = [resampling.from[dim], resampling.to[dim]];
  const small = resampling.to.length === 2 && resampling.to[0] + resampling.to[1] <= SMALL_OUTPUT;
  // The scale is ignored where a dim keeps its size, or doubles it, in just the cases where PyTorch ignores it.
  if (to === from && (antialias || filter === 'linear')) return ['nearest', 1, true];
  if (filter === 'nearest' && small && (to === from || to === 2 * from)) return [filter, from / to, true];
  const step = alignCorners ? (to > 1 ? (from - 1) / (to - 1) : 0) : scales ? 1 / scales[dim] : from / to;
  return wide && !(small && filter.startsWith('nearest')) ? [filter, step, true] : [filter, Math.fround(step), false];
}

/** The most entries of one table. */
const MOST_ENTRIES = 2 ** 26;

function tabulate(filter: UpsampleFilter, antialias: boolean, axis: Axis, count: number): Taps {
  const diameter = { nearest: 1, 'nearest-exact': 1, linear: 2, cubic: 4, lanczos: 6 }[filter];
  const most = count * (antialias && diameter > 1 ? Math.ceil(diameter * Math.max(axis.step, 1)) + 2 : diameter);
  if (Math.max(most, axis.from) > MOST_ENTRIES) {
    throw new OutOfMemoryError(
      `interpolate: resizing a dim from ${axis.from} to ${count} takes over ${MOST_ENTRIES} weights. Resize it in pieces`,
    );
  }
  const [starts, indices, weights] = [new Int32Array(count + 1), new Int32Array(most), new Float64Array(most)];
  const sampler = samplerOf(filter, antialias);
  let length = 0;
  const tap = (index: number, weight: number) => {
    indices[length] = index;
    weights[length++] = weight;
  };
  for (let o = 0; o < count; o++) {
    sampler(axis, o, tap);
    starts[o + 1] = length;
  }
  return { starts, indices: indices.subarray(0, length), weights: weights.subarray(0, length) };
}

function transpose({ starts, indices, weights }: Taps, count: number): Taps {
  const flipped = { starts: new Int32Array(count + 1), indices: indices.slice(), weights: weights.slice() };
  for (const index of indices) flipped.starts[index + 1]++;
  for (let i = 0; i < count; i++) flipped.starts[i + 1] += flipped.starts[i];
  const next = flipped.starts.slice();
  for (let o = 0; o + 1 < starts.length; o++) {
    for (let t = starts[o]; t < starts[o + 1]; t++) {
      const at = next[indices[t]]++;
      flipped.indices[at] = o;
      flipped.weights[at] = weights[t];
    }
  }
  return flipped;
}

/** The cache is emptied when its tables have more entries than this in all. */
const CACHED_ENTRIES = 2 ** 21;
const cache = /* @__PURE__ */ new Map<string, Taps>();
let cachedEntries = 0;

/** The taps along one spatial dim, or their transpose. `wide` asks for positions in float64. */
export function tapsOf(resampling: Resampling, dim: number, wide: boolean, transposed: boolean): Taps {
  const { antialias, alignCorners } = resampling;
  const [from, to] = [resampling.from[dim], resampling.to[dim]];
  const [filter, step, exact] = plan(resampling, dim, wide);
  const key = `${filter} ${from} ${to} ${step} ${+antialias}${+alignCorners}${+exact}${+transposed}`;
  let taps = cache.get(key);
  if (taps) return taps;
  taps = tabulate(filter, antialias, { from, step, alignCorners, round: exact ? Number : Math.fround }, to);
  if (transposed) taps = transpose(taps, from);
  const entries = 64 + taps.starts.length + taps.indices.length;
  if (cachedEntries + entries > CACHED_ENTRIES) {
    cache.clear();
    cachedEntries = 0;
  }
  if (entries <= CACHED_ENTRIES) {
    cache.set(key, taps);
    cachedEntries += entries;
  }
  return taps;
}
