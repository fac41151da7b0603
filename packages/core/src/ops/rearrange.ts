/** Cutting a tensor into views, and copying its elements in another arrangement. */
import { checkInteger, checkNoMore, checkNoOptions, describe, gatherArguments, type InOrder } from '../arguments.js';
import { makeViews } from '../autograd/views.js';
import { ArgumentError, ShapeError } from '../errors.js';
import { checkDims, checkShape, formatShape, type Shape } from '../tensor/layout.js';
import { temporaries } from '../tensor/scope.js';
import { checkTensor, type Tensor } from '../tensor/tensor.js';
import { existingDim } from './dims.js';
import { cat, stack } from './join.js';
import { positionsLike } from './positions.js';
import type { Dims } from './reduce-op.js';

/** Each piece is an object on the JS heap, and running out of that ends the process. */
const MOST_PIECES = 2 ** 22;

function pieces<T>(caller: string, count: number, make: (i: number) => T): T[] {
  if (count <= MOST_PIECES) return Array.from({ length: count }, (_, i) => make(i));
  throw new ArgumentError(`${caller}: can make at most ${MOST_PIECES} pieces, got ${count}`);
}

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

const evenSizes = (caller: string, length: number, size: number, count = Math.ceil(length / size) || 1) =>
  pieces(caller, count, (i) => Math.min(size, length - i * size));

/**
 * Cuts `dim`, by default 0, into views. A number gives pieces of that size, of which the last may be smaller. An array
 * gives the size of each piece, and must add up to the dim's.
 */
export function split(input: Tensor, sizes: number | readonly number[], dim = 0): Tensor[] {
  checkNoOptions('split', arguments, 3);
  const d = existingDim('split', input, dim);
  const length = input.shape[d];
  const lengths = Array.isArray(sizes)
    ? Array.from(sizes, (size) => checkInteger('split', 'each size', size, 0))
    : evenSizes('split', length, checkInteger('split', 'the size', sizes, Math.min(length, 1)));
  return cut('split', input, d, lengths);
}

/** Cuts `dim`, by default 0, into at most `chunks` views of equal size. The last may be smaller. */
export function chunk(input: Tensor, chunks: number, dim = 0): Tensor[] {
  checkNoOptions('chunk', arguments, 3);
  const d = existingDim('chunk', input, dim);
  const length = input.shape[d];
  const size = Math.ceil(length / checkInteger('chunk', 'chunks', chunks, 1));
  return cut('split', input, d, evenSizes('chunk', length, size, length === 0 ? chunks : undefined));
}

/**
 * Cuts `dim`, by default 0, into views. A number gives that many, whose sizes differ by at most 1. An array gives the
 * positions to cut at, which count as the bounds of Python's slices do.
 */
export function tensorSplit(input: Tensor, sections: number | readonly number[], dim = 0): Tensor[] {
  checkNoOptions('tensorSplit', arguments, 3);
  const caller = 'tensorSplit';
  const d = existingDim(caller, input, dim);
  const length = input.shape[d];
  if (!Array.isArray(sections)) {
    const count = checkInteger(caller, 'sections', sections, 1);
    return cut(
      caller,
      input,
      d,
      pieces(caller, count, (i) => Math.ceil((length - i) / count) || 0),
    );
  }
  const bounds = [0, ...sections, length].map((at) =>
    checkInteger(caller, 'each position', at) < 0 ? Math.max(at + length, 0) : Math.min(at, length),
  );
  return bounds.slice(1).map((end, i) => input.narrow(d, bounds[i], Math.max(end - bounds[i], 0)));
}

/** A view of each slice along `dim`, by default 0, without that dim. */
export function unbind(input: Tensor, dim = 0): Tensor[] {
  checkNoOptions('unbind', arguments, 2);
  const d = existingDim('unbind', input, dim);
  const [shape, strides] = [input.shape.toSpliced(d, 1), input.strides.toSpliced(d, 1)];
  const layouts = pieces('unbind', input.shape[d], (i) => ({
    shape,
    strides,
    offset: input.offset + i * input.strides[d],
  }));
  return makeViews('unbind', input, layouts, joiner(stack, d));
}

/** A copy that is tiled `repeats[d]` times along each dim `d`. Extra leading counts add dims. */
export function repeat(input: Tensor, repeats: Shape): Tensor {
  checkNoOptions('repeat', arguments, 2);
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

/** Like `repeat`, but leading dims that have no count stay as they are. */
export function tile(input: Tensor, dims: Shape): Tensor {
  checkNoOptions('tile', arguments, 2);
  const counts = checkShape('tile', dims);
  const missing = Math.max(0, checkTensor('tile', 'the input', input).ndim - counts.length);
  return repeat(input, [...Array(missing).fill(1), ...counts]);
}

/**
 * A copy where the elements move `shifts` places along each of `dims`, and those that leave at one end come back at the
 * other. With no dims they move through the flattened tensor.
 */
export function roll(input: Tensor, shifts: Dims, ...args: InOrder<[dims: Dims], { dims?: Dims }>): Tensor {
  const { shape } = checkTensor('roll', 'the input', input);
  const dims = [gatherArguments<{ dims: Dims }>('roll', args, ['dims']).dims ?? []].flat();
  const places = [shifts].flat().map((shift) => checkInteger('roll', 'each shift', shift));
  if (places.length !== (dims.length || 1)) {
    throw new ArgumentError(`roll: expected a shift for each of the dims ${describe(dims)}, got ${describe(shifts)}`);
  }
  const step = (whole: Tensor, dim: number, i: number) => {
    const d = existingDim('roll', whole, dim);
    const size = whole.shape[d];
    const wrapped = ((places[i] % size) + size) % size || 0;
    return cat(cut('roll', whole, d, [size - wrapped, wrapped]).reverse(), d);
  };
  return temporaries(() => (dims.length > 0 ? dims.reduce(step, input) : step(input.flatten(), 0, 0).view(shape)));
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

/** A copy turned `k` times, by default once, from the first of two `dims` toward the second. They default to `[0, 1]`. */
export function rot90(input: Tensor, ...args: InOrder<[k: number, dims: Shape], { k?: number; dims?: Shape }>): Tensor {
  const { k = 1, dims = [0, 1] } = gatherArguments<{ k: number; dims: Shape }>('rot90', args, ['k', 'dims']);
  const plane = checkDims('rot90', dims, checkTensor('rot90', 'the input', input).ndim);
  if (plane.length !== 2) throw new ArgumentError(`rot90: expected two dims, got ${describe(dims)}`);
  const [a, b] = plane;
  const turns = ((checkInteger('rot90', 'k', k) % 4) + 4) % 4;
  return temporaries(() => flip(turns % 2 ? input.transpose(a, b) : input, [[], [a], plane, [b]][turns]));
}
