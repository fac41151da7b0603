/** CTCLoss and its decoder. */
import type { nn as Modules, Tensor } from '@sconce/core';
import { FLOATS, FULL, moduleRow, type Row, type RowOptions, row, withOptions } from '../case/case.js';
import { any, between, computed, type Input, listed, longs, tied, typed } from '../case/inputs.js';
import { torch } from '../case/program.js';
import { type Random, seeded } from '../case/random.js';
import { logProbs, REDUCTIONS } from './losses.js';

const { nn } = torch;

/** The arguments of one call. */
export interface CtcCall extends Modules.functional.CTCLossFuncOptions {
  input: Input;
  targets: Input;
  frames: number[];
  lengths: number[];
  /** The dtype of the lengths. Without it they are arrays. */
  lengthsAs?: 'int32' | 'int64';
  /** Set if the input goes through a log-softmax first. Only then is PyTorch's own gradient the reference. */
  logits?: boolean;
}

/** The module form and the functional form. */
export function ctcRows(
  { input, targets, frames, lengths, lengthsAs, logits, ...given }: CtcCall,
  extra?: RowOptions,
): Row[] {
  const shape = input.shape.length === 2 ? [] : [frames.length];
  const inputs = [
    input,
    targets,
    ...(lengthsAs ? [frames, lengths].map((list) => typed(lengthsAs, listed(list, shape))) : []),
  ];
  const args = (...[x, y, a, b]: Tensor[]) => [logits ? x.logSoftmax(-1) : x, y, a ?? frames, b ?? lengths] as const;
  const options: RowOptions = { order: 1, variants: [], departure: logits ? undefined : 'ctc-derivative', ...extra };
  const spec = { build: () => new nn.CTCLoss(given), printed: 'torch::nn::CTCLoss()' };
  return [
    moduleRow(spec, inputs, (loss, ...tensors) => loss.forward(...args(...tensors)), options),
    row(inputs, (...tensors) => nn.functional.ctcLoss(...args(...tensors), given), options),
  ];
}

/** Labels below `classes` that are not `blank`. */
function labels(classes: number, blank: number, ...shape: number[]): Input {
  return typed(
    'int64',
    computed(`labels below ${classes}`, shape, (random) => (blank + random.integer(1, classes - 1)) % classes),
  );
}

function randomCall(random: Random): CtcCall {
  const [time, classes] = [random.pick([1, 2, 3, 5, 7, 9, 17]), random.pick([2, 3, 5, 9, 17])];
  const form = random.pick(['padded', 'padded', 'concatenated', 'concatenated', 'unbatched']);
  const batch = form === 'unbatched' ? 1 : random.pick([1, 2, 3, 5]);
  const blank = random.pick([0, classes - 1, random.integer(0, classes - 1)]);
  const frames = Array.from({ length: batch }, () => (random.flag() ? time : random.integer(1, time)));
  // Now and then a target is too long for its frames.
  const lengths = frames.map((count) =>
    random.integer(0, random.integer(0, 5) === 0 ? count + 1 : Math.ceil(count / 2)),
  );
  const shape =
    form === 'padded' ? [batch, Math.max(...lengths) + random.integer(1, 2)] : [lengths.reduce((a, b) => a + b)];
  const logits = random.flag();
  return {
    input: (logits ? any : logProbs)(...(form === 'unbatched' ? [time, classes] : [time, batch, classes])),
    targets: typed(random.pick(['int64', 'int32']), labels(classes, blank, ...shape)),
    ...{ frames, lengths, logits, blank, lengthsAs: random.pick([undefined, 'int64', 'int32']) },
    ...{ reduction: random.pick(REDUCTIONS), zeroInfinity: random.flag() },
  };
}

const BATCH: CtcCall = {
  input: logProbs(6, 2, 4),
  targets: longs([
    [1, 1, 3],
    [2, 3, 0],
  ]),
  frames: [6, 4],
  lengths: [3, 2],
};

