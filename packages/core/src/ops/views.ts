/** Ops that change only the layout. Their results share storage with their input. */
import { checkInteger, checkNoMore, checkNoOptions, checkOptions, describe } from '../arguments.js';
import { layoutOf, makeView, stridedGradient } from '../autograd/views.js';
import { ArgumentError, IndexError, ShapeError } from '../errors.js';
import {
  broadcastStrides,
  broadcastsTo,
  checkDim,
  checkDims,
  checkShape,
  formatShape,
  MAX_RANK,
  numel,
  type Shape,
  span,
  viewStrides,
} from '../tensor/layout.js';
import { temporaries, track } from '../tensor/scope.js';
import { checkTensor, type Tensor } from '../tensor/tensor.js';
import { existingDim } from './dims.js';
import { part } from './part.js';

const rankOf = (caller: string, input: Tensor) => checkTensor(caller, 'the input', input).shape.length;

/** Fills in the -1 of a `requested` shape, which must have as many elements as `original`. */
function resolveShape(caller: string, original: Shape, requested: Shape): Shape {
  const count = numel(original);
  const shape = checkShape(caller, requested, -1);
  const open = shape.indexOf(-1);
  if (open !== shape.lastIndexOf(-1))
    throw new ShapeError(`${caller}: only one size can be -1, got ${formatShape(shape)}`);
  if (open >= 0) shape[open] = Math.abs(count / numel(shape));
  if (numel(shape) === count && (open < 0 || Number.isInteger(shape[open]))) return shape;
  throw new ShapeError(
    `${caller}: shape ${formatShape(requested)} does not fit the ${count} elements of shape ${formatShape(original)}`,
  );
}

/** A view with the same elements in the same order. */
function reshaped(caller: string, input: Tensor, shape: Shape, strides: readonly number[]): Tensor {
  const original = input.shape;
  return makeView(caller, input, { shape, strides, offset: input.offset }, (grad) => reshape(grad, original));
}

/** The same elements in a new shape, where one size may be -1. Throws if the strides would need a copy. */
export function view(input: Tensor, shape: Shape): Tensor {
  checkNoOptions('view', arguments, 2);
  const sizes = resolveShape('view', checkTensor('view', 'the input', input).shape, shape);
  const strides = viewStrides(input, sizes);
  if (strides) return reshaped('view', input, sizes, strides);
  throw new ShapeError(
    `view: shape ${formatShape(input.shape)} with strides ${formatShape(input.strides)} cannot be seen as ${formatShape(sizes)} without a copy. Use reshape()`,
  );
}

/** The same elements in a new shape, where one size may be -1. It is a view where that is possible. */
export function reshape(input: Tensor, shape: Shape): Tensor {
  checkNoOptions('reshape', arguments, 2);
  const sizes = resolveShape('reshape', checkTensor('reshape', 'the input', input).shape, shape);
  const strides = viewStrides(input, sizes);
  return strides ? reshaped('view', input, sizes, strides) : temporaries(() => view(input.clone(), sizes));
}

/** `view` with the shape of `other`. */
export function viewAs(input: Tensor, other: Tensor): Tensor {
  checkNoOptions('viewAs', arguments, 2);
  return view(input, checkTensor('viewAs', 'other', other).shape);
}

/** `reshape` to the shape of `other`. */
export function reshapeAs(input: Tensor, other: Tensor): Tensor {
  checkNoOptions('reshapeAs', arguments, 2);
  return reshape(input, checkTensor('reshapeAs', 'other', other).shape);
}

/** The elements as a contiguous vector. It is a view where that is possible. */
export function ravel(input: Tensor): Tensor {
  checkNoOptions('ravel', arguments, 1);
  return temporaries(() => view(checkTensor('ravel', 'the input', input).contiguous(), [input.numel()]));
}

/** Merges the dims from `startDim` to `endDim`, both included. */
export function flatten(input: Tensor, startDim = 0, endDim = -1): Tensor {
  checkNoOptions('flatten', arguments, 3);
  const start = checkDim('flatten', startDim, rankOf('flatten', input));
  const end = checkDim('flatten', endDim, input.ndim) + 1;
  if (start >= end) throw new ShapeError(`flatten: startDim ${startDim} comes after endDim ${endDim}`);
  return reshape(input, input.shape.toSpliced(start, end - start, numel(input.shape.slice(start, end))));
}

/** Splits one dim into `sizes`, of which one may be -1. */
export function unflatten(input: Tensor, dim: number, sizes: Shape): Tensor {
  checkNoOptions('unflatten', arguments, 3);
  const d = existingDim('unflatten', input, dim);
  return view(input, input.shape.toSpliced(d, 1, ...resolveShape('unflatten', [input.shape[d]], sizes)));
}

