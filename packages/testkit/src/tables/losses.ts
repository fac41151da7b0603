/** NLLLoss and KLDivLoss. */
import type { nn as Modules } from '@sconce/core';
import { FLOATS, FULL, moduleRow, type Row, type RowOptions, row, withOptions } from '../case/case.js';
import { any, between, computed, constant, type Input, indices, listed, longs, typed } from '../case/inputs.js';
import { torch } from '../case/program.js';
import { seeded } from '../case/random.js';
import { SOME_TAILS } from './sizes.js';

const { nn } = torch;
const F = nn.functional;

/** The reductions that every loss has. */
export const REDUCTIONS = ['none', 'mean', 'sum'] as const;

/** Values that could be log-probabilities. No loss needs them to add up to 1. */
export const logProbs = (...shape: number[]): Input => between(-6, 0, ...shape);

type NllOptions = Omit<Modules.functional.NLLLossFuncOptions, 'weight'>;

/** The module form and the functional form. `inputs` are the input, the target and perhaps the weight. */
export function nllRows([input, target, weight]: Input[], given: NllOptions = {}, options?: RowOptions): Row[] {
  const inputs = weight ? [input, target, constant(weight)] : [input, target];
  return [
    moduleRow(
      { build: (_x, _y, weight) => new nn.NLLLoss({ ...given, weight }), printed: 'torch::nn::NLLLoss()' },
      inputs,
      (loss, x, y) => loss.forward(x, y),
      options,
    ),
    row(inputs, (x, y, weight) => F.nllLoss(x, y, { ...given, weight }), options),
  ];
}

/** The module form and the functional form. */
export function klRows(inputs: Input[], given: Modules.functional.KLDivFuncOptions = {}, options?: RowOptions): Row[] {
  return [
    moduleRow(
      { build: () => new nn.KLDivLoss(given), printed: 'torch::nn::KLDivLoss()' },
      inputs,
      (loss, x, y) => loss.forward(x, y),
      options,
    ),
    row(inputs, (x, y) => F.klDiv(x, y, given), options),
  ];
}

const weights = (classes: number) => between(0.2, 3, classes);
const probabilities = (...shape: number[]) => between(0.05, 1, ...shape);

const randomNll = seeded('nll', 48, (random) => {
  const classes = random.pick([1, 2, 3, 5, 17, 33]);
  const [batch, ...extra] = Array.from({ length: random.pick([1, 1, 2, 3]) }, (_, d) =>
    random.pick(d === 0 ? SOME_TAILS : [1, 2, 3, 5]),
  );
  const ignoreIndex = random.pick([undefined, 0, classes - 1, classes + 7, -1]);
  const draw: Input['draw'] = (r) => (r.integer(0, 4) === 0 ? (ignoreIndex ?? -100) : r.integer(0, classes - 1));
  const target = typed(random.pick(['int64', 'int64', 'int32']), computed('some ignored', [batch, ...extra], draw));
  const inputs = [logProbs(batch, classes, ...extra), target, ...(random.flag() ? [weights(classes)] : [])];
  return random.pick(
    nllRows(inputs, { reduction: random.pick(REDUCTIONS), ignoreIndex }, { variants: ['non-finite'] }),
  );
});

const randomKl = seeded('kl', 40, (random) => {
  const shape = Array.from({ length: random.integer(1, 3) }, (_, d) =>
    random.pick(d === 0 ? SOME_TAILS : [1, 2, 4, 7]),
  );
  const logTarget = random.flag();
  const stretched = () => (random.integer(0, 4) === 0 ? shape.map((size) => (random.flag() ? 1 : size)) : shape);
  const inputs = [logProbs(...stretched()), (logTarget ? logProbs : probabilities)(...stretched())];
  return random.pick(
    klRows(inputs, { reduction: random.pick([...REDUCTIONS, 'batchmean']), logTarget }, { variants: [] }),
  );
});

export const losses = withOptions({ dtypes: FULL }, [
  ...REDUCTIONS.flatMap((reduction) => [
    ...nllRows(
      [logProbs(5, 3), indices(3, 5), weights(3)],
      { reduction },
      { dtypes: FLOATS, variants: ['non-finite'] },
    ),
    ...nllRows([logProbs(4), indices(4), weights(4)], { reduction }, { variants: [] }),
    ...nllRows([logProbs(0, 3), indices(3, 0)], { reduction }, { variants: [] }),
    row([logProbs(2, 4, 5, 3), indices(3, 2, 4, 5)], (x, y) => F.nllLoss(x.permute([0, 3, 1, 2]), y, { reduction }), {
      variants: ['empty'],
    }),
    // What an ignored row holds does not matter.
    ...nllRows(
      [
        listed([
          [-1, -2],
          [Number.NaN, -Infinity],
        ]),
        longs([1, -100]),
      ],
      { reduction },
    ),
  ]),
  ...nllRows([logProbs(5, 3), typed('uint8', indices(3, 5))], {}, { variants: [] }),
  ...randomNll,
  row([any(9, 5), indices(5, 9)], (x, y) => F.nllLoss(x.logSoftmax(1), y), { variants: [] }),
  ...withOptions({ dtypes: ['float32'] }, [
    nllRows([logProbs(50_021, 3), indices(3, 50_021), weights(3)])[1],
    nllRows([logProbs(3, 5, 89, 97), indices(5, 3, 89, 97)], { reduction: 'none' })[1],
    // The total weight is past float16's largest value.
    nllRows([logProbs(70_001, 1), indices(1, 70_001)], {}, { dtypes: ['float16'], gradients: false })[1],
    ...[2, -1, 2 ** 32].flatMap((bad) =>
      REDUCTIONS.map(
        (reduction) => nllRows([logProbs(2, 2), longs([0, bad])], { reduction }, { throws: 'IndexError' })[1],
      ),
    ),
    ...nllRows([logProbs(3, 2), indices(2, 4)], {}, { throws: 'ShapeError' }),
    ...nllRows([logProbs(3, 2), indices(2, 3), weights(3)], {}, { throws: 'ShapeError' }),
    ...nllRows([logProbs(3, 2), constant(between(0, 1, 3))], {}, { throws: 'DTypeError' }),
  ]),

  ...([...REDUCTIONS, 'batchmean'] as const).flatMap((reduction) => [
    ...klRows([logProbs(3, 7), probabilities(3, 7)], { reduction }, { dtypes: FLOATS }),
    ...klRows(
      [logProbs(3, 7), logProbs(3, 7)],
      { reduction, logTarget: true },
      { dtypes: FLOATS, variants: ['empty', '0-d'] },
    ),
    klRows(
      [
        logProbs(2, 3),
        listed([
          [0, 0.5, 0.5],
          [1, 0, 0],
        ]),
      ],
      { reduction },
      { departure: 'kl-masked', variants: [] },
    )[1],
  ]),
  ...randomKl,
  ...klRows([logProbs(2), listed([-0.5, 1])], { reduction: 'none' }, { gradients: false, variants: [] }),
  ...klRows([logProbs(3, 4), typed('float64', probabilities(3, 4))], {}, { dtypes: ['float32'], variants: [] }).slice(
    1,
  ),
  ...withOptions({ dtypes: ['float32'] }, [
    klRows([logProbs(257, 509), constant(probabilities(257, 509))], { reduction: 'batchmean' })[1],
    ...klRows([logProbs(3, 4), probabilities(3, 5)], {}, { throws: 'ShapeError' }),
  ]),
]);
