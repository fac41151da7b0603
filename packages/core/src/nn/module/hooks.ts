/** Functions that run around a module's `forward`. */
import { checkBoolean, checkOptions, describe } from '../../arguments.js';
import { ArgumentError } from '../../errors.js';
import type { Tensor } from '../../tensor/tensor.js';

/** The arguments of a module's `forward`. They are taken to be tensors where its type does not say. */
export type ForwardArguments<M> = M extends { forward(...args: infer Args): unknown } ? Args : Tensor[];

/** The result of a module's `forward`. It is taken to be a tensor where its type does not say. */
export type ForwardResult<M> = M extends { forward(...args: never): infer Result } ? Result : Tensor;

/** What a hook can return without replacing anything, so that `() => list.push(x)` is a harmless hook. */
// biome-ignore lint/suspicious/noConfusingVoidType: a hook need not return.
export type NoReplacement = void | null | number | boolean | string;

/** What registering a hook returns. */
export interface HookHandle {
  /** Stops the hook from running. Calling it again does nothing. */
  remove(): void;
}

/** Options of the methods that register hooks. */
export interface HookOptions {
  /** Runs the hook before those already registered. Defaults to false. */
  prepend?: boolean;
}

/** Any function. */
export type Callable = (this: unknown, ...args: unknown[]) => unknown;

const isObject = (value: unknown) => typeof value === 'object' && value !== null;

/** The hooks of one module. The lists are replaced and never changed, so a hook can remove itself as it runs. */
export class Hooks {
  before: readonly { run: Callable }[] = [];
  after: readonly { run: Callable }[] = [];

  get isEmpty(): boolean {
    return this.before.length === 0 && this.after.length === 0;
  }

  add(caller: string, when: 'before' | 'after', run: unknown, options?: HookOptions): HookHandle {
    if (typeof run !== 'function') throw new ArgumentError(`${caller}: expected a function, got ${describe(run)}`);
    const { prepend = false } = checkOptions(caller, options, ['prepend']);
    const hook = { run: run as Callable };
    this[when] = checkBoolean(caller, 'prepend', prepend) ? [hook, ...this[when]] : [...this[when], hook];
    return {
      remove: () => {
        this[when] = this[when].filter((other) => other !== hook);
      },
    };
  }

  /** `forward`, with the hooks around it. */
  around(module: object, forward: Callable): Callable {
    return (...given) => {
      let args = given;
      for (const { run } of this.before) {
        const replaced = run(module, args);
        if (isObject(replaced)) args = Array.isArray(replaced) ? replaced : [replaced];
      }
      let output = forward.apply(module, args);
      for (const { run } of this.after) {
        const replaced = run(module, args, output);
        if (isObject(replaced) || (replaced !== null && typeof replaced === typeof output)) output = replaced;
      }
      return output;
    };
  }
}
