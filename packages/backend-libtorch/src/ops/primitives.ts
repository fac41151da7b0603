/** The primitives other than `map` and `matmul`. */
import {
  broadcastStrides,
  type GatherStep,
  isHalf,
  numel,
  type ReduceStep,
  relayout,
  type ScanStep,
  type ScatterStep,
  type SortStep,
} from '@sconce/core/backend';
import type { Aten } from '../aten.js';
import { distinct, type TorchBuffer, type TorchView } from '../buffer.js';
import { codeOf } from '../encoder.js';
import { checkIndices } from './indices.js';

export function reduce(aten: Aten, { op, input, output }: ReduceStep<TorchBuffer>): void {
  const rank = output.shape.length;
  const dims = [...input.shape.keys()].slice(rank);
  if (op === 'argmax' || op === 'argmin')
    aten.call(`${op}.out`, [input.dtype === 'bool' ? aten.copy(input, 'uint8') : input, rank], [output]);
  else if (dims.length === 0) aten.call('copy_', [output, input]);
  else if (op === 'sum') aten.call('sum.IntList_out', [input, dims, false, codeOf(output.dtype)], [output]);
  else if (op !== 'prod') aten.call(op === 'max' ? 'amax.out' : 'amin.out', [input, dims], [output]);
  else {
    // ATen multiplies 16-bit floats in 16 bits.
    const rows = aten.reshape(input, [...output.shape, numel(input.shape.slice(rank))]);
    const total = isHalf(output.dtype) ? aten.scratch('float32', output.shape) : output;
    aten.call('prod.int_out', [rows, rank, false, codeOf(total.dtype)], [total]);
    if (total !== output) aten.call('copy_', [output, total]);
  }
}

/** The index as a vector, if it varies only along `dim` and so picks whole slices. */
function sliceIndex(index: TorchView, dim: number): TorchView | undefined {
  const picksSlices =
    index.shape.length > 1 && index.shape.every((size, d) => d === dim || size === 1 || index.strides[d] === 0);
  return picksSlices ? relayout(index, [index.shape[dim]], [index.strides[dim]]) : undefined;
}

function asInt64(aten: Aten, index: TorchView): TorchView {
  const wide = aten.cast(distinct(index), 'int64');
  return relayout(wide, index.shape, broadcastStrides(wide, index.shape));
}

export function gather(aten: Aten, { source, dim, index, output, fault }: GatherStep<TorchBuffer>): void {
  checkIndices(aten, index, source.shape[dim], fault);
  const slices = sliceIndex(index, dim);
  if (slices) aten.call('index_select.out', [source, dim, slices], [output]);
  else aten.call('gather.out', [source, dim, asInt64(aten, index)], [output]);
}

export function scatter(aten: Aten, { op, target, dim, index, source, fault }: ScatterStep<TorchBuffer>): void {
  checkIndices(aten, index, target.shape[dim], fault);
  const slices = op === 'add' && sliceIndex(index, dim);
  // With an int32 index, `index_add_` takes a path that is nine times slower.
  if (slices) aten.call('index_add_', [target, dim, aten.cast(slices, 'int64'), source]);
  else aten.call(op === 'add' ? 'scatter_add_' : 'scatter_.src', [target, dim, asInt64(aten, index), source]);
}

export function scan(aten: Aten, { op, input, output }: ScanStep<TorchBuffer>): void {
  aten.call(op === 'sum' ? 'cumsum.out' : 'cumprod.out', [input, -1, codeOf(output.dtype)], [output]);
}

export function sort(aten: Aten, { input, descending, indices }: SortStep<TorchBuffer>): void {
  aten.call('sort.values_stable', [input, true, -1, descending], [aten.scratch(input.dtype, input.shape), indices]);
}
