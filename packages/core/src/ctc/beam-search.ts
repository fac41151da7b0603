/** Prefix beam search, after Hannun and others (2014). */
import { checkInteger, checkOptions } from '../arguments.js';
import { ArgumentError } from '../errors.js';
import type { Tensor } from '../tensor/tensor.js';
import { type DecodeOptions, type Frames, readFrames } from './frames.js';

/** Options of {@link beamSearchDecode}. */
export interface BeamSearchDecodeOptions extends DecodeOptions {
  /** How many prefixes are kept after each frame. Defaults to 16. */
  beamWidth?: number;
  /** The most hypotheses to give for each sample, up to `beamWidth`. Defaults to 1. */
  nbest?: number;
}

/** A labelling that the search found. */
export interface Hypothesis {
  readonly labels: number[];
  /** The log of the summed probability of its alignments that stayed in the beam. */
  readonly score: number;
}

/** A node of the tree of all prefixes that have been in the beam. Equal prefixes are one object. */
interface Prefix {
  readonly parent?: Prefix;
  readonly label: number;
  children?: Map<number, Prefix>;
}

/** The log-probabilities of a prefix's alignments: those that end in a blank, those that end in its last label, and all. */
interface Scores {
  readonly inBlank: number;
  readonly inLabel: number;
  readonly total: number;
}

function logAdd(a: number, b: number): number {
  return a === -Infinity ? b : Math.max(a, b) + Math.log1p(Math.exp(-Math.abs(a - b)));
}

function childOf(parent: Prefix, label: number): Prefix {
  parent.children ??= new Map();
  const child = parent.children.get(label) ?? { parent, label };
  parent.children.set(label, child);
  return child;
}

/** The `count` likeliest labels of a frame, in order. */
function likeliest(frame: Frames[number], blank: number, count: number): number[] {
  const best: number[] = [];
  for (let label = 0; label < frame.length; label++) {
    if (label === blank || (best.length === count && frame[label] <= frame[best[count - 1]])) continue;
    let at = Math.min(best.length, count - 1);
    for (; at > 0 && frame[best[at - 1]] < frame[label]; at--) best[at] = best[at - 1];
    best[at] = label;
  }
  return best;
}

/** The beam after one more frame, likeliest first. */
function advance(beam: Map<Prefix, Scores>, frame: Frames[number], blank: number, width: number): Map<Prefix, Scores> {
  // A label repeats only across a blank.
  const extend = (prefix: Prefix, { inBlank, total }: Scores, label: number) =>
    (label === prefix.label ? inBlank : total) + frame[label];
  const candidates: (Scores & { prefix: Prefix; added?: number })[] = [];
  let worst = beam.size < width ? -Infinity : Infinity;
  for (const [prefix, scores] of beam) {
    const { parent, label } = prefix;
    const inBlank = scores.total + frame[blank];
    let inLabel = parent ? scores.inLabel + frame[label] : -Infinity;
    const before = parent && beam.get(parent);
    if (before) inLabel = logAdd(inLabel, extend(parent, before, label));
    const total = logAdd(inBlank, inLabel);
    candidates.push({ prefix, inBlank, inLabel, total });
    worst = Math.min(worst, total);
  }
  // Any other label would give a prefix that `width` of its siblings beat.
  const labels = likeliest(frame, blank, width + 1);
  for (const [prefix, scores] of beam) {
    for (const added of labels) {
      if (scores.total + frame[added] <= worst) break;
      const known = prefix.children?.get(added);
      if (known && beam.has(known)) continue;
      const total = extend(prefix, scores, added);
      candidates.push({ prefix, added, inBlank: -Infinity, inLabel: total, total });
    }
  }
  const kept = candidates
    .filter(({ total }) => total > -Infinity)
    .sort((a, b) => b.total - a.total)
    .slice(0, width);
  return new Map(kept.map((one) => [one.added === undefined ? one.prefix : childOf(one.prefix, one.added), one]));
}

function labelsOf(prefix: Prefix): number[] {
  const labels: number[] = [];
  for (let node = prefix; node.parent; node = node.parent) labels.push(node.label);
  return labels.reverse();
}

/**
 * Looks for the likeliest labellings, each summed over its alignments. `[T, N, C]` log-probabilities give each sample's
 * hypotheses, best first, as `Hypothesis[][]`. `[T, C]` gives one `Hypothesis[]`; name that type for it. Labellings of
 * probability 0 are left out.
 *
 * It uses its arguments as they are at the call, and rejects if a length or `blank` is out of range, or a frame has NaN.
 */
export async function beamSearchDecode<Found extends Hypothesis[][] | Hypothesis[] = Hypothesis[][]>(
  logProbs: Tensor,
  options?: BeamSearchDecodeOptions,
): Promise<Found> {
  const caller = 'beamSearchDecode';
  const given = checkOptions(caller, options, ['inputLengths', 'blank', 'beamWidth', 'nbest']);
  const width = checkInteger(caller, 'beamWidth', given.beamWidth ?? 16, 1);
  const nbest = checkInteger(caller, 'nbest', given.nbest ?? 1, 1);
  if (nbest > width)
    throw new ArgumentError(`${caller}: nbest must be at most the beamWidth of ${width}, got ${nbest}`);
  const [blank, batched] = [given.blank ?? 0, logProbs?.ndim === 3];
  const found = (await readFrames(caller, logProbs, given)).map((frames) => {
    let beam = new Map<Prefix, Scores>([[{ label: -1 }, { inBlank: 0, inLabel: -Infinity, total: 0 }]]);
    for (const frame of frames) beam = advance(beam, frame, blank, width);
    return [...beam].slice(0, nbest).map(([prefix, { total }]) => ({ labels: labelsOf(prefix), score: total }));
  });
  return (batched ? found : found[0]) as Found;
}
