/** Pointwise functions beyond the IR's own operators. */
import type { Tensor } from '@sconce/core';
import { ALL, FLOATS, FULL, INTEGERS, NUMBERS, type RowOptions, row, withOptions } from '../../case/case.js';
import { any, between, edges, type Input, listed, nonzero, tied, typed } from '../../case/inputs.js';
import { torch } from '../../case/program.js';
import { magnitudes } from '../magnitudes.js';

const unit = between(-1, 1, 9);
const positive = between(0.1, 9, 9);

/** Each with inputs from its domain. Their error is relative to each element. */
const ROUNDED = {
  ...{ log2: positive, log10: positive, exp2: any(9), tan: any(9), asin: unit, acos: unit, atan: any(9) },
  ...{ sinh: any(9), cosh: any(9), asinh: any(9), acosh: between(1, 9, 9), atanh: unit, erfc: any(9), erfinv: unit },
  ...{ deg2rad: any(9), rad2deg: any(9) },
};

/** These cross zero by cancellation, so their error is relative to the values around. */
const CANCELLING = { lgamma: between(0.1, 14, 9), logit: between(0, 1, 9), sinc: listed([0, 1, 2]) };

const EXACT = { frac: any(9), signbit: any(9), isposinf: edges(12), isneginf: edges(12), nanToNum: edges(12) };

type Name = keyof typeof ROUNDED | keyof typeof CANCELLING | keyof typeof EXACT;

const call = (name: string, input: Input, options?: RowOptions) => row([input], (x) => x[name as Name](), options);
const everywhere = (domains: Record<string, Input>) =>
  Object.entries(domains).map(([name, domain]) => call(name, domain, { dtypes: NUMBERS }));
const atEdges = (names: string[]) => names.map((name) => call(name, edges(12), { dtypes: FULL, gradients: false }));

/** Every pair of edge values. */
const pairs = (body: (a: Tensor, b: Tensor) => Tensor, options?: RowOptions) =>
  row([edges(12, 1), edges(12)], body, { dtypes: FULL, gradients: false, ...options });

const COUNTS = listed([0, 1, 5, 7, 8, 15, 30, 31, 32, 62, 63, 64, 100]);

