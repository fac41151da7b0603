import { checkOptions, isPlainObject } from '../../arguments.js';
import { ArgumentError, ShapeError } from '../../errors.js';
import { empty } from '../../ops/creation.js';
import { formatShape, sameShape } from '../../tensor/layout.js';
import { temporaries } from '../../tensor/scope.js';
import { checkTensor, Tensor } from '../../tensor/tensor.js';
import { type EmbeddingBagFuncOptions, embedding, embeddingBag } from '../functional/embedding.js';
import { normal_, zeros_ } from '../init.js';
import { builtIn } from '../module/built-in.js';
import { formatEnum } from '../module/cpp-print.js';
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

const tableOptions = (is: typeof kinds) => ({
  /** The number of rows. */
  numEmbeddings: is.integer(0),
  /** The size of each row. */
  embeddingDim: is.integer(0),
  ...lookupOptions(is),
  /** A table whose elements the weight shares, in place of random ones. */
  _weight: is.tensor().optional(),
  /** Whether the weight is left untrained. Defaults to false. */
  _freeze: is.boolean().default(false),
});

const pretrainedOptions = (is: typeof kinds) => ({
  /** Whether the weight is left untrained. Defaults to true. */
  freeze: is.boolean().default(true),
  ...lookupOptions(is),
});

/** Options of `Embedding`. Takes `numEmbeddings` and `embeddingDim` by position. */
export class EmbeddingOptions extends /* @__PURE__ */ defineOptions(
  'Embedding',
  ['numEmbeddings', 'embeddingDim'],
  (is) => is.placed(tableOptions(is)),
) {}

/** Options of `Embedding.fromPretrained`. */
export class EmbeddingFromPretrainedOptions extends /* @__PURE__ */ defineOptions(
  'EmbeddingFromPretrained',
  [],
  pretrainedOptions,
) {}

type TableOptions = Pick<EmbeddingOptions, 'toObject'> & {
  paddingIdx(row: number): unknown;
  _weight(table: Tensor): unknown;
};

/** The weight that some options describe. It also makes their `paddingIdx` count from the start. */
function makeWeight(caller: string, options: TableOptions): Tensor {
  const { numEmbeddings: rows, embeddingDim, paddingIdx, _weight, _freeze, dtype, device } = options.toObject();
  const shape = [rows, embeddingDim];
  if (paddingIdx !== undefined && (paddingIdx < -rows || paddingIdx >= rows)) {
    throw new ArgumentError(`${caller}: paddingIdx must be in [${-rows}, ${rows}), got ${paddingIdx}`);
  }
  if (_weight && !sameShape(_weight.shape, shape)) {
    throw new ShapeError(`${caller}: _weight must have shape ${formatShape(shape)}, got ${formatShape(_weight.shape)}`);
  }
  if (paddingIdx !== undefined && paddingIdx < 0) options.paddingIdx(rows + paddingIdx);
  const table = _weight?.to({ dtype, device }) ?? empty(shape, { dtype, device });
  const weight = parameter(table, { requiresGrad: !_freeze });
  if (table !== _weight) table.dispose();
  // So that a clone, or a move to another device, leaves no second table in the options.
  if (_weight) options._weight(weight);
  return weight;
}

function drawWeight(weight: Tensor, paddingIdx: number | undefined): void {
  normal_(weight);
  if (paddingIdx !== undefined) temporaries(() => void zeros_(weight.detach().select(0, paddingIdx)));
}

/** The options of a module whose weight shares the elements of `embeddings`. */
function pretrained<T extends { freeze: boolean }>(embeddings: Tensor, { freeze, ...others }: T) {
  const { shape } = checkTensor('fromPretrained', 'the embeddings', embeddings);
  if (shape.length !== 2) throw new ShapeError(`fromPretrained: expected 2 dims, got shape ${formatShape(shape)}`);
  return { ...others, numEmbeddings: shape[0], embeddingDim: shape[1], _weight: embeddings, _freeze: freeze };
}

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
    return new this(pretrained(embeddings, new EmbeddingFromPretrainedOptions(...options).toObject()));
  }

  override reset(): void {
    this.weight = makeWeight('Embedding', this.options);
    if (!this.options._weight()) this.resetParameters();
  }

  /** Draws the weight again, in place, from the standard normal distribution. The padding row becomes zeros. */
  resetParameters(): void {
    drawWeight(this.weight, this.options.paddingIdx());
  }

  /** The rows at int64 or int32 indices of any shape, as `[...input.shape, embeddingDim]`. */
  forward(input: Tensor): Tensor {
    const { paddingIdx, maxNorm, normType, scaleGradByFreq } = this.options.toObject();
    return embedding(input, this.weight, { paddingIdx, maxNorm, normType, scaleGradByFreq });
  }
}

