/**
 * The generator of CTC's recursions, one sample to a work item.
 *
 * Probabilities are a mantissa and a separate exponent, both floats. That has the range of log space with no exp or log
 * in the recursion, and its rounding error does not grow with the size of the loss.
 *
 * A frame has a blank state before each label and after the last. Position `s` of a frame holds blank `s` and label `s`,
 * in separate arrays, so that four positions advance at once. Backward is the same step with each blank paired with the
 * label before it.
 */
import { elementSize } from '@sconce/core/backend';
import { local, type Value, when } from '../assembler/function.js';
import { i32 } from '../assembler/instructions.js';
import type { Params } from '../codegen/kernel.js';
import { advance, forRange } from '../codegen/loops.js';
import { expm1Near0, exponentOf, powerOfTwo, subtractLn2 } from '../codegen/math.js';
import { loadLanes, Stream } from '../codegen/stream.js';
import { LANES, Vec } from '../codegen/vec.js';

/** `mantissa * 2 ** exponent`. Zero has an exponent of minus infinity. */
interface Scaled {
  readonly mantissa: Vec;
  readonly exponent: Vec;
}

/** A frame is four arrays: mantissas and exponents, of blanks and of labels. */
export const ARRAYS_PER_FRAME = 4;

/** Each sample is described by these int32s, and then by its labels with a -1 on either side, up to the width. */
export const HEADER = 2;

/** The length of a frame's arrays, with room for a position -1 and for whole vectors past the last blank. */
export const frameWidth = (labels: number): number => LANES * (Math.ceil((labels + 1) / LANES) + 2);

function add(a: Scaled, b: Scaled): Scaled {
  const exponent = a.exponent.atLeast(b.exponent);
  // The floor comes first so that it also replaces the NaN that two zeros give.
  const aligned = (x: Scaled) => powerOfTwo(exponent.like(-60).atLeast(x.exponent.sub(exponent)));
  return { mantissa: a.mantissa.madd(aligned(a), b.mantissa.mul(aligned(b))), exponent };
}

function multiply(a: Scaled, b: Scaled): Scaled {
  const mantissa = a.mantissa.mul(b.mantissa);
  const excess = exponentOf(mantissa);
  return { mantissa: mantissa.mul(powerOfTwo(excess.op('neg'))), exponent: a.exponent.add(b.exponent).add(excess) };
}

function fromLog(x: Vec): Scaled {
  const exponent = x.mul(Math.LOG2E).op('round');
  const rest = x.like(-0.35).atLeast(subtractLn2(x, exponent)).atMost(0.35);
  return { mantissa: x.lt(Infinity).select(expm1Near0(rest).add(1), Number.NaN), exponent };
}

