/**
 * Floats as bit patterns. WGSL cannot spell an infinity or NaN, and a driver may assume that there are none or flush
 * subnormals, so tests, comparisons and conversions go through the bits.
 */
export const FLOAT_FUNCTIONS = /* wgsl */ `
fn bits(x: f32) -> u32 { return bitcast<u32>(x); }
fn float(pattern: u32) -> f32 { return bitcast<f32>(pattern | zero()); }
// The compiler cannot rearrange arithmetic across this.
fn pin(x: f32) -> f32 { return float(bits(x)); }
fn infinity() -> f32 { return float(0x7f800000u); }
fn nan() -> f32 { return float(0x7fc00000u); }
fn magnitude(x: f32) -> u32 { return bits(x) & 0x7fffffffu; }
fn is_nan(x: f32) -> bool { return magnitude(x) > 0x7f800000u; }
fn is_finite(x: f32) -> bool { return magnitude(x) < 0x7f800000u; }
fn with_sign(x: f32, source: f32) -> f32 { return bitcast<f32>(magnitude(x) | (bits(source) & 0x80000000u)); }
fn neg_f32(x: f32) -> f32 { return bitcast<f32>(bits(x) ^ 0x80000000u); }
fn abs_f32(x: f32) -> f32 { return bitcast<f32>(magnitude(x)); }

// An integer that orders as the float does. The two zeros are equal.
fn rank(x: f32) -> i32 { return select(i32(magnitude(x)), -i32(magnitude(x)), bits(x) >= 0x80000000u); }
fn ordered(a: f32, b: f32) -> bool { return max(magnitude(a), magnitude(b)) <= 0x7f800000u; }
fn eq_f32(a: f32, b: f32) -> bool { return ordered(a, b) & (rank(a) == rank(b)); }
fn ne_f32(a: f32, b: f32) -> bool { return !eq_f32(a, b); }
fn lt_f32(a: f32, b: f32) -> bool { return ordered(a, b) & (rank(a) < rank(b)); }
fn le_f32(a: f32, b: f32) -> bool { return ordered(a, b) & (rank(a) <= rank(b)); }
fn max_f32(a: f32, b: f32) -> f32 { return select(select(a, b, rank(a) < rank(b)), nan(), !ordered(a, b)); }
fn min_f32(a: f32, b: f32) -> f32 { return select(select(a, b, rank(b) < rank(a)), nan(), !ordered(a, b)); }

// The significand of a finite, non-zero float as a 24-bit integer, and the exponent of its leading bit.
fn significand(x: f32) -> u32 {
  let m = magnitude(x);
  return select((m & 0x7fffffu) | 0x800000u, m << ((countLeadingZeros(m) - 8u) & 31u), m < 0x800000u);
}
fn exponent(x: f32) -> i32 {
  let m = magnitude(x);
  return select(i32(m >> 23u) - 127, -118 - i32(countLeadingZeros(m)), m < 0x800000u);
}
// Drops the low bits, with ties going to even.
fn round_off(value: u32, count: u32) -> u32 { return (value + (1u << (count - 1u)) - 1u + ((value >> count) & 1u)) >> count; }
// A positive, normal x times 2^n, with overflow and gradual underflow.
fn scale(x: f32, n: i32) -> f32 {
  let field = i32(bits(x) >> 23u) + n;
  let small = round_off((bits(x) & 0x7fffffu) | 0x800000u, u32(clamp(1 - field, 1, 26)));
  return float(select(select((bits(x) & 0x7fffffu) | (u32(field) << 23u), small, field < 1), 0x7f800000u, field > 254));
}

// IEEE 754 arithmetic. A sum or product is the device's, unless a flushed subnormal could have changed it.
fn is_normal(x: f32) -> bool { return magnitude(x) - 0x800000u < 0x7f000000u; }
fn is_number(x: f32) -> bool { return magnitude(x) - 1u < 0x7f7fffffu; }
// A stand-in for a subnormal, where only its sign matters.
fn unflushed(x: f32) -> f32 { return select(x, with_sign(0.25, x), magnitude(x) - 1u < 0x7fffffu); }
// The float nearest to digits * 2^power, where digits has 26 to 31 bits, of which the last is set if any were dropped.
fn nearest(digits: u32, power: i32, sign: u32) -> f32 {
  let top = 31 - i32(countLeadingZeros(digits));
  let count = max(top - 23, -149 - power);
  let rounded = select(round_off(digits, u32(count) & 31u), 0u, count > 31);
  return float(min(rounded + (u32(min(power + count + 149, 254)) << 23u), 0x7f800000u) | (sign & 0x80000000u));
}
fn enlarged(x: f32) -> f32 { return with_sign(select(f32(magnitude(x)) * 0x1p-85f, x * 0x1p64f, is_normal(x)), x); }
fn add_f32(a: f32, b: f32) -> f32 {
  if (max(magnitude(a), magnitude(b)) - 1u >= bits(0x1p-100f)) { return pin(a + b); }
  let sum = pin(enlarged(a) + enlarged(b));
  return select(with_sign(scale(abs_f32(sum), -64), sum), sum, magnitude(sum) == 0u);
}
fn sub_f32(a: f32, b: f32) -> f32 { return add_f32(a, neg_f32(b)); }
fn mul_f32(a: f32, b: f32) -> f32 {
  let plain = pin(unflushed(a) * unflushed(b));
  if (!(is_number(a) & is_number(b)) | (is_normal(a) & is_normal(b) & is_normal(plain))) { return plain; }
  let product = full_product(significand(a), significand(b));
  return nearest((product.y << 14u) | (product.x >> 18u) | u32((product.x << 14u) != 0u), exponent(a) + exponent(b) - 28, bits(a) ^ bits(b));
}
// A device's own quotient may be off by 2.5 units in the last place, so that 41 / 41 would truncate to 0.
fn div_f32(a: f32, b: f32) -> f32 {
  if (!(is_number(a) & is_number(b))) { return pin(unflushed(a) / unflushed(b)); }
  var quotient = 0u;
  var rest = significand(a);
  for (var i = zero(); i < 4u; i++) { quotient = (quotient << 7u) + (rest << 7u) / significand(b); rest = (rest << 7u) % significand(b); }
  return nearest(quotient | u32(rest != 0u), exponent(a) - exponent(b) - 28, bits(a) ^ bits(b));
}

fn from_bfloat16(half: u32) -> f32 { return bitcast<f32>(half << 16u); }
fn to_bfloat16(x: f32) -> u32 { return select(round_off(bits(x), 16u), 0x7fc0u, is_nan(x)); }
fn from_float16(half: u32) -> f32 {
  let m = half & 0x7fffu;
  let normal = (m << 13u) + select(0x38000000u, 0x70000000u, m >= 0x7c00u);
  return bitcast<f32>(select(normal, bits(f32(m) * 0x1p-24f), m < 0x400u) | ((half & 0x8000u) << 16u));
}
fn to_float16(x: f32) -> u32 {
  let m = min(magnitude(x), 0x47800000u);
  let small = round_off((m & 0x7fffffu) | 0x800000u, clamp(126u - (m >> 23u), 1u, 26u));
  let finite = select(round_off(m - 0x38000000u, 13u), small, m < 0x38800000u);
  return select(finite | ((bits(x) >> 16u) & 0x8000u), 0x7e00u, is_nan(x));
}
`;
