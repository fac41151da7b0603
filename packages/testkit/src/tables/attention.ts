/** `scaledDotProductAttention`, and MultiheadAttention with its functional form. */
import type { nn as Modules } from '@sconce/core';
import { FLOATS, FULL, type Row, type RowOptions, row, withOptions } from '../case/case.js';
import { any, between, computed, constant, type Input, mask, typed } from '../case/inputs.js';
import { torch } from '../case/program.js';

const { nn } = torch;
const F = nn.functional;

type Attend = Modules.functional.ScaledDotProductAttentionFuncOptions;
type Sizes = readonly [batch: number, heads: number, queries: number, keys: number, width: number];

function attend(inputs: readonly Input[], given: Attend = {}, options?: RowOptions): Row {
  return row(inputs, (q, k, v, attnMask) => F.scaledDotProductAttention(q, k, v, { ...given, attnMask }), options);
}

function operands([batch, heads, queries, keys, width]: Sizes, groups = heads, valueWidth = width): Input[] {
  return [any(batch, heads, queries, width), any(batch, groups, keys, width), any(batch, groups, keys, valueWidth)];
}

/** A float mask with -inf at the positions that `hidden` picks. */
function hiding(label: string, rows: number, columns: number, hidden: (i: number, j: number) => boolean): Input {
  return computed(label, [rows, columns], (random, at) =>
    hidden(Math.floor(at / columns), at % columns) ? -Infinity : random.between(-2, 2),
  );
}

function dropping(inputs: readonly Input[], given: Attend, options?: RowOptions): Row {
  const body = (q: never, k: never, v: never, attnMask: never) => {
    torch.manualSeed(3);
    return F.scaledDotProductAttention(q, k, v, { ...given, attnMask });
  };
  return row(inputs, body as never, { accuracy: 'seeded', ...options });
}

const SMALL: Sizes = [2, 2, 3, 5, 4];
const small = operands(SMALL);
const DEAD_ROW = hiding('with a row of -inf', 3, 5, (i, j) => i === 1 || j === 2);
const ODD: readonly Sizes[] = [
  [1, 2, 33, 2, 5],
  [2, 2, 17, 67, 7],
  [1, 2, 70, 41, 16],
  [1, 1, 131, 133, 33],
];

const dotProduct = withOptions({ variants: [] }, [
  attend(small, {}, { dtypes: FLOATS, variants: ['empty'] }),
  attend([any(2, 2, 3, 4), any(2, 2, 0, 4), any(2, 2, 0, 4)]),
  attend(small, { isCausal: true }, { dtypes: FULL }),
  attend(operands([1, 2, 6, 3, 4]), { isCausal: true, scale: 0.3 }),
  attend(small, { scale: -0.7 }),
  attend(operands(SMALL, 2, 7), {}, { dtypes: FULL }),
  attend(operands([2, 6, 3, 5, 4], 2), { enableGqa: true }, { dtypes: FULL }),
  attend(operands([1, 4, 5, 5, 3], 1), { enableGqa: true, isCausal: true }),
  attend([any(6, 3, 4), any(2, 5, 4), any(3, 5, 2)], { enableGqa: true }),

  attend([...small, mask(2, 2, 3, 5)], {}, { dtypes: FLOATS }),
  ...[mask(3, 5), mask(2, 1, 1, 5), mask(2, 3, 1)].map((given) => attend([...small, given])),
  attend([...small, mask(3, 5)], { isCausal: true }),
  attend([...small, constant(any(2, 1, 3, 5))], {}, { dtypes: FLOATS }),
  attend([...small, constant(typed('float32', any(3, 5)))], {}, { dtypes: ['float16'] }),
  ...[any(2, 2, 3, 5), any(2, 1, 5)].map((given) => attend([...small, given], {}, { dtypes: FULL })),
  ...[DEAD_ROW, constant(DEAD_ROW)].map((given) => attend([...small, given])),

  attend([any(3, 4), any(5, 4), any(5, 2), mask(5)]),
  attend([any(2, 3, 4), any(2, 5, 4), any(2, 5, 4), any(2, 3, 5)]),
  attend([any(2, 1, 3, 4), any(3, 5, 4), any(2, 1, 5, 4)]),
  attend([any(2, 3, 2, 3, 4), any(3, 2, 5, 4), any(2, 1, 2, 5, 4), any(3, 1, 3, 5)]),
  row([any(2, 5, 3, 2, 4)], (packed) => {
    const heads = packed.permute([2, 0, 3, 1, 4]);
    return F.scaledDotProductAttention(heads.select(0, 0), heads.select(0, 1), heads.select(0, 2), { isCausal: true });
  }),

  ...ODD.flatMap((sizes) => [attend(operands(sizes)), attend(operands(sizes), { isCausal: true })]),
  attend(operands([1, 4, 45, 50, 64], 2, 24), { enableGqa: true }),
  attend(operands([1, 1, 9, 20, 160])),
  attend(operands([1, 1, 1, 2, 1])),
  attend(operands([2, 3, 1, 37, 8])),
  attend([...operands([2, 2, 35, 70, 8]), mask(2, 1, 35, 70)]),
  attend([...operands([1, 1, 20, 150, 8]), constant(hiding('hiding the first keys', 20, 150, (i, j) => j < 8 * i))]),
  attend([between(-30, 30, 1, 1, 9, 8), any(1, 1, 140, 8), any(1, 1, 140, 8)]),

  dropping(small, { dropoutP: 0.3 }, { dtypes: FULL }),
  dropping(operands([2, 4, 19, 37, 8], 2), { dropoutP: 0.5, isCausal: true, enableGqa: true }),
  dropping([...operands([1, 2, 70, 67, 5]), mask(70, 67)], { dropoutP: 0.1 }),
  attend(small, { dropoutP: 1 }),

  attend([any(3, 4), any(5, 3), any(5, 4)], {}, { throws: 'ShapeError' }),
  attend([any(3, 4), any(5, 4), any(4, 4)], {}, { throws: 'ShapeError' }),
  attend(operands([1, 4, 3, 5, 4], 2), {}, { throws: 'ShapeError' }),
  attend(operands([1, 4, 3, 5, 4], 3), { enableGqa: true }, { throws: 'ShapeError' }),
  attend([...small, mask(5, 3)], {}, { throws: 'ShapeError' }),
  attend([...small, typed('int64', mask(3, 5))], {}, { throws: 'DTypeError' }),
  attend(small, { dropoutP: 1.5 }, { throws: 'ArgumentError' }),
]);

export const attention = [...dotProduct];
