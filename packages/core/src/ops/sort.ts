/** Sorting. It is always stable, and NaN is the largest value. */
import { checkBoolean, checkInteger, checkOptions, isPlainObject } from '../arguments.js';
import { IndexError } from '../errors.js';
import { checkDim } from '../tensor/layout.js';
import { temporaries } from '../tensor/scope.js';
import { checkTensor, type Tensor } from '../tensor/tensor.js';
import type { ValuesAndIndices } from './reduce-op.js';
import { runSort } from './scan-op.js';

/** Options of `sort` and `argsort`. */
interface SortOptions {
  /** Whether the largest comes first. Defaults to false. */
  descending?: boolean;
  /** Accepted as in PyTorch. Equal elements keep their order either way. */
  stable?: boolean;
}

/** Options of `topk`. */
interface TopkOptions {
  /** Whether to take the largest elements, and not the smallest. Defaults to true. */
  largest?: boolean;
  /** Accepted as in PyTorch. The result is in order either way. */
  sorted?: boolean;
}

/** Resolves a dim that defaults to the last, and the boolean options that follow it or take its place. */
function resolve<T extends object>(
  caller: string,
  input: Tensor,
  dim: number | T | undefined,
  options: T | undefined,
  known: readonly (keyof T & string)[],
): Partial<T> & { dim: number } {
  const dimless = isPlainObject(dim) && options === undefined;
  const given = checkOptions(caller, dimless ? (dim as T) : options, known);
  for (const name of known) checkBoolean(caller, name, given[name] ?? false);
  const { ndim } = checkTensor(caller, 'the input', input);
  return { ...given, dim: checkDim(caller, dimless || dim === undefined ? -1 : dim, ndim) };
}

/** The int64 positions that sort `dim`, by default the last. */
export function argsort(input: Tensor, dim?: number | SortOptions, options?: SortOptions): Tensor {
  const given = resolve('argsort', input, dim, options, ['descending', 'stable']);
  return runSort(input, given.dim, given.descending ?? false);
}

/** Sorts along `dim`, by default the last, and gives `{ values, indices }`. */
export function sort(input: Tensor, dim?: number | SortOptions, options?: SortOptions): ValuesAndIndices {
  const given = resolve('sort', input, dim, options, ['descending', 'stable']);
  const indices = runSort(input, given.dim, given.descending ?? false);
  return { values: input.gather(given.dim, indices), indices };
}

/** The `k` largest elements along `dim`, by default the last, as `{ values, indices }`. Of equal ones it takes the first. */
export function topk(input: Tensor, k: number, dim?: number | TopkOptions, options?: TopkOptions): ValuesAndIndices {
  const given = resolve('topk', input, dim, options, ['largest', 'sorted']);
  const size = input.shape[given.dim] ?? 1;
  if (checkInteger('topk', 'k', k) < 0 || k > size) throw new IndexError(`topk: k must be in [0, ${size}], got ${k}`);
  const indices = temporaries(() => {
    const order = runSort(input, given.dim, given.largest ?? true);
    return input.ndim === 0 || k === size ? order : order.narrow(given.dim, 0, k).clone();
  });
  return { values: input.gather(given.dim, indices), indices };
}