/** In each frame one class is far likelier than the rest, so that a product of probabilities would underflow. */
const sharp = (time: number) =>
  computed('sharp', [time, 1, 4], (random, i) => (i % 4 === Math.floor(i / 1000) % 4 ? 12 : random.between(-9, -3)));

const many = (count: number, at: (i: number) => number) => Array.from({ length: count }, (_, i) => at(i));

export const ctc = withOptions({ dtypes: FULL }, [
  ...REDUCTIONS.flatMap((reduction) =>
    [true, false].flatMap((logits) => ctcRows({ ...BATCH, reduction, logits }, { dtypes: FLOATS })),
  ),
  ...seeded('ctc', 80, (random) => random.pick(ctcRows(randomCall(random)))),
  ...ctcRows({ ...BATCH, targets: longs([1, 1, 3, 2, 3]) }, { name: 'concatenated targets' }),
  // Padding holds anything, and gets no gradient.
  ...ctcRows({
    ...BATCH,
    input: computed('with NaN padding', [6, 2, 4], (random, i) =>
      i >= 32 && i % 8 >= 4 ? Number.NaN : random.between(-6, 0),
    ),
    targets: longs([
      [1, 1, 3],
      [2, 3, -7],
    ]),
    lengthsAs: 'int64',
  }),
  // The states of one sample fill several vectors.
  ...[8, 17].map((length) => {
    const time = 2 * length + 1;
    return ctcRows({
      input: any(time, 1, 6),
      targets: labels(6, 0, 1, length),
      frames: [time],
      lengths: [length],
      logits: true,
    })[1];
  }),
  ctcRows({ input: between(-90, 0, 9, 2, 4), targets: labels(4, 0, 2, 3), frames: [9, 8], lengths: [3, 3] })[1],
  ctcRows(
    { input: sharp(3001), targets: labels(4, 0, 1, 5), frames: [3001], lengths: [5], logits: true },
    { name: 'thousands of sharp frames' },
  )[1],
  ctcRows(
    {
      input: any(23, 67, 40),
      targets: labels(40, 0, 67, 11),
      frames: many(67, (i) => 23 - (i % 5)),
      lengths: many(67, (i) => i % 12),
      logits: true,
    },
    { name: 'a batch for a worker pool', dtypes: ['float32'] },
  )[1],

  ...withOptions({ dtypes: ['float32'] }, [
    ...([undefined, 'int64'] as const).flatMap((lengthsAs) =>
      [
        { frames: [7, 4] },
        { frames: [6, -1] },
        { lengths: [4, 2] },
        { lengths: [3, -1] },
        { targets: longs([1, 1, 3, 2]) },
      ].map((change) => ctcRows({ ...BATCH, lengthsAs, ...change }, { throws: 'IndexError' })[1]),
    ),
    ...[4, -1, 2 ** 32 + 1].map(
      (bad) =>
        ctcRows(
          {
            ...BATCH,
            targets: longs([
              [1, 1, 3],
              [2, bad, 0],
            ]),
          },
          { throws: 'IndexError', departure: 'refuses' },
        )[1],
    ),
    ...ctcRows({ ...BATCH, blank: 4 }, { throws: 'ArgumentError' }),
    ...ctcRows({ ...BATCH, frames: [6] }, { throws: 'ShapeError' }),
  ]),

  ...withOptions({ reads: 'async', accuracy: 'exact', gradients: false, variants: [] }, [
    row([any(17, 3, 3)], (x) => torch.ctc.greedyDecode(x)),
    row([tied(17, 3)], (x) => torch.ctc.greedyDecode(x, { blank: 2 })),
    row([any(9, 3, 4), longs([9, 0, 5])], (x, inputLengths) => torch.ctc.greedyDecode(x, { inputLengths, blank: 1 })),
  ]),
  ...withOptions({ reads: 'async', dtypes: ['float32'], gradients: false, variants: [] }, [
    row([any(5, 3)], (x) => torch.ctc.beamSearchDecode(x, { blank: 1, beamWidth: 99, nbest: 3 })),
    row([any(6, 3), longs([1, 1, 2])], (x, targets) => torch.ctc.forcedAlign(x, targets)),
  ]),
]);
