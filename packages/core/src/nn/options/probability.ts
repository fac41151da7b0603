import type { kinds, Option } from './kinds.js';

/** The kind of an option that is a probability. */
export const probability = (is: typeof kinds): Option<number> =>
  is.number().where((p) => p >= 0 && p <= 1, 'in [0, 1]');
