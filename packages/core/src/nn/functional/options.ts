import { checkOptions, isPlainObject } from '../../arguments.js';

/** The options of a functional: a plain object, or an instance of the matching module's Options class. */
export type FunctionalOptions<T> = T | { toObject(): T };

/** The options as a plain object, after checking that it has only `known` keys. */
export function readOptions<T extends object>(
  caller: string,
  options: FunctionalOptions<T> | undefined,
  known: readonly (keyof T & string)[],
): Partial<T> {
  const toObject = isPlainObject(options) ? undefined : (options as { toObject?: unknown } | undefined)?.toObject;
  return checkOptions(caller, typeof toObject === 'function' ? toObject.call(options) : options, known);
}

/** The reductions that every loss takes. */
export const REDUCTIONS = ['none', 'mean', 'sum'] as const;
