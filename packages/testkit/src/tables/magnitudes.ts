import { computed } from '../case/inputs.js';

/** Values of both signs from `2 ** low` to `2 ** high`, evenly spread in their exponents. */
export const magnitudes = (low: number, high: number, count: number) =>
  computed(`of magnitude 2^${low}..2^${high}`, [count], (random, i) => {
    const exponent = Math.floor(low + ((high - low) * i) / count);
    let value = random.between(1, 2) * (i % 2 === 0 ? 1 : -1);
    for (let k = 0; k < Math.abs(exponent); k++) value *= exponent < 0 ? 0.5 : 2;
    return value;
  });
