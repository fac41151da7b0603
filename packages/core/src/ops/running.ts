/** Running products and extremes along a dim, and differences. `cumsum` is in `sum.ts`. */
import { checkInteger, checkNoOptions, checkOptions, gatherArguments, type InOrder } from '../arguments.js';
import { defineFused, defineOp } from '../backend/dispatch.js';
import type { DType } from '../tensor/dtype.js';
import { checkDim } from '../tensor/layout.js';
import { temporaries } from '../tensor/scope.js';
import { checkTensor, type Tensor } from '../tensor/tensor.js';
import { existingDim } from './dims.js';
import { foldByDoubling, productsBefore, shifted } from './doubling.js';
import { cat } from './join.js';
import { positionsLike } from './positions.js';
import { accumulate, type ValuesAndIndices, widened } from './reduce-op.js';
import { runScan } from './scan-op.js';

const resolveDim = (caller: string, input: Tensor, dim: number) =>
  checkDim(caller, dim, checkTensor(caller, 'the input', input).ndim);

const cumprodOp = defineOp<[Tensor], number>({
  name: 'cumprod',
  infer: ([{ shape, dtype }]) => [{ shape, dtype }],
  lower: ([input], dim) => [runScan('prod', input, dim)],
  derivative({ inputs, attrs: dim, save }) {
    const saved = save(inputs[0]);
    // With no division, so that it holds at zeros: the product before `i`, times `s[i] = grad[i] + x[i + 1] s[i + 1]`.
    return (grad) => {
      if (grad.numel() <= 1) return [grad];
      const gradient = widened('cumprod', saved(), (input) => {
        let [sums, factors] = [grad.to(input.dtype), shifted(input, dim, -1, 0)];
        for (let reach = 1; reach < input.shape[dim]; reach *= 2) {
          const step = () => [
            sums.addcmul(factors, shifted(sums, dim, -reach, 0)),
            factors.mul(shifted(factors, dim, -reach, 0)),
          ];
          [sums, factors] = temporaries(step);
        }
        return productsBefore(input, dim).mul(sums);
      });
      return [gradient];
    };
  },
});

/** Running products along `dim`. Integers and bools give int64 unless `dtype` says otherwise. */
export function cumprod(input: Tensor, dim: number, options?: { dtype?: DType }): Tensor {
  const d = resolveDim('cumprod', input, dim);
  const { dtype } = checkOptions('cumprod', options, ['dtype']);
  return accumulate('cumprod', input, dtype, (values) => cumprodOp([values], d)[0]);
}

function runningExtreme(name: 'cummax' | 'cummin') {
  const locate = defineFused({
    name,
    infer: ([{ shape }]) => [{ shape, dtype: 'int64' }],
    lower([input], { dim }) {
      const extremes = foldByDoubling(input, dim, (a, b) => (name === 'cummax' ? a.maximum(b) : a.minimum(b)));
      const positions = positionsLike(input, input.shape[dim]).view(
        input.shape.map((size, d) => (d === dim ? size : 1)),
      );
      const records = positions.where(input.eq(extremes).logicalOr_(input.isnan()), 0);
      return [foldByDoubling(records, dim, (a, b) => a.maximum(b)).long()];
    },
    derivative: 'none',
  });
  return function running(input: Tensor, dim: number): ValuesAndIndices {
    checkNoOptions(name, arguments, 2);
    const d = resolveDim(name, input, dim);
    const indices = input.ndim === 0 ? input.newZeros([], { dtype: 'int64' }) : locate([input], { dim: d })[0];
    return { values: input.numel() === 0 ? input.clone() : input.gather(d, indices), indices };
  };
}

/** The largest element so far along `dim`, as `{ values, indices }`. Of equal ones it takes the last, and NaN wins. */
export const cummax = runningExtreme('cummax');

/** The smallest element so far along `dim`, as `{ values, indices }`. Of equal ones it takes the last, and NaN wins. */
export const cummin = runningExtreme('cummin');

/** `log(cumsum(exp(input)))` along `dim` of a floating-point input, without overflow. */
export function logcumsumexp(input: Tensor, dim: number): Tensor {
  checkNoOptions('logcumsumexp', arguments, 2);
  const d = resolveDim('logcumsumexp', input, dim);
  return widened('logcumsumexp', input, (wide) => foldByDoubling(wide, d, (a, b) => a.logaddexp(b)));
}

/** Options of `diff`. */
interface DiffOptions {
  /** How many times to take differences. Defaults to 1. */
  n?: number;
  /** Defaults to the last. */
  dim?: number;
  /** Joined before the input first. */
  prepend?: Tensor;
  /** Joined after the input first. */
  append?: Tensor;
}

/** Each element minus the one before it along `dim`. For bools, whether the two differ. */
export function diff(input: Tensor, ...args: InOrder<[n: number, dim: number], DiffOptions>): Tensor {
  const {
    n = 1,
    dim = -1,
    prepend,
    append,
  } = gatherArguments<DiffOptions>('diff', args, ['n', 'dim'], ['prepend', 'append']);
  const d = existingDim('diff', input, dim);
  if (checkInteger('diff', 'n', n, 0) === 0) return input.clone();
  return temporaries(() => {
    const parts = [prepend, input, append].filter((part) => part !== undefined);
    let result = parts.length > 1 || input.shape[d] === 0 ? cat(parts, d) : input;
    for (let i = 0; i < n && result.shape[d] > 0; i++) {
      const [later, earlier] = [1, 0].map((start) => result.narrow(d, start, result.shape[d] - 1));
      result = result.dtype === 'bool' ? later.ne(earlier) : later.sub(earlier);
    }
    return result;
  });
}
