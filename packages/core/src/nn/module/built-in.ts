/** What the library's own modules share: their constructor forms, `options`, name and printed line. */
import type { Declaration, OptionsArguments, OptionsClass, OptionsLike, OptionsOf } from '../options/define.js';
import { snakeCase } from '../options/spelling.js';
import { Cloneable } from './cloneable.js';

const OPTIONS = /* @__PURE__ */ Symbol('options');

const bodies = /* @__PURE__ */ new WeakSet<object>();

/** Marks a class that stands between {@link builtIn}'s and an Impl, so that the Impl still has its built-in name. */
export function sharedBody<C extends object>(body: C): C {
  bodies.add(body);
  return body;
}

/** A module that is configured by an instance `O` of the Options class that `D` declares. */
export interface Configured<O, D extends Declaration> extends Cloneable {
  /**
   * The module's own copy of its options. Assigning an Options instance or a plain object replaces them all. Those
   * that `forward` reads apply at once, and structural ones at `reset()`.
   */
  get options(): O;
  set options(options: OptionsLike<D>);
  /** Builds the module again from its current options, with new parameters. */
  reset(): void;
}

/** A value as a C++ stream prints it: a fraction has six significant digits. */
export function format(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(format).join(', ')}]`;
  if (typeof value !== 'number' || Number.isInteger(value)) return String(value);
  if (!Number.isFinite(value)) return value > 0 ? 'inf' : '-inf';
  const rounded = Number(value.toPrecision(6));
  const plain = Math.abs(rounded) >= 1e-4 && Math.abs(rounded) < 1e6;
  return plain ? String(rounded) : rounded.toExponential().replace(/(e[+-])(\d)$/, '$10$2');
}

/**
 * Makes the base class of a built-in module, whose constructor takes what `type`'s does and then calls `reset()`. Its
 * line shows the options in `printed`, and then those in `printedIfSet` that differ from their defaults.
 */
export function builtIn<D extends Declaration, P extends readonly (keyof D)[], O extends OptionsOf<D>>(
  type: OptionsClass<D, P, O>,
  printed: readonly NoInfer<keyof D & string>[] = [],
  printedIfSet: readonly NoInfer<keyof D & string>[] = [],
): abstract new (
  ...args: OptionsArguments<D, P>
) => Configured<O, D> {
  const name = `torch::nn::${type.owner}`;
  abstract class Base extends Cloneable {
    declare private [OPTIONS]: O;

    constructor(...args: OptionsArguments<D, P>) {
      // A user's subclass goes by its own name.
      super(bodies.has(Object.getPrototypeOf(new.target)) ? `${name}Impl` : undefined);
      this[OPTIONS] = new type(...args);
      this.reset();
    }

    get options(): O {
      return this[OPTIONS];
    }

    set options(options: OptionsLike<D>) {
      this[OPTIONS] = Reflect.construct(type, [options]);
    }

    reset(): void {}

    override prettyPrint(): string {
      const values = this[OPTIONS].toObject();
      const shown = [
        ...printed,
        ...printedIfSet.filter((key) => format(values[key]) !== format(type.declaration[key].fallback)),
      ];
      return `${name}(${shown.map((key) => `${snakeCase(key)}=${format(values[key])}`).join(', ')})`;
    }
  }
  return sharedBody(Base);
}
