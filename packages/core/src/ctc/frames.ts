/** How the decoders read their arguments. Each read starts before its function first waits, so it sees them as at the call. */
import { checkInteger } from '../arguments.js';
import { ArgumentError } from '../errors.js';
import { checkLengthTensor, frameSizes, hostLengths, type Lengths } from '../ops/nn/ctc-lengths.js';
import { checkBlank } from '../ops/nn/ctc-loss.js';
import { widen } from '../ops/nn/floats.js';
import { readElements } from '../ops/read.js';
import { Tensor } from '../tensor/tensor.js';

/** Options of every decoder. */
export interface DecodeOptions {
  /** The number of frames of each sample, in `[0, T]`. Defaults to T for all. */
  inputLengths?: Lengths;
  /** The class that stands for no label. Defaults to 0. */
  blank?: number;
}

/** The sizes `[T, N, C]` of `logProbs`, after checking that `blank` is one of its classes. */
export function checkFrames(caller: string, logProbs: Tensor, blank: number): readonly number[] {
  const sizes = frameSizes(caller, logProbs);
  checkBlank(caller, checkInteger(caller, 'blank', blank), sizes[2]);
  return sizes;
}

/** `batch` lengths in `[0, most]`, which default to `most`. */
export async function readLengths(
  caller: string,
  name: string,
  lengths: Lengths | undefined,
  batch: number,
  most: number,
): Promise<Int32Array> {
  const given =
    lengths instanceof Tensor ? await readElements(caller, checkLengthTensor(caller, name, lengths, batch)) : lengths;
  return hostLengths(caller, name, given ?? new Int32Array(batch).fill(most), batch, most);
}

/** One sample's log-probabilities, with an array for each frame. */
export type Frames = readonly (Float32Array | Float64Array)[];

async function readFloats(caller: string, logProbs: Tensor): Promise<Float32Array | Float64Array> {
  const wide = widen(logProbs);
  const reading = readElements(caller, wide);
  if (wide !== logProbs) wide.dispose();
  return (await reading) as Float32Array | Float64Array;
}

/** The frames of each sample, without its padding. NaN or +inf among them is refused. */
export async function readFrames(
  caller: string,
  logProbs: Tensor,
  { inputLengths, blank = 0 }: DecodeOptions,
): Promise<Frames[]> {
  const [time, batch, classes] = checkFrames(caller, logProbs, blank);
  const [lengths, data] = await Promise.all([
    readLengths(caller, 'inputLengths', inputLengths, batch, time),
    readFloats(caller, logProbs),
  ]);
  return Array.from(lengths, (length, sample) =>
    Array.from({ length }, (_, t) => {
      const frame = data.subarray((t * batch + sample) * classes, (t * batch + sample + 1) * classes);
      const bad = frame.findIndex((value) => !(value < Infinity));
      if (bad < 0) return frame;
      throw new ArgumentError(
        `${caller}: logProbs must be below +inf, got ${frame[bad]} in frame ${t} of sample ${sample}`,
      );
    }),
  );
}
