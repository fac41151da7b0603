/** The orders in which a loader visits a dataset. Each pass over a random sampler draws a new one. */
import { checkBoolean, checkInteger, checkOptions, describe } from '../arguments.js';
import { ArgumentError } from '../errors.js';
import { findGenerator, Generator, type RandomOptions } from '../ops/random/generator.js';
import type { Tensor } from '../tensor/tensor.js';
import { checkIterable, lengthOf, numbersOf } from './checks.js';
import { firstAbove } from './datasets.js';
import { permutation, uniformStream } from './random.js';

/** Anything that knows how many samples it has. */
export interface Sized {
  /** The number of samples. */
  readonly length: number;
}

/** Positions in a dataset, or batches of them. Any iterable serves, and one with a `length` gives the loader its own. */
export abstract class Sampler<T = number> implements Iterable<T> {
  /** Starts a pass. */
  abstract [Symbol.iterator](): Iterator<T>;
}

/** Every position, in order. */
export class SequentialSampler extends Sampler {
  private readonly dataSource: Sized;

  constructor(dataSource: Sized) {
    super();
    lengthOf('SequentialSampler', 'the dataset', dataSource);
    this.dataSource = dataSource;
  }

  /** The number of positions in a pass. */
  get length(): number {
    return this.dataSource.length;
  }

  *[Symbol.iterator](): Iterator<number> {
    for (let index = 0, end = this.length; index < end; index++) yield index;
  }
}

/** Options of {@link RandomSampler}. */
export interface RandomSamplerOptions extends RandomOptions {
  /** Whether each position is drawn independently, so that some repeat. Defaults to false. */
  replacement?: boolean;
  /** Defaults to the dataset's length. Without replacement, a larger one goes through further permutations. */
  numSamples?: number;
}

/** Positions in random order. */
export class RandomSampler extends Sampler {
  private readonly dataSource: Sized;
  private readonly replacement: boolean;
  private readonly numSamples: number | undefined;
  private readonly generator: Generator;

  constructor(dataSource: Sized, options?: RandomSamplerOptions) {
    super();
    const caller = 'RandomSampler';
    const { replacement = false, numSamples } = checkOptions(caller, options, [
      'replacement',
      'numSamples',
      'generator',
    ]);
    lengthOf(caller, 'the dataset', dataSource);
    this.dataSource = dataSource;
    this.replacement = checkBoolean(caller, 'replacement', replacement);
    this.numSamples = numSamples === undefined ? undefined : checkInteger(caller, 'numSamples', numSamples, 1);
    this.generator = findGenerator(caller, options);
  }

  /** The number of positions in a pass. */
  get length(): number {
    return this.numSamples ?? this.dataSource.length;
  }

  *[Symbol.iterator](): Iterator<number> {
    const [size, count] = [this.dataSource.length, this.length];
    if (size === 0 && count > 0) throw new ArgumentError(`RandomSampler: cannot draw ${count} samples from none`);
    const uniform = uniformStream(this.generator);
    if (this.replacement) for (let i = 0; i < count; i++) yield Math.floor(uniform() * size);
    else for (let left = count; left > 0; left -= size) yield* permutation(size, uniform).subarray(0, left);
  }
}

/** The given positions, in random order. */
export class SubsetRandomSampler extends Sampler {
  /** The number of positions in a pass. */
  readonly length: number;
  private readonly indices: readonly number[];
  private readonly generator: Generator;

  constructor(indices: ArrayLike<number> | Tensor, options?: RandomOptions) {
    super();
    const caller = 'SubsetRandomSampler';
    this.generator = findGenerator(caller, checkOptions(caller, options, ['generator']));
    this.indices = numbersOf(caller, 'indices', indices).map((index) => checkInteger(caller, 'an index', index));
    this.length = this.indices.length;
  }

  *[Symbol.iterator](): Iterator<number> {
    for (const position of permutation(this.length, uniformStream(this.generator))) yield this.indices[position];
  }
}

/** Options of {@link WeightedRandomSampler}. */
export interface WeightedRandomSamplerOptions extends RandomOptions {
  /** Whether a position can be drawn again. Defaults to true. */
  replacement?: boolean;
}

/** Positions drawn with probabilities in proportion to their weights. One of weight 0 is never drawn. */
export class WeightedRandomSampler extends Sampler {
  /** The number of positions in a pass. */
  readonly length: number;
  /** Scaled to at most 1, so that their sum is finite. */
  private readonly weights: readonly number[];
  private readonly replacement: boolean;
  private readonly generator: Generator;

  /** Throws unless the weights are finite and not negative, and enough of them are positive. */
  constructor(weights: ArrayLike<number> | Tensor, numSamples: number, options?: WeightedRandomSamplerOptions) {
    super();
    const caller = 'WeightedRandomSampler';
    const { replacement = true } = checkOptions(caller, options, ['replacement', 'generator']);
    this.length = checkInteger(caller, 'numSamples', numSamples, 1);
    this.replacement = checkBoolean(caller, 'replacement', replacement);
    this.generator = findGenerator(caller, options);
    const given = numbersOf(caller, 'weights', weights);
    const bad = given.findIndex((weight) => !Number.isFinite(weight) || weight < 0);
    if (bad >= 0) {
      throw new ArgumentError(
        `${caller}: weights must be finite and at least 0, got ${describe(given[bad])} at index ${bad}`,
      );
    }
    const [positive, needed] = [given.filter((weight) => weight > 0).length, replacement ? 1 : numSamples];
    if (positive < needed)
      throw new ArgumentError(`${caller}: at least ${needed} of the weights must be positive, got ${positive}`);
    const largest = given.reduce((a, b) => Math.max(a, b));
    this.weights = given.map((weight) => weight / largest);
  }

