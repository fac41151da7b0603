/** Pointwise functions of one tensor. */
import { ALL, FLOATS, FULL, type Row, type RowOptions, row, withOptions } from '../case/case.js';
import { any, between, edges, type Input, listed, nonzero } from '../case/inputs.js';
import { magnitudes } from './magnitudes.js';
import { POOLED, SOME_TAILS } from './sizes.js';

const positive = (...shape: number[]) => between(0.1, 9, ...shape);

/** Results that IEEE 754 fixes. */
const EXACT = [
  ...(['neg', 'abs', 'sign', 'square', 'relu', 'floor', 'ceil', 'round', 'trunc'] as const),
  ...(['logicalNot', 'bitwiseNot', 'isnan', 'isinf', 'isfinite'] as const),
];

/** The others, each with inputs from its domain. */
const ROUNDED = {
  ...{ exp: any, expm1: any, sin: any, cos: any, tanh: any, erf: any, sigmoid: any, reciprocal: nonzero },
  ...{ sqrt: positive, rsqrt: positive, log: positive, log1p: positive },
};

type Name = (typeof EXACT)[number] | keyof typeof ROUNDED;

const call = (name: Name, input: Input, options?: RowOptions) => row([input], (x) => x[name](), options);

function rowsOf(name: Name, domain: (...shape: number[]) => Input): Row[] {
  // PyTorch's own vector and scalar loops disagree on the sign of these zeros.
  const signedZeros = name !== 'relu' && name !== 'sign';
  return [
    call(name, domain(3, 7), { dtypes: ALL }),
    call(name, edges(12), { dtypes: ALL, gradients: false, signedZeros }),
  ];
}

const signed = (values: number[]) => listed([...values, ...values.map((value) => -value)]);

/** Around where exp overflows, turns subnormal and reaches 0 in each dtype. */
const EXP_LIMITS = signed([
  9.7, 11.08, 11.1, 16.6, 17.4, 87.3, 87.4, 88, 88.7, 88.73, 95, 103.2, 104.1, 708.3, 709.7, 709.8, 730, 745, 746, 1e4,
  1e30,
]);
const NEAR_ONE = signed([
  0.5,
  Math.SQRT1_2,
  0.999,
  0.9999999,
  1 - 1e-15,
  1,
  1 + 1e-15,
  1.0000001,
  1.001,
  Math.SQRT2,
  2,
]);
const TRANSCENDENTAL = ['exp', 'expm1', 'log', 'log1p', 'tanh', 'erf', 'sin', 'cos', 'sqrt'] as const;

export const unary = [
  ...withOptions(
    { accuracy: 'exact' },
    EXACT.flatMap((name) => rowsOf(name, any)),
  ),
  ...withOptions({ accuracy: 'exact', dtypes: FLOATS, signedZeros: true }, [
    ...(['round', 'floor', 'ceil', 'trunc'] as const).map((name) =>
      call(name, signed([0.25, 0.49999997, 0.5, 1.5, 2.5, 1023.5, 8388607.5, 8388609, 3e9, 4503599627370495.5, 1e19])),
    ),
  ]),
  // The gradient at a kink.
  ...(['abs', 'relu', 'sign'] as const).map((name) =>
    call(name, listed([-1, -0, 0, 1, Infinity]), { accuracy: 'exact' }),
  ),

  ...withOptions({ accuracy: 'elementwise' }, [
    ...Object.entries(ROUNDED).flatMap(([name, domain]) => rowsOf(name as Name, domain)),
    ...SOME_TAILS.flatMap((length) =>
      (['exp', 'neg'] as const).map((name) => call(name, any(length), { dtypes: FULL })),
    ),
    ...(['exp', 'tanh', 'relu'] as const).map((name) => call(name, any(POOLED))),
    call('log', positive(301, 499), { dtypes: ['float64'] }),
  ]),

  ...withOptions({ accuracy: 'elementwise', gradients: false, dtypes: FLOATS, variants: [] }, [
    ...TRANSCENDENTAL.flatMap((name) => [
      call(name, magnitudes(-149, 127, 92), { dtypes: ['float32', 'bfloat16'] }),
      call(name, magnitudes(-1074, 1023, 92), { dtypes: ['float64'] }),
      call(name, magnitudes(-12, 6, 108), { dtypes: ['float32', 'float64', 'float16'] }),
      // Every element is compared, through the minimal backend.
      call(name, between(name.startsWith('log') ? 0 : -10, 10, 5003), { dtypes: FULL }),
    ]),
    ...(['exp', 'expm1', 'tanh'] as const).map((name) => call(name, EXP_LIMITS)),
    ...(['log', 'log1p'] as const).map((name) => call(name, NEAR_ONE)),
    call('sigmoid', signed([1e-8, 5, 17, 44, 80, 1e4])),
  ]),
];
