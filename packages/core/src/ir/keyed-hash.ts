/**
 * Cheap random bits, for noise that is drawn on every training step. Threefry takes a hundred operations an element, and
 * this takes ten: three multiplications with shifts between them, under a key that is new for each op.
 */
import type { Expr } from './expr.js';

/** Two int32 words that choose one stream of bits. */
export type Key<Word = number> = readonly [Word, Word];

/** How many bits {@link keyedBits} gives. A float32 holds them exactly. */
export const KEYED_BITS = 24;

// The golden ratio spreads neighbouring positions, and Chris Wellons's hash prospector found the other two.
const SPREAD = 0x9e3779b1 | 0;
const FIRST = 0x21f0aaad;
const SECOND = 0x735a2d97;

/** The 32 bits at `position` of a stream. The leading ones are the best mixed. */
export function keyedWord(position: number, low: number, high: number): number {
  const spread = Math.imul((position + low) | 0, SPREAD);
  const mixed = Math.imul(spread ^ (spread >>> 16) ^ high, FIRST);
  return Math.imul(mixed ^ (mixed >>> 15), SECOND);
}

/** The leading {@link KEYED_BITS} bits of {@link keyedWord}, as an int32 expression. */
export function keyedBits(position: Expr, [low, high]: Key<Expr>): Expr {
  const spread = position.add(low).mul(SPREAD);
  const mixed = spread.xor(spread.with('shr', 16)).xor(high).mul(FIRST);
  const word = mixed.xor(mixed.with('shr', 15)).mul(SECOND);
  return word.with('shr', 32 - KEYED_BITS);
}

/** The key of a generator's next op. Each of its words depends on every bit of the seed and of the op's number. */
export function drawKey(generator: { advance(): [number, number, number] }): Key {
  const [low, high, position] = generator.advance();
  const word = (counter: number) => {
    const first = keyedWord(keyedWord(counter, SPREAD, low), high, FIRST);
    const second = keyedWord(first ^ (first >>> 16), low, high);
    return second ^ (second >>> 16);
  };
  return [word(position), word(position + 1)];
}
