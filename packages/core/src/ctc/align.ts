/** Forced alignment, by the Viterbi algorithm. */
import { checkInteger, checkOptions, describe } from '../arguments.js';
import { ArgumentError, DTypeError, IndexError, ShapeError } from '../errors.js';
import type { Lengths } from '../ops/nn/ctc-lengths.js';
import { readElements } from '../ops/read.js';
import { category } from '../tensor/dtype.js';
import { formatShape } from '../tensor/layout.js';
import { checkTensor, Tensor } from '../tensor/tensor.js';
import { checkFrames, type DecodeOptions, type Frames, readFrames, readLengths } from './frames.js';

/** Options of {@link forcedAlign}. */
export interface ForcedAlignOptions extends DecodeOptions {
  /** The number of labels of each sample, for targets in a tensor. Defaults to the size of its last dim. */
  targetLengths?: Lengths;
}

/** The likeliest way to spread a sample's labels over its frames. */
export interface Alignment {
  /** The class of each frame: a label or the blank. */
  readonly path: number[];
  /** For each label, its first frame and the one after its last. */
  readonly spans: [start: number, end: number][];
  /** The log-probability of the path. */
  readonly score: number;
}

/** Each sample's labels: an integer tensor as `ctcLoss` takes it, or arrays. One sample has just one array. */
export type Targets = Tensor | readonly (readonly number[])[] | readonly number[];

const CALLER = 'forcedAlign';

async function readTensorTargets(targets: Tensor, given: Lengths | undefined, batch: number): Promise<number[][]> {
  const { shape, dtype } = checkTensor(CALLER, 'targets', targets);
  if (category(dtype) !== 1) throw new DTypeError(`${CALLER}: targets must have an integer dtype, got ${dtype}`);
  if (shape.length !== 1 && (shape.length !== 2 || shape[0] !== batch)) {
    throw new ShapeError(`${CALLER}: targets must have shape [${batch}, S] or [S], got ${formatShape(shape)}`);
  }
  const size = shape[shape.length - 1];
  const [lengths, labels] = await Promise.all([
    readLengths(CALLER, 'targetLengths', given, batch, size),
    readElements(CALLER, targets),
  ]);
  const [total, padded] = [lengths.reduce((a, b) => a + b, 0), shape.length === 2 || batch === 1];
  if (!padded && total !== size) {
    throw new IndexError(`${CALLER}: targetLengths must add up to the ${size} concatenated targets, got ${total}`);
  }
  let next = 0;
  return Array.from(lengths, (length) => {
    const start = next;
    next += padded ? size : length;
    return Array.from({ length }, (_, i) => Number(labels[start + i]));
  });
}

async function readTargets(
  targets: Targets,
  lengths: Lengths | undefined,
  batch: number,
  batched: boolean,
): Promise<number[][]> {
  if (targets instanceof Tensor) return readTensorTargets(targets, lengths, batch);
  if (lengths !== undefined) throw new ArgumentError(`${CALLER}: targetLengths is only for targets in a tensor`);
  const rows: unknown = batched ? targets : [targets];
  if (Array.isArray(rows) && rows.length === batch && rows.every(Array.isArray)) return rows.map((row) => [...row]);
  const wanted = batched ? `an array of labels for each of the ${batch} samples` : 'an array of labels';
  throw new ArgumentError(`${CALLER}: targets must be a tensor or ${wanted}, got ${describe(targets)}`);
}

/** The states are a blank, the first label, a blank, and so on. A path stays, moves on by one, or skips a blank. */
function align(frames: Frames, labels: readonly number[], blank: number, sample: number): Alignment {
  const count = 2 * labels.length + 1;
  const classes = Int32Array.from({ length: count }, (_, state) => (state % 2 ? labels[state >> 1] : blank));
  const needed = labels.reduce((sum, label, i) => sum + (label === labels[i - 1] ? 2 : 1), 0);
  if (needed > frames.length) {
    throw new ArgumentError(`${CALLER}: the labels of sample ${sample} need ${needed} frames, got ${frames.length}`);
  }
  const best = new Float64Array(count).fill(-Infinity, 1);
  const moves = frames.map((frame) => {
    const taken = new Uint8Array(count);
    // Downwards, so that the earlier states still have the last frame's scores.
    for (let state = count - 1; state >= 0; state--) {
      let move = state > 0 && best[state - 1] > best[state] ? 1 : 0;
      if (state > 1 && classes[state] !== classes[state - 2] && best[state - 2] > best[state - move]) move = 2;
      taken[state] = move;
      best[state] = best[state - move] + frame[classes[state]];
    }
    return taken;
  });

  let state = count > 1 && best[count - 2] > best[count - 1] ? count - 2 : count - 1;
  const score = best[state];
  if (score === -Infinity) throw new ArgumentError(`${CALLER}: every alignment of sample ${sample} has probability 0`);
  const [path, spans]: [number[], Alignment['spans']] = [frames.map(() => blank), labels.map(() => [0, 0])];
  for (let t = frames.length - 1; t >= 0; state -= moves[t--][state]) {
    path[t] = classes[state];
    if (state % 2) spans[state >> 1] = [t, spans[state >> 1][1] || t + 1];
  }
  return { path, spans, score };
}

/**
 * Finds the likeliest path through the frames that spells the known labels. `[T, N, C]` log-probabilities give an
 * `Alignment[]`, and `[T, C]` gives one `Alignment`; name that type for it.
 *
 * It uses its arguments as they are at the call. It rejects if a label is the blank or out of range, if a frame has NaN,
 * or if a sample cannot be aligned: each label needs a frame, and a repeated one a blank before it.
 */
export async function forcedAlign<Found extends Alignment[] | Alignment = Alignment[]>(
  logProbs: Tensor,
  targets: Targets,
  options?: ForcedAlignOptions,
): Promise<Found> {
  const given = checkOptions(CALLER, options, ['inputLengths', 'targetLengths', 'blank']);
  const { blank = 0 } = given;
  const [, batch, classes] = checkFrames(CALLER, logProbs, blank);
  const batched = logProbs.ndim === 3;
  const [samples, labels] = await Promise.all([
    readFrames(CALLER, logProbs, given),
    readTargets(targets, given.targetLengths, batch, batched),
  ]);
  const found = samples.map((frames, sample) => {
    for (const label of labels[sample]) {
      if (checkInteger(CALLER, 'a label', label) >= 0 && label < classes && label !== blank) continue;
      throw new IndexError(
        `${CALLER}: labels must be in [0, ${classes}) and not the blank, got ${label} in sample ${sample}`,
      );
    }
    return align(frames, labels[sample], blank, sample);
  });
  return (batched ? found : found[0]) as Found;
}
