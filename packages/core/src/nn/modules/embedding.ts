import { ArgumentError, ShapeError } from '../../errors.js';
import { empty } from '../../ops/creation.js';
import { formatShape, sameShape } from '../../tensor/layout.js';
import { temporaries } from '../../tensor/scope.js';
import { checkTensor, type Tensor } from '../../tensor/tensor.js';
import { embedding } from '../functional/embedding.js';
import { normal_, zeros_ } from '../init.js';
import { builtIn } from '../module/built-in.js';
import { parameter } from '../module/parameter.js';
import { defineOptions } from '../options/define.js';
import type { kinds } from '../options/kinds.js';

const lookupOptions = (is: typeof kinds) => ({
  /** A row that starts as zeros and gets no gradient. A negative one counts from the end. Defaults to none. */
  paddingIdx: is.integer().optional(),
  /** Each row that is looked up and has a larger norm is first scaled down to this, in place. Defaults to none. */
  maxNorm: is.number().optional(),
  /** The `p` of the norm that `maxNorm` limits. Defaults to 2. */
  normType: is.number().default(2),
  /** Whether each row's gradient is divided by the number of times that the input names it. Defaults to false. */
  scaleGradByFreq: is.boolean().default(false),
  /** Must be false, since there are no sparse tensors. */
  sparse: is
    .boolean()
    .where((sparse) => !sparse, 'false, since there are no sparse tensors')
    .default(false),
});

/** Options of `Embedding`. Takes `numEmbeddings` and `embeddingDim` by position. */
export class EmbeddingOptions extends /* @__PURE__ */ defineOptions(
  'Embedding',
  ['numEmbeddings', 'embeddingDim'],
  (is) =>
    is.placed({
      /** The number of rows. */
      numEmbeddings: is.integer(0),
      /** The size of each row. */
      embeddingDim: is.integer(0),
      ...lookupOptions(is),
      /** A table whose elements the weight shares, in place of random ones. */
      _weight: is.tensor().optional(),
      /** Whether the weight is left untrained. Defaults to false. */
      _freeze: is.boolean().default(false),
    }),
) {}

/** Options of `Embedding.fromPretrained`. */
export class EmbeddingFromPretrainedOptions extends /* @__PURE__ */ defineOptions(
  'EmbeddingFromPretrained',
  [],
  (is) => ({
    /** Whether the weight is left untrained. Defaults to true. */
    freeze: is.boolean().default(true),
    ...lookupOptions(is),
  }),
) {}

/** A table of learned rows, looked up by index. Takes `numEmbeddings, embeddingDim, { ... }`, or its options. */
export class EmbeddingImpl extends /* @__PURE__ */ builtIn(
  EmbeddingOptions,
  ['numEmbeddings', 'embeddingDim'],
  ['paddingIdx', 'maxNorm', 'normType', 'scaleGradByFreq'],
) {
  /** `[numEmbeddings, embeddingDim]`. */
  declare weight: Tensor;

  /** An Embedding whose weight shares the elements of a 2-d tensor. It is frozen unless `freeze` is false. */
  static fromPretrained(
    embeddings: Tensor,
    ...options: ConstructorParameters<typeof EmbeddingFromPretrainedOptions>
  ): EmbeddingImpl {
    const { shape } = checkTensor('fromPretrained', 'the embeddings', embeddings);
    if (shape.length !== 2) throw new ShapeError(`fromPretrained: expected 2 dims, got shape ${formatShape(shape)}`);
    const { freeze, ...lookup } = new EmbeddingFromPretrainedOptions(...options).toObject();
    return new this(shape[0], shape[1], { ...lookup, _weight: embeddings, _freeze: freeze });
  }

  override reset(): void {
    const { numEmbeddings: rows, embeddingDim, paddingIdx, _weight, _freeze, dtype, device } = this.options.toObject();
    const shape = [rows, embeddingDim];
    if (paddingIdx !== undefined && (paddingIdx < -rows || paddingIdx >= rows)) {
      throw new ArgumentError(`Embedding: paddingIdx must be in [${-rows}, ${rows}), got ${paddingIdx}`);
    }
    if (_weight && !sameShape(_weight.shape, shape)) {
      throw new ShapeError(
        `Embedding: _weight must have shape ${formatShape(shape)}, got ${formatShape(_weight.shape)}`,
      );
    }
    if (paddingIdx !== undefined && paddingIdx < 0) this.options.paddingIdx(rows + paddingIdx);
    const table = _weight?.to({ dtype, device }) ?? empty(shape, { dtype, device });
    this.weight = parameter(table, { requiresGrad: !_freeze });
    if (table !== _weight) table.dispose();
    if (!_weight) this.resetParameters();
  }

  /** Draws the weight again, in place, from the standard normal distribution. The padding row becomes zeros. */
  resetParameters(): void {
    const paddingIdx = this.options.paddingIdx();
    normal_(this.weight);
    if (paddingIdx !== undefined) temporaries(() => void zeros_(this.weight.detach().select(0, paddingIdx)));
  }

  /** The rows at int64 or int32 indices of any shape, as `[...input.shape, embeddingDim]`. */
  forward(input: Tensor): Tensor {
    const { paddingIdx, maxNorm, normType, scaleGradByFreq } = this.options.toObject();
    return embedding(input, this.weight, { paddingIdx, maxNorm, normType, scaleGradByFreq });
  }
}

export { EmbeddingImpl as Embedding };
