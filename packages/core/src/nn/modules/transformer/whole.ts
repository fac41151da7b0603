/** The whole encoder-decoder model. */
import { checkInteger, checkOptions } from '../../../arguments.js';
import { ShapeError } from '../../../errors.js';
import { full } from '../../../ops/creation.js';
import type { TensorOptions } from '../../../ops/factory.js';
import { formatShape } from '../../../tensor/layout.js';
import { temporaries } from '../../../tensor/scope.js';
import { checkTensor, type Tensor } from '../../../tensor/tensor.js';
import { xavierUniform_ } from '../../init.js';
import { builtIn } from '../../module/built-in.js';
import { isModule } from '../../module/tree.js';
import { defineOptions, type OptionsLike, type PlainOptions } from '../../options/define.js';
import type { kinds } from '../../options/kinds.js';
import { LayerNormImpl } from '../normalization.js';
import {
  checkCallable,
  declareBlocks,
  TransformerDecoderLayerOptions,
  TransformerEncoderLayerOptions,
} from './layers.js';
import { DECODER_MASKS, type DecoderModule, type EncoderModule, type TransformerMasks } from './masks.js';
import { TransformerDecoderImpl, TransformerEncoderImpl } from './stacks.js';

const OWNER = 'Transformer';

const declareTransformer = (is: typeof kinds) =>
  Object.assign(declareBlocks(is), {
    /** The size of the last dim of the inputs and the output. Defaults to 512. */
    dModel: is.integer(1).default(512),
    /** The number of heads, which must divide `dModel`. Defaults to 8. */
    nhead: is.integer(1).default(8),
    /** The number of the encoder's layers. Defaults to 6. */
    numEncoderLayers: is.integer(0).default(6),
    /** The number of the decoder's layers. Defaults to 6. */
    numDecoderLayers: is.integer(0).default(6),
    /** Takes the place of the encoder. Its matrices are drawn again, like all others. Defaults to none. */
    customEncoder: is.custom(checkCallable<EncoderModule>).optional(),
    /** Takes the place of the decoder. Its matrices are drawn again, like all others. Defaults to none. */
    customDecoder: is.custom(checkCallable<DecoderModule>).optional(),
  });

type Declared = ReturnType<typeof declareTransformer>;

/** LibTorch's three constructors. */
type Arguments =
  | [options?: OptionsLike<Declared>]
  | [dModel: number, nhead: number, options?: PlainOptions<Declared>]
  | [
      dModel: number,
      nhead: number,
      numEncoderLayers: number,
      numDecoderLayers: number,
      options?: PlainOptions<Declared>,
    ];

/** Options of `Transformer`. Can take `dModel` and `nhead`, and then the two numbers of layers, by position. */
export class TransformerOptions extends /* @__PURE__ */ defineOptions(
  OWNER,
  ['dModel', 'nhead', 'numEncoderLayers', 'numDecoderLayers'],
  declareTransformer,
) {
  constructor(...args: Arguments) {
    super(...(args as []));
  }
}

/** An encoder and a decoder, each with a last LayerNorm. Takes `dModel, nhead, { numEncoderLayers, ... }`, or its options. */
export class TransformerImpl extends /* @__PURE__ */ builtIn(TransformerOptions) {
  /** A TransformerEncoder, or `customEncoder`. */
  declare encoder: EncoderModule;
  /** A TransformerDecoder, or `customDecoder`. */
  declare decoder: DecoderModule;

  constructor(...args: Arguments) {
    super(...(args as []));
  }

  /** The `[size, size]` causal mask: -inf above the diagonal, and 0 elsewhere. It is float32 by default. */
  static generateSquareSubsequentMask(size: number, options?: Pick<TensorOptions, 'dtype' | 'device'>): Tensor {
    const caller = 'generateSquareSubsequentMask';
    const { dtype = 'float32', device } = checkOptions(caller, options, ['dtype', 'device']);
    checkInteger(caller, 'size', size, 0);
    return temporaries(() => full([size, size], -Infinity, { dtype, device }).triu(1));
  }

  override reset(): void {
    const { numEncoderLayers, numDecoderLayers, customEncoder, customDecoder, ...layer } = this.options.toObject();
    const { dModel, layerNormEps, bias, dtype, device, activation } = layer;
    const norm = () => ({ norm: new LayerNormImpl([dModel], { eps: layerNormEps, bias, dtype, device }) });
    const own = () => ({ ...layer, activation: isModule(activation) ? activation.clone() : activation });
    this.encoder =
      customEncoder ?? new TransformerEncoderImpl(new TransformerEncoderLayerOptions(own()), numEncoderLayers, norm());
    this.decoder =
      customDecoder ?? new TransformerDecoderImpl(new TransformerDecoderLayerOptions(own()), numDecoderLayers, norm());
    this.resetParameters();
  }

  /** Draws every parameter that has two or more dims again, in place, by Xavier's uniform rule. */
  resetParameters(): void {
    for (const parameter of this.parameters()) if (parameter.ndim > 1) xavierUniform_(parameter);
  }

  /** Takes an `[S, N, dModel]` source and a `[T, N, dModel]` target, or both without N. Gives the target's shape. */
  forward(src: Tensor, tgt: Tensor, options?: TransformerMasks): Tensor {
    const known = ['srcMask', 'srcKeyPaddingMask', 'srcIsCausal', ...DECODER_MASKS] as const;
    const { srcMask, srcKeyPaddingMask, srcIsCausal, ...masks } = checkOptions(OWNER, options, known);
    const { dModel, batchFirst } = this.options.toObject();
    const [source, target] = [checkTensor(OWNER, 'src', src).shape, checkTensor(OWNER, 'tgt', tgt).shape];
    const batchDim = batchFirst ? 0 : 1;
    if (
      source.at(-1) !== dModel ||
      target.at(-1) !== dModel ||
      (src.ndim === 3 && source[batchDim] !== target[batchDim])
    ) {
      throw new ShapeError(
        `${OWNER}: src and tgt must have one batch size and ${dModel} features, got ${formatShape(source)} and ${formatShape(target)}`,
      );
    }
    const memory = this.encoder.forward(src, { mask: srcMask, srcKeyPaddingMask, isCausal: srcIsCausal });
    return this.decoder.forward(tgt, memory, masks);
  }

  override prettyPrint(): string {
    return 'torch::nn::TransformerImpl';
  }
}

export { TransformerImpl as Transformer };
