/** Random numbers on the host, so that an order needs no read from a device. */
import type { Generator } from '../ops/random/generator.js';

/** Numbers in `[0, 1)`, from Doty-Humphrey's sfc32. Seeding it counts as one op on `generator`. */
export function uniformStream(generator: Generator): () => number {
  let [a, b, c] = generator.advance();
  let count = 1;
  const word = () => {
    const result = (a + b + count) | 0;
    count = (count + 1) | 0;
    a = b ^ (b >>> 9);
    b = (c + (c << 3)) | 0;
    c = (((c << 21) | (c >>> 11)) + result) | 0;
    return result;
  };
  // Seeds that differ in one bit take some rounds to part.
  for (let i = 0; i < 20; i++) word();
  return () => ((word() >>> 5) * 2 ** 26 + (word() >>> 6)) / 2 ** 53;
}

/** The integers below `count`, in random order. */
export function permutation(count: number, uniform: () => number): Uint32Array {
  const order = new Uint32Array(count);
  for (let i = 1; i < count; i++) {
    const other = Math.floor(uniform() * (i + 1));
    order[i] = order[other];
    order[other] = i;
  }
  return order;
}
