/** Collections of samples. */
import { checkInteger, checkNumber, checkOptions, describe } from '../arguments.js';
import { ArgumentError, ShapeError } from '../errors.js';
import { findGenerator, type RandomOptions } from '../ops/random/generator.js';
import { upload } from '../tensor/allocate.js';
import { formatShape } from '../tensor/layout.js';
import { temporaries } from '../tensor/scope.js';
import { checkTensor, type Tensor } from '../tensor/tensor.js';
import { checkPosition, lengthOf, numbersOf } from './checks.js';
import { permutation, uniformStream } from './random.js';

/** Samples that can be fetched by position. Any object with these two members serves, whether it extends this or not. */
export abstract class Dataset<T> {
  /** The number of samples. */
  abstract readonly length: number;
  /** The sample at a position in `[0, length)`. It may be async. */
  abstract get(index: number): T | PromiseLike<T>;
}

/** Samples that come in their own order, such as from a stream. Any iterable or async iterable serves too. */
export abstract class IterableDataset<T> implements AsyncIterable<T> {
  /** Starts a pass over the samples. */
  abstract [Symbol.asyncIterator](): AsyncIterator<T>;
}

/** A {@link Dataset}, or an array of samples. */
export type Indexed<T> = Dataset<T> | readonly T[];

/** Whether `source` can be asked for a sample by position. */
export function isIndexed(source: unknown): source is Indexed<unknown> {
  return Array.isArray(source) || typeof (source as Partial<Dataset<unknown>> | undefined)?.get === 'function';
}

/** `source` itself, or a dataset that reads from it if it is an array. */
export function asDataset<T>(caller: string, source: Indexed<T>): Dataset<T> {
  if (!isIndexed(source)) {
    throw new ArgumentError(
      `${caller}: expected an array, or a dataset with length and get(), got ${describe(source)}`,
    );
  }
  if ('get' in source) return source;
  return {
    get length() {
      return source.length;
    },
    get: (index) => source[checkPosition(caller, index, source.length)],
  };
}

/** Tensors of one size in dim 0. Sample `i` holds row `i` of each. */
export class TensorDataset extends Dataset<Tensor[]> {
  /** The tensors, which are not copied. */
  readonly tensors: readonly Tensor[];
  /** Their size in dim 0. */
  readonly length: number;

  /** Takes at least one tensor. Throws a `ShapeError` if their sizes differ. */
  constructor(...tensors: Tensor[]) {
    super();
    this.length = checkTensor('TensorDataset', 'each argument', tensors[0]).shape[0];
    this.tensors = tensors;
    for (const tensor of tensors) checkTensor('TensorDataset', 'each argument', tensor);
    if (tensors.some(({ shape }) => shape.length === 0 || shape[0] !== this.length)) {
      const shapes = tensors.map(({ shape }) => formatShape(shape)).join(' and ');
      throw new ShapeError(`TensorDataset: the tensors must have one size in dim 0, got ${shapes}`);
    }
  }

  /** A view of one row of each tensor. */
  get(index: number): Tensor[] {
    const row = checkPosition('TensorDataset', index, this.length);
    return this.tensors.map((tensor) => tensor.select(0, row));
  }
}

/** The samples of a dataset at some positions. */
export class Subset<T> extends Dataset<T> {
  /** The whole dataset. */
  readonly dataset: Dataset<T>;
  /** Where each sample is in it. */
  readonly indices: readonly number[];
  /** The number of indices. */
  readonly length: number;

  /** Throws an `IndexError` for an index that the dataset lacks. */
  constructor(dataset: Indexed<T>, indices: ArrayLike<number> | Tensor) {
    super();
    this.dataset = asDataset('Subset', dataset);
    const size = lengthOf('Subset', 'the dataset', dataset);
    this.indices = numbersOf('Subset', 'indices', indices).map((index) => checkPosition('Subset', index, size));
    this.length = this.indices.length;
  }

  /** The dataset's sample at `indices[index]`. */
  get(index: number): T | PromiseLike<T> {
    return this.dataset.get(this.indices[checkPosition('Subset', index, this.length)]);
  }
}

