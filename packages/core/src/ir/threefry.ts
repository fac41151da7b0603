/** Random bits as expressions. They use only int32 operators, so every backend computes the same ones. */
import type { Expr } from './expr.js';

/** 64 bits, as two int32 words. */
export type Block = readonly [Expr, Expr];

const ROTATIONS = [13, 15, 26, 6, 17, 29, 16, 24];
const KEY_PARITY = 0x1bd11bda;
const ROUNDS = 20;

/** The Threefry-2x32-20 cipher of Salmon and others (2011). Its outputs for distinct counters look independent. */
export function threefry(key: Block, counter: Block): Block {
  const schedule = [key[0], key[1], key[0].xor(key[1]).xor(KEY_PARITY)];
  let left = counter[0].add(key[0]);
  let right = counter[1].add(key[1]);
  for (let round = 0; round < ROUNDS; round++) {
    const turn = ROTATIONS[round % ROTATIONS.length];
    const rotated = right.with('shl', turn).or(right.with('shr', 32 - turn));
    left = left.add(right);
    right = rotated.xor(left);
    if (round % 4 !== 3) continue;
    const injection = (round + 1) / 4;
    left = left.add(schedule[injection % 3]);
    right = right.add(schedule[(injection + 1) % 3].add(injection));
  }
  return [left, right];
}

/** A float in `[0, 1)` from the leading 24 bits of `block`, or 53 for float64. Every step is exact. */
export function unitInterval([high, low]: Block, type: 'float32' | 'float64'): Expr {
  const leading = (word: Expr, bits: number) => word.with('shr', 32 - bits).cast(type);
  if (type === 'float32') return leading(high, 24).mul(2 ** -24);
  const whole = leading(high, 27).mul(2 ** 26);
  return whole.add(leading(low, 26)).mul(2 ** -53);
}

/**
 * `floor(fraction * range)`, where `words` are the bits of a fraction in `[0, 1)`. Every list is least significant
 * first. `range` and the result are in base 2^16, so that each partial product fits in 32 bits.
 */
export function scaleFraction(words: readonly Expr[], range: readonly Expr[]): Expr[] {
  let digits = range.map((digit) => digit.like(0));
  for (const factor of words.flatMap((word) => [word.and(0xffff), word.with('shr', 16)])) {
    let carry = factor.like(0);
    const sums = range.map((digit, i) => {
      const sum = factor.mul(digit).add(digits[i]).add(carry);
      carry = sum.with('shr', 16);
      return sum.and(0xffff);
    });
    digits = [...sums.slice(1), carry];
  }
  return digits;
}
