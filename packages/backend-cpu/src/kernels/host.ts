/** Lets JS work on tensors in the arena, for steps that are light or rare. */
import { type ArrayView, forEachRun } from '../js/elements.js';
import { type CpuView, type Runtime, startOf } from '../runtime.js';

/** A held view, on a typed array. It is valid until the next `hold`. */
export function onHost(runtime: Runtime, view: CpuView): ArrayView {
  const { dtype, shape, strides } = view;
  return { buffer: runtime.arena.array(dtype), dtype, shape, strides, offset: startOf(view) };
}

/** The values of an int32 or int64 view in row-major order. They are exact up to 2^53. */
export function readIndices(runtime: Runtime, view: CpuView): number[] {
  runtime.arena.hold([view]);
  const words = runtime.arena.array('int32') as Int32Array;
  const wide = view.dtype === 'int64';
  const values: number[] = [];
  forEachRun([onHost(runtime, view)], ([start], [step], length) => {
    for (let i = 0, at = start; i < length; i++, at += step) {
      const low = words[wide ? 2 * at : at];
      values.push(!wide || words[2 * at + 1] === low >> 31 ? low : words[2 * at + 1] * 2 ** 32 + (low >>> 0));
    }
  });
  return values;
}

/** The whole arena as float32 or float64, for a view of one of those. */
export function floatsOf(runtime: Runtime, { dtype }: CpuView): Float32Array | Float64Array {
  return runtime.arena.array(dtype) as Float32Array | Float64Array;
}
