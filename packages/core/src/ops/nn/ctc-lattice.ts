/**
 * CTC's forward-backward algorithm, from primitives. A target of L labels has 2L + 1 states: its labels, with a blank
 * before, between and after them. A path takes one state a frame. It stays, moves on by one, or skips a blank that lies
 * between two different labels.
 *
 * Note [Split logarithms]: after thousands of sharp frames a state's log-probability is so large that float32 keeps
 * about two decimals of it, and gradients come from differences of such values. So each is held as a whole number, which
 * adds exactly, plus a fraction in [-0.5, 0.5]. Unlike rescaling each frame, this also serves the states that are far
 * below the frame's best, and it needs no reduction.
 */
import type { CtcLossAttrs } from '../../backend/kernels.js';
import { runMap } from '../../backend/map.js';
import type { Expr } from '../../ir/expr.js';
import { buildProgram, type Program } from '../../ir/program.js';
import { temporaries } from '../../tensor/scope.js';
import type { Tensor } from '../../tensor/tensor.js';
import { checkRange } from '../check-range.js';
import { gatherOp, runScatter } from '../gather-op.js';
import { PointwiseOp } from '../pointwise/op.js';
import { where } from '../pointwise/where.js';
import { positionsLike } from '../positions.js';
import { widen } from './floats.js';
import { softmax } from './softmax.js';

/** Log-probabilities of states. See Note [Split logarithms]. */
type Split = readonly [whole: Tensor, fraction: Tensor];

/** Unreachable states at both ends of a row, which let a frame read its neighbours through shifted views. */
const MARGIN = 2;

function logSumExp(a: Expr, b: Expr, c: Expr): Expr {
  const top = a.max(b).max(c);
  const others = [a.min(b), a.max(b).min(c)].map((value) => value.sub(top).exp());
  return top.add(others[0].add(others[1]).apply('log1p'));
}

/** One frame of the recursion. Padding frames leave the states as they are. */
function advance([w0, w1, w2, f0, f1, f2, emission, skips, frames]: Expr[], [frame]: Expr[]): Expr[] {
  const skipped = skips.select(w2, -Infinity);
  const base = w0.max(w1).max(skipped);
  const arriving = logSumExp(w0.sub(base).add(f0), w1.sub(base).add(f1), skipped.sub(base).add(f2));
  const emitted = emission.apply('round');
  const rest = arriving.add(emission.sub(emitted));
  const carry = rest.apply('round');
  const rough = base.add(emitted);
  const unreachable = rough.eq(-Infinity);
  const live = frame.lt(frames);
  return [
    live.select(unreachable.select(rough, rough.add(carry)), w0),
    live.select(unreachable.select(0, rest.sub(carry)), f0),
  ];
}

const advancePrograms = new Map<string, Program>();

function advanceProgram(inputs: readonly Tensor[]): Program {
  const { dtype } = inputs[0];
  const signature = {
    inputs: inputs.map((input) => input.dtype),
    scalars: ['int32'] as const,
    outputs: [dtype, dtype],
  };
  const program = advancePrograms.get(dtype) ?? buildProgram('ctc_advance', signature, advance);
  advancePrograms.set(dtype, program);
  return program;
}

/** The log-posterior of a state, up to a constant near 0. Both passes counted its emission. */
const LOG_POSTERIOR = new PointwiseOp({
  name: 'ctc_log_posterior',
  takes: 'onlyFloat',
  expression(alphaWhole, alphaFraction, betaWhole, betaFraction, emission, loss) {
    const value = alphaWhole.add(betaWhole).add(loss.apply('round')).sub(emission).add(alphaFraction.add(betaFraction));
    return alphaWhole.eq(-Infinity).or(betaWhole.eq(-Infinity)).select(-Infinity, value);
  },
});

/** The first `count` labels of each sample, checked, with blanks as padding. `lengths` is `[N, 1]`. */
function paddedLabels(targets: Tensor, lengths: Tensor, count: number, classes: number, attrs: CtcLossAttrs): Tensor {
  const { blank, faults } = attrs;
  const size = targets.shape[targets.ndim - 1];
  if (targets.ndim === 2) {
    const labels = where(positionsLike(targets, size).lt(lengths), targets, blank);
    return checkRange(labels, classes, faults.label).narrow(1, 0, count);
  }
  const zero = checkRange(lengths.sum().sub(size), 1, (excess) => faults.totalLength(excess + size, 0));
  const labels = checkRange(targets, classes, faults.label);
  const positions = positionsLike(targets, count);
  const used = positions.lt(lengths);
  const index = where(used, lengths.cumsum(0).sub(lengths).add(zero).add(positions), 0);
  return where(used, gatherOp([labels, index.flatten()], { dim: 0, fault: faults.label })[0].view(index.shape), blank);
}

/** The states of a batch. Making one checks the values of the lengths and labels. */
export class Lattice {
  /** `[N, 1]`: the number of frames of each sample. */
  private readonly frames: Tensor;
  private readonly logProbs: Tensor;
  private readonly attrs: CtcLossAttrs;
  /** The number of states of the longest target that can be aligned. */
  private readonly width: number;
  /** `[N, 1]`: the last state of each sample. It is past the width for a target that is too long. */
  private readonly last: Tensor;
  /** `[N, width]` with margins: the class of each state. */
  private readonly classes: Tensor;

