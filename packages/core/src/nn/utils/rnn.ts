/** `nn.utils.rnn`: sequences of different lengths as a list, as one padded tensor, or packed for a recurrent module. */
import { checkBoolean, checkChoice, checkInteger, checkOptions, describe } from '../../arguments.js';
import { ArgumentError, ShapeError } from '../../errors.js';
import { fromData } from '../../ops/creation.js';
import { cat } from '../../ops/join.js';
import type { Lengths } from '../../ops/nn/ctc-lengths.js';
import { formatShape, sameShape } from '../../tensor/layout.js';
import { temporaries } from '../../tensor/scope.js';
import { checkSameDevice, checkTensor, Tensor } from '../../tensor/tensor.js';
import { indexTensor, integersOf, inverse, listLengths, PackedSequence, readLengths } from './packed-sequence.js';

export { PackedSequence, type PackedSequenceOptions } from './packed-sequence.js';

/** How a padded batch is laid out. */
export interface BatchOptions {
  /** Whether it is `[N, T, ...]` and not `[T, N, ...]`. Defaults to false. */
  batchFirst?: boolean;
}

/** Options of {@link packSequence}. */
export interface PackOptions {
  /** Whether the sequences have to come longest first. If not, they are sorted. Defaults to true. */
  enforceSorted?: boolean;
}

/** Options of {@link padPackedSequence}. */
export interface PadPackedOptions extends BatchOptions {
  /** What follows the end of each sequence. Defaults to 0. */
  paddingValue?: number;
  /** The T of the result, which no sequence may exceed. Defaults to the longest length. */
  totalLength?: number | null;
}

/** Options of {@link padSequence}. */
export interface PadOptions extends BatchOptions {
  /** What fills out the shorter sequences. Defaults to 0. */
  paddingValue?: number;
  /** The side that it goes on. Defaults to `'right'`. */
  paddingSide?: 'left' | 'right';
}

const pickRows = (caller: string, rows: Tensor, picks: number[] | Int32Array) =>
  rows.indexSelect(0, fromData(caller, picks, { dtype: 'int32' }, rows));

/** The sizes `[T, N]` of a padded batch. */
function paddedSizes(caller: string, padded: Tensor, batchFirst: boolean): [number, number] {
  const { shape } = checkTensor(caller, 'the input', padded);
  const form = checkBoolean(caller, 'batchFirst', batchFirst) ? '[N, T, ...]' : '[T, N, ...]';
  if (shape.length < 2) throw new ShapeError(`${caller}: the input must have shape ${form}, got ${formatShape(shape)}`);
  return batchFirst ? [shape[1], shape[0]] : [shape[0], shape[1]];
}

/** Checks a list of `[length, ...]` tensors, and gives them in the dtype of the first. */
function checkSequences(caller: string, sequences: readonly Tensor[]): Tensor[] {
  if (!Array.isArray(sequences) || sequences.length === 0) {
    throw new ArgumentError(`${caller}: expected an array of at least one tensor, got ${describe(sequences)}`);
  }
  const [first] = sequences;
  return Array.from(sequences as readonly Tensor[], (sequence, i) => {
    checkSameDevice(caller, checkTensor(caller, `sequence ${i}`, sequence), first);
    if (sequence.ndim > 0 && sameShape(sequence.shape.slice(1), first.shape.slice(1))) return sequence.to(first.dtype);
    throw new ShapeError(
      `${caller}: the sequences must differ only in their first dim, got ${formatShape(first.shape)} and, at index ${i}, ${formatShape(sequence.shape)}`,
    );
  });
}

