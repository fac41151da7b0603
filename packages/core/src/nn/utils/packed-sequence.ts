/** A batch of sequences of different lengths, and the lists of integers that describe one. */
import { checkOptions, describe } from '../../arguments.js';
import { ArgumentError, ShapeError } from '../../errors.js';
import { fromData } from '../../ops/creation.js';
import type { Destination } from '../../ops/destination.js';
import { checkIndexTensor } from '../../ops/gather-op.js';
import { checkLengthTensor, hostLengths, type Lengths } from '../../ops/nn/ctc-lengths.js';
import { readElements, readElementsSync } from '../../ops/read.js';
import { formatShape } from '../../tensor/layout.js';
import { checkSameDevice, checkTensor, Tensor } from '../../tensor/tensor.js';

/** The values of the index tensors that were made from the host, so that no device has to be read for them. */
const hostCopies = /* @__PURE__ */ new WeakMap<
  Tensor,
  { readonly values: readonly number[]; readonly version: number }
>();

/** An int64 vector on the device of `like`. */
export function indexTensor(caller: string, values: readonly number[], like: Tensor): Tensor {
  const tensor = fromData(caller, values as number[], { dtype: 'int64' }, like);
  hostCopies.set(tensor, { values, version: tensor.storage.version });
  return tensor;
}

function hostCopy(tensor: Tensor): readonly number[] | undefined {
  const copy = hostCopies.get(tensor);
  return copy?.version === tensor.storage.version ? copy.values : undefined;
}

/** The elements of an integer tensor. Where they would have to be read and cannot be, the error names `twin`. */
export function integersOf(caller: string, tensor: Tensor, twin: string): readonly number[] {
  return hostCopy(tensor) ?? Array.from<number | bigint, number>(readElementsSync(caller, tensor, twin), Number);
}

/** `lengths` on the host, from any device. */
export async function readLengths(caller: string, lengths: Lengths): Promise<Lengths> {
  if (!(lengths instanceof Tensor)) return lengths;
  return readElements(caller, checkLengthTensor(caller, 'lengths', lengths, lengths.numel()));
}

/** `count` lengths in `[0, most]` as an array. */
export function listLengths(caller: string, lengths: Lengths, count: number, most: number): number[] {
  const onHost =
    lengths instanceof Tensor
      ? integersOf(caller, checkLengthTensor(caller, 'lengths', lengths, count), `${caller}Async()`)
      : lengths;
  return Array.from(hostLengths(caller, 'lengths', onHost, count, most));
}

/** The permutation that undoes `order`. It throws if `order` is no permutation. */
export function inverse(caller: string, order: readonly number[]): number[] {
  const result = Array<number>(order.length).fill(-1);
  for (const [i, position] of order.entries()) {
    if (result[position] !== -1) {
      throw new ArgumentError(`${caller}: the indices must name each sequence once, got ${describe(order)}`);
    }
    result[position] = i;
  }
  return result;
}

/** Options of {@link PackedSequence}. */
export interface PackedSequenceOptions {
  /** For each place in the packed order, the sequence's place in the user's. Defaults to none: the two are the same. */
  sortedIndices?: Tensor | null;
  /** The inverse of `sortedIndices`, which is the default. */
  unsortedIndices?: Tensor | null;
}

const OWNER = 'PackedSequence';

function checkBatchSizes(batchSizes: readonly number[], data: Tensor): readonly number[] {
  const falls = (size: number, t: number) => Number.isInteger(size) && size > 0 && size <= (batchSizes[t - 1] ?? size);
  if (!Array.isArray(batchSizes) || batchSizes.length === 0 || !Array.from(batchSizes).every(falls)) {
    throw new ArgumentError(
      `${OWNER}: batchSizes must be an array of positive integers that never rise, got ${describe(batchSizes)}`,
    );
  }
  const rows = batchSizes.reduce((sum, size) => sum + size);
  if (checkTensor(OWNER, 'data', data).shape[0] === rows) return Object.freeze([...batchSizes]);
  throw new ShapeError(
    `${OWNER}: data must have shape [${rows}, ...] for these batchSizes, got ${formatShape(data.shape)}`,
  );
}

function checkIndices(name: string, indices: Tensor, data: Tensor, count: number): Tensor {
  checkSameDevice(OWNER, data, checkIndexTensor(OWNER, name, indices));
  if (indices.ndim === 1 && indices.shape[0] === count) return indices;
  throw new ShapeError(`${OWNER}: ${name} must have shape [${count}], got ${formatShape(indices.shape)}`);
}

/**
 * Sequences of different lengths with no padding, which RNN, LSTM and GRU take. `packPaddedSequence` and `packSequence`
 * make one. Construct one only to put other `data` in the layout of an existing one.
 */
export class PackedSequence {
  /** `[sum(batchSizes), ...]`: the elements of each step in turn, from the longest sequence to the shortest. */
  readonly data: Tensor;
  /** For each step, how many sequences reach it. */
  readonly batchSizes: readonly number[];
  /** For each place in the packed order, the sequence's place in the user's. Undefined if the two are the same. */
  readonly sortedIndices: Tensor | undefined;
  /** The inverse of `sortedIndices`. */
  readonly unsortedIndices: Tensor | undefined;

  /** Throws unless `batchSizes` never rises and adds up to the rows of `data`. */
  constructor(data: Tensor, batchSizes: readonly number[], options?: PackedSequenceOptions) {
    const given = checkOptions(OWNER, options, ['sortedIndices', 'unsortedIndices']);
    this.batchSizes = checkBatchSizes(batchSizes, data);
    this.data = data;
    const [sorted, unsorted] = (['sortedIndices', 'unsortedIndices'] as const).map((name) => {
      const indices = given[name] ?? undefined;
      return indices === undefined ? undefined : checkIndices(name, indices, data, batchSizes[0]);
    });
    const invert = (indices: Tensor | undefined) => {
      const values = indices && hostCopy(indices);
      return values ? indexTensor(OWNER, inverse(OWNER, values), data) : indices?.argsort();
    };
    this.sortedIndices = sorted ?? invert(unsorted);
    this.unsortedIndices = unsorted ?? invert(sorted);
  }

  /** The same sequences in another dtype or on another device, as `Tensor.to` gives them. */
  to(destination: Destination): PackedSequence {
    const data = this.data.to(destination);
    if (data === this.data) return this;
    const stays = data.storage.device === this.data.storage.device;
    const [sortedIndices, unsortedIndices] = [this.sortedIndices, this.unsortedIndices].map((indices) =>
      !indices || stays ? indices : indexTensor('to', integersOf('to', indices, 'toAsync()'), data),
    );
    return new PackedSequence(data, this.batchSizes, { sortedIndices, unsortedIndices });
  }
}
