/**
 * Elementary functions to a few units in the last place, for every input. WGSL's own promise far less: `tanh` overflows
 * on Metal, `pow` is undefined for a negative base, and `sin` is accurate only near 0.
 */
import { FLOAT32_POLYNOMIALS } from '@sconce/core/backend';

const horner = (x: string, coefficients: readonly number[]) =>
  coefficients.map((c) => `${c.toExponential(9)}f`).reduceRight((sum, c) => `fma(${sum}, ${x}, ${c})`);

/** The first `count` words of 1 / pi, after two of zeros. Pi comes from Machin's formula. */
function inversePi(count: number): string {
  const one = 1n << BigInt(32 * count + 64);
  const arctanInverse = (x: bigint) => {
    let sum = 0n;
    for (let term = one / x, n = 1n; term !== 0n; term /= -x * x, n += 2n) sum += term / n;
    return sum;
  };
  const bits = (one << BigInt(32 * count)) / (16n * arctanInverse(5n) - 4n * arctanInverse(239n));
  const words = Array.from({ length: count + 2 }, (_, i) => BigInt.asUintN(32, bits >> BigInt(32 * (count + 1 - i))));
  return `array(${words.map((word) => `${word}u`).join(', ')})`;
}

/** Split so that any exponent times the first part is exact. */
const [LN2_HIGH, LN2_LOW] = [0.693359375, Math.LN2 - 0.693359375];