/** Packs sequences whose step `t` is row `rowOf(sequence, t)` of `rows`. */
function pack(
  caller: string,
  rows: Tensor,
  lengths: readonly number[],
  rowOf: (sequence: number, t: number) => number,
  enforceSorted: boolean,
): PackedSequence {
  checkBoolean(caller, 'enforceSorted', enforceSorted);
  if (lengths.includes(0)) {
    throw new ArgumentError(`${caller}: every length must be at least 1, got 0 at index ${lengths.indexOf(0)}`);
  }
  if (rows.numel() === 0) throw new ShapeError(`${caller}: cannot pack an empty tensor`);
  const order = [...lengths.keys()].sort((a, b) => lengths[b] - lengths[a]);
  if (enforceSorted && order.some((sequence, i) => sequence !== i)) {
    throw new ArgumentError(
      `${caller}: the lengths must never rise, got ${describe(lengths)}. Pass { enforceSorted: false } to have them sorted`,
    );
  }
  const [batchSizes, picks]: number[][] = [[], []];
  for (let t = 0, count = order.length; t < lengths[order[0]]; t++) {
    while (lengths[order[count - 1]] <= t) count--;
    batchSizes.push(count);
    for (let i = 0; i < count; i++) picks.push(rowOf(order[i], t));
  }
  const sortedIndices = enforceSorted ? undefined : indexTensor(caller, order, rows);
  return new PackedSequence(pickRows(caller, rows, picks), batchSizes, { sortedIndices });
}

/**
 * Packs a padded `[T, N, ...]` batch, given the N lengths, each in `[1, T]`. Lengths in a tensor are read, so on a device
 * that cannot do so at once, pass an array or use {@link packPaddedSequenceAsync}.
 */
export function packPaddedSequence(
  input: Tensor,
  lengths: Lengths,
  options?: BatchOptions & PackOptions,
): PackedSequence {
  const caller = 'packPaddedSequence';
  const { batchFirst = false, enforceSorted = true } = checkOptions(caller, options, ['batchFirst', 'enforceSorted']);
  const [steps, count] = paddedSizes(caller, input, batchFirst);
  const listed = listLengths(caller, lengths, count, steps);
  const rowOf = (sequence: number, t: number) => (batchFirst ? sequence * steps + t : t * count + sequence);
  return temporaries(() => pack(caller, input.flatten(0, 1), listed, rowOf, enforceSorted));
}

/** Like {@link packPaddedSequence}, for lengths on any device. */
export async function packPaddedSequenceAsync(
  input: Tensor,
  lengths: Lengths,
  options?: BatchOptions & PackOptions,
): Promise<PackedSequence> {
  return packPaddedSequence(input, await readLengths('packPaddedSequenceAsync', lengths), options);
}

/** Packs tensors of shape `[length, ...]`, none of them empty. */
export function packSequence(sequences: readonly Tensor[], options?: PackOptions): PackedSequence {
  const caller = 'packSequence';
  const { enforceSorted = true } = checkOptions(caller, options, ['enforceSorted']);
  return temporaries(() => {
    const rows = cat(checkSequences(caller, sequences));
    const lengths = sequences.map(({ shape }) => shape[0]);
    const starts = [0];
    for (const [i, length] of lengths.entries()) starts.push(starts[i] + length);
    return pack(caller, rows, lengths, (sequence, t) => starts[sequence] + t, enforceSorted);
  });
}

/** For each sequence in the user's order, the rows of `data` that hold its steps. */
function rowsBySequence(caller: string, packed: PackedSequence): number[][] {
  if (!(packed instanceof PackedSequence)) {
    throw new ArgumentError(`${caller}: expected a PackedSequence, got ${describe(packed)}`);
  }
  const { batchSizes, unsortedIndices } = packed;
  const rows = Array.from({ length: batchSizes[0] }, (): number[] => []);
  const order = unsortedIndices && inverse(caller, integersOf(caller, unsortedIndices, 'packPaddedSequenceAsync()'));
  let row = 0;
  for (const size of batchSizes) for (let i = 0; i < size; i++) rows[order?.[i] ?? i].push(row++);
  return rows;
}