export const functions = withOptions({ variants: [] }, [
  ...withOptions({ accuracy: 'elementwise' }, [
    ...everywhere(ROUNDED),
    ...atEdges([...Object.keys(ROUNDED).filter((name) => !/deg/.test(name)), 'logit']),
    ...Object.keys(ROUNDED).map((name) => call(name, magnitudes(-30, 9, 78), { dtypes: FULL, gradients: false })),
    ...['asin', 'acos', 'atanh', 'erfinv'].map((name) =>
      call(name, listed([0.9, -0.999, 0.99999, -0.9999999]), { dtypes: FULL, gradients: false }),
    ),
    ...['sinh', 'cosh'].map((name) => call(name, listed([39, -41, 89, -89.3, 90]), { gradients: false })),
    row([any(3, 4), nonzero(4)], (a, b) => a.atan2(b), { dtypes: NUMBERS }),
    row([any(3, 4), nonzero(4)], (a, b) => a.hypot(b), { dtypes: NUMBERS }),
    row([any(3, 4), between(1, 9, 4)], (a, b) => a.xlogy(b), { dtypes: NUMBERS }),
    pairs((a, b) => a.atan2(b), { signedZeros: true }),
    pairs((a, b) => a.hypot(b)),
    pairs((a, b) => a.xlogy(b)),
    row([listed([0, 0.05, 0.3, 0.95, 1.5])], (x) => x.logit({ eps: 0.1 }), { dtypes: FULL }),
    row([between(-900, 900, 9)], (x) => [x.round({ decimals: 2 }), x.round({ decimals: -1 })], { dtypes: FULL }),
  ]),

  ...everywhere(CANCELLING),
  ...['lgamma', 'sinc'].map((name) => call(name, between(-6, 1, 40), { dtypes: FULL, order: 1 })),
  // PyTorch's derivative of digamma has only ten digits, so float64 is held to its values alone.
  call('digamma', between(0.1, 14, 9), { dtypes: NUMBERS.filter((dtype) => dtype !== 'float64') }),
  call('digamma', between(-6, 14, 40), { dtypes: FULL, gradients: false }),
  call('lgamma', between(10, 1e6, 9), { dtypes: FULL, accuracy: 'elementwise' }),
  ...['lgamma', 'digamma'].map((name) =>
    call(name, listed([0, -0, -1, -2, Infinity, -Infinity, Number.NaN]), { gradients: false }),
  ),
  call('sinc', listed([0, 1, -2, 0.01]), { order: 1 }),
  row([any(3, 4), any(4), any(3, 1)], (x, a, b) => x.addcmul(a, b, { value: 3 }), { dtypes: NUMBERS }),
  row([any(3, 4), any(4), nonzero(3, 1)], (x, a, b) => x.addcdiv(a, b, { value: -0.3 }), { dtypes: NUMBERS }),
  row([any(3, 4), any(4), between(-1, 2, 3, 1)], (a, b, weight) => a.lerp(b, weight), { dtypes: NUMBERS }),
  row([any(5), any(5)], (a, b) => [torch.lerp(a, b, 0.25), torch.addcmul(a, a, b), torch.addcdiv(a, a, b)]),

  ...withOptions({ accuracy: 'exact' }, [
    ...everywhere(EXACT),
    ...atEdges(['frac']),
    call('log2', listed([2 ** -120, 0.125, 1, 8, 2 ** 29, 2 ** 100]), { dtypes: FULL, gradients: false }),
    call('log10', listed([1, 10, 1000, 1e7, 1e10]), { dtypes: FULL, gradients: false }),
    call('lgamma', listed([1, 2]), { dtypes: FULL, gradients: false }),
    call('signbit', listed([0, -0, Infinity, -Infinity]), { dtypes: FULL }),
    row([edges(12)], (x) => x.nanToNum({ nan: 7, posinf: 8, neginf: -9 })),
    row([any(5), any(5)], (a, b) => [a.lerp(b, 0), a.lerp(b, 1)]),
    row([nonzero(3, 4), any(4)], (a, b) => a.copysign(b), { dtypes: NUMBERS }),
    row([edges(12, 1), listed([0, -0, -3, Infinity])], (a, b) => a.copysign(b), {
      gradients: false,
      signedZeros: true,
    }),
    ...(['fmax', 'fmin'] as const).flatMap((name) => [
      row([tied(3, 4), tied(4)], (a, b) => a[name](b), { dtypes: ALL }),
      pairs((a, b) => a[name](b)),
    ]),
    ...(['bitwiseLeftShift', 'bitwiseRightShift'] as const).flatMap((name) => [
      row([edges(12, 1), COUNTS], (a, b) => a[name](b), { dtypes: NUMBERS, gradients: false }),
      row([any(9)], (x) => [x[name](2), x[name](-1)], { dtypes: ['int32', 'int64'] }),
    ]),
    row([between(-9, 9, 3, 4), listed([1, 2, 3, 7])], (a, b) => a.floorDivide(b), {
      dtypes: NUMBERS,
      gradients: false,
    }),
    row([any(9)], (x) => x.clampMin(1), { dtypes: NUMBERS }),
    row([any(3, 4), any(4)], (x, max) => x.clampMax(max), { dtypes: NUMBERS }),
    row([any(9)], (x) => x.clip(0, 1), { dtypes: NUMBERS }),
    row([any(9)], (x) => x.floorDivide(-2), { dtypes: INTEGERS.slice(-2) }),
    row([edges(12, 1), edges(12)], (a, b) => [a.isclose(b), a.isclose(b, { rtol: 0.5, atol: 1, equalNan: true })], {
      dtypes: FLOATS,
    }),
    row([between(0, 9, 5)], (x) => [x.half(), x.bfloat16(), x.int(), x.short(), x.char(), x.byte(), x.bool()]),
    row([any(5), typed('float16', any(1))], (x, other) => x.typeAs(other)),
  ]),
]);
