import { checkOptions } from '../arguments.js';
import { readElements } from '../ops/read.js';
import type { Tensor } from '../tensor/tensor.js';
import { checkFrames, type DecodeOptions, readLengths } from './frames.js';

/** Options of {@link greedyDecode}. */
export type GreedyDecodeOptions = DecodeOptions;

const CALLER = 'greedyDecode';

/** The best class of every frame, as it is at the call. */
async function readBest(logProbs: Tensor): Promise<ArrayLike<number | bigint>> {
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
  const [time, batch] = checkFrames(CALLER, logProbs, blank);
  const batched = logProbs.ndim === 3;
  const [lengths, best] = await Promise.all([
    readLengths(CALLER, 'inputLengths', inputLengths, batch, time),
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
