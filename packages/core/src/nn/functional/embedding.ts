import { checkBoolean, checkInteger, checkNumber } from '../../arguments.js';
import { ArgumentError, ShapeError } from '../../errors.js';
import { checkIndexTensor } from '../../ops/gather-op.js';
import { embeddingOp, embeddingRenorm_ } from '../../ops/nn/embedding.js';
import { checkFloating } from '../../ops/nn/floats.js';
import { formatShape } from '../../tensor/layout.js';
import { checkSameDevice, checkTensor, type Tensor } from '../../tensor/tensor.js';
import { type FunctionalOptions, readOptions } from './options.js';

/** Options of {@link embedding}. */
export interface EmbeddingFuncOptions {
  /** A row that gets no gradient. A negative one counts from the end. Defaults to none. */
  paddingIdx?: number | null;
  /** Each row that is looked up and has a larger norm is first scaled down to this, in `weight` itself. */
  maxNorm?: number | null;
  /** The `p` of the norm that `maxNorm` limits. Defaults to 2. */
  normType?: number;
  /** Whether each row's gradient is divided by the number of times that the input names it. Defaults to false. */
  scaleGradByFreq?: boolean;
  /** Must be false, since there are no sparse tensors. */
  sparse?: boolean;
}

const KNOWN = ['paddingIdx', 'maxNorm', 'normType', 'scaleGradByFreq', 'sparse'] as const;

function checkPadding(given: unknown, rows: number): number {
  const row = checkInteger('embedding', 'paddingIdx', given);
  if (row >= -rows && row < rows) return row;
  throw new ArgumentError(`embedding: paddingIdx must be in [${-rows}, ${rows}), got ${row}`);
}

/**
 * The rows of a `[V, D]` weight at int64 or int32 indices of any shape, as `[...input.shape, D]`. An index outside
 * `[0, V)` throws an `IndexError`.
 */
export function embedding(input: Tensor, weight: Tensor, options?: FunctionalOptions<EmbeddingFuncOptions>): Tensor {
  const given = readOptions('embedding', options, KNOWN);
  checkIndexTensor('embedding', 'the input', input);
  checkSameDevice('embedding', input, checkTensor('embedding', 'weight', weight));
  if (weight.ndim !== 2)
    throw new ShapeError(`embedding: weight must have shape [V, D], got ${formatShape(weight.shape)}`);
  if (checkBoolean('embedding', 'sparse', given.sparse ?? false)) {
    throw new ArgumentError('embedding: sparse gradients are not supported. Leave sparse false for dense ones');
  }
  const paddingIdx = given.paddingIdx == null ? undefined : checkPadding(given.paddingIdx, weight.shape[0]);
  const scaleGradByFreq = checkBoolean('embedding', 'scaleGradByFreq', given.scaleGradByFreq ?? false);
  const normType = checkNumber('embedding', 'normType', given.normType ?? 2);
  if (given.maxNorm != null) {
    checkFloating('embedding', 'a weight with maxNorm', weight);
    embeddingRenorm_(weight, input, checkNumber('embedding', 'maxNorm', given.maxNorm), normType);
  }
  return embeddingOp([weight, input], { paddingIdx, scaleGradByFreq })[0];
}
