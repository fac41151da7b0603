/** The DataLoader. */
import { checkBoolean, checkInteger, checkOptions, describe } from '../arguments.js';
import { ArgumentError } from '../errors.js';
import { findGenerator, type RandomOptions } from '../ops/random/generator.js';
import { checkIterable, lengthOf } from './checks.js';
import { type Collated, defaultCollate, disposeBatch } from './collate.js';
import { asDataset, type Dataset, type Indexed, isIndexed, selectRows } from './datasets.js';
import { type Pass, prefetch } from './prefetch.js';
import { BatchSampler, RandomSampler, SequentialSampler } from './samplers.js';

/** Options of {@link DataLoader}, for samples of type `T` and batches of type `B`. */
export interface DataLoaderOptions<T, B> extends RandomOptions {
  /** The number of samples in a batch. Defaults to 1. With null, each sample is given as it is. */
  batchSize?: number | null;
  /** Whether each pass takes the samples in a new random order, drawn from `generator`. Defaults to false. */
  shuffle?: boolean;
  /** The positions to visit, in place of `shuffle`. */
  sampler?: Iterable<number>;
  /** The positions of each batch, in place of `batchSize`, `shuffle`, `sampler` and `dropLast`. */
  batchSampler?: Iterable<readonly number[]>;
  /** Makes a batch from its samples, and may be async. Defaults to `defaultCollate`. */
  collateFn?: (samples: T[]) => B | PromiseLike<B>;
  /** Whether a last batch that is short is left out. Defaults to false. */
  dropLast?: boolean;
  /** How many batches, up to 1024, are fetched ahead of the one in use. Defaults to 2. */
  prefetchFactor?: number;
}

/** What a loader can take samples from. */
type Source<T> = Indexed<T> | Iterable<T> | AsyncIterable<T>;

const CALLER = 'DataLoader';
const KNOWN = [
  'batchSize',
  'shuffle',
  'sampler',
  'batchSampler',
  'collateFn',
  'dropLast',
  'prefetchFactor',
  'generator',
] as const;
const MOST_PREFETCHED = 1024;
const DONE = { done: true, value: undefined } as const;

/** Throws if one of the `others` is set, since `reason` leaves it no meaning. */
function refuse(reason: string, others: Record<string, unknown>): void {
  const name = Object.keys(others).find((key) => others[key]);
  if (name) throw new ArgumentError(`${CALLER}: ${name} cannot be used with ${reason}`);
}

/**
 * The batches of a dataset, for `for await`. Each loop is one pass, and lets the event loop turn before every batch.
 *
 * An error from the dataset or from `collateFn` is thrown in its batch's turn. Leaving the loop stops the fetching and
 * closes the dataset's or sampler's iterator. A batch belongs to the loop's body, which may dispose of it.
 */
export class DataLoader<T, B = Collated<T>, D = Source<T>> implements AsyncIterable<B> {
  /** Where the samples come from. */
  readonly dataset: D;
  /** The order of the samples. It is undefined with a `batchSampler` option or an iterable dataset. */
  readonly sampler: Iterable<number> | undefined;
  /** The positions of each batch. It is undefined for an iterable dataset. */
  readonly batchSampler: Iterable<readonly number[]> | undefined;
  /** The number of samples in a batch, or null if they are not batched. */
  readonly batchSize: number | null;
  private readonly dropLast: boolean;
  private readonly prefetchFactor: number;
  private readonly collate: (samples: T[]) => unknown;

