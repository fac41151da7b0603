import { checkNoMore } from '../../arguments.js';
import { Cloneable } from '../module/cloneable.js';

/** A module that has neither options nor state. */
export interface Stateless extends Cloneable {
  /** Does nothing. */
  reset(): void;
}

/** Makes the base class of a built-in {@link Stateless} module. */
export function withoutOptions(owner: string): abstract new () => Stateless {
  abstract class Base extends Cloneable {
    constructor(...extra: unknown[]) {
      // A user's subclass goes by its own name.
      super(Object.getPrototypeOf(new.target) === Base ? `torch::nn::${owner}Impl` : undefined);
      checkNoMore(owner, extra, 'It takes no options');
    }

    reset(): void {}

    override prettyPrint(): string {
      return `torch::nn::${owner}()`;
    }
  }
  return Base;
}
