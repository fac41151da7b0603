import { checkInteger, checkOptions } from '../arguments.js';
import { checkLengthTensor, frameSizes, hostLengths, type Lengths } from '../ops/nn/ctc-lengths.js';
import { checkBlank } from '../ops/nn/ctc-loss.js';
import { readElements } from '../ops/read.js';
import { Tensor } from '../tensor/tensor.js';

/** Options of {@link greedyDecode}. */
export interface GreedyDecodeOptions {
  /** The number of frames of each sample, in `[0, T]`. Defaults to T for all. */
  inputLengths?: Lengths;
  /** The class that stands for no label. Defaults to 0. */
  blank?: number;
}

const CALLER = 'greedyDecode';

/** The best class of every frame, as it is at the call. */
function readBest(logProbs: Tensor): Promise<ArrayLike<number | bigint>> {
  const best = logProbs.argmax(-1);
  const reading = readElements(CALLER, best);
  best.dispose();
  return reading;
}

/**
 * Best-path decoding: takes the likeliest class of each frame, merges repeats and drops blanks. Logits serve as well as
 * log-probabilities. `[T, N, C]` gives the labels of each sample as `number[][]`, and `[T, C]` gives one `number[]`;
 * name that type for it, as in `greedyDecode<number[]>(x)`.
 *
 * It uses its arguments as they are at the call, and rejects if a length or `blank` is out of range.
 */
export async function greedyDecode<Labels extends number[][] | number[] = number[][]>(
  logProbs: Tensor,
  options?: GreedyDecodeOptions,
): Promise<Labels> {
  const { inputLengths, blank = 0 } = checkOptions(CALLER, options, ['inputLengths', 'blank']);
  const [time, batch, classes] = frameSizes(CALLER, logProbs);
  checkBlank(CALLER, checkInteger(CALLER, 'blank', blank), classes);
  const batched = logProbs.ndim === 3;
  const check = (lengths: Exclude<Lengths, Tensor>) => hostLengths(CALLER, 'inputLengths', lengths, batch, time);
  const [lengths, best] = await Promise.all([
    inputLengths instanceof Tensor
      ? readElements(CALLER, checkLengthTensor(CALLER, 'inputLengths', inputLengths, batch)).then(check)
      : check(inputLengths ?? new Int32Array(batch).fill(time)),
    readBest(logProbs),
  ]);
  const decoded = Array.from(lengths, (length, sample) => {
    const labels: number[] = [];
    for (let frame = 0, previous = blank; frame < length; frame++) {
      const label = Number(best[frame * batch + sample]);
      if (label !== blank && label !== previous) labels.push(label);
      previous = label;
    }
    return labels;
  });
  return (batched ? decoded : decoded[0]) as Labels;
}
