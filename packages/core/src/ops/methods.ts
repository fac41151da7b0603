/** Installs the ops as Tensor methods: `f(x, ...args)` becomes `x.f(...args)`, and a pointwise one also `x.f_(...args)`. */
import { backward } from '../autograd/engine.js';
import type { Operand } from '../tensor/promotion.js';
import { Tensor } from '../tensor/tensor.js';
import * as copy from './copy.js';
import * as matmul from './matmul.js';
import * as newLike from './new-like.js';
import * as binary from './pointwise/binary.js';
import { inPlaceForms } from './pointwise/forms.js';
import * as unary from './pointwise/unary.js';
import { where } from './pointwise/where.js';
import { item, read, tolist } from './read.js';
import * as softmax from './softmax.js';
import * as sum from './sum.js';
import * as views from './views.js';

type Method<F> = F extends (self: Tensor, ...args: infer Args) => infer Result ? (...args: Args) => Result : never;
type Methods<Family> = { [Name in keyof Family]: Method<Family[Name]> };
type InPlaceMethods<Family> = { [Name in keyof Family as `${Name & string}_`]: Method<Family[Name]> };

type Singles = { backward: typeof backward; item: typeof item; read: typeof read; tolist: typeof tolist };

declare module '../tensor/tensor.js' {
  interface Tensor
    extends Methods<typeof unary>,
      InPlaceMethods<typeof unary>,
      Methods<typeof binary>,
      InPlaceMethods<typeof binary>,
      Methods<typeof copy>,
      Methods<typeof matmul>,
      Methods<typeof newLike>,
      Methods<typeof softmax>,
      Methods<typeof sum>,
      Methods<typeof views>,
      Methods<Singles> {
    /** This tensor where the bool `condition` is true, and `other` elsewhere. */
    where(condition: Tensor, other: Operand): Tensor;
  }
}

function install(name: string, fn: (self: Tensor, ...args: unknown[]) => unknown): void {
  function method(this: Tensor, ...args: unknown[]) {
    return fn(this, ...args);
  }
  Object.defineProperty(Tensor.prototype, name, { value: method, writable: true, configurable: true });
}

const singles = {
  backward,
  item,
  read,
  tolist,
  where: (self: Tensor, condition: Tensor, other: Operand) => where(condition, self, other),
};

for (const family of [unary, binary, copy, matmul, newLike, softmax, sum, views, singles]) {
  for (const [name, fn] of Object.entries(family)) {
    install(name, fn);
    if (inPlaceForms.has(fn)) install(`${name}_`, inPlaceForms.get(fn) as never);
  }
}