export const mathFunctions = (): string => /* wgsl */ `
fn sqrt_f32(x: f32) -> f32 {
  let e = exponent(x);
  let root = scale(sqrt(f32(significand(x) << u32(e & 1)) * 0x1p-23f), e >> 1u);
  return select(select(root, x, (magnitude(x) == 0u) | !is_finite(x)), nan(), rank(x) < 0);
}
fn rem_f32(a: f32, b: f32) -> f32 {
  if (!is_finite(a) | is_nan(b) | (magnitude(b) == 0u)) { return nan(); }
  if (magnitude(a) < magnitude(b)) { return a; }
  var rest = significand(a) % significand(b);
  for (var left = exponent(a) - exponent(b); left > 0; left -= 8) { rest = (rest << u32(min(left, 8))) % significand(b); }
  return with_sign(select(scale(f32(rest), exponent(b) - 23), 0.0, rest == 0u), a);
}

fn expm1_near_0(r: f32) -> f32 { return fma(r * r, ${horner('r', FLOAT32_POLYNOMIALS.expm1())}, r); }
fn minus_ln2s(x: f32, n: f32) -> f32 { return pin(x - n * ${LN2_HIGH}) - n * ${LN2_LOW}; }
// x, with its magnitude cut to at most the limit. NaN is cut too.
fn limited(x: f32, limit: f32) -> f32 { return with_sign(bitcast<f32>(min(magnitude(x), bits(limit))), x); }
fn exp_f32(x: f32) -> f32 {
  let y = limited(x, 120.0);
  let n = round(y * ${Math.LOG2E});
  return select(scale(1.0 + pin(expm1_near_0(minus_ln2s(y, n))), i32(n)), x, is_nan(x));
}
fn expm1_f32(x: f32) -> f32 {
  let n = round(limited(x, 20.0) * ${Math.LOG2E});
  let power = scale(1.0, i32(n));
  let near = fma(pin(expm1_near_0(minus_ln2s(x, n))), power, pin(power - 1.0));
  return select(select(near, exp_f32(x) - 1.0, magnitude(x) > bits(20.0)), x, magnitude(x) < bits(0x1p-30f));
}
fn tanh_f32(x: f32) -> f32 {
  let grown = expm1_f32(2.0 * abs(limited(x, 10.0)));
  return select(with_sign(grown / (grown + 2.0), x), x, is_nan(x) | (magnitude(x) < bits(0x1p-30f)));
}
fn erf_f32(x: f32) -> f32 {
  let size = abs(limited(x, 4.0));
  let z = size * size;
  let t = size - 1.0;
  let near = ${horner('z', FLOAT32_POLYNOMIALS.erf())};
  let tiny = scale(f32(significand(x)) * near, exponent(x) - 23);
  let value = select(1.0 - exp_f32(${horner('t', FLOAT32_POLYNOMIALS.logErfc())}), tiny, size < 1.0);
  return select(with_sign(value, x), x, is_nan(x) | (magnitude(x) == 0u));
}

// n and f, where x is 2^n (1 + f), and 1 + f is between sqrt(1/2) and sqrt(2).
fn split_log(x: f32) -> vec2f {
  let above = significand(x) > 0xb504f3u;
  return vec2f(f32(exponent(x) + i32(above)), pin(f32(significand(x)) * select(0x1p-23f, 0x1p-24f, above) - 1.0));
}
// 2 atanh(s) / s - 2.
fn atanh_tail(s: f32) -> f32 { let z = s * s; return z * ${horner(
  'z',
  [3, 5, 7, 9, 11].map((n) => 2 / n),
)}; }
fn log_f32(x: f32) -> f32 {
  let parts = split_log(x);
  let s = parts.y / (parts.y + 2.0);
  let value = parts.x * ${LN2_HIGH} + pin(parts.y + pin(s * (atanh_tail(s) - parts.y) + parts.x * ${LN2_LOW}));
  return select(select(select(value, x, !is_finite(x)), nan(), rank(x) < 0), neg_f32(infinity()), magnitude(x) == 0u);
}
fn log1p_f32(x: f32) -> f32 {
  let sum = pin(x + 1.0);
  let lost = select(0.0, (x - pin(sum - 1.0)) / sum, is_finite(x) & (magnitude(sum) != 0u));
  return select(log_f32(sum) + lost, x, magnitude(x) < bits(0x1p-30f));
}

// The leading 12 bits, so that the product of two is exact.
fn leading(x: f32) -> f32 { return float(bits(x) & 0xfffff000u); }
// The logarithm is carried in two floats, since the exponent magnifies its error.
fn pow_finite(x: f32, y: f32) -> f32 {
  let parts = split_log(x);
  let f = parts.y;
  let s = f / (f + 2.0);
  let s_high = leading(s);
  let d_high = leading(f + 2.0);
  let s_low = (pin(f - s_high * d_high) - s_high * pin(f - pin(d_high - 2.0))) / (f + 2.0);
  let small = pin(parts.x * ${LN2_LOW} + 2.0 * s_low + s * atanh_tail(s));
  let high = leading(parts.x * ${LN2_HIGH} + 2.0 * s_high + small);
  let low = pin(pin(parts.x * ${LN2_HIGH} - high) + 2.0 * s_high) + small;
  let large = pin(leading(y) * high);
  let rest = pin(pin(y - leading(y)) * high + y * low);
  if (magnitude(y * high) > bits(120.0)) { return exp_f32(y * high); }
  let n = round((large + rest) * ${Math.LOG2E});
  return scale(1.0 + pin(expm1_near_0(pin(large - n * ${LN2_HIGH}) + pin(rest - n * ${LN2_LOW}))), i32(n));
}
fn pow_f32(x: f32, y: f32) -> f32 {
  if ((magnitude(y) == 0u) | (bits(x) == bits(1.0))) { return 1.0; }
  if (!ordered(x, y)) { return nan(); }
  let whole = !is_finite(y) | (magnitude(trunc(y)) == magnitude(y));
  var size = 1.0;
  if ((magnitude(x) == 0u) | !is_finite(x) | !is_finite(y)) {
    if (magnitude(x) != bits(1.0)) { size = select(0.0, infinity(), (magnitude(x) > bits(1.0)) == (rank(y) > 0)); }
  } else {
    size = select(pow_finite(x, y), nan(), (rank(x) < 0) & !whole);
  }
  return select(size, with_sign(size, x), whole & (magnitude(y) < bits(0x1p24f)) & ((i32(y) & 1) == 1));
}

// x / (2 pi) modulo 1 for a positive x of at least 2^-20, as a 64-bit fraction.
fn turns(x: f32) -> vec2u {
  var table = ${inversePi(7)};
  let first = u32(exponent(x) + 40);
  var window: vec3u;
  for (var i = 0u; i < 3u; i++) { window[i] = shift_left(vec2u(table[first / 32u + i + 1u], table[first / 32u + i]), first % 32u).y; }
  let m = significand(x);
  return add_vec2u(mul_vec2u(vec2u(m, 0u), window.yx), vec2u(full_product(m, window.z).y, 0u));
}
fn sine_of_turns(angle: vec2u) -> f32 {
  // Half a turn back from the outer quarters, which flips the sign.
  let flip = (angle.y + 0x40000000u) & 0x80000000u;
  let r = vec2u_to_f32(vec2u(angle.x, angle.y ^ flip)) * ${2 * Math.PI * 2 ** -64};
  let z = r * r;
  return bitcast<f32>(bits(limited(r * ${horner('z', FLOAT32_POLYNOMIALS.sin())}, 1.0)) ^ flip);
}
fn sin_f32(x: f32) -> f32 {
  if (magnitude(x) < bits(0x1p-13f)) { return x; }
  return select(nan(), bitcast<f32>(bits(sine_of_turns(turns(x))) ^ (bits(x) & 0x80000000u)), is_finite(x));
}
fn cos_f32(x: f32) -> f32 {
  if (magnitude(x) < bits(0x1p-13f)) { return 1.0; }
  return select(nan(), sine_of_turns(turns(x) + vec2u(0u, 0x40000000u)), is_finite(x));
}
`;
