/**
 * Options classes. One declaration gives the defaults, validation, builder methods, constructor forms and plain-object
 * type. The types below map over the declaration's own keys, which is what carries its doc comments to the editor.
 */
import { checkOptions, describe, isPlainObject } from '../../arguments.js';
import { ArgumentError } from '../../errors.js';
import { type Check, kinds } from './kinds.js';

/** The options of one class, by name. */
export type Declaration = Record<
  string,
  { readonly check: Check<unknown>; readonly required: boolean; readonly fallback: unknown }
>;

type RequiredNames<D extends Declaration> = { [K in keyof D]: D[K]['required'] extends true ? K : never }[keyof D];

/** The value of every option. */
export type OptionValues<D extends Declaration> = { -readonly [K in keyof D]: ReturnType<D[K]['check']> };

/** What can be given for each option. Null stands for Python's None, where an option can be unset. */
type Given<D extends Declaration> = {
  [K in keyof D]?: OptionValues<D>[K] | (undefined extends OptionValues<D>[K] ? null : never);
};

/** Options as a plain object, in which only the required ones have to appear. */
export type PlainOptions<D extends Declaration> = Given<D> & Pick<OptionValues<D>, RequiredNames<D>>;

/** Reads an option when called with no argument. With one, it sets the option and returns the Options object. */
export interface OptionMethod<T> {
  (): T;
  <Self>(this: Self, value: T): Self;
}

/** An instance of the class that `D` declares. */
export type OptionsOf<D extends Declaration> = Options<D> & {
  readonly [K in keyof D]: OptionMethod<ReturnType<D[K]['check']>>;
};

/** An Options instance, or the same as a plain object. */
export type OptionsLike<D extends Declaration> = Options<D> | PlainOptions<D>;

/** The forms that a constructor takes: the options named in `P` by position and then the rest, or all as one object. */
export type OptionsArguments<D extends Declaration, P extends readonly (keyof D)[]> =
  | [...{ [I in keyof P]: OptionValues<D>[P[I]] }, options?: Omit<Given<D>, P[number]>]
  | ([RequiredNames<D>] extends [never] ? [options?: OptionsLike<D>] : [options: OptionsLike<D>]);

/** The class that {@link defineOptions} makes. */
export interface OptionsClass<D extends Declaration, P extends readonly (keyof D)[], Instance = OptionsOf<D>> {
  new (...args: OptionsArguments<D, P>): Instance;
  /** What the options are for, such as `'Linear'`. */
  readonly owner: string;
  /** The declared options. */
  readonly declaration: D;
  /** The names of those that the constructor takes by position. */
  readonly positional: P;
}

type Described = Pick<OptionsClass<Declaration, readonly string[]>, 'owner' | 'declaration' | 'positional'>;

/** @internal */
export const VALUES = /* @__PURE__ */ Symbol('values');

/** The base class of every Options class. */
export class Options<D extends Declaration = Declaration> {
  /** @internal */
  declare readonly [VALUES]: OptionValues<D>;

  /** A new plain object with the value of every option. */
  toObject(): OptionValues<D> {
    return { ...this[VALUES] };
  }
}

/** An independent copy of `options`. */
export function copyOptions<T extends Options>(options: T): T {
  return Object.assign(Object.create(Object.getPrototypeOf(options)), options, { [VALUES]: options.toObject() });
}

/** The values that `options` gives, unchecked. It is a plain object, or an instance of the class described. */
export function givenValues({ owner, declaration }: Described, options: unknown): Record<string, unknown> {
  if (!(options instanceof Options)) {
    return checkOptions(owner, options as Record<string, unknown>, Object.keys(declaration));
  }
  const found = options.constructor as unknown as Described;
  if (found.declaration === declaration) return options.toObject();
  throw new ArgumentError(`${owner}: expected ${owner}Options, got ${found.owner}Options`);
}

function parse(described: Described, args: readonly unknown[]): Record<string, unknown> {
  const { owner, declaration, positional } = described;
  const leading = args.slice(0, args.findLastIndex((arg) => arg !== undefined) + 1);
  const last = leading.at(-1);
  const named = last instanceof Options || isPlainObject(last) ? givenValues(described, leading.pop()) : {};
  if (leading.length > positional.length) {
    const form = [
      ...positional,
      `{ ${Object.keys(declaration)
        .filter((name) => !positional.includes(name))
        .join(', ')} }`,
    ];
    throw new ArgumentError(`${owner}: takes (${form.join(', ')}), got (${leading.map(describe).join(', ')})`);
  }
  const values: Record<string, unknown> = {};
  for (const [name, { check, required, fallback }] of Object.entries(declaration)) {
    const byPosition = leading[positional.indexOf(name)];
    if (byPosition !== undefined && named[name] !== undefined) {
      throw new ArgumentError(`${owner}: ${name} is given both by position and by name`);
    }
    const value = byPosition === undefined ? named[name] : byPosition;
    if (value === undefined && required) throw new ArgumentError(`${owner}: ${name} is required`);
    values[name] = value === undefined ? fallback : check(owner, name, value);
  }
  return values;
}

/**
 * Makes the base of an Options class. `owner` is the name that errors use, and `positional` lists the options that the
 * constructor takes by position. The declaration is a callback so that a bundler can drop an unused class whole.
 *
 * ```ts
 * class BlockOptions extends nn.defineOptions('Block', ['width'], (is) => ({
 *   width: is.integer(1),
 *   bias: is.boolean().default(true),
 * })) {}
 * ```
 */
export function defineOptions<const P extends readonly string[], D extends Declaration & Record<P[number], unknown>>(
  owner: string,
  positional: P,
  declare: (is: typeof kinds) => D,
): OptionsClass<D, P> {
  const described: Described = { owner, positional, declaration: declare(kinds) };
  class Declared extends Options {
    constructor(...args: unknown[]) {
      super();
      Object.assign(this, { [VALUES]: parse(described, args) });
    }
  }
  for (const [name, { check }] of Object.entries(described.declaration)) {
    function method(this: Options, ...args: unknown[]) {
      if (args.length === 0) return this[VALUES][name];
      this[VALUES][name] = check(owner, name, args[0]);
      return this;
    }
    Object.defineProperty(Declared.prototype, name, { value: method, writable: true, configurable: true });
  }
  return Object.assign(Declared, described) as unknown as OptionsClass<D, P>;
}