/** Removes the dims of size 1: all of them, or those among `dim`. */
export function squeeze(input: Tensor, dim?: number | readonly number[], ...extra: never[]): Tensor {
  checkNoMore('squeeze', extra, 'Give several dims as one array');
  const rank = rankOf('squeeze', input);
  const dims = dim === undefined ? undefined : checkDims('squeeze', dim, rank);
  const stays = (_: number, d: number) => input.shape[d] !== 1 || dims?.includes(d) === false;
  return reshaped('squeeze', input, input.shape.filter(stays), input.strides.filter(stays));
}

/** Inserts a dim of size 1 at `dim`. */
export function unsqueeze(input: Tensor, dim: number): Tensor {
  checkNoOptions('unsqueeze', arguments, 2);
  const d = checkDim('unsqueeze', dim, rankOf('unsqueeze', input) + 1);
  const { shape, strides } = input;
  if (shape.length === MAX_RANK) throw new ShapeError(`unsqueeze: a tensor has at most ${MAX_RANK} dimensions`);
  return reshaped(
    'unsqueeze',
    input,
    shape.toSpliced(d, 0, 1),
    strides.toSpliced(d, 0, d < shape.length ? shape[d] * strides[d] : 1),
  );
}

function permuted(caller: string, input: Tensor, order: readonly number[]): Tensor {
  const layout = {
    shape: order.map((d) => input.shape[d]),
    strides: order.map((d) => input.strides[d]),
    offset: input.offset,
  };
  return makeView(caller, input, layout, unpermute(order));
}

const unpermute = (order: readonly number[]) => (grad: Tensor) =>
  permuted(
    'permute',
    grad,
    order.map((_, d) => order.indexOf(d)),
  );

/** Reorders the dims: dim `i` of the result is `dims[i]` of the input. */
export function permute(input: Tensor, dims: readonly number[]): Tensor {
  checkNoOptions('permute', arguments, 2);
  const rank = rankOf('permute', input);
  if (Array.isArray(dims) && dims.length === rank) return permuted('permute', input, checkDims('permute', dims, rank));
  throw new ShapeError(
    `permute: expected an array of ${rank} dims for shape ${formatShape(input.shape)}, got ${describe(dims)}`,
  );
}

/** Swaps two dims. */
export function transpose(input: Tensor, dim0: number, dim1: number): Tensor {
  checkNoOptions('transpose', arguments, 3);
  const a = checkDim('transpose', dim0, rankOf('transpose', input));
  const b = checkDim('transpose', dim1, input.ndim);
  return permuted(
    'transpose',
    input,
    input.shape.map((_, d) => (d === a ? b : d === b ? a : d)),
  );
}

/** Transposes a matrix, and leaves a vector or 0-d tensor as it is. */
export function t(input: Tensor): Tensor {
  checkNoOptions('t', arguments, 1);
  if (rankOf('t', input) <= 2) return transpose(input, 0, -1);
  throw new ShapeError(`t: expected at most 2 dimensions, got shape ${formatShape(input.shape)}. Use transpose()`);
}

/** Moves each dim of `source` to its position in `destination`, and keeps the others in order. */
export function movedim(
  input: Tensor,
  source: number | readonly number[],
  destination: number | readonly number[],
): Tensor {
  checkNoOptions('movedim', arguments, 3);
  const from = checkDims('movedim', source, rankOf('movedim', input));
  const to = checkDims('movedim', destination, input.ndim);
  if (from.length !== to.length) {
    throw new ArgumentError(`movedim: got ${to.length} destinations for ${from.length} source dims`);
  }
  const others = [...input.shape.keys()].filter((d) => !from.includes(d));
  return permuted(
    'movedim',
    input,
    input.shape.map((_, d) => from[to.indexOf(d)] ?? others.shift()),
  );
}

/** Repeats dims of size 1, and adds leading dims, without a copy. A size of -1 keeps the input's. */
export function expand(input: Tensor, shape: Shape): Tensor {
  checkNoOptions('expand', arguments, 2);
  const sizes = checkShape('expand', shape, -1);
  const lead = sizes.length - rankOf('expand', input);
  for (let d = Math.max(lead, 0); d < sizes.length; d++) if (sizes[d] === -1) sizes[d] = input.shape[d - lead];
  if (sizes.includes(-1) || !broadcastsTo(input.shape, sizes)) {
    throw new ShapeError(`expand: shape ${formatShape(input.shape)} does not broadcast to ${formatShape(shape)}`);
  }
  return makeView(
    'expand',
    input,
    { shape: sizes, strides: broadcastStrides(input, sizes), offset: input.offset },
    unchanged,
  );
}

