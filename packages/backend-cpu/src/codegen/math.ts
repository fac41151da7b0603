/** Vectorized elementary functions for float32 and float64, each within a few units in the last place. */
import { FLOAT32_POLYNOMIALS, fit, scalarFunction } from '@sconce/core/backend';
import { when } from '../assembler/function.js';
import { call } from '../assembler/instructions.js';
import { cast } from './convert.js';
import { chebyshev, polynomial } from './polynomial.js';
import { Vec } from './vec.js';

/** `ln2` is split in two, so that any exponent times the first part is exact. */
const FORMATS = {
  float32: { mantissa: 23, bias: 127, ln2: [0.693359375, Math.LN2 - 0.693359375], logTerms: 4 },
  float64: { mantissa: 52, bias: 1023, ln2: [0.6931471803691238, 1.9082149292705877e-10], logTerms: 11 },
};

const formatOf = (x: Vec) => FORMATS[x.type as keyof typeof FORMATS];
const factorial = (n: number): number => (n < 2 ? 1 : n * factorial(n - 1));
const series = (count: number, term: (n: number) => number) => Array.from({ length: count }, (_, n) => term(n));
const copySign = (magnitude: Vec, from: Vec) => magnitude.or(from.and(-0));

/** Added to a float of modest size, this leaves the nearest integer, plus the exponent bias, in the low bits. */
const rounder = (x: Vec) => 1.5 * 2 ** formatOf(x).mantissa + formatOf(x).bias;
const fromRounded = (rounded: Vec) => rounded.bits().shift('shl', formatOf(rounded).mantissa).as(rounded.type);

/** 2 to a whole power within the normal range. One less than that range gives 0. */
export function powerOfTwo(n: Vec): Vec {
  return fromRounded(n.add(rounder(n)));
}

/** The exponent field of positive floats, without its bias, as a float. */
export function exponentOf(x: Vec): Vec {
  const { mantissa, bias } = formatOf(x);
  return x
    .bits()
    .shift('shr', mantissa)
    .as(x.type)
    .or(2 ** mantissa)
    .sub(2 ** mantissa + bias);
}

/** `x - n ln 2`, with no cancellation error. */
export function subtractLn2(x: Vec, n: Vec): Vec {
  const [high, low] = formatOf(x).ln2;
  return n.madd(-low, n.madd(-high, x));
}

/** `exp(r) - 1` for `|r|` up to half of ln 2. */
export function expm1Near0(r: Vec): Vec {
  const tail = r.type === 'float64' ? series(12, (n) => 1 / factorial(n + 2)) : FLOAT32_POLYNOMIALS.expm1();
  return r.mul(r).madd(polynomial(r, tail), r);
}

/** Splits `exp(x)` into `2^n (1 + fraction)`. */
function splitExp(x: Vec) {
  const rounded = x.madd(Math.LOG2E, rounder(x));
  const n = rounded.sub(rounder(x));
  return { rounded, n, fraction: expm1Near0(subtractLn2(x, n)) };
}

/** Where `exp` has overflowed. */
const overflow = (x: Vec) => (formatOf(x).bias + 1.2) * Math.LN2;

export function exp(x: Vec): Vec {
  const { bias, mantissa } = formatOf(x);
  const { n, fraction } = splitExp(x.atLeast(-(bias + mantissa + 2) * Math.LN2).atMost(overflow(x)));
  // Two factors reach the subnormals and the top of the range, which one cannot.
  const half = n.madd(0.5, rounder(x));
  const first = fromRounded(half);
  return fraction.madd(first, first).mul(powerOfTwo(n.sub(half.sub(rounder(x)))));
}

/**
 * A cheaper `exp` for a difference or logarithm of at most 0. It flushes results near the subnormal range to 0, and in
 * float32 adds about as much error as rounding `x` already has.
 */
export function expNonPositive(x: Vec): Vec {
  const { bias } = formatOf(x);
  if (x.type === 'float64') {
    const { rounded, fraction } = splitExp(x.atLeast(-bias * Math.LN2));
    return fraction.add(1).mul(fromRounded(rounded));
  }
  const power = x.mul(Math.LOG2E).atLeast(-bias);
  const n = power.op('round');
  const terms = fit((f) => (f === 0 ? Math.LN2 : Math.expm1(f * Math.LN2) / f), -0.5, 0.5, 5);
  return polynomial(power.sub(n), [1, ...terms]).mul(powerOfTwo(n));
}

