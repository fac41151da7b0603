/** Conversion between numbers and the bit patterns of float16 and bfloat16. Ties round to even. */

const single = new Float32Array(1);
const word = new Uint32Array(single.buffer);

function encodeFloat16(value: number): number {
  single[0] = value;
  const sign = (word[0] >>> 16) & 0x8000;
  const magnitude = word[0] & 0x7fffffff;
  if (magnitude > 0x7f800000) return 0x7e00;
  if (magnitude >= 0x47800000) return sign | 0x7c00;
  if (magnitude < 0x38800000) {
    // A float32 near 0.5 has the spacing of float16's subnormals, so this sum does the rounding.
    single[0] = Math.abs(single[0]) + 0.5;
    return sign | (word[0] - 0x3f000000);
  }
  return sign | ((magnitude - 0x38000000 + 0xfff + ((magnitude >>> 13) & 1)) >>> 13);
}

function decodeFloat16(bits: number): number {
  const magnitude = bits & 0x7fff;
  word[0] = magnitude >= 0x7c00 ? (magnitude << 13) | 0x7f800000 : magnitude << 13;
  return single[0] * (bits & 0x8000 ? -(2 ** 112) : 2 ** 112);
}

function encodeBfloat16(value: number): number {
  if (Number.isNaN(value)) return 0x7fc0;
  single[0] = value;
  return (word[0] + 0x7fff + ((word[0] >>> 16) & 1)) >>> 16;
}

function decodeBfloat16(bits: number): number {
  word[0] = bits << 16;
  return single[0];
}

/** For each 16-bit float dtype, `encode` gives the bits of the nearest value and `decode` reads them back. */
export const halfCodecs = {
  float16: { encode: encodeFloat16, decode: decodeFloat16 },
  bfloat16: { encode: encodeBfloat16, decode: decodeBfloat16 },
};
