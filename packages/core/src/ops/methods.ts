/** Installs the ops as Tensor methods: `f(x, ...args)` becomes `x.f(...args)`, and a pointwise one also `x.f_(...args)`. */
import * as engine from '../autograd/engine.js';
import type { Operand } from '../tensor/promotion.js';
import { Tensor } from '../tensor/tensor.js';
import * as copy from './copy.js';
import * as counting from './counting.js';
import * as diagonal from './diagonal.js';
import * as extrema from './extrema.js';
import * as gather from './gather.js';
import * as get from './indexing/get.js';
import * as put from './indexing/put.js';
import * as logic from './logic.js';
import * as matmul from './matmul.js';
import * as newLike from './new-like.js';
import * as order from './order.js';
import { inPlaceForms } from './pointwise/forms.js';
import * as pointwise from './pointwise/index.js';
import { where } from './pointwise/where.js';
import { printTensor } from './print.js';
import * as prod from './prod.js';
import * as products from './products.js';
import * as multinomial from './random/multinomial.js';
import * as sampling from './random/sampling.js';
import * as reading from './read.js';
import * as rearrange from './rearrange.js';
import * as reductions from './reductions.js';
import * as running from './running.js';
import * as scatterReduce from './scatter-reduce.js';
import * as softmax from './softmax.js';
import * as sort from './sort.js';
import * as statistics from './statistics.js';
import * as sum from './sum.js';
import * as take from './take.js';
import * as views from './views.js';

/** `F` without its first parameter. It keeps up to two overloads; one signature matches as the same two. */
type Method<F> = F extends {
  (self: Tensor, ...args: infer First): infer FirstResult;
  (self: Tensor, ...args: infer Second): infer SecondResult;
}
  ? [First, Second] extends [Second, First]
    ? (...args: Second) => SecondResult
    : { (...args: First): FirstResult; (...args: Second): SecondResult }
  : never;
type Methods<Family> = { [Name in keyof Family]: Method<Family[Name]> };

interface InPlace<Args extends unknown[]> {
  /** The in-place form of the method without the `_`. The result must fit this tensor's shape and kind of dtype. */
  // biome-ignore lint/style/useShorthandFunctionType: only a call signature can carry the doc comment.
  (...args: Args): Tensor;
}
type InPlaceMethods<Family> = {
  [Name in keyof Family as `${Name & string}_`]: InPlace<Parameters<Method<Family[Name]>>>;
};

declare module '../tensor/tensor.js' {
  interface Tensor
    extends Methods<typeof pointwise>,
      InPlaceMethods<typeof pointwise>,
      Methods<typeof copy>,
      Methods<typeof counting>,
      Methods<typeof multinomial>,
      Methods<typeof order>,
      Methods<typeof reductions>,
      Methods<typeof running>,
      Methods<typeof scatterReduce>,
      Methods<typeof take>,
      Methods<typeof diagonal>,
      Methods<typeof products>,
      Methods<typeof extrema>,
      Methods<typeof gather>,
      Methods<typeof get>,
      Methods<typeof put>,
      Methods<typeof logic>,
      Methods<typeof matmul>,
      Methods<typeof newLike>,
      Methods<typeof prod>,
      Methods<typeof rearrange>,
      Methods<typeof sampling>,
      Methods<typeof softmax>,
      Methods<typeof sort>,
      Methods<typeof statistics>,
      Methods<typeof sum>,
      Methods<typeof views>,
      Methods<Pick<typeof reading, 'item' | 'read' | 'tolist'>>,
      Methods<Pick<typeof engine, 'backward'>> {
    /** A view with the dims in reverse order. */
    readonly T: Tensor;
    /** A view with the last two dims swapped. A vector throws. */
    readonly mT: Tensor;
    /** This tensor where the bool `condition` is true, and `other` elsewhere. */
    where(condition: Tensor, other: Operand): Tensor;
    /** The tensor as PyTorch prints it. One that is freed, or cannot be read synchronously, is described instead. */
    toString(): string;
  }
}

type Fn = (self: Tensor, ...args: unknown[]) => unknown;

function install(name: string | symbol, fn: Fn): void {
  function method(this: Tensor, ...args: unknown[]) {
    return fn(this, ...args);
  }
  Object.defineProperty(Tensor.prototype, name, { value: method, writable: true, configurable: true });
}

const singles = {
  backward: engine.backward,
  item: reading.item,
  read: reading.read,
  tolist: reading.tolist,
  toString: printTensor,
  where: (self: Tensor, condition: Tensor, other: Operand) => where(condition, self, other),
};

const families: object[] = [
  pointwise,
  copy,
  counting,
  multinomial,
  order,
  reductions,
  running,
  scatterReduce,
  take,
  diagonal,
  products,
  extrema,
  gather,
  get,
  put,
  logic,
  matmul,
  newLike,
  prod,
  rearrange,
  sampling,
  softmax,
  sort,
  statistics,
  sum,
  views,
  singles,
];

// Node, Deno and Bun call this for `console.log`.
install(Symbol.for('nodejs.util.inspect.custom'), printTensor);

Object.defineProperties(Tensor.prototype, {
  T: {
    get(this: Tensor) {
      return views.permute(this, [...this.shape.keys()].reverse());
    },
  },
  mT: {
    get(this: Tensor) {
      return views.transpose(this, this.ndim === 0 ? 0 : -2, -1);
    },
  },
});

for (const family of families) {
  for (const [name, fn] of Object.entries(family)) {
    install(name, fn);
    if (inPlaceForms.has(fn)) install(`${name}_`, inPlaceForms.get(fn) as Fn);
  }
}
