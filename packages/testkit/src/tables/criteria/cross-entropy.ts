/** CrossEntropyLoss. */
import type { nn as Modules } from '@sconce/core';
import { FLOATS, FULL, moduleRow, type RowOptions, row, withOptions } from '../../case/case.js';
import { any, between, computed, constant, type Input, indices, listed, longs, typed } from '../../case/inputs.js';
import { torch } from '../../case/program.js';
import { seeded } from '../../case/random.js';
import { REDUCTIONS } from '../losses.js';

const { nn } = torch;

type Given = Omit<Modules.functional.CrossEntropyFuncOptions, 'weight'>;

const call = (inputs: Input[], given: Given = {}, options?: RowOptions) =>
  row(inputs, (x, y, weight) => nn.functional.crossEntropy(x, y, { ...given, weight }), options);
const weights = (classes: number) => constant(between(0.2, 3, classes));

const randomClasses = seeded('cross-entropy', 24, (random) => {
  const classes = random.pick([1, 2, 5, 9, 17, 35]);
  const [batch, ...extra] = Array.from({ length: random.pick([1, 1, 2, 3]) }, () => random.pick([1, 2, 3, 5]));
  const ignoreIndex = random.pick([undefined, 0, classes + 7]);
  const draw: Input['draw'] = (r) => (r.integer(0, 4) === 0 ? (ignoreIndex ?? -100) : r.integer(0, classes - 1));
  const target = typed(random.pick(['int64', 'int32']), computed('some ignored', [batch, ...extra], draw));
  return call([any(batch, classes, ...extra), target, ...(random.flag() ? [weights(classes)] : [])], {
    reduction: random.pick(REDUCTIONS),
    ignoreIndex,
    labelSmoothing: random.pick([0, 0.2]),
  });
});

export const crossEntropy = withOptions({ variants: [] }, [
  call([any(5, 3), indices(3, 5)], {}, { dtypes: FLOATS, variants: ['empty', 'non-finite'] }),
  ...REDUCTIONS.flatMap((reduction) => [
    moduleRow(
      {
        build: (_x, _y, weight) => new nn.CrossEntropyLoss({ weight, ignoreIndex: 1, reduction, labelSmoothing: 0.1 }),
        printed: 'torch::nn::CrossEntropyLoss()',
      },
      [any(5, 3), longs([0, 1, 2, 2, 0]), weights(3)],
      (loss, x, y) => loss.forward(x, y),
      { dtypes: FULL },
    ),
    call([any(4), indices(4), weights(4)], { reduction, labelSmoothing: 0.3 }),
    call([any(2, 3), longs([-100, -100])], { reduction }),
    call([any(2, 3, 2), between(0, 1, 2, 3, 2), between(0.2, 3, 3)], { reduction, labelSmoothing: 0.2 }),
  ]),
  call([any(3, 4), between(0, 1, 3, 4)], {}, { dtypes: FLOATS, variants: ['empty'] }),
  call([any(4), between(0, 1, 4)], { reduction: 'none' }),
  call([any(5, 3), indices(3, 5), weights(3)], { labelSmoothing: 1 }, { dtypes: ['bfloat16'] }),
  call([listed([10_000, 10_001, -Infinity], [1, 3]), longs([0])]),
  ...randomClasses,
  call([any(67, 1031), indices(1031, 67)]),
  call([any(2, 5, 31, 37), indices(5, 2, 31, 37), weights(5)], { labelSmoothing: 0.1 }),
  ...[2, -1].map((bad) => call([any(2, 2), longs([0, bad])], {}, { throws: 'IndexError' })),
  call([any(3, 2), indices(2, 4)], {}, { throws: 'ShapeError' }),
  call([any(3, 2), between(0, 1, 3, 2), weights(3)], {}, { throws: 'ShapeError' }),
  call([any(3, 2), constant(between(0, 1, 3))], {}, { throws: 'DTypeError' }),
  call([any(3, 2), between(0, 1, 3, 2)], { ignoreIndex: 0 }, { throws: 'ArgumentError' }),
  call([any(3, 2), indices(2, 3)], { labelSmoothing: 1.5 }, { throws: 'ArgumentError' }),
]);