/** Undoes {@link packPaddedSequence}. Gives the padded `[T, N, ...]` batch and its lengths, in the original order. */
export function padPackedSequence(
  sequence: PackedSequence,
  options?: PadPackedOptions,
): [padded: Tensor, lengths: number[]] {
  const caller = 'padPackedSequence';
  const given = checkOptions(caller, options, ['batchFirst', 'paddingValue', 'totalLength']);
  const batchFirst = checkBoolean(caller, 'batchFirst', given.batchFirst ?? false);
  const rows = rowsBySequence(caller, sequence);
  const { data, batchSizes } = sequence;
  const steps = batchSizes.length;
  const totalLength = checkInteger(caller, 'totalLength', given.totalLength ?? steps, steps);
  const padded = temporaries(() => {
    const sizes = batchFirst ? [rows.length, steps] : [steps, rows.length];
    const picks = new Int32Array(steps * rows.length).fill(data.shape[0]);
    for (const [i, own] of rows.entries())
      for (const [t, row] of own.entries()) picks[batchFirst ? i * steps + t : t * rows.length + i] = row;
    const filler = data.newFull(data.shape.with(0, 1), given.paddingValue ?? 0);
    const batch = pickRows(caller, cat([data, filler]), picks).unflatten(0, sizes);
    if (totalLength === steps) return batch;
    const timeDim = batchFirst ? 1 : 0;
    return cat([batch, filler.expand(batch.shape.with(timeDim, totalLength - steps))], timeDim);
  });
  return [padded, rows.map(({ length }) => length)];
}

/** Undoes {@link packSequence}: gives a `[length, ...]` tensor for each sequence, in the original order. */
export function unpackSequence(packedSequences: PackedSequence): Tensor[] {
  const rows = rowsBySequence('unpackSequence', packedSequences);
  return temporaries(() => rows.map((own) => pickRows('unpackSequence', packedSequences.data, own)));
}

/** Stacks tensors of shape `[length, ...]` into a `[T, N, ...]` batch in the dtype of the first. T is the longest length. */
export function padSequence(sequences: readonly Tensor[] | Tensor, options?: PadOptions): Tensor {
  const caller = 'padSequence';
  const given = checkOptions(caller, options, ['batchFirst', 'paddingValue', 'paddingSide']);
  const batchFirst = checkBoolean(caller, 'batchFirst', given.batchFirst ?? false);
  const side = checkChoice(caller, 'paddingSide', given.paddingSide ?? 'right', ['left', 'right']);
  return temporaries(() => {
    const list = checkSequences(caller, sequences instanceof Tensor ? sequences.unbind() : sequences);
    const [first] = list;
    const steps = list.reduce((most, { shape }) => Math.max(most, shape[0]), 0);
    const filler = first.newFull([], given.paddingValue ?? 0);
    const pieces = list.flatMap((sequence) => {
      const padding = filler.expand(sequence.shape.with(0, steps - sequence.shape[0]));
      return side === 'left' ? [padding, sequence] : [sequence, padding];
    });
    const padded = cat(pieces).unflatten(0, [list.length, steps]);
    return batchFirst ? padded : padded.transpose(0, 1).contiguous();
  });
}

/**
 * Undoes {@link padSequence} with padding on the right: gives a copy of the first `lengths[i]` steps of each sequence.
 * Lengths in a tensor are read, so on a device that cannot do so at once, pass an array or use {@link unpadSequenceAsync}.
 */
export function unpadSequence(paddedSequences: Tensor, lengths: Lengths, options?: BatchOptions): Tensor[] {
  const caller = 'unpadSequence';
  const { batchFirst = false } = checkOptions(caller, options, ['batchFirst']);
  const [steps, count] = paddedSizes(caller, paddedSequences, batchFirst);
  const listed = listLengths(caller, lengths, count, steps);
  return temporaries(() =>
    paddedSequences.unbind(batchFirst ? 0 : 1).map((sequence, i) => sequence.narrow(0, 0, listed[i]).clone()),
  );
}

/** Like {@link unpadSequence}, for lengths on any device. */
export async function unpadSequenceAsync(
  paddedSequences: Tensor,
  lengths: Lengths,
  options?: BatchOptions,
): Promise<Tensor[]> {
  return unpadSequence(paddedSequences, await readLengths('unpadSequenceAsync', lengths), options);
}