const unchanged = (grad: Tensor) => grad;

/** Expands to the shape of `other`. */
export function expandAs(input: Tensor, other: Tensor): Tensor {
  checkNoOptions('expandAs', arguments, 2);
  return expand(input, checkTensor('expandAs', 'other', other).shape);
}

/** The same as `expand`. */
export function broadcastTo(input: Tensor, shape: Shape): Tensor {
  checkNoOptions('broadcastTo', arguments, 2);
  return expand(input, shape);
}

/** The slice at `index` along `dim`, without that dim. A negative index counts from the end. */
export function select(input: Tensor, dim: number, index: number): Tensor {
  checkNoOptions('select', arguments, 3);
  const d = existingDim('select', input, dim);
  const { shape, strides, offset } = input;
  if (checkInteger('select', 'index', index) < -shape[d] || index >= shape[d]) {
    throw new IndexError(`select: index ${index} is out of range for dim ${d} of size ${shape[d]}`);
  }
  const layout = {
    shape: shape.toSpliced(d, 1),
    strides: strides.toSpliced(d, 1),
    offset: offset + (index < 0 ? index + shape[d] : index) * strides[d],
  };
  return part('select', input, layout, (whole) => select(whole, d, index));
}

/** `length` elements along `dim` from `start` on, which may be negative. They are `step` apart, by default 1. */
export function narrow(input: Tensor, dim: number, start: number, length: number, options?: { step?: number }): Tensor {
  const d = existingDim('narrow', input, dim);
  const step = checkInteger('narrow', 'step', checkOptions('narrow', options, ['step']).step ?? 1, 1);
  const { shape, strides, offset } = input;
  const first = checkInteger('narrow', 'start', start) < 0 ? start + shape[d] : start;
  const reach = checkInteger('narrow', 'length', length, 0) === 0 ? 0 : (length - 1) * step + 1;
  if (first < 0 || first + reach > shape[d]) {
    throw new IndexError(`narrow: ${length} elements from ${start} do not fit in dim ${d} of size ${shape[d]}`);
  }
  const layout = {
    shape: shape.with(d, length),
    strides: strides.with(d, strides[d] * step),
    offset: offset + first * strides[d],
  };
  return part('narrow', input, layout, (whole) => narrow(whole, d, first, length, { step }));
}

/** Windows of `size` elements along `dim`, `step` apart. `dim` then counts the windows, and a new last dim runs along each. */
export function unfold(input: Tensor, dim: number, size: number, step: number): Tensor {
  checkNoOptions('unfold', arguments, 4);
  const d = checkDim('unfold', dim, rankOf('unfold', input));
  if (input.ndim === 0) return temporaries(() => select(unfold(view(input, [1]), 0, size, step), 0, 0));
  const { shape, strides } = input;
  if (checkInteger('unfold', 'size', size, 0) > shape[d]) {
    throw new ShapeError(`unfold: size must be at most ${shape[d]}, the size of dim ${d}, got ${size}`);
  }
  const windows = Math.floor((shape[d] - size) / checkInteger('unfold', 'step', step, 1)) + 1;
  return asStrided(input, [...shape.with(d, windows), size], [...strides.with(d, strides[d] * step), strides[d]]);
}

/** A view of the input's storage with any layout that stays inside it. `storageOffset` defaults to the input's. */
export function asStrided(
  input: Tensor,
  shape: Shape,
  strides: readonly number[],
  options?: { storageOffset?: number },
): Tensor {
  const whole = layoutOf(checkTensor('asStrided', 'the input', input));
  const { storageOffset = whole.offset } = checkOptions('asStrided', options, ['storageOffset']);
  const layout = {
    shape: checkShape('asStrided', shape),
    strides: checkShape('asStrided', strides),
    offset: checkInteger('asStrided', 'storageOffset', storageOffset, 0),
  };
  if (shape.length !== strides.length)
    throw new ArgumentError(`asStrided: got ${strides.length} strides for ${shape.length} sizes`);
  if (numel(shape) > 0 && layout.offset + span(layout) > input.storage.length) {
    throw new IndexError(
      `asStrided: the layout reaches ${layout.offset + span(layout)} elements into a storage of ${input.storage.length}`,
    );
  }
  return makeView('asStrided', input, layout, (grad) => stridedGradient(grad, layout, whole));
}

/** The same elements, shared, with no autograd history. */
export function detach(input: Tensor): Tensor {
  checkNoOptions('detach', arguments, 1);
  return track(checkTensor('detach', 'the input', input).alias());
}
