/** Which numbers the floating-point dtypes can hold. */
import { type DType, isHalf } from './dtype.js';
import { halfCodecs } from './half.js';

/** The bits of precision in each floating-point dtype, counting the implicit one. */
export const SIGNIFICAND_BITS: Partial<Record<DType, number>> = { bfloat16: 8, float16: 11, float32: 24, float64: 53 };

/** The value of a floating-point `dtype` that is nearest to `value`. */
export function nearestFloat(value: number, dtype: DType): number {
  if (isHalf(dtype)) return halfCodecs[dtype].decode(halfCodecs[dtype].encode(value));
  return dtype === 'float32' ? Math.fround(value) : value;
}

/** The largest value of a floating-point `dtype` that is less than the finite `limit`. */
export function floatBelow(limit: number, dtype: DType): number {
  const quarterStep = Math.abs(limit) * 2 ** -((SIGNIFICAND_BITS[dtype] as number) + 2);
  for (let step = Math.max(quarterStep, Number.MIN_VALUE); ; step *= 2) {
    const value = nearestFloat(limit - step, dtype);
    if (value < limit) return value;
  }
}
