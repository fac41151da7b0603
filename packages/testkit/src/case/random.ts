/** Seeded numbers for tables and inputs. They use no `Math` function whose result can differ between JS engines. */

function mix(word: number): number {
  const a = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
  const b = Math.imul(a ^ (a >>> 13), 0xc2b2ae35);
  return (b ^ (b >>> 16)) >>> 0;
}

/** A 32-bit hash of a text or of words, continued from `seed`. */
export function hash(data: string | Uint32Array, seed = 0): number {
  let state = seed;
  for (let i = 0; i < data.length; i++)
    state = mix(state + 1 + (typeof data === 'string' ? data.charCodeAt(i) : data[i]));
  return state;
}

/** A stream of numbers that depends only on its seed. */
export class Random {
  private state: number;

  constructor(seed: string) {
    this.state = hash(seed);
  }

  private word(): number {
    this.state = (this.state + 0x9e3779b9) >>> 0;
    return mix(this.state);
  }

  /** A number in `[low, high)` that uses every bit of a float64. */
  between(low: number, high: number): number {
    return low + ((this.word() + this.word() / 2 ** 32) / 2 ** 32) * (high - low);
  }

  /** A whole number from `low` to `high`, both included. */
  integer(low: number, high: number): number {
    return low + (this.word() % (high - low + 1));
  }

  /** One of `items`. */
  pick<const T>(items: readonly T[]): T {
    return items[this.integer(0, items.length - 1)];
  }

  /** True or false. */
  flag(): boolean {
    return this.integer(0, 1) === 1;
  }
}

/** `count` results of `make`, each with a stream of its own, so that raising `count` changes none of the earlier ones. */
export function seeded<T>(name: string, count: number, make: (random: Random, index: number) => T): T[] {
  return Array.from({ length: count }, (_, i) => make(new Random(`${name} ${i}`), i));
}

/**
 * Element `index` of a fixed sequence that every float dtype holds exactly. It gives the gradients of outputs and the
 * weights of digests, whose sizes only a run can tell, so the generator has the same formula.
 */
export const weight = (index: number, stream: number): number => (2 * ((index * 37 + stream * 11) % 61) - 61) / 32;
