/** Looking up the rows of a table. */
import { checkBoolean, checkChoice, checkInteger, checkNumber } from '../../arguments.js';
import type { EmbeddingAttrs } from '../../backend/signatures/embedding.js';
import { ArgumentError, IndexError, ShapeError } from '../../errors.js';
import { checkIndexTensor, rangeFault } from '../../ops/gather-op.js';
import { embeddingOp, embeddingRenorm_ } from '../../ops/nn/embedding.js';
import { embeddingBagOp } from '../../ops/nn/embedding-bag.js';
import { checkFloating, checkSameDType } from '../../ops/nn/floats.js';
import { positionsLike } from '../../ops/positions.js';
import { formatShape } from '../../tensor/layout.js';
import { temporaries } from '../../tensor/scope.js';
import { checkSameDevice, checkTensor, Tensor } from '../../tensor/tensor.js';
import { checkSameShape } from './loss/shared.js';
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

function checkPadding(caller: string, given: unknown, rows: number): number {
  const row = checkInteger(caller, 'paddingIdx', given);
  if (row >= -rows && row < rows) return row < 0 ? row + rows : row;
  throw new ArgumentError(`${caller}: paddingIdx must be in [${-rows}, ${rows}), got ${row}`);
}

/** Validates a lookup, and only then applies `maxNorm`. */
function prepare(caller: string, input: Tensor, weight: Tensor, given: EmbeddingFuncOptions): EmbeddingAttrs {
  checkSameDevice(caller, input, checkTensor(caller, 'weight', weight));
  if (weight.ndim !== 2)
    throw new ShapeError(`${caller}: weight must have shape [V, D], got ${formatShape(weight.shape)}`);
  if (checkBoolean(caller, 'sparse', given.sparse ?? false)) {
    throw new ArgumentError(`${caller}: sparse gradients are not supported. Leave sparse false for dense ones`);
  }
  const attrs = {
    paddingIdx: given.paddingIdx == null ? -1 : checkPadding(caller, given.paddingIdx, weight.shape[0]),
    scaleGradByFreq: checkBoolean(caller, 'scaleGradByFreq', given.scaleGradByFreq ?? false),
    fault: rangeFault(caller, 'the input', weight.shape[0]),
  };
  const normType = checkNumber(caller, 'normType', given.normType ?? 2);
  if (given.maxNorm != null) {
    checkFloating(caller, 'a weight with maxNorm', weight);
    embeddingRenorm_(weight, input, checkNumber(caller, 'maxNorm', given.maxNorm), normType, attrs);
  }
  return attrs;
}

/**
 * The rows of a `[V, D]` weight at int64 or int32 indices of any shape, as `[...input.shape, D]`. An index outside
 * `[0, V)` throws an `IndexError`.
 */
export function embedding(input: Tensor, weight: Tensor, options?: FunctionalOptions<EmbeddingFuncOptions>): Tensor {
  const given = readOptions('embedding', options, KNOWN);
  checkIndexTensor('embedding', 'the input', input);
  return embeddingOp([weight, input], prepare('embedding', input, weight, given))[0];
}

/** Options of {@link embeddingBag}. An index that is `paddingIdx` counts as absent from its bag. */
export interface EmbeddingBagFuncOptions extends EmbeddingFuncOptions {
  /** How a bag's rows are combined. Defaults to `'mean'`. */
  mode?: 'sum' | 'mean' | 'max';
  /** A factor for each index, in the input's shape and the weight's dtype. It needs the mode `'sum'`. */
  perSampleWeights?: Tensor | null;
  /** Whether `offsets` has one more element, where the last bag ends. Defaults to false. */
  includeLastOffset?: boolean;
  /** The offsets, if they are not given by position. */
  offsets?: Tensor | null;
}

const BAG_KNOWN = [...KNOWN, 'mode', 'perSampleWeights', 'includeLastOffset', 'offsets'] as const;

function checkBagShapes(input: Tensor, offsets: Tensor | undefined, includeLastOffset: boolean): void {
  if (offsets) checkSameDevice('embeddingBag', input, checkIndexTensor('embeddingBag', 'offsets', offsets));
  if (offsets ? input.ndim !== 1 || offsets.ndim !== 1 : input.ndim !== 2) {
    throw new ShapeError(
      `embeddingBag: expected a 2-d input, or a 1-d one with 1-d offsets, got shape ${formatShape(input.shape)} with ${offsets ? formatShape(offsets.shape) : 'none'}`,
    );
  }
  if (includeLastOffset && offsets?.numel() === 0) {
    throw new ShapeError('embeddingBag: with includeLastOffset, offsets must not be empty');
  }
}

/**
 * Combines bags of the rows of a `[V, D]` weight into `[B, D]`. The indices are `[B, n]`, or a vector whose bags start at
 * the `[B]` offsets. An empty bag gives zeros. An index outside `[0, V)` throws an `IndexError`, and so do offsets that do
 * not start at 0, go down, or pass the input's length.
 */
export function embeddingBag(
  input: Tensor,
  weight: Tensor,
  offsets?: Tensor | null | FunctionalOptions<EmbeddingBagFuncOptions>,
  options?: FunctionalOptions<EmbeddingBagFuncOptions>,
): Tensor {
  const caller = 'embeddingBag';
  const shifted = options === undefined && offsets != null && !(offsets instanceof Tensor) && !Array.isArray(offsets);
  const given = readOptions(caller, shifted ? offsets : options, BAG_KNOWN);
  if (!shifted && offsets && given.offsets)
    throw new ArgumentError(`${caller}: offsets is given both by position and by name`);
  const starts = (shifted ? undefined : (offsets as Tensor | undefined)) ?? given.offsets ?? undefined;
  const mode = checkChoice(caller, 'mode', given.mode ?? 'mean', ['sum', 'mean', 'max']);
  const includeLastOffset = checkBoolean(caller, 'includeLastOffset', given.includeLastOffset ?? false) && !!starts;
  checkBagShapes(checkIndexTensor(caller, 'the input', input), starts, includeLastOffset);
  checkFloating(caller, 'weight', weight);
  const factors = given.perSampleWeights ?? undefined;
  if (factors) {
    if (mode !== 'sum') throw new ArgumentError(`${caller}: perSampleWeights needs the mode 'sum', got '${mode}'`);
    checkSameShape(caller, 'perSampleWeights', factors, input);
    checkSameDType(caller, 'perSampleWeights', factors, weight);
  }
  if (mode === 'max' && given.scaleGradByFreq)
    throw new ArgumentError(`${caller}: the mode 'max' cannot scaleGradByFreq`);

  const maxBagLength = input.shape[input.ndim - 1];
  const offsetFault = (_value: number, position: number) =>
    new IndexError(
      `${caller}: offsets must start at 0, and rise to at most ${maxBagLength}, which fails at index ${position}`,
    );
  const attrs = { ...prepare(caller, input, weight, given), mode, includeLastOffset, maxBagLength, offsetFault };
  return temporaries(() => {
    const bounds = starts ?? positionsLike(input, input.shape[0], 0, maxBagLength);
    return embeddingBagOp([weight, input.flatten(), bounds, factors?.flatten()], attrs)[0];
  });
}

export * from './one-hot.js';
