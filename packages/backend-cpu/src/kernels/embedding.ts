/** Embeddings and bags of them. JS checks and orders the indices, and one vector kernel adds up rows for all the sums. */
import {
  checkIndex,
  checkOffsets,
  type DType,
  type EmbeddingAttrs,
  type EmbeddingBagAttrs,
  elementSize,
  isHalf,
  type Kernels,
  numel,
  relayout,
  viewStrides,
} from '@sconce/core/backend';
import { local } from '../assembler/function.js';
import { i32 } from '../assembler/instructions.js';
import type { Params } from '../codegen/kernel.js';
import { advance, forRange, forVectors } from '../codegen/loops.js';
import { type Spacing, Stream, spacingOf } from '../codegen/stream.js';
import { Vec } from '../codegen/vec.js';
import type { CpuBuffer } from '../memory/arena.js';
import { addressOf, blank, type CpuView, type Runtime, startOf } from '../runtime.js';
import { floatsOf, readIndices } from './host.js';
import { gather } from './indexed.js';
import { zeros } from './map.js';

/** Each item is one row of the output, whose terms are those from `bounds[item]` up to `bounds[item + 1]`. */
function generate(params: Params, dtype: DType, spacing: Spacing): void {
  const [output, source, bounds, rows, factors, width, rowStride, step] = params.ints(8);
  const size = elementSize(dtype);
  forRange(params.begin, params.end, 1, (item) => {
    const sums = new Stream(dtype, local(advance(output, item, i32.mul(width, size))));
    forVectors(width, (i, lanes) => sums.store(i, Vec.constant(dtype as 'float32' | 'float64', 0), lanes));
    const bound = local(advance(bounds, item, 4));
    forRange(i32.load(bound), i32.load(bound, 4), 1, (term) => {
      const row = new Stream(dtype, local(advance(source, i32.load(advance(rows, term, 4)), rowStride)), spacing, step);
      const scale = new Stream(dtype, advance(factors, term, size), 0).load(0);
      forVectors(width, (i, lanes) => sums.store(i, row.load(i, lanes).madd(scale, sums.load(i, lanes)), lanes));
    });
  });
}

/** Term `i` adds row `from[i]` of a matrix, times `factors[i]`, to row `to[i]` of the result, unless either is -1. */
interface Terms {
  /** Defaults to `i`. */
  readonly from?: ArrayLike<number>;
  readonly to: ArrayLike<number>;
  /** Defaults to ones. */
  readonly factors?: ArrayLike<number>;
  /** Whether each row of the result is divided by its number of terms. */
  readonly averaged: boolean;
}

/** Sorts the terms by their row of the result, so that threads can share the rows and each sum keeps its order. */
function sumRows(runtime: Runtime, source: CpuView, count: number, { from, to, factors, averaged }: Terms): CpuView {
  const { dtype, strides } = source;
  const [width, size] = [source.shape[1], elementSize(dtype)];
  const output = blank(dtype, [count, width]);
  const plan = [blank('int32', [count + 2]), blank('int32', [to.length]), blank(dtype, [to.length])];
  const spacing = spacingOf(strides[1]);
  const kernel = runtime.kernel(generate, dtype + spacing, (params) => generate(params, dtype, spacing));
  const operands = [output, source, ...plan];
  runtime.arena.hold(operands);
  const [words, floats] = [runtime.arena.array('int32') as Int32Array, floatsOf(runtime, source)];
  const [bounds, rows, scales] = plan.map(startOf);

  // A counting sort. Row r's cursor is at r + 1, and so ends as the start of the next row.
  words.fill(0, bounds, bounds + count + 2);
  for (let i = 0; i < to.length; i++) if (to[i] >= 0 && (!from || from[i] >= 0)) words[bounds + to[i] + 2]++;
  for (let at = bounds + 2; at <= bounds + count; at++) words[at] += words[at - 1];
  for (let i = 0; i < to.length; i++) {
    if (to[i] < 0 || (from && from[i] < 0)) continue;
    const place = words[bounds + to[i] + 1]++;
    words[rows + place] = from ? from[i] : i;
    floats[scales + place] = factors ? factors[i] : 1;
  }
  for (let at = bounds; averaged && at < bounds + count; at++) {
    for (let place = words[at]; place < words[at + 1]; place++) floats[scales + place] /= words[at + 1] - words[at];
  }

  const args = [...operands.map(addressOf), width, strides[0] * size, strides[1] * size];
  runtime.launch(kernel, args, count, (count + to.length) * (5 + 0.15 * width));
  runtime.free(...plan);
  return output;
}

/** The indices, checked, with -1 for padding. */
function readRows(runtime: Runtime, indices: CpuView, count: number, { paddingIdx, fault }: EmbeddingAttrs): number[] {
  const rows = readIndices(runtime, indices);
  for (let i = 0; i < rows.length; i++) {
    checkIndex(rows[i], count, fault, i);
    if (rows[i] === paddingIdx) rows[i] = -1;
  }
  return rows;
}

