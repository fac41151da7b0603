/** AdaptiveLogSoftmaxWithLoss. */
import type { nn as Modules, Tensor } from '@sconce/core';
import { FLOATS, FULL, type ModuleSpec, moduleRow, type Row, type RowOptions, row, withOptions } from '../case/case.js';
import { any, between, type Input, indices, longs, typed } from '../case/inputs.js';
import { torch } from '../case/program.js';
import { type Random, seeded } from '../case/random.js';
import { printedLinear, printedTree } from './layers.js';

const { nn } = torch;

/** The arguments of the module's constructor. */
export interface AdaptiveShape {
  features: number;
  classes: number;
  cutoffs: number[];
  divValue?: number;
  headBias?: boolean;
}

function specOf({
  features,
  classes,
  cutoffs,
  divValue,
  headBias,
}: AdaptiveShape): Required<ModuleSpec<Modules.AdaptiveLogSoftmaxWithLoss>> {
  const head = cutoffs[0] + cutoffs.length;
  const tails = cutoffs.map((first, i) => ({
    width: Math.floor(features / (divValue ?? 4) ** (i + 1)),
    size: (cutoffs[i + 1] ?? classes) - first,
  }));
  const state: Record<string, Input> = { 'head.weight': between(-1, 1, head, features) };
  if (headBias) state['head.bias'] = any(head);
  for (const [i, { width, size }] of tails.entries()) {
    state[`tail.${i}.0.weight`] = between(-1, 1, width, features);
    state[`tail.${i}.1.weight`] = between(-1, 1, size, width);
  }
  const printedTails = tails.map(({ width, size }) =>
    printedTree('Sequential', [printedLinear(features, width, false), printedLinear(width, size, false)]),
  );
  return {
    build: () => new nn.AdaptiveLogSoftmaxWithLoss(features, classes, cutoffs, { divValue, headBias }),
    state,
    printed: printedTree('AdaptiveLogSoftmaxWithLoss', {
      head: printedLinear(features, head, headBias ?? false),
      tail: printedTree('ModuleList', printedTails),
    }),
  };
}

/** The module form and the functional form. */
export function adaptiveRows(shape: AdaptiveShape, target: Input, extra?: RowOptions): Row[] {
  const spec = specOf(shape);
  const inputs = [any(...target.shape, shape.features), target];
  const options: RowOptions = { departure: 'zero-gradient', variants: [], ...extra };
  const functional = (x: Tensor, y: Tensor, headWeight: Tensor, ...rest: Tensor[]) => {
    const headBias = shape.headBias ? rest.shift() : undefined;
    const tails = shape.cutoffs.map((_, i) => [rest[2 * i], rest[2 * i + 1]] as const);
    return nn.functional.adaptiveLogSoftmaxWithLoss(x, y, headWeight, tails, shape.cutoffs, { headBias });
  };
  return [
    moduleRow(spec, inputs, (module, x, y) => module.forward(x, y), options),
    row([...inputs, ...Object.values(spec.state)], functional, options),
  ];
}

function inference(shape: AdaptiveShape, batch: number, options?: RowOptions): Row {
  return moduleRow(specOf(shape), [any(batch, shape.features)], (module, x) => [module.logProb(x), module.predict(x)], {
    variants: [],
    ...options,
  });
}

function randomShape(random: Random): AdaptiveShape {
  const ends = [random.integer(1, 5)];
  for (let count = random.integer(1, 3); count > 0; count--)
    ends.push(ends[ends.length - 1] + random.pick([1, 2, 3, 5, 9, 17]));
  const divValue = random.pick([undefined, 2, 2, 1.5, 1, 0.75]);
  return {
    features: random.pick([3, 5, 8, 17]),
    classes: ends.pop() as number,
    cutoffs: ends,
    divValue,
    headBias: random.flag(),
  };
}

const SMALL: AdaptiveShape = { features: 8, classes: 10, cutoffs: [4, 8], divValue: 2, headBias: true };

export const adaptive = withOptions({ dtypes: FULL }, [
  ...adaptiveRows(SMALL, longs([0, 3, 4, 7, 8, 9]), { dtypes: FLOATS }),
  ...[1, 5, 9].flatMap((target) => adaptiveRows(SMALL, longs(target))),
  ...adaptiveRows(SMALL, indices(10, 7), { dtypes: ['float32'], variants: ['empty'] }),
  inference(SMALL, 5, { variants: ['empty'] }),
  ...seeded('adaptive', 32, (random) => {
    const shape = randomShape(random);
    const target = typed(
      random.pick(['int64', 'int64', 'int32']),
      indices(shape.classes, random.pick([1, 2, 3, 5, 17, 33])),
    );
    return random.pick(adaptiveRows(shape, target));
  }),
  ...seeded('adaptive inference', 10, (random) => inference(randomShape(random), random.pick([1, 3, 9]))),

  ...withOptions({ dtypes: ['float32'] }, [
    adaptiveRows({ features: 32, classes: 1201, cutoffs: [50, 400] }, indices(1201, 131), {
      allocatesUnder: 131 * 1201,
    })[1],
    ...[10, -1].flatMap((bad) => adaptiveRows(SMALL, longs([0, bad]), { throws: 'IndexError' })),
    moduleRow(specOf(SMALL), [any(3, 8), indices(10, 2)], (module, x, y) => module.forward(x, y), {
      throws: 'ShapeError',
    }),
    moduleRow(specOf(SMALL), [any(3, 7), indices(10, 3)], (module, x, y) => module.forward(x, y), {
      throws: 'ShapeError',
    }),
  ]),
]);
