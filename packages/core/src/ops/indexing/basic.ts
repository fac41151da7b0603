/** Index lists, and the part of one that only makes a view: numbers, slices and new dims. */
import { checkInteger, describe } from '../../arguments.js';
import { ArgumentError, DTypeError, IndexError, ShapeError } from '../../errors.js';
import { formatShape, sameShape } from '../../tensor/layout.js';
import { checkSameDevice, checkTensor, Tensor } from '../../tensor/tensor.js';

/** A range of positions along one dim, as `torch.slice` makes it. */
export class Slice {
  readonly start: number;
  readonly stop: number;
  readonly step: number;

  /** @internal */
  constructor(start: number, stop: number, step: number) {
    this.start = start;
    this.stop = stop;
    this.step = step;
  }
}

/**
 * Python's `start:stop:step`, for `index` and `indexPut_`. Null or undefined leaves a bound open. Negative bounds count
 * from the end, and those past an end are clamped. `step` must be positive, as in PyTorch; `flip` reverses a dim.
 */
export function slice(start?: number | null, stop?: number | null, step?: number | null): Slice {
  const end = stop ?? Infinity;
  return new Slice(
    checkInteger('slice', 'start', start ?? 0),
    end === Infinity ? end : checkInteger('slice', 'stop', end),
    checkInteger('slice', 'step', step ?? 1, 1),
  );
}

/**
 * One entry of an index list: a position, a slice, `':'` for a whole dim, `'...'` for all the dims not named, `null` for
 * a new dim of size 1, an int64 or int32 tensor or an array of positions, or a bool mask.
 */
export type Index = number | Slice | ':' | '...' | null | Tensor | readonly number[];

/** A tensor in an index list. */
export interface Selector {
  /** Positions, or a mask with at least one dimension. */
  readonly tensor: Tensor;
  /** The first dim of the view that it selects along. */
  readonly dim: number;
  /** The same dim in the tensor that the user indexed. */
  readonly inputDim: number;
}

/** A view, and the tensors that still have to select from it. */
export interface Selection {
  readonly base: Tensor;
  readonly selectors: readonly Selector[];
}

/** Whether an index tensor is a mask. */
export const isMask = (tensor: Tensor) => tensor.dtype === 'bool';

/** Checks one entry, and gives the number of the input's dims that it uses up. */
function dimsUsed(caller: string, input: Tensor, entry: unknown, position: number): number {
  if (entry === null || entry === '...') return 0;
  if (entry === ':' || entry instanceof Slice || Number.isSafeInteger(entry)) return 1;
  if (Array.isArray(entry) && entry.findIndex((item) => !Number.isSafeInteger(item)) < 0) return 1;
  if (!(entry instanceof Tensor)) {
    throw new ArgumentError(
      `${caller}: entry ${position} must be an integer, an array of them, a tensor, torch.slice(), ':', '...' or null, got ${describe(entry)}`,
    );
  }
  checkSameDevice(caller, input, checkTensor(caller, `entry ${position}`, entry));
  if (isMask(entry)) return entry.ndim;
  if (entry.dtype === 'int64' || entry.dtype === 'int32') return 1;
  throw new DTypeError(
    `${caller}: entry ${position} must be int64, int32 or bool, got ${entry.dtype}. Make it with { dtype: 'int64' }, or call to('int64')`,
  );
}

function sliced(base: Tensor, dim: number, { start, stop, step }: Slice): Tensor {
  const size = base.shape[dim];
  const [first, end] = [start, stop].map((bound) => (bound < 0 ? Math.max(bound + size, 0) : Math.min(bound, size)));
  return base.narrow(dim, first, Math.max(0, Math.ceil((end - first) / step)), { step: Math.min(step, size || 1) });
}

/** The error for a position outside a dim, which negative ones count from the end of. */
export function outOfRange(caller: string, dim: number, size: number, found: string): IndexError {
  return new IndexError(`${caller}: an index into dim ${dim} must be in [${-size}, ${size}), got ${found}`);
}

/** Applies every entry that is not a tensor. The view is the input itself if none of them changes it. */
export function applyBasic(caller: string, input: Tensor, entries: readonly Index[]): Selection {
  const { shape } = checkTensor(caller, 'the input', input);
  if (!Array.isArray(entries)) {
    throw new ArgumentError(`${caller}: expected an array of indices, such as [0, ':'], got ${describe(entries)}`);
  }
  const used = Array.from(entries, (entry, i) => dimsUsed(caller, input, entry, i));
  const rest = used.reduce((left, count) => left - count, shape.length);
  if (rest < 0) throw new IndexError(`${caller}: too many indices for shape ${formatShape(shape)}`);
  if (entries.indexOf('...') !== entries.lastIndexOf('...')) {
    throw new IndexError(`${caller}: '...' can appear only once`);
  }

  const selectors: Selector[] = [];
  let base = input;
  let dim = 0;
  let inputDim = 0;
  for (const [i, entry] of (entries as readonly Index[]).entries()) {
    if (typeof entry === 'number') {
      const size = shape[inputDim];
      if (entry < -size || entry >= size) throw outOfRange(caller, inputDim, size, `${entry}`);
      base = base.select(dim, entry);
    } else if (entry instanceof Slice) base = sliced(base, dim++, entry);
    else if (entry === null) base = base.unsqueeze(dim++);
    else if (typeof entry === 'string') dim += entry === ':' ? 1 : rest;
    else if (!(entry instanceof Tensor))
      selectors.push({ tensor: input.newTensor(entry, { dtype: 'int64' }), dim: dim++, inputDim });
    else if (used[i] === 0) {
      // A 0-d mask adds a dim, and then keeps or drops its only slice.
      selectors.push({ tensor: entry.view([1]), dim, inputDim });
      base = base.unsqueeze(dim++);
    } else {
      if (isMask(entry) && !sameShape(entry.shape, shape.slice(inputDim, inputDim + used[i]))) {
        throw new ShapeError(
          `${caller}: a mask of shape ${formatShape(entry.shape)} does not match shape ${formatShape(shape)} from dim ${inputDim} on`,
        );
      }
      selectors.push({ tensor: entry, dim, inputDim });
      dim += used[i];
    }
    inputDim += entry === '...' ? rest : used[i];
  }
  return { base, selectors };
}
