/** The kinds of value that an option can take. An Options class is declared with these. */
import { checkBoolean, checkChoice, checkInteger, checkNumber, describe } from '../../arguments.js';
import { ArgumentError } from '../../errors.js';
import { checkDType, type DType } from '../../tensor/dtype.js';
import { keep } from '../../tensor/scope.js';
import { checkTensor } from '../../tensor/tensor.js';

/** Returns what to store for `value`, or throws. */
export type Check<T> = (caller: string, name: string, value: unknown) => T;

/** One declared option. It is required until `default` or `optional` says otherwise. */
export class Option<T, Required extends boolean = true> {
  /** Validates a value. */
  readonly check: Check<T>;
  /** Whether the option has to be given. */
  readonly required: Required;
  /** The value when it is not given. */
  readonly fallback: T | undefined;

  constructor(check: Check<T>, required: Required, fallback?: T) {
    this.check = check;
    this.required = required;
    this.fallback = fallback;
  }

  /** This option with a default value. */
  default(value: T): Option<T, false> {
    return new Option(this.check, false, this.check('defineOptions', 'a default', value));
  }

  /** This option, but it can be left unset. */
  optional(): Option<T | undefined, false> {
    return new Option(
      (caller, name, value) => (value === undefined || value === null ? undefined : this.check(caller, name, value)),
      false,
    );
  }

  /** This option, limited to the values that pass `test`. `requirement` completes "x must be ...". */
  where(test: (value: T) => boolean, requirement: string): Option<T, Required> {
    const check: Check<T> = (caller, name, value) => {
      const checked = this.check(caller, name, value);
      if (test(checked)) return checked;
      throw new ArgumentError(`${caller}: ${name} must be ${requirement}, got ${describe(value)}`);
    };
    return new Option(check, this.required, this.fallback);
  }
}

// Named, since declaration files drop the comments of what is spread in from another file.
/** Where a module makes its parameters. */
export type Placed = {
  /** The dtype of the parameters. Defaults to `'float32'`. */
  dtype: Option<DType | undefined, false>;
  /** The device of the parameters. Defaults to the one given to `torch.use`. */
  device: Option<string | undefined, false>;
};

/** One whole number for each spatial dim, or one for all of them. An Options class always reads it back as an array. */
export type Ints = number | readonly number[];

/** Checks an {@link Ints} for `count` dims, and gives it as a new array. An array of one number also stands for all. */
export function checkInts(caller: string, name: string, value: unknown, count: number, least?: number): number[] {
  const given: readonly unknown[] = Array.isArray(value) ? value : [value];
  if (given.length !== count && given.length !== 1) {
    throw new ArgumentError(`${caller}: ${name} must be one integer or ${count} of them, got ${describe(value)}`);
  }
  const ints: number[] = [];
  for (let i = 0; i < count; i++) ints.push(checkInteger(caller, name, given[i % given.length], least));
  return ints;
}

const custom = <T>(check: Check<T>) => new Option(check, true);

/** What a declaration builds its options from. */
export const kinds = {
  /** Any value that `check` accepts. */
  custom,
  /** True or false. */
  boolean: () => custom(checkBoolean),
  /** A whole number of at least `least`. */
  integer: (least?: number) => custom((caller, name, value) => checkInteger(caller, name, value, least)),
  /** `count` whole numbers of at least `least`, or one for all of them. They are stored as a frozen array. */
  ints: (count: number, least?: number) =>
    custom((caller, name, value): Ints => Object.freeze(checkInts(caller, name, value, count, least))),
  /** A number other than NaN, of at least `least`. */
  number: (least = -Infinity) => custom(checkNumber).where((value) => value >= least, `at least ${least}`),
  /** One of some strings. */
  choice: <const T extends string>(...choices: T[]) =>
    custom((caller, name, value) => checkChoice(caller, name, value, choices)),
  /** A tensor, which then outlives scopes. */
  tensor: () => custom((caller, name, value) => keep(checkTensor(caller, name, value))),
  /** An array of `item`s, stored as a frozen copy. */
  list: <T>(item: Option<T>) =>
    custom((caller, name, value): readonly T[] => {
      if (!Array.isArray(value)) throw new ArgumentError(`${caller}: ${name} must be an array, got ${describe(value)}`);
      return Object.freeze(Array.from(value, (element, i) => item.check(caller, `${name}[${i}]`, element)));
    }),
  /** `declared`, with the `dtype` and `device` options of a module that makes parameters. */
  placed: <D>(declared: D): D & Placed => ({
    ...declared,
    dtype: custom((caller, _name, value) => checkDType(caller, value)).optional(),
    device: custom((caller, name, value) => {
      if (typeof value === 'string') return value;
      throw new ArgumentError(`${caller}: ${name} must be the name of a device, got ${describe(value)}`);
    }).optional(),
  }),
};
