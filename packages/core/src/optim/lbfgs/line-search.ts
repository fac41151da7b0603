/** The search for a step that meets the strong Wolfe conditions: algorithms 3.5 and 3.6 of Nocedal and Wright (2006). */

/** The loss and its slope at a step of `t` along the direction. */
export interface Probe {
  readonly t: number;
  readonly loss: number;
  readonly slope: number;
}

/** Limits of a search. */
export interface SearchLimits {
  /** How many probes may follow the first. */
  readonly probes: number;
  /** The largest magnitude in the direction. */
  readonly reach: number;
}

const SUFFICIENT_DECREASE = 1e-4;
const CURVATURE = 0.9;
const SMALLEST_MOVE = 1e-9;

/** Where in `[low, high]` the cubic through two probes is least, or the middle if it has no minimum. */
function interpolate(first: Probe, second: Probe, low: number, high: number): number {
  const bend = first.slope + second.slope - (3 * (first.loss - second.loss)) / (first.t - second.t);
  const root = Math.sqrt(bend * bend - first.slope * second.slope);
  const [left, right] = first.t <= second.t ? [first, second] : [second, first];
  const t = right.t - (right.t - left.t) * ((right.slope + root - bend) / (right.slope - left.slope + 2 * root));
  return Number.isNaN(t) ? (low + high) / 2 : Math.min(Math.max(t, low), high);
}

/**
 * Searches from `start`, whose `t` is 0, and tries `t` first. It gives the best probe that it found. Its choices are
 * PyTorch's, so that the two take the same steps.
 */
export function* strongWolfe<P extends Probe, Request, Answer>(
  probe: (t: number) => Generator<Request, P, Answer>,
  start: P,
  t: number,
  { probes, reach }: SearchLimits,
): Generator<Request, P, Answer> {
  const fallsShort = (at: P) => at.loss > start.loss + SUFFICIENT_DECREASE * at.t * start.slope;
  const isFlat = (at: P) => Math.abs(at.slope) <= -CURVATURE * start.slope;

  // The step grows until it has passed a minimum.
  let [previous, latest, used] = [start, yield* probe(t), 0];
  for (; used < probes; used++) {
    if (fallsShort(latest) || (used > 1 && latest.loss >= previous.loss)) break;
    if (isFlat(latest)) return latest;
    if (latest.slope >= 0) break;
    const next = interpolate(previous, latest, latest.t + 0.01 * (latest.t - previous.t), 10 * latest.t);
    [previous, latest] = [latest, yield* probe(next)];
  }
  if (used >= probes) return start.loss <= latest.loss ? start : latest;

  // The bracket then shrinks around it.
  let [best, other] = previous.loss <= latest.loss ? [previous, latest] : [latest, previous];
  let crowded = false;
  for (; used < probes; used++) {
    const [low, high] = [Math.min(best.t, other.t), Math.max(best.t, other.t)];
    if ((high - low) * reach < SMALLEST_MOVE) break;
    let next = interpolate(best, other, low, high);
    // A probe may be close to an end once. The second time, or on the end itself, it is moved inward.
    const margin = 0.1 * (high - low);
    const isClose = Math.min(high - next, next - low) < margin;
    const moves: boolean = isClose && (crowded || next >= high || next <= low);
    if (moves) next = high - next < next - low ? high - margin : low + margin;
    crowded = isClose && !moves;

    const found = yield* probe(next);
    if (fallsShort(found) || found.loss >= best.loss)
      [best, other] = best.loss <= found.loss ? [best, found] : [found, best];
    else if (isFlat(found)) return found;
    else [best, other] = [found, found.slope * (other.t - best.t) >= 0 ? best : other];
  }
  return best;
}