/** Datasets, one after the other. */
export class ConcatDataset<T> extends Dataset<T> {
  /** The parts. */
  readonly datasets: readonly Dataset<T>[];
  /** Where each part ends. */
  readonly cumulativeSizes: readonly number[];
  /** The number of samples in all parts. */
  readonly length: number;

  /** Takes an array of at least one dataset. */
  constructor(datasets: readonly Indexed<T>[]) {
    super();
    if (!Array.isArray(datasets) || datasets.length === 0) {
      throw new ArgumentError(`ConcatDataset: expected an array of at least one dataset, got ${describe(datasets)}`);
    }
    this.datasets = datasets.map((part) => asDataset<T>('ConcatDataset', part));
    let total = 0;
    this.cumulativeSizes = datasets.map((part) => {
      total += lengthOf('ConcatDataset', 'a dataset', part);
      return total;
    });
    this.length = total;
  }

  /** The sample at a position that counts through all parts. */
  get(index: number): T | PromiseLike<T> {
    const position = checkPosition('ConcatDataset', index, this.length);
    const part = firstAbove(this.cumulativeSizes, position);
    return this.datasets[part].get(position - (this.cumulativeSizes[part - 1] ?? 0));
  }
}

/** The position of the first element above `value` in an ascending list that has one. */
export function firstAbove(sorted: ArrayLike<number>, value: number): number {
  let [low, high] = [0, sorted.length - 1];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] > value) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** Whole counts for fractions of `total`. What rounding leaves is dealt out from the first on. */
function countsOf(fractions: readonly number[], total: number): number[] {
  const counts = fractions.map((fraction) => Math.floor(total * fraction));
  const left = counts.reduce((rest, count) => rest - count, total);
  for (let i = 0; i < left; i++) counts[i % counts.length]++;
  return counts;
}

/**
 * Splits a dataset at random into parts that share no sample. `lengths` are counts that add up to its length, or
 * fractions that add up to 1.
 */
export function randomSplit<T>(dataset: Indexed<T>, lengths: readonly number[], options?: RandomOptions): Subset<T>[] {
  const generator = findGenerator('randomSplit', checkOptions('randomSplit', options, ['generator']));
  const total = lengthOf('randomSplit', 'the dataset', asDataset('randomSplit', dataset));
  const given = numbersOf('randomSplit', 'lengths', lengths);
  const sum = given.reduce((sum, length) => sum + checkNumber('randomSplit', 'a length', length), 0);
  const areFractions = Math.abs(sum - 1) < 1e-9 && given.every((length) => length >= 0);
  if (!areFractions && sum !== total) {
    throw new ArgumentError(`randomSplit: lengths must add up to ${total} or to 1, got ${describe(given)}`);
  }
  const counts = areFractions
    ? countsOf(given, total)
    : given.map((n) => checkInteger('randomSplit', 'a length', n, 0));
  const order = permutation(total, uniformStream(generator));
  let end = 0;
  return counts.map((count) => {
    end += count;
    return new Subset(dataset, order.subarray(end - count, end));
  });
}

/**
 * The collated samples at `indices`, as one `indexSelect` for each tensor, if they are rows of a TensorDataset. A
 * subclass with its own `get` gives undefined.
 */
export function selectRows(dataset: Dataset<unknown>, indices: readonly number[]): Tensor[] | undefined {
  if (dataset instanceof Subset && dataset.get === Subset.prototype.get) {
    const inWhole = (index: number) => dataset.indices[checkPosition('Subset', index, dataset.length)];
    return selectRows(dataset.dataset, indices.map(inWhole));
  }
  if (!(dataset instanceof TensorDataset) || dataset.get !== TensorDataset.prototype.get) return undefined;
  const rows = new Int32Array(indices.map((index) => checkPosition('TensorDataset', index, dataset.length)));
  return temporaries(() => {
    let index: Tensor | undefined;
    return dataset.tensors.map((tensor) => {
      const { device } = checkTensor('TensorDataset', 'each tensor', tensor).storage;
      if (index?.storage.device !== device) index = upload('DataLoader', device, 'int32', [rows.length], rows);
      return tensor.indexSelect(0, index);
    });
  });
}
