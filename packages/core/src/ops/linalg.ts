/** The part of `torch.linalg` that needs no solver. */
import { checkNumber, describe, gatherArguments, type InOrder } from '../arguments.js';
import { ArgumentError, ShapeError } from '../errors.js';
import type { DType } from '../tensor/dtype.js';
import { checkDims, formatShape } from '../tensor/layout.js';
import { temporaries } from '../tensor/scope.js';
import { checkTensor, type Tensor } from '../tensor/tensor.js';
import { type Dims, type ReduceOptions, reducedShape } from './reduce-op.js';

/** The optional arguments of a norm. */
interface NormOptions<Order> extends ReduceOptions {
  /** Defaults to the 2-norm of the elements. */
  ord?: Order;
  /** Defaults to every dim. */
  dim?: Dims;
  /** The dtype that the input is cast to first. */
  dtype?: DType;
}
type NormArguments<Order> = InOrder<[ord: Order | undefined, dim: Dims], NormOptions<Order>>;

const resolve = <Order>(caller: string, args: readonly unknown[]) =>
  gatherArguments<NormOptions<Order>>(caller, args, ['ord', 'dim'], ['keepdim', 'dtype']);

/** The `ord`-norm of the elements over `dim`. `ord` can be 0, negative or infinite. */
export function vectorNorm(x: Tensor, ...args: NormArguments<number>): Tensor {
  const { ord = 2, dim, keepdim, dtype } = resolve<number>('vectorNorm', args);
  checkTensor('vectorNorm', 'the input', x);
  return temporaries(() => x.to({ dtype }).norm(checkNumber('vectorNorm', 'ord', ord), dim, { keepdim }));
}

/**
 * `vectorNorm` over one dim, or with no `ord`. Over two dims `ord` names a matrix norm: `'fro'`, 1, -1 or an infinity.
 * Those that need singular values throw.
 */
export function norm(input: Tensor, ...args: NormArguments<number | 'fro'>): Tensor {
  const { ord, dim, keepdim = false, dtype } = resolve<number | 'fro'>('norm', args);
  const { shape } = checkTensor('norm', 'the input', input);
  const dims = checkDims('norm', dim ?? [...shape.keys()], shape.length);
  if ((ord ?? dim) !== undefined && (dims.length > 2 || dims.length < (ord === 'fro' ? 2 : 1))) {
    throw new ShapeError(
      `norm: expected the dims of a vector or matrix, got ${describe(dims)} of shape ${formatShape(shape)}`,
    );
  }
  if (ord === undefined || ord === 'fro') return vectorNorm(input, { dim, keepdim, dtype });
  if (dims.length === 1) return vectorNorm(input, { ord, dim, keepdim, dtype });
  if (Math.abs(ord) !== 1 && Math.abs(ord) !== Infinity) {
    throw new ArgumentError(`norm: the ord of a matrix norm must be 'fro', 1, -1 or an infinity, got ${describe(ord)}`);
  }
  const [summed, compared] = Math.abs(ord) === 1 ? dims : dims.toReversed();
  return temporaries(() => {
    const sums = vectorNorm(input, { ord: 1, dim: summed, keepdim: true, dtype });
    const isEmpty = ord > 0 && shape[compared] === 0;
    return sums[isEmpty ? 'sum' : ord > 0 ? 'amax' : 'amin'](compared).view(reducedShape(shape, dims, keepdim));
  });
}

/** The cross products of the vectors along `dim`, by default the last. */
export function cross(input: Tensor, other: Tensor, ...args: InOrder<[dim: number], { dim?: number }>): Tensor {
  const { dim = -1 } = gatherArguments<{ dim: number }>('cross', args, ['dim']);
  return checkTensor('cross', 'the input', input).cross(other, dim);
}