/** The bag of each of the `rows`, or -1 if it is absent, and the size of each bag. */
function readBags(runtime: Runtime, rows: readonly number[], offsets: CpuView, attrs: EmbeddingBagAttrs) {
  const bounds = checkOffsets(readIndices(runtime, offsets), rows.length, attrs);
  const [owners, sizes] = [new Int32Array(rows.length).fill(-1), new Int32Array(bounds.length - 1)];
  for (let bag = 0; bag < sizes.length; bag++) {
    for (let i = bounds[bag]; i < bounds[bag + 1]; i++) {
      if (rows[i] < 0) continue;
      owners[i] = bag;
      sizes[bag]++;
    }
  }
  return { owners, sizes };
}

function readFactors(runtime: Runtime, vector: CpuView): Float64Array {
  runtime.arena.hold([vector]);
  const [data, start, factors] = [floatsOf(runtime, vector), startOf(vector), new Float64Array(vector.shape[0])];
  for (let i = 0; i < factors.length; i++) factors[i] = data[start + i * vector.strides[0]];
  return factors;
}

/** The maxima of the bags, and the rows that they came from. */
function maxima(
  runtime: Runtime,
  weight: CpuView,
  rows: readonly number[],
  owners: Int32Array,
  count: number,
): CpuView[] {
  const [[, width], [rowStride, step]] = [weight.shape, weight.strides];
  const outputs = [zeros(runtime, weight.dtype, [count, width]), zeros(runtime, 'int64', [count, width])];
  runtime.arena.hold([weight, ...outputs]);
  const [data, words] = [floatsOf(runtime, weight), runtime.arena.array('int32') as Int32Array];
  const [table, tops, winners] = [weight, ...outputs].map(startOf);
  for (let i = 0, last = -1; i < rows.length; i++) {
    const [row, bag] = [rows[i], owners[i]];
    if (bag < 0) continue;
    for (let at = bag * width, end = at + width, from = table + row * rowStride; at < end; at++, from += step) {
      if (bag === last && !(data[from] > data[tops + at])) continue;
      data[tops + at] = data[from];
      words[2 * (winners + at)] = row;
    }
    last = bag;
  }
  return outputs;
}

export function embeddingKernels(runtime: Runtime): Kernels<CpuBuffer> {
  return {
    embedding([weight, indices], { fault }, [{ dtype }]) {
      const [count, width] = [numel(indices.shape), weight.shape[1]];
      const strides = viewStrides(indices, [count]);
      if (!strides) return undefined;
      const output = blank(dtype, [count, width]);
      const index = relayout(indices, output.shape, [strides[0], 0]);
      gather(runtime, {
        source: weight,
        dim: 0,
        index,
        output,
        fault: (value, at) => fault(value, Math.floor(at / width)),
      });
      return { outputs: [{ buffer: output.buffer }] };
    },

    embedding_dense_backward([grad, indices], attrs, [{ dtype, shape }]) {
      const flat = [numel(indices.shape), shape[1]];
      const strides = viewStrides(grad, flat);
      if (isHalf(dtype) || !strides) return undefined;
      const terms = { to: readRows(runtime, indices, attrs.rows, attrs), averaged: attrs.scaleGradByFreq };
      return { outputs: [sumRows(runtime, relayout(grad, flat, strides), attrs.rows, terms)] };
    },

    _embedding_bag([weight, indices, offsets, perSampleWeights], attrs, [{ dtype, shape }]) {
      if (isHalf(dtype)) return undefined;
      const rows = readRows(runtime, indices, weight.shape[0], attrs);
      const { owners } = readBags(runtime, rows, offsets, attrs);
      if (attrs.mode === 'max') return { outputs: maxima(runtime, weight, rows, owners, shape[0]) };
      const factors = perSampleWeights && readFactors(runtime, perSampleWeights);
      const terms = { from: rows, to: owners, factors, averaged: attrs.mode === 'mean' };
      return { outputs: [sumRows(runtime, weight, shape[0], terms)] };
    },

    _embedding_bag_backward([grad, indices, offsets, perSampleWeights], attrs) {
      if (isHalf(grad.dtype) || attrs.mode === 'max') return undefined;
      const rows = readRows(runtime, indices, attrs.rows, attrs);
      const { owners, sizes } = readBags(runtime, rows, offsets, attrs);
      let factors = perSampleWeights && readFactors(runtime, perSampleWeights);
      if (attrs.mode === 'mean') {
        factors = new Float64Array(rows.length);
        for (let i = 0; i < rows.length; i++) if (owners[i] >= 0) factors[i] = 1 / sizes[owners[i]];
      }
      const terms = { from: owners, to: rows, factors, averaged: attrs.scaleGradByFreq };
      return { outputs: [sumRows(runtime, grad, attrs.rows, terms)] };
    },
  };
}