  constructor([logProbs, targets, inputLengths, targetLengths]: readonly Tensor[], attrs: CtcLossAttrs) {
    const [time, batch, classes] = logProbs.shape;
    const size = targets.shape[targets.ndim - 1];
    const count = Math.min(attrs.maxTargetLength, size);
    this.frames = checkRange(inputLengths, time + 1, attrs.faults.inputLength)
      .to('int32')
      .unsqueeze(1);
    const lengths = checkRange(targetLengths, size + 1, attrs.faults.targetLength)
      .to('int32')
      .unsqueeze(1);
    const labels = paddedLabels(targets, lengths, count, classes, attrs);
    this.logProbs = widen(logProbs);
    this.attrs = attrs;
    this.width = 2 * count + 1;
    this.last = lengths.mul(2);
    this.classes = lengths.newFull([batch, this.width + 2 * MARGIN], attrs.blank);
    this.classes.narrow(1, MARGIN + 1, count, { step: 2 }).copy_(labels);
  }

  /** The `[N]` negative log-likelihoods. */
  losses(): Tensor {
    return this.lossesOf(this.forward(2));
  }

  /** The `[N]` losses, and the `[T, N, C]` posterior of each class, which means nothing on padding frames. */
  posteriors(): { losses: Tensor; posteriors: Tensor } {
    const { shape } = this.logProbs;
    const alpha = this.forward(shape[0] + 1);
    const losses = this.lossesOf(alpha);
    const loss = losses.unsqueeze(1);
    const [wholes, fractions] = alpha.map((plane) => this.states(plane).narrow(0, 1, shape[0]));
    this.sweep(-1, 2, positionsLike(losses, this.width).eq(this.last), (frame, beta, emissions) => {
      const fraction = fractions.select(0, frame);
      LOG_POSTERIOR.applyTo(fraction, [wholes.select(0, frame), fraction, ...beta, emissions, loss]);
    });
    wholes.dispose();
    alpha[0].dispose();
    const posteriors = this.logProbs.newZeros(shape);
    const index = this.states(this.classes).expand(fractions.shape);
    runScatter(posteriors, index, softmax(fractions, 2), { op: 'add', dim: 2, fault: this.attrs.faults.label });
    return { losses, posteriors };
  }

  /** `[T, N, 1]`: whether each frame is padding. */
  padding(): Tensor {
    return positionsLike(this.frames, this.logProbs.shape[0]).view([-1, 1, 1]).ge(this.frames);
  }

  /** The part of each row between its margins, moved by `shift` states. */
  private states(rows: Tensor, shift = 0): Tensor {
    return rows.narrow(-1, MARGIN + shift, this.width);
  }

  private forward(rows: number): Split {
    return this.sweep(1, rows, positionsLike(this.last, this.width).eq(0));
  }

  /** A path ends in the last label or in the blank after it. */
  private lossesOf(alpha: Split): Tensor {
    const [whole, fraction] = alpha.map((plane) => plane.select(0, this.logProbs.shape[0] % plane.shape[0]));
    const final = whole.add(fraction);
    const last = this.last.clamp({ max: this.width - 1 }).add(MARGIN);
    const at = (index: Tensor) => gatherOp([final, index], { dim: 1, fault: this.attrs.faults.targetLength })[0];
    const likelihoods = at(last)
      .logaddexp(at(last.sub(1)))
      .maskedFill_(this.last.ge(this.width), -Infinity);
    return likelihoods.newZeros([]).sub(likelihoods.squeeze(1));
  }

  /**
   * Runs the recursion from the states where `start` is true, forwards or backwards in both time and states. The result
   * has `rows` rows, used as a ring: after `n` frames, the states are in row `n % rows`.
   */
  private sweep(
    direction: 1 | -1,
    rows: number,
    start: Tensor,
    visit?: (frame: number, states: Tensor[], emissions: Tensor) => void,
  ): Split {
    const { logProbs, width } = this;
    const time = logProbs.shape[0];
    const shape = [rows, ...this.classes.shape];
    const planes = [logProbs.newFull(shape, -Infinity), logProbs.newZeros(shape)] as const;
    this.states(planes[0]).select(0, 0).maskedFill_(start, 0);
    temporaries(() => {
      const current = planes.map((plane) => this.states(plane));
      const sources = planes.flatMap((plane) => [0, 1, 2].map((back) => this.states(plane, -back * direction)));
      const classes = this.states(this.classes);
      const skips = classes.ne(this.states(this.classes, -2 * direction));
      const lookUp = { dim: 1, fault: this.attrs.faults.label };
      for (let step = 0; step < time; step++) {
        const frame = direction === 1 ? step : time - 1 - step;
        temporaries(() => {
          const [emissions] = gatherOp([logProbs.select(0, frame), classes], lookUp);
          // No path starts past the first label, so a NaN there does not count.
          if (frame === 0 && width > 2) emissions.narrow(1, 2, width - 2).fill_(-Infinity);
          const inputs = [...sources.map((source) => source.select(0, step % rows)), emissions, skips, this.frames];
          const outputs = current.map((plane) => plane.select(0, (step + 1) % rows));
          runMap(advanceProgram(inputs), inputs, [frame], outputs);
          visit?.(frame, outputs, emissions);
        });
      }
    });
    return planes;
  }
}
