/** For decompositions that copy each window, and so need many times the memory of their result. */
import { numel } from '../../tensor/layout.js';
import { temporaries } from '../../tensor/scope.js';
import type { Tensor } from '../../tensor/tensor.js';
import { cat } from '../join.js';

/** The most elements of a piece's temporary, unless one slice alone has more. It fits WebGPU's smallest binding. */
const PIECE_ELEMENTS = 2 ** 24;

/**
 * Joins along `dim` the results that `compute` gives for runs of its `size` slices. All of them at once would need a
 * temporary of `elements`.
 */
export function inPieces(
  dim: number,
  size: number,
  elements: number,
  compute: (start: number, length: number) => Tensor[],
): Tensor[] {
  if (elements <= PIECE_ELEMENTS || size < 2) return compute(0, size);
  const step = Math.max(Math.floor((size * PIECE_ELEMENTS) / elements), 1);
  const pieces: Tensor[][] = [];
  for (let start = 0; start < size; start += step)
    pieces.push(temporaries(() => compute(start, Math.min(step, size - start))));
  const partsOf = (result: number) => pieces.map((piece) => piece[result]);
  return pieces[0].map((_, result) => cat(partsOf(result), dim));
}

/** {@link inPieces}, for a `compute` that works on each line along `dim`, and copies `taps` elements of it. */
export function byLines(input: Tensor, dim: number, taps: number, compute: (lines: Tensor) => Tensor): Tensor {
  const others = input.shape.with(dim, 0);
  const size = Math.max(...others);
  const longest = others.indexOf(size);
  return inPieces(longest, size, numel(input.shape.with(dim, taps)), (start, length) => [
    compute(length === size ? input : input.narrow(longest, start, length)),
  ])[0];
}