  /** Takes a `Dataset`, an array, or an iterable that may be async. Options that contradict each other throw. */
  constructor(dataset: D & Source<T>, options?: DataLoaderOptions<T, B>) {
    const given = checkOptions(CALLER, options, KNOWN);
    const {
      batchSize = 1,
      shuffle = false,
      sampler,
      batchSampler,
      collateFn,
      dropLast = false,
      prefetchFactor = 2,
    } = given;
    const generator = findGenerator(CALLER, given);
    this.dataset = dataset;
    this.batchSize = batchSize === null ? null : checkInteger(CALLER, 'batchSize', batchSize, 1);
    this.dropLast = checkBoolean(CALLER, 'dropLast', dropLast);
    this.prefetchFactor = checkInteger(CALLER, 'prefetchFactor', prefetchFactor, 0);
    if (prefetchFactor > MOST_PREFETCHED) {
      throw new ArgumentError(`${CALLER}: prefetchFactor must be at most ${MOST_PREFETCHED}, got ${prefetchFactor}`);
    }
    if (collateFn !== undefined && typeof collateFn !== 'function') {
      throw new ArgumentError(`${CALLER}: collateFn must be a function, got ${describe(collateFn)}`);
    }
    if (checkBoolean(CALLER, 'shuffle', shuffle)) refuse('shuffle', { sampler });
    if (batchSize === null) refuse('a batchSize of null', { dropLast, collateFn });
    this.collate = batchSize === null ? ([sample]) => sample : (collateFn ?? defaultCollate);

    if (!isIndexed(dataset)) {
      if (!(Symbol.asyncIterator in Object(dataset) || Symbol.iterator in Object(dataset))) {
        throw new ArgumentError(
          `${CALLER}: the dataset must have length and get(), or be iterable, got ${describe(dataset)}`,
        );
      }
      refuse('an iterable dataset', { shuffle, sampler, batchSampler });
    } else if (batchSampler !== undefined) {
      refuse('batchSampler', { batchSize: batchSize !== 1, shuffle, sampler, dropLast });
      this.batchSampler = checkIterable(CALLER, 'batchSampler', batchSampler);
    } else {
      this.sampler = sampler ?? (shuffle ? new RandomSampler(dataset, { generator }) : new SequentialSampler(dataset));
      this.batchSampler = new BatchSampler(this.sampler, batchSize ?? 1, dropLast);
    }
  }

  /** The number of batches in a pass. It throws if the sampler, or an iterable dataset, has no `length`. */
  get length(): number {
    if (this.batchSampler) return lengthOf(CALLER, 'batchSampler', this.batchSampler);
    return (this.dropLast ? Math.floor : Math.ceil)(
      lengthOf(CALLER, 'the dataset', this.dataset) / (this.batchSize ?? 1),
    );
  }

  /** Starts a pass. */
  [Symbol.asyncIterator](): AsyncGenerator<B, void> {
    const { dataset, batchSampler } = this;
    const start = () =>
      batchSampler ? this.byPosition(asDataset(CALLER, dataset as Indexed<T>), batchSampler) : this.inOrder();
    // What a user's function made may be in use elsewhere.
    return prefetch(start, this.prefetchFactor, this.collate === defaultCollate ? disposeBatch : () => {});
  }

  /** Fetches all samples of a batch at once. */
  private byPosition(dataset: Dataset<T>, batchSampler: Iterable<readonly number[]>): Pass<B> {
    const positions = batchSampler[Symbol.iterator]();
    let open = true;
    return {
      next: async () => {
        const { done, value } = positions.next();
        if (done) return DONE;
        const indices = [...checkIterable<number>(CALLER, 'each batch of batchSampler', value)];
        const rows = this.collate === defaultCollate && selectRows(dataset, indices);
        if (rows) return { value: rows as B };
        // Async, so that a `get` that throws leaves no earlier one's rejection unhandled.
        const samples = await Promise.all(indices.map(async (index) => dataset.get(index)));
        return open ? { value: (await this.collate(samples as T[])) as B } : DONE;
      },
      close() {
        open = false;
        positions.return?.();
      },
    };
  }

  /** Takes one sample at a time. Closing waits for the one that is under way. */
  private inOrder(): Pass<B> {
    const { dataset, batchSize, dropLast, collate } = this;
    let open = true;
    async function* batches() {
      let samples: T[] = [];
      for await (const sample of dataset as AsyncIterable<T>) {
        if (!open) return;
        if (samples.push(sample) < (batchSize ?? 1)) continue;
        yield collate(samples) as B;
        if (!open) return;
        samples = [];
      }
      if (samples.length > 0 && !dropLast) yield collate(samples) as B;
    }
    const running = batches();
    return {
      next: () => running.next(),
      close() {
        open = false;
        return running.return();
      },
    };
  }
}
