/** The largest and smallest elements, and where they are. NaN counts as both. */
import { isPlainObject } from '../arguments.js';
import { defineOp } from '../backend/dispatch.js';
import { ArgumentError, DTypeError, ShapeError } from '../errors.js';
import { checkDim } from '../tensor/layout.js';
import { temporaries } from '../tensor/scope.js';
import { checkTensor, Tensor } from '../tensor/tensor.js';
import {
  checkNotEmpty,
  type Dims,
  type Reduced,
  type ReduceOptions,
  reducedShape,
  resolveReduction,
  runReduce,
  type ValuesAndIndices,
} from './reduce-op.js';

type Extreme = 'max' | 'min';

/** Ties share the gradient evenly. As in PyTorch, NaNs tie with each other only in `max()` and `min()`. */
function extremeOp(name: Extreme | `a${Extreme}`, op: Extreme) {
  const reduction = defineOp<[Tensor], Reduced>({
    name,
    infer([input], { dims, shape }) {
      checkNotEmpty(name, input, dims);
      return [{ shape, dtype: input.dtype }];
    },
    lower: ([input], { dims, shape }) => [runReduce(op, input, dims, shape)],
    derivative({ inputs, outputs, attrs: { dims }, save }) {
      const kept = reducedShape(inputs[0].shape, dims, true);
      const [input, result] = [save(inputs[0]), save(outputs[0])];
      return (grad) => {
        const equal = input().eq(result().view(kept));
        const ties = name === op ? equal.logicalOr(input().isnan()) : equal;
        const share = grad.reshape(kept).div(ties.sum(dims, { keepdim: true }));
        return [name === op ? share.where(ties, 0) : share.mul(ties)];
      };
    },
  });
  return (input: Tensor, dim?: Dims | ReduceOptions, options?: ReduceOptions): Tensor =>
    reduction([input], resolveReduction(name, input, dim, options, ['keepdim']))[0];
}

/** The largest value over `dim`, or over everything. Ties share the gradient. An empty dim throws. */
export const amax = extremeOp('amax', 'max');

/** The smallest value over `dim`, or over everything. Ties share the gradient. An empty dim throws. */
export const amin = extremeOp('amin', 'min');

function locate(caller: string, op: Extreme, input: Tensor, dim?: number | ReduceOptions, options?: ReduceOptions) {
  const { dims, shape } = resolveReduction(caller, input, dim, options, ['keepdim']);
  if (Array.isArray(dim)) throw new ShapeError(`${caller}: takes one dim. Use a${op}() to reduce several`);
  checkNotEmpty(caller, input, dims);
  return temporaries(() => {
    const keys = input.dtype === 'bool' ? input.to('int32') : input.detach();
    return dims.length === 1
      ? runReduce(`arg${op}`, keys, dims, shape)
      : runReduce(`arg${op}`, keys.flatten(), [0], shape);
  });
}

function argExtreme(op: Extreme) {
  const caller = `arg${op}`;
  return (input: Tensor, dim?: number | ReduceOptions, options?: ReduceOptions): Tensor => {
    if (checkTensor(caller, 'the input', input).dtype === 'bool') {
      throw new DTypeError(`${caller}: expected a numeric input, got bool`);
    }
    return locate(caller, op, input, dim, options);
  };
}

/** The int64 position of the first largest value along `dim`, or in the flattened input. */
export const argmax = argExtreme('max');

/** The int64 position of the first smallest value along `dim`, or in the flattened input. */
export const argmin = argExtreme('min');

/** The two forms of `max` and `min`. */
interface Extremum {
  (input: Tensor): Tensor;
  (input: Tensor, dim: number, options?: ReduceOptions): ValuesAndIndices;
}

function extremum(op: Extreme): Extremum {
  const overall = extremeOp(op, op);
  return ((input: Tensor, dim?: number, options?: ReduceOptions) => {
    if ((dim as unknown) instanceof Tensor) throw new ArgumentError(`${op}: to compare two tensors, use ${op}imum()`);
    if (dim === undefined || isPlainObject(dim)) return overall(input, dim, options);
    const indices = locate(op, op, input, dim, options);
    const values = temporaries(() => {
      const kept = reducedShape(input.shape, [checkDim(op, dim, input.ndim)], true);
      return input.gather(dim, indices.view(kept)).view(indices.shape);
    });
    return { values, indices };
  }) as Extremum;
}

/**
 * With no dim, the largest element. With one, `{ values, indices }`: the first largest along it, which gets the whole
 * gradient. The elementwise form is `maximum`.
 */
export const max = extremum('max');

/**
 * With no dim, the smallest element. With one, `{ values, indices }`: the first smallest along it, which gets the whole
 * gradient. The elementwise form is `minimum`.
 */
export const min = extremum('min');
