/** Attention through ATen's flash kernel for the CPU. */
import { type AttentionAttrs, broadcastStrides, fillGains, numel, relayout } from '@sconce/core/backend';
import type { Aten } from '../aten.js';
import { distinct, type TorchView } from '../buffer.js';
import { Constant } from '../encoder.js';
import type { AtenKernels } from './kernel.js';

const FLASH = '_scaled_dot_product_flash_attention_for_cpu';

/** With fewer keys than this, the kernel takes a row of NaN for a masked one: it gives 0, and a logsumexp of 0. */
const VECTOR_LANES = 16;

/**
 * Backward finds the weights from the logsumexp. A huge mask over a whole row rounds that, and past this size they no longer
 * sum to about 1.
 */
const LARGEST_LOGSUMEXP = 2 ** 14;

/** The kernel has no dropout, and takes one head size. It scales a causal mask's -inf, so the scale must be positive. */
const suits = (aten: Aten, query: TorchView, value: TorchView, { dropout, isCausal, scale }: AttentionAttrs) =>
  aten.isCpu && !dropout && query.shape[3] === value.shape[3] && (!isCausal || scale > 0);

/** The kernel hands each head's matrix to BLAS without a check, so its rows must be dense and must not overlap. */
function byRows(aten: Aten, view: TorchView): TorchView {
  const { shape, strides } = view;
  return strides.every((stride, d) => (d === 3 ? stride === 1 : stride >= shape[3])) ? view : aten.copy(view);
}

/** A mask to add to the scores, with dense rows. Only a dtype of the query's, or float32 beside 16 bits, is read right. */
function additive(aten: Aten, given: TorchView, query: TorchView, keys: number): TorchView {
  const mask = distinct(given);
  const shape = mask.shape.with(3, keys);
  const rows = relayout(mask, shape, broadcastStrides(mask, shape));
  const { dtype } = query;
  if (mask.dtype !== 'bool') {
    const wanted = dtype === 'float64' ? dtype : mask.dtype;
    return wanted === mask.dtype ? aten.contiguous(rows) : aten.copy(rows, wanted);
  }
  const result = aten.scratch(dtype, shape);
  aten.call('where.self_out', [rows, new Constant(dtype, 0), new Constant(dtype, -Infinity)], [result]);
  return result;
}

export const attentionKernels: AtenKernels = {
  flash_attention(aten, [query, key, value, mask], attrs) {
    if (!suits(aten, query, value, attrs)) return undefined;
    const operands = [query, key, value].map((view) => byRows(aten, view));
    const bias = mask && additive(aten, mask, query, key.shape[2]);
    const outputs = aten.results(FLASH, [...operands, 0, attrs.isCausal, bias, attrs.scale], 2);
    if (key.shape[2] >= VECTOR_LANES || aten.numbers(aten.evaluate('all', [outputs[1]]))[0]) return { outputs };
    aten.free(...outputs);
    return undefined;
  },

  flash_attention_backward(aten, [grad, query, key, value, mask, output, logsumexp], attrs) {
    if (attrs.ofMask || !suits(aten, query, value, attrs)) return undefined;
    const isAdded = mask && mask.dtype !== 'bool';
    if (isAdded && !aten.extremes(logsumexp).every((bound) => Math.abs(bound) < LARGEST_LOGSUMEXP)) return undefined;
    const operands = [grad, query, key, value, output].map((view) => byRows(aten, view));
    const bias = mask && additive(aten, mask, query, key.shape[2]);
    const args = [...operands, logsumexp, 0, attrs.isCausal, bias, attrs.scale];
    return { outputs: aten.results(`${FLASH}_backward`, args, 3) };
  },

  // One loop on the host is faster than a call to ATen for each operation of the hash.
  attention_dropout(aten, [{ dtype, shape }], attrs) {
    if (!aten.isCpu) return undefined;
    const [, , queries, keys] = shape;
    const gains = new (dtype === 'float64' ? Float64Array : Float32Array)(numel(shape));
    for (let row = 0; row * keys < gains.length; row++) {
      const position = attrs.first + Math.floor(row / queries) * attrs.queryCount + (row % queries);
      fillGains(gains, row * keys, keys, position, attrs);
    }
    return { outputs: [aten.upload(dtype, shape, gains)] };
  },
};