const bagOptions = (is: typeof kinds) => ({
  /** How a bag's rows are combined. Defaults to `'mean'`. */
  mode: is.choice('sum', 'mean', 'max').default('mean'),
  /** Whether `offsets` has one more element, where the last bag ends. Defaults to false. */
  includeLastOffset: is.boolean().default(false),
});

/** Options of `EmbeddingBag`. Takes `numEmbeddings` and `embeddingDim` by position. */
export class EmbeddingBagOptions extends /* @__PURE__ */ defineOptions(
  'EmbeddingBag',
  ['numEmbeddings', 'embeddingDim'],
  (is) => is.placed({ ...tableOptions(is), ...bagOptions(is) }),
) {}

/** Options of `EmbeddingBag.fromPretrained`. */
export class EmbeddingBagFromPretrainedOptions extends /* @__PURE__ */ defineOptions(
  'EmbeddingBagFromPretrained',
  [],
  (is) => ({
    ...pretrainedOptions(is),
    ...bagOptions(is),
  }),
) {}

/** What `EmbeddingBag.forward` takes beyond indices and offsets. */
export type EmbeddingBagForwardOptions = Pick<EmbeddingBagFuncOptions, 'perSampleWeights'>;

/**
 * Sums, means or maxima of bags of a table's rows, without a tensor of the rows. An index that is `paddingIdx` counts as
 * absent from its bag. Takes `numEmbeddings, embeddingDim, { ... }`, or its options.
 */
export class EmbeddingBagImpl extends /* @__PURE__ */ builtIn(
  EmbeddingBagOptions,
  ['numEmbeddings', 'embeddingDim'],
  ['maxNorm', 'normType', 'scaleGradByFreq', 'mode', 'includeLastOffset', 'paddingIdx'],
) {
  /** `[numEmbeddings, embeddingDim]`. */
  declare weight: Tensor;

  /** An EmbeddingBag whose weight shares the elements of a 2-d tensor. It is frozen unless `freeze` is false. */
  static fromPretrained(
    embeddings: Tensor,
    ...options: ConstructorParameters<typeof EmbeddingBagFromPretrainedOptions>
  ): EmbeddingBagImpl {
    return new this(pretrained(embeddings, new EmbeddingBagFromPretrainedOptions(...options).toObject()));
  }

  override reset(): void {
    this.weight = makeWeight('EmbeddingBag', this.options);
    if (!this.options._weight()) this.resetParameters();
  }

  /** Draws the weight again, in place, from the standard normal distribution. The padding row becomes zeros. */
  resetParameters(): void {
    drawWeight(this.weight, this.options.paddingIdx());
  }

  /**
   * Takes `[B, n]` indices, or a vector of them whose bags start at the `[B]` offsets, and gives `[B, embeddingDim]`. An
   * empty bag gives zeros. The `perSampleWeights` of the mode `'sum'` can also come third by themselves.
   */
  forward(
    input: Tensor,
    offsets?: Tensor | null | EmbeddingBagForwardOptions,
    options?: Tensor | EmbeddingBagForwardOptions,
  ): Tensor {
    if (isPlainObject(offsets) && options === undefined) return this.lookUp(input, undefined, offsets);
    return this.lookUp(input, offsets as Tensor, options instanceof Tensor ? { perSampleWeights: options } : options);
  }

  private lookUp(input: Tensor, offsets: Tensor | undefined, options: EmbeddingBagForwardOptions | undefined): Tensor {
    const { perSampleWeights } = checkOptions('EmbeddingBag', options, ['perSampleWeights']);
    const { paddingIdx, maxNorm, normType, scaleGradByFreq, mode, includeLastOffset } = this.options.toObject();
    const given = { paddingIdx, maxNorm, normType, scaleGradByFreq, mode, includeLastOffset, perSampleWeights };
    return embeddingBag(input, this.weight, offsets, given);
  }

  override prettyPrint(): string {
    return super.prettyPrint().replace(/(?<=mode=)\w+/, formatEnum);
  }
}

export { EmbeddingBagImpl as EmbeddingBag, EmbeddingImpl as Embedding };