  *[Symbol.iterator](): Iterator<number> {
    const uniform = uniformStream(this.generator);
    if (this.replacement) {
      const ends = Float64Array.from(this.weights);
      for (let i = 1; i < ends.length; i++) ends[i] += ends[i - 1];
      for (let i = 0; i < this.length; i++) yield firstAbove(ends, uniform() * ends[ends.length - 1]);
      return;
    }
    // A race: each position arrives after an exponential wait, at the rate of its weight.
    const arrivals = this.weights.map((weight) => Math.log(-Math.log1p(-uniform())) - Math.log(weight));
    yield* [...arrivals.keys()].sort((a, b) => arrivals[a] - arrivals[b]).slice(0, this.length);
  }
}

/** Options of {@link DistributedSampler}. */
export interface DistributedSamplerOptions {
  /** The number of processes. */
  numReplicas: number;
  /** This process, in `[0, numReplicas)`. */
  rank: number;
  /** Defaults to true. */
  shuffle?: boolean;
  /** Decides the order together with the epoch, so it must be equal on all processes. Defaults to 0. */
  seed?: number;
  /** Gives `seed` as its initial seed. It is not drawn from, since the processes would then fall out of step. */
  generator?: Generator;
  /** Whether the shares are evened out by dropping samples, and not by repeating some. Defaults to false. */
  dropLast?: boolean;
}

/** One process's share of a dataset. All shares have one length. */
export class DistributedSampler extends Sampler {
  private readonly dataset: Sized;
  private readonly settings: Required<Omit<DistributedSamplerOptions, 'generator'>>;
  private epoch = 0;

  constructor(dataset: Sized, options: DistributedSamplerOptions) {
    super();
    const caller = 'DistributedSampler';
    const given = checkOptions(caller, options, ['numReplicas', 'rank', 'shuffle', 'seed', 'generator', 'dropLast']);
    lengthOf(caller, 'the dataset', dataset);
    this.dataset = dataset;
    if (given.generator && given.seed !== undefined)
      throw new ArgumentError(`${caller}: give seed or generator, not both`);
    this.settings = {
      numReplicas: checkInteger(caller, 'numReplicas', given.numReplicas, 1),
      rank: checkInteger(caller, 'rank', given.rank, 0),
      shuffle: checkBoolean(caller, 'shuffle', given.shuffle ?? true),
      seed: given.generator
        ? findGenerator(caller, given).initialSeed()
        : checkInteger(caller, 'seed', given.seed ?? 0),
      dropLast: checkBoolean(caller, 'dropLast', given.dropLast ?? false),
    };
    const { rank, numReplicas } = this.settings;
    if (rank >= numReplicas) throw new ArgumentError(`${caller}: rank must be in [0, ${numReplicas}), got ${rank}`);
  }

  /** The number of positions in this process's share. */
  get length(): number {
    return (this.settings.dropLast ? Math.floor : Math.ceil)(this.dataset.length / this.settings.numReplicas);
  }

  /** Picks the order of the next passes. Call it before each epoch, or every epoch has the same order. */
  setEpoch(epoch: number): void {
    this.epoch = checkInteger('setEpoch', 'epoch', epoch);
  }

  *[Symbol.iterator](): Iterator<number> {
    const { numReplicas, rank, shuffle, seed } = this.settings;
    const size = this.dataset.length;
    const order = shuffle ? permutation(size, uniformStream(new Generator(seed + this.epoch))) : undefined;
    for (let i = 0, count = this.length; i < count; i++) {
      const position = (i * numReplicas + rank) % size;
      yield order ? order[position] : position;
    }
  }
}

/** Another sampler's positions, in groups. */
export class BatchSampler extends Sampler<number[]> {
  private readonly sampler: Iterable<number>;
  private readonly batchSize: number;
  private readonly dropLast: boolean;

  /** With `dropLast`, a last group that is short is left out. */
  constructor(sampler: Iterable<number>, batchSize: number, dropLast: boolean) {
    super();
    this.sampler = checkIterable('BatchSampler', 'sampler', sampler);
    this.batchSize = checkInteger('BatchSampler', 'batchSize', batchSize, 1);
    this.dropLast = checkBoolean('BatchSampler', 'dropLast', dropLast);
  }

  /** The number of groups in a pass. It throws if the sampler has no length. */
  get length(): number {
    return (this.dropLast ? Math.floor : Math.ceil)(
      lengthOf('BatchSampler', 'the sampler', this.sampler) / this.batchSize,
    );
  }

  *[Symbol.iterator](): Iterator<number[]> {
    let batch: number[] = [];
    for (const index of this.sampler) {
      if (batch.push(index) < this.batchSize) continue;
      yield batch;
      batch = [];
    }
    if (batch.length > 0 && !this.dropLast) yield batch;
  }
}