/** With `posteriors`, the kernel also adds the gradient of each sample's loss to a zeroed `[T, N, C]` tensor. */
export function generateCtc(params: Params, type: 'float32' | 'float64', posteriors: boolean): void {
  const size = elementSize(type);
  const [
    logProbs,
    timeStride,
    sampleStride,
    classStride,
    blank,
    samples,
    width,
    workspace,
    workspaceBytes,
    bySample,
    totals,
  ] = params.ints(11);
  const [gradient, gradientTimeStride, gradientSampleStride] = params.ints(3);
  const floats = (address: Value) => new Stream(type, local(address));
  const scalar = (address: Value) => new Stream(type, local(address), 0);
  const arrayBytes = local(i32.mul(width, size));
  const constant = (exponent: number): Scaled => ({
    mantissa: Vec.constant(type, 1),
    exponent: Vec.constant(type, exponent),
  });

  forRange(params.begin, params.end, 1, (n) => {
    const sample = local(advance(samples, n, i32.mul(i32.add(width, HEADER), 4)));
    const [frames, length] = [local(i32.load(sample)), local(i32.load(sample, 4))];
    /** Element `s` is label `s - 1`. */
    const labels = new Stream('int32', local(i32.add(sample, 4 * HEADER)));
    const positions = local(i32.add(length, 1));
    const memory = local(advance(workspace, i32.select(n, params.thread, bySample), workspaceBytes));

    /** The blanks and labels of a frame. Element `s + 1` of each is position `s`. */
    const frameAt = (index: Value | number) => {
      const start = local(advance(memory, index, i32.mul(arrayBytes, ARRAYS_PER_FRAME)));
      const [blanks, labelled] = [0, 2].map((first) => {
        const [mantissas, exponents] = [first, first + 1].map((array) => floats(advance(start, array, arrayBytes)));
        return {
          load: (s: Value, skip: number): Scaled => ({
            mantissa: mantissas.load(s, undefined, skip),
            exponent: exponents.load(s, undefined, skip),
          }),
          store(s: Value | number, x: Scaled, skip: number, lanes?: number) {
            mantissas.store(s, x.mantissa, lanes, skip);
            exponents.store(s, x.exponent, lanes, skip);
          },
        };
      });
      return { blanks, labelled };
    };
    type Frame = ReturnType<typeof frameAt>;

    /** A frame where only blank `s` is possible. */
    const begin = (frame: Frame, s: Value | number) => {
      forRange(0, width, LANES, (i) => {
        frame.blanks.store(i, constant(-Infinity), 0);
        frame.labelled.store(i, constant(-Infinity), 0);
      });
      frame.blanks.store(s, constant(0), 1, 1);
    };

    /**
     * Fills `next` from `previous` through frame `t` of the input. `own` is 1 going forward and 0 going backward: the
     * element of the label that a blank leads to. `visit` sees both states before the frame's probabilities are applied.
     */
    const step = (
      previous: Frame,
      next: Frame,
      t: Value,
      own: 0 | 1,
      visit?: (s: Value, toBlank: Scaled, toLabel: Scaled) => void,
    ) => {
      const row = local(advance(advance(logProbs, n, sampleStride), t, timeStride));
      const blankProbability = fromLog(scalar(advance(row, blank, classStride)).load(0));
      // The one label that the loop reads and does not write lies just outside the target.
      next.labelled.store(own ? 0 : i32.and(i32.add(length, LANES), -LANES), constant(-Infinity), 0, 1);
      forRange(0, positions, LANES, (s) => {
        const stay = previous.blanks.load(s, 1);
        const toBlank = add(stay, previous.labelled.load(s, 1 - own));
        const skips = labels.load(s).ne(labels.load(s, undefined, 1));
        const entering = {
          mantissa: skips.select(toBlank.mantissa, stay.mantissa),
          exponent: skips.select(toBlank.exponent, stay.exponent),
        };
        const toLabel = add(previous.labelled.load(s, own), entering);
        visit?.(s, toBlank, toLabel);

        // Positions with no label read the blank, and then count as impossible.
        const at = local(labels.at(s));
        const picked = loadLanes(
          type,
          [0, 1, 2, 3].map((lane) => {
            const label = local(i32.load(at, 4 * (own + lane)));
            return advance(row, i32.select(blank, label, i32.ltS(label, 0)), classStride);
          }),
        );
        next.blanks.store(s, multiply(toBlank, blankProbability), 1);
        next.labelled.store(
          s,
          multiply(toLabel, fromLog(labels.load(s, undefined, own).lt(0).select(-Infinity, picked))),
          own,
        );
      });
    };

    // Without posteriors two frames take turns. With them every frame is kept, after two for the way back.
    const forward = (t: Value) => frameAt(posteriors ? i32.add(t, 2) : i32.and(t, 1));
    begin(forward(i32.const(0)), 0);
    forRange(0, frames, 1, (t) => step(forward(t), forward(i32.add(t, 1)), t, 1));
    const last = forward(frames);
    const ends = add(last.blanks.load(length, 1), last.labelled.load(length, 0));
    const [mantissa, exponent] = [ends.mantissa, ends.exponent].map((x) => Vec.splat(type, x.lane(0)));
    floats(advance(totals, n, 2 * size)).store(0, mantissa, 1);
    floats(advance(totals, n, 2 * size)).store(1, exponent, 1);
    if (!posteriors) return;

    const scale = mantissa.like(-1).div(mantissa);
    const share = (before: Scaled, after: Scaled) => {
      const power = exponent.like(-100).atLeast(before.exponent.add(after.exponent).sub(exponent)).atMost(64);
      return power.eq(-100).select(0, before.mantissa.mul(after.mantissa).mul(scale).mul(powerOfTwo(power)));
    };
    begin(frameAt(0), length);
    forRange(0, frames, 1, (done) => {
      const t = local(i32.sub(i32.sub(frames, done), 1));
      const alpha = forward(i32.add(t, 1));
      const row = floats(advance(advance(gradient, n, gradientSampleStride), t, gradientTimeStride));
      const accumulate = (label: Value, amount: Vec) => {
        const element = scalar(row.at(label));
        element.store(0, element.load(0).add(amount), 1);
      };
      const blankShare = Vec.constant(type, 0).variable();
      step(frameAt(i32.and(done, 1)), frameAt(i32.and(i32.add(done, 1), 1)), t, 0, (s, toBlank, toLabel) => {
        blankShare.set(blankShare.add(share(alpha.blanks.load(s, 1), toBlank)));
        const shares = share(alpha.labelled.load(s, 0), toLabel);
        const at = local(labels.at(s));
        for (let lane = 0; lane < LANES; lane++) {
          const label = local(i32.load(at, 4 * lane));
          when(i32.ne(label, -1), () => accumulate(label, Vec.splat(type, shares.lane(lane))));
        }
      });
      accumulate(
        blank,
        blankShare.across((a, b) => a.add(b)),
      );
    });
  });
}
