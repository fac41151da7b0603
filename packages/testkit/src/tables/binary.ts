/** Pointwise functions of several operands, with broadcasting and promotion. */
import type { Tensor } from '@sconce/core';
import { isFloating } from '@sconce/core/backend';
import { ALL, FLOATS, FULL, INTEGERS, NUMBERS, type RowOptions, row, withOptions } from '../case/case.js';
import {
  any,
  between,
  computed,
  edges,
  type Input,
  listed,
  longs,
  mask,
  nonzero,
  tied,
  typed,
} from '../case/inputs.js';
import { torch } from '../case/program.js';
import { POOLED, TAILS } from './sizes.js';

const ARITHMETIC = ['add', 'sub', 'mul', 'maximum', 'minimum'] as const;
const COMPARISONS = ['eq', 'ne', 'lt', 'le', 'gt', 'ge'] as const;
const LOGIC = ['logicalAnd', 'logicalOr', 'logicalXor', 'bitwiseAnd', 'bitwiseOr', 'bitwiseXor'] as const;

type Body = (a: Tensor, b: Tensor) => Tensor;
const DIVISIONS: Body[] = [
  (a, b) => a.div(b, { roundingMode: 'trunc' }),
  (a, b) => a.div(b, { roundingMode: 'floor' }),
  (a, b) => a.fmod(b),
  (a, b) => a.remainder(b),
];

/** Every pair of edge values. */
const pairs = (body: Body, options?: RowOptions, second = edges(12)) =>
  row([edges(12, 1), second], body, { dtypes: ALL, gradients: false, ...options });

const DIVISORS = computed('divisors', [8], (_, i, dtype) => {
  const value = [1, 2, 3, 7, 100, -1, -2, -7][i];
  return dtype === 'uint8' ? Math.abs(value) : value;
});

const BROADCASTS: [number[], number[]][] = [
  [[4, 5], [5]],
  [
    [4, 5],
    [4, 1],
  ],
  [
    [4, 1],
    [1, 5],
  ],
  [[], [3, 5]],
  [[3, 5], []],
  [
    [2, 1, 3, 1],
    [4, 1, 5],
  ],
  [
    [2, 3, 1, 2, 2, 3],
    [3, 2, 1, 2, 1],
  ],
  [[9, 33], [33]],
  [
    [33, 9],
    [33, 1],
  ],
];

const WIDE = (...shape: number[]): Input => typed('float64', any(...shape));

