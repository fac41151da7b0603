import type { kinds } from '../../options/kinds.js';

/** The options of an activation that has no parameter. */
export const onlyInPlace = (is: typeof kinds) => ({
  /** Whether to overwrite the input and return it. Defaults to false. */
  inplace: is.boolean().default(false),
});