export function expm1(x: Vec): Vec {
  const { n, fraction } = splitExp(x.atLeast(-40).atMost(overflow(x)));
  const half = powerOfTwo(n.sub(1));
  return x
    .op('abs')
    .lt(2 ** -60)
    .select(x, fraction.madd(half, half.sub(0.5)).mul(2));
}

export function log(x: Vec): Vec {
  const { mantissa, bias, ln2, logTerms } = formatOf(x);
  const subnormal = x.lt(2 ** (1 - bias));
  const normal = subnormal.select(x.mul(2 ** mantissa), x).bits();
  // Shifting the bits by 1 - sqrt(1/2) splits x into 2^n m, with m between sqrt(1/2) and sqrt(2).
  const root = x.like(Math.SQRT1_2).bits();
  const shifted = normal.add(x.like(1).bits().sub(root));
  const n = exponentOf(shifted.as(x.type)).sub(subnormal.select(x.like(mantissa), 0));
  const f = shifted
    .and(2 ** mantissa - 1)
    .add(root)
    .as(x.type)
    .sub(1);
  // log(1 + f) is 2 atanh(s), arranged so that the leading term f is exact.
  const s = f.div(f.add(2));
  const z = s.mul(s);
  const rest = z.mul(
    polynomial(
      z,
      series(logTerms, (k) => 2 / (2 * k + 3)),
    ),
  );
  const result = n.madd(ln2[0], s.madd(rest.sub(f), n.madd(ln2[1], f)));
  const special = x.eq(0).select(-Infinity, x.lt(0).select(Number.NaN, x));
  return x.like(0).lt(x).and(x.lt(Infinity)).select(result, special);
}

export function log1p(x: Vec): Vec {
  const sum = x.add(1);
  const lost = x.sub(sum.sub(1)).div(sum);
  return sum.eq(1).select(x, log(sum).add(lost.eq(lost).select(lost, 0)));
}

export function tanh(x: Vec): Vec {
  const grown = expm1(x.op('abs').atMost(20).mul(2));
  return copySign(grown.div(grown.add(2)), x);
}

const exactErf = scalarFunction({ op: 'erf', type: 'float64' }, 'float64') as (x: number) => number;

/** `erf(x) / x` as a polynomial in the square of `x`, for `x` up to 1. */
function erfNear0(x: Vec): number[] {
  if (x.type === 'float32') return FLOAT32_POLYNOMIALS.erf();
  return series(18, (n) => (2 * (-1) ** n) / (Math.sqrt(Math.PI) * factorial(n) * (2 * n + 1)));
}

/** `1 - erf(x)` for `x` from 1 on, to the absolute accuracy that `erf` needs. */
function erfComplement(x: Vec): Vec {
  if (x.type === 'float64')
    return x
      .like(6)
      .le(x)
      .select(0, chebyshev(x, (t) => 1 - exactErf(t), 1, 6, 40).atLeast(0));
  return expNonPositive(polynomial(x.atMost(4).sub(1), FLOAT32_POLYNOMIALS.logErfc()));
}

export function erf(x: Vec): Vec {
  const size = x.op('abs');
  const near = size.mul(polynomial(size.mul(size), erfNear0(x)));
  return copySign(size.lt(1).select(near, x.like(1).sub(erfComplement(size))), x);
}

/** Calls one of JS's functions on each lane, in double precision. */
export function perLane(name: Parameters<typeof call>[0], ...args: Vec[]): Vec {
  const wide = args.map((arg) => cast(arg, 'float64'));
  return cast(
    Vec.fromLanes('float64', (lane) => call(name, ...wide.map((arg) => arg.lane(lane)))),
    args[0].type,
  );
}

/** Float32 of a usual size reduces exactly enough in double precision. The rest goes to JS. */
export function sinOrCos(name: 'sin' | 'cos', x: Vec): Vec {
  if (x.type === 'float64') return perLane(name, x);
  const wide = cast(x, 'float64');
  const quarter = name === 'cos' ? 0.5 : 0;
  const rounded = wide.madd(1 / Math.PI, quarter).add(1.5 * 2 ** 52);
  const turns = rounded.sub(1.5 * 2 ** 52).sub(quarter);
  const r = cast(wide.sub(turns.mul(Math.PI)), 'float32');
  const sine = r.mul(polynomial(r.mul(r), FLOAT32_POLYNOMIALS.sin()));
  const result = sine.atLeast(-1).atMost(1).xor(cast(rounded.bits(), 'int32').shift('shl', 31)).variable();
  const large = x.like(1e4).lt(x.op('abs'));
  when(large.any(), () => result.set(large.select(perLane(name, x), result)));
  return result;
}