export const binary = [
  ...withOptions({ accuracy: 'exact', dtypes: ALL }, [
    ...ARITHMETIC.map((name) => row([any(3, 7), any(3, 7)], (a, b) => a[name](b))),
    ...[...COMPARISONS, ...LOGIC].map((name) => row([tied(3, 7), tied(7)], (a, b) => a[name](b))),
    ...ARITHMETIC.map((name) => pairs((a, b) => a[name](b), { signedZeros: name.length === 3 })),
    ...[...COMPARISONS, ...LOGIC].map((name) => pairs((a, b) => a[name](b))),
    row([any(3, 7), nonzero(3, 7)], (a, b) => a.div(b)),
    pairs((a, b) => a.div(b), { signedZeros: true }),
    ...DIVISIONS.flatMap((body) => [
      row([between(-9, 9, 3, 7), nonzero(7)], body, { dtypes: [...FULL, ...INTEGERS], accuracy: 'elementwise' }),
      row([between(-9, 9, 3, 8), DIVISORS], body, { dtypes: ['float16', 'bfloat16'], gradients: false }),
      pairs(body, { dtypes: INTEGERS }, DIVISORS),
      row([listed([[0], [5.5], [-5.5], [Infinity], [Number.NaN]]), listed([0, 2, -2, Infinity, -Infinity])], body, {
        dtypes: FULL,
        gradients: false,
      }),
    ]),

    // A JS number as an operand.
    ...[3, 0.5].flatMap((value) => [
      row([any(9)], (x) => x.add(value)),
      row([any(9)], (x) => x.mul(value)),
      row([tied(9)], (x) => x.ge(value - 1)),
    ]),
    row([any(9)], (x) => torch.sub(2, x), { dtypes: NUMBERS }),
    row([any(9)], (x) => x.div(4)),
    row([any(9)], (x) => x.remainder(-2), { dtypes: ['float32', 'int32', 'int64'] }),
    row([any(9)], (x) => x.mul(true)),
    row([edges(12)], (x) => x.add(9007199254740993n), { dtypes: ['int64'] }),
    row([edges(12)], (x) => x.eq(1152921504606846977n), { dtypes: ['int64'] }),
    row([edges(12)], (x) => [x.gt(-1), x.gt(300)], { dtypes: INTEGERS, departure: 'true-comparison' }),
    row([listed([0.1, 0.2])], (x) => x.eq(0.1), { dtypes: FLOATS }),

    row([mask(3, 7), any(3, 7), any(7)], (condition, a, b) => torch.where(condition, a, b)),
    row([any(3, 7), mask(3, 1), any()], (a, condition, b) => a.where(condition, b)),
    row([mask(12), edges(12)], (condition, x) => torch.where(condition, x, 1)),
    row([any(3, 7), mask(7)], (x, where) => x.maskedFill(where, 1)),
    row([any(3, 7), mask(3, 7), any()], (x, where, value) => x.maskedFill(where, value), { dtypes: FULL }),
    row([any(3, 7), mask(3, 7)], (x, where) => x.maskedFill(where, -Infinity), { dtypes: FLOATS }),
    ...[{ min: 0, max: 1 }, { min: 1 }, { max: 1 }, { min: 1, max: 0 }, { min: -0.5, max: 0.5 }].map((bounds) =>
      row([any(3, 7)], (x) => x.clamp(bounds), { dtypes: NUMBERS }),
    ),
    row([any(3, 7), between(-2, 0, 7), between(0, 2, 3, 1)], (x, min, max) => x.clamp({ min, max }), {
      dtypes: NUMBERS,
    }),
  ]),

  ...withOptions({ accuracy: 'exact' }, [
    // Gradients at ties.
    ...(['maximum', 'minimum'] as const).map((name) => row([tied(21), tied(21)], (a, b) => a[name](b))),
    row([tied(21)], (x) => x.clamp({ min: -1, max: 1 })),
    row([tied(40), tied(40), tied(40)], (x, min, max) => x.clamp({ min, max })),

    ...TAILS.map((n) =>
      row([any(n), any(n)], (a, b) => a.mul(b), { dtypes: ['float32', 'float64', 'int8'], variants: [] }),
    ),
    ...TAILS.map((n) => row([any(n), any(n)], (a, b) => a.lt(b), { variants: [] })),
    ...BROADCASTS.map(([left, right]) => row([any(...left), any(...right)], (a, b) => a.mul(b), { dtypes: FULL })),
    row([any(3, 7)], (x) => x.mul(x), { dtypes: FULL }),
    row([any(POOLED), any(POOLED)], (a, b) => a.add(b), { dtypes: ['float32', 'int64'] }),
    row([any(401, 307), any(307)], (a, b) => a.mul(b), { dtypes: ['float32', 'bfloat16'] }),
    row([any(401, 1), any(1, 307)], (a, b) => a.gt(b)),

    // Promotion, between tensors with dims and with a 0-d one.
    ...ALL.flatMap((other) => [
      row([tied(5), typed(other, tied(5))], (a, b) => a.add(b), { dtypes: ALL, variants: [] }),
      row([tied(5), typed(other, between(1, 1))], (a, b) => a.mul(b), {
        dtypes: ALL,
        variants: [],
        gradients: isFloating(other),
      }),
    ]),
    row([any(3, 7), WIDE(7)], (a, b) => a.mul(b)),
    row([typed('uint8', edges(12, 1)), edges(12)], (a, b) => a.lt(b), { dtypes: ['int8', 'int64', 'float16'] }),
  ]),

  ...withOptions({ accuracy: 'elementwise', dtypes: NUMBERS }, [
    row([between(0.5, 3, 3, 7), between(0, 3, 7)], (a, b) => a.pow(b)),
    pairs((a, b) => a.pow(b), { dtypes: FULL }),
    pairs((a, b) => a.pow(b), { dtypes: INTEGERS }, listed([0, 1, 2, 3, 7, 40])),
    row([listed([[-2], [-1], [1], [2]]), listed([-1, -2, -3])], (a, b) => a.pow(b), { dtypes: ['int32', 'int64'] }),
    row([listed([[0], [-2], [2]]), listed([0, 1, 2])], (a, b) => a.pow(b), { dtypes: FULL }),
    ...[0, 1, 2, 3, 4, 0.5, 1.5].map((exponent) => row([between(0.5, 3, 9)], (x) => x.pow(exponent))),
    ...[-0.5, -1, -2].map((exponent) => row([between(0.5, 3, 9)], (x) => x.pow(exponent), { dtypes: FLOATS })),
    row([between(0, 3, 9)], (x) => torch.pow(2, x)),
    row([nonzero(9)], (x) => torch.div(3, x)),
    row([any(9)], (x) => x.mul(0.1)),
  ]),

  ...(['add', 'sub'] as const).map((name) =>
    row([any(3, 7), any(7)], (a, b) => a[name](b, { alpha: 3 }), { dtypes: NUMBERS }),
  ),
  row([any(3, 7), any(7)], (a, b) => a.add(b, { alpha: -0.3 }), { dtypes: FULL }),
  row([any(3, 7), any(7)], (a, b) => a.logaddexp(b), { dtypes: ALL }),
  pairs((a, b) => a.logaddexp(b), { dtypes: FULL, accuracy: 'elementwise' }),
  row([between(-900, 900, 9), between(-900, 900, 9)], (a, b) => a.logaddexp(b), { dtypes: FULL }),

  row([any(3, 4), any(5)], (a, b) => a.add(b), { throws: 'ShapeError' }),
  row([any(3), any(3)], (a, b) => a.bitwiseAnd(b), { throws: 'DTypeError' }),
  row([longs([1, 2]), any(2)], (a, b) => a.add_(b), { throws: 'DTypeError', gradients: false }),
  row([any(3), any(3)], (a, b) => a.add_(b), { throws: 'AutogradError' }),
  row([any(3), any(3)], (a, b) => torch.where(a, a, b), { throws: 'DTypeError' }),
  ...DIVISIONS.map((body) => row([longs([4, 5]), longs([2, 0])], body, { throws: 'ArgumentError' })),
];
