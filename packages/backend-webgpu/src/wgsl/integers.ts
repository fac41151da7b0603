/** Integer operators that WGSL lacks. An int64 is a `vec2u` of its low and high words, and is exact. */
export const INTEGER_FUNCTIONS = /* wgsl */ `
fn div_i32(a: i32, b: i32) -> i32 { return select(a / b, 0, b == 0); }
fn pow_i32(a: i32, b: i32) -> i32 { return bitcast<i32>(pow_vec2u(widen(a), widen(b)).x); }
fn f32_to_i32(x: f32) -> i32 {
  return select(select(i32(x), select(0x7fffffff, -0x7fffffff - 1, rank(x) < 0), magnitude(x) >= 0x4f000000u), 0, is_nan(x));
}

fn widen(x: i32) -> vec2u { return bitcast<vec2u>(vec2i(x, x >> 31u)); }
fn negative(a: vec2u) -> bool { return a.y >= 0x80000000u; }
fn add_vec2u(a: vec2u, b: vec2u) -> vec2u { return vec2u(a.x + b.x, a.y + b.y + u32(a.x + b.x < a.x)); }
fn sub_vec2u(a: vec2u, b: vec2u) -> vec2u { return vec2u(a.x - b.x, a.y - b.y - u32(a.x < b.x)); }
fn neg_vec2u(a: vec2u) -> vec2u { return sub_vec2u(vec2u(), a); }
fn abs_vec2u(a: vec2u) -> vec2u { return select(a, neg_vec2u(a), negative(a)); }
fn below(a: vec2u, b: vec2u) -> bool { return (a.y < b.y) | ((a.y == b.y) & (a.x < b.x)); }
fn eq_vec2u(a: vec2u, b: vec2u) -> bool { return all(a == b); }
fn ne_vec2u(a: vec2u, b: vec2u) -> bool { return any(a != b); }
fn lt_vec2u(a: vec2u, b: vec2u) -> bool { return below(a ^ vec2u(0u, 0x80000000u), b ^ vec2u(0u, 0x80000000u)); }
fn le_vec2u(a: vec2u, b: vec2u) -> bool { return !lt_vec2u(b, a); }
fn min_vec2u(a: vec2u, b: vec2u) -> vec2u { return select(a, b, lt_vec2u(b, a)); }
fn max_vec2u(a: vec2u, b: vec2u) -> vec2u { return select(a, b, lt_vec2u(a, b)); }
// A shift of 0 to 63 bits.
fn shift_left(a: vec2u, n: u32) -> vec2u {
  let low = a.x << (n & 31u);
  return select(vec2u(low, (a.y << (n & 31u)) | ((a.x >> 1u) >> (31u - (n & 31u)))), vec2u(0u, low), n >= 32u);
}
fn full_product(a: u32, b: u32) -> vec2u {
  let first = (a >> 16u) * (b & 0xffffu) + (((a & 0xffffu) * (b & 0xffffu)) >> 16u);
  let second = (a & 0xffffu) * (b >> 16u) + (first & 0xffffu);
  return vec2u(a * b, (a >> 16u) * (b >> 16u) + (first >> 16u) + (second >> 16u));
}
fn mul_vec2u(a: vec2u, b: vec2u) -> vec2u { return full_product(a.x, b.x) + vec2u(0u, a.x * b.y + a.y * b.x); }
// The quotient and remainder of magnitudes. Both are 0 for a zero divisor.
fn long_division(a: vec2u, b: vec2u) -> vec4u {
  if (all(b == vec2u())) { return vec4u(); }
  if ((a.y | b.y) == 0u) { return vec4u(a.x / b.x, 0u, a.x % b.x, 0u); }
  var quotient = a;
  var rest = vec2u();
  for (var i = zero(); i < 64u; i++) {
    rest = shift_left(rest, 1u) | vec2u(quotient.y >> 31u, 0u);
    quotient = shift_left(quotient, 1u);
    if (!below(rest, b)) { rest = sub_vec2u(rest, b); quotient.x |= 1u; }
  }
  return vec4u(quotient, rest);
}
fn div_vec2u(a: vec2u, b: vec2u) -> vec2u {
  let quotient = long_division(abs_vec2u(a), abs_vec2u(b)).xy;
  return select(quotient, neg_vec2u(quotient), negative(a) != negative(b));
}
fn rem_vec2u(a: vec2u, b: vec2u) -> vec2u {
  let rest = long_division(abs_vec2u(a), abs_vec2u(b)).zw;
  return select(rest, neg_vec2u(rest), negative(a));
}
fn pow_vec2u(a: vec2u, b: vec2u) -> vec2u {
  if (negative(b) & any(abs_vec2u(a) != vec2u(1u, 0u))) { return vec2u(); }
  var result = vec2u(1u, 0u);
  var square = a;
  for (var rest = b; any(rest != vec2u()); rest = vec2u((rest.x >> 1u) | (rest.y << 31u), rest.y >> 1u)) {
    if ((rest.x & 1u) != 0u) { result = mul_vec2u(result, square); }
    square = mul_vec2u(square, square);
  }
  return result;
}

fn vec2u_to_f32(a: vec2u) -> f32 {
  let size = abs_vec2u(a);
  let zeros = select(countLeadingZeros(size.y), 32u + countLeadingZeros(size.x), size.y == 0u);
  let top = shift_left(size, zeros & 63u);
  let rounded = round_off((top.y >> 1u) | (top.y & 1u) | u32(top.x != 0u), 7u);
  return bitcast<f32>(select((rounded + ((189u - zeros) << 23u)) | (a.y & 0x80000000u), 0u, zeros == 64u));
}
fn f32_to_vec2u(x: f32) -> vec2u {
  if (is_nan(x) | (magnitude(x) < 0x4f000000u)) { return widen(f32_to_i32(x)); }
  if (exponent(x) > 62) { return select(vec2u(0xffffffffu, 0x7fffffffu), vec2u(0u, 0x80000000u), rank(x) < 0); }
  let size = shift_left(vec2u(significand(x), 0u), u32(exponent(x) - 23));
  return select(size, neg_vec2u(size), rank(x) < 0);
}
`;
