/** Cutting a tensor into views, and copying its elements in another arrangement. */
import { checkInteger, checkNoMore } from '../arguments.js';
import { makeViews } from '../autograd/views.js';
import { ShapeError } from '../errors.js';
import { checkDims, checkShape, formatShape, type Shape } from '../tensor/layout.js';
import { temporaries } from '../tensor/scope.js';
import { checkTensor, type Tensor } from '../tensor/tensor.js';
import { existingDim } from './dims.js';
import { cat, stack } from './join.js';
import { positionsLike } from './positions.js';

function cut(caller: string, input: Tensor, dim: number, sizes: readonly number[]): Tensor[] {
  const { shape, strides } = input;
  let end = 0;
  const layouts = sizes.map((size) => {
    end += size;
    return { shape: shape.with(dim, size), strides, offset: input.offset + (end - size) * strides[dim] };
  });
  if (end === shape[dim]) return makeViews(caller, input, layouts, joiner(cat, dim));
  throw new ShapeError(`${caller}: the sizes must add up to ${shape[dim]}, the size of dim ${dim}, got ${end}`);
}

const joiner = (join: typeof cat, dim: number) => (grads: Tensor[]) => join(grads, dim);

const evenSizes = (length: number, size: number, count = Math.ceil(length / size) || 1) =>
  Array.from({ length: count }, (_, i) => Math.min(size, length - i * size));

/**
 * Cuts `dim`, by default 0, into views. A number gives pieces of that size, of which the last may be smaller. An array
 * gives the size of each piece, and must add up to the dim's.
 */
export function split(input: Tensor, sizes: number | readonly number[], dim = 0): Tensor[] {
  const d = existingDim('split', input, dim);
  const length = input.shape[d];
  const pieces = Array.isArray(sizes)
    ? Array.from(sizes, (size) => checkInteger('split', 'each size', size, 0))
    : evenSizes(length, checkInteger('split', 'the size', sizes, Math.min(length, 1)));
  return cut('split', input, d, pieces);
}

/** Cuts `dim`, by default 0, into at most `chunks` views of equal size. The last may be smaller. */
export function chunk(input: Tensor, chunks: number, dim = 0): Tensor[] {
  const d = existingDim('chunk', input, dim);
  const length = input.shape[d];
  const size = Math.ceil(length / checkInteger('chunk', 'chunks', chunks, 1));
  return cut('split', input, d, evenSizes(length, size, length === 0 ? chunks : undefined));
}

/** A view of each slice along `dim`, by default 0, without that dim. */
export function unbind(input: Tensor, dim = 0): Tensor[] {
  const d = existingDim('unbind', input, dim);
  const [shape, strides] = [input.shape.toSpliced(d, 1), input.strides.toSpliced(d, 1)];
  const layouts = Array.from({ length: input.shape[d] }, (_, i) => ({
    shape,
    strides,
    offset: input.offset + i * input.strides[d],
  }));
  return makeViews('unbind', input, layouts, joiner(stack, d));
}

/** A copy that is tiled `repeats[d]` times along each dim `d`. Extra leading counts add dims. */
export function repeat(input: Tensor, repeats: Shape): Tensor {
  const counts = checkShape('repeat', repeats);
  const lead = counts.length - checkTensor('repeat', 'the input', input).ndim;
  if (lead < 0) {
    throw new ShapeError(
      `repeat: expected a count for each dim of shape ${formatShape(input.shape)}, got ${formatShape(counts)}`,
    );
  }
  const sizes = counts.map((_, d) => input.shape[d - lead] ?? 1);
  const tiled = (count: (d: number) => number) =>
    sizes.flatMap((size, d) => (counts[d] === 1 ? size : [count(d), size]));
  return temporaries(() =>
    input
      .view(tiled(() => 1))
      .expand(tiled((d) => counts[d]))
      .clone()
      .view(sizes.map((size, d) => size * counts[d])),
  );
}

/** A copy with the order of the elements reversed along each of `dims`. */
export function flip(input: Tensor, dims: number | readonly number[], ...extra: never[]): Tensor {
  checkNoMore('flip', extra, 'Give several dims as one array');
  const { shape } = checkTensor('flip', 'the input', input);
  const flipped = checkDims('flip', dims, shape.length).filter((d) => shape[d] > 1);
  if (flipped.length === 0) return input.clone();
  return temporaries(() =>
    flipped.reduce((result, d) => result.indexSelect(d, positionsLike(input, shape[d], shape[d] - 1, -1)), input),
  );
}
