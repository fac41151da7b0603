/** A transformer's encoder and decoder: copies of one layer, and an optional norm. */
import { checkOptions } from '../../../arguments.js';
import { ArgumentError } from '../../../errors.js';
import { checkTensor, type Tensor } from '../../../tensor/tensor.js';
import { builtIn } from '../../module/built-in.js';
import type { Module } from '../../module/module.js';
import { defineOptions } from '../../options/define.js';
import type { kinds } from '../../options/kinds.js';
import { type Layer, ModuleListImpl } from '../container.js';
import {
  checkCallable,
  resetChildren,
  TransformerDecoderLayerImpl,
  TransformerDecoderLayerOptions,
  TransformerEncoderLayerImpl,
  TransformerEncoderLayerOptions,
} from './layers.js';
import {
  DECODER_MASKS,
  type DecoderModule,
  type EncoderModule,
  type TransformerDecoderMasks,
  type TransformerEncoderMasks,
} from './masks.js';

const declareStack = (is: typeof kinds) => ({
  /** The number of layers. */
  numLayers: is.integer(0),
  /** A module for the output of the last layer, usually a LayerNorm. It is not copied. Defaults to none. */
  norm: is.custom(checkCallable<Layer>).optional(),
});

/** Options of `TransformerEncoder`. Takes `encoderLayer` and `numLayers` by position. */
export class TransformerEncoderOptions extends /* @__PURE__ */ defineOptions(
  'TransformerEncoder',
  ['encoderLayer', 'numLayers'],
  (is) =>
    Object.assign(declareStack(is), {
      /** The layer to copy, with its weights, or the options to make it from. */
      encoderLayer: is.custom((caller, name, value) =>
        value instanceof TransformerEncoderLayerOptions ? value : checkCallable<EncoderModule>(caller, name, value),
      ),
      /** Has no effect, since there are no nested tensors. Defaults to true, as in Python. */
      enableNestedTensor: is.boolean().default(true),
      /** Has no effect, since it only concerns nested tensors. Defaults to true, as in Python. */
      maskCheck: is.boolean().default(true),
    }),
) {}

/** Options of `TransformerDecoder`. Takes `decoderLayer` and `numLayers` by position. */
export class TransformerDecoderOptions extends /* @__PURE__ */ defineOptions(
  'TransformerDecoder',
  ['decoderLayer', 'numLayers'],
  (is) =>
    Object.assign(declareStack(is), {
      /** The layer to copy, with its weights, or the options to make it from. */
      decoderLayer: is.custom((caller, name, value) =>
        value instanceof TransformerDecoderLayerOptions ? value : checkCallable<DecoderModule>(caller, name, value),
      ),
    }),
) {}

/** `count` copies of a layer. If the layer was made just for this, it is the first of them. */
function copies<M extends Module>(layer: Module, count: number, isOwn: boolean): ModuleListImpl<M> {
  return new ModuleListImpl(Array.from({ length: count }, (_, i) => (isOwn && i === 0 ? layer : layer.clone()) as M));
}

/**
 * A stack of encoder layers. As in PyTorch, they start with the same weights. Takes `encoderLayer, numLayers, { norm }`, or
 * its options.
 */
export class TransformerEncoderImpl extends /* @__PURE__ */ builtIn(TransformerEncoderOptions) {
  /** The copies of `encoderLayer`. */
  declare layers: ModuleListImpl<TransformerEncoderLayerImpl>;
  /** The last module, if there is one. */
  declare norm: Layer | undefined;

  override reset(): void {
    const { encoderLayer: given, numLayers, norm } = this.options.toObject();
    const isOwn = given instanceof TransformerEncoderLayerOptions;
    this.layers = copies(isOwn ? new TransformerEncoderLayerImpl(given) : given, numLayers, isOwn);
    this.norm = norm;
  }

  /** Draws the parameters of each layer, and of the norm, again, in place. */
  resetParameters(): void {
    resetChildren([...this.layers, this.norm]);
  }

  /** Takes `[S, N, dModel]`, or `[S, dModel]`, and gives the same shape. Padded steps are computed like the others. */
  forward(src: Tensor, options?: TransformerEncoderMasks): Tensor {
    const caller = 'TransformerEncoder';
    const { mask, ...masks } = checkOptions(caller, options, ['mask', 'srcMask', 'srcKeyPaddingMask', 'isCausal']);
    if (mask && masks.srcMask) throw new ArgumentError(`${caller}: mask and srcMask are one option, so give only one`);
    masks.srcMask ??= mask;
    let output = checkTensor(caller, 'src', src);
    for (const layer of this.layers) output = layer.forward(output, masks);
    return this.norm?.forward(output) ?? output;
  }

  override prettyPrint(): string {
    return 'torch::nn::TransformerEncoderImpl';
  }
}

/**
 * A stack of decoder layers. As in PyTorch, they start with the same weights. Takes `decoderLayer, numLayers, { norm }`, or
 * its options.
 */
export class TransformerDecoderImpl extends /* @__PURE__ */ builtIn(TransformerDecoderOptions) {
  /** The copies of `decoderLayer`. */
  declare layers: ModuleListImpl<TransformerDecoderLayerImpl>;
  /** The last module, if there is one. */
  declare norm: Layer | undefined;

  override reset(): void {
    const { decoderLayer: given, numLayers, norm } = this.options.toObject();
    const isOwn = given instanceof TransformerDecoderLayerOptions;
    this.layers = copies(isOwn ? new TransformerDecoderLayerImpl(given) : given, numLayers, isOwn);
    this.norm = norm;
  }

  /** Draws the parameters of each layer, and of the norm, again, in place. */
  resetParameters(): void {
    resetChildren([...this.layers, this.norm]);
  }

  /** Takes a `[T, N, dModel]` target and an `[S, N, dModel]` memory, or both without N. Gives the target's shape. */
  forward(tgt: Tensor, memory: Tensor, options?: TransformerDecoderMasks): Tensor {
    const masks = checkOptions('TransformerDecoder', options, DECODER_MASKS);
    let output = checkTensor('TransformerDecoder', 'tgt', tgt);
    for (const layer of this.layers) output = layer.forward(output, memory, masks);
    return this.norm?.forward(output) ?? output;
  }

  override prettyPrint(): string {
    return 'torch::nn::TransformerDecoderImpl';
  }
}

export { TransformerDecoderImpl as TransformerDecoder, TransformerEncoderImpl as TransformerEncoder };
