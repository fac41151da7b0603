/**
 * The options of the transformer modules' `forward`. As in MultiheadAttention, a bool mask is true where attention is not
 * allowed, and a float one is added to the scores. The source has S steps, the target T, and the batch N samples.
 */
import type { Tensor } from '../../../tensor/tensor.js';
import type { Module } from '../../module/module.js';

/** Options of an encoder layer's `forward`. */
export interface TransformerEncoderLayerMasks {
  /** `[S, S]` or `[N * nhead, S, S]`. A bool mask is true where a step may not see another, and a float one is added. */
  srcMask?: Tensor | null;
  /** `[N, S]`, true at the padding. */
  srcKeyPaddingMask?: Tensor | null;
  /** A promise that the mask, which must be given, is the causal one. It saves work. Defaults to false. */
  isCausal?: boolean | null;
}

/** Options of an encoder's `forward`. */
export interface TransformerEncoderMasks extends TransformerEncoderLayerMasks {
  /** Python's name for `srcMask` in this module. Give at most one of the two. */
  mask?: Tensor | null;
}

/** Options of the `forward` of a decoder and of its layers. */
export interface TransformerDecoderMasks {
  /** `[T, T]` or `[N * nhead, T, T]`. A bool mask is true where a step may not see another, and a float one is added. */
  tgtMask?: Tensor | null;
  /** The same for attention to the memory: `[T, S]` or `[N * nhead, T, S]`. */
  memoryMask?: Tensor | null;
  /** `[N, T]`, true at the padding. */
  tgtKeyPaddingMask?: Tensor | null;
  /** `[N, S]`, true at the padding. */
  memoryKeyPaddingMask?: Tensor | null;
  /** A promise that `tgtMask`, which must be given, is the causal mask. It saves work. Defaults to false. */
  tgtIsCausal?: boolean | null;
  /** The same for `memoryMask`. */
  memoryIsCausal?: boolean | null;
}

/** Options of a Transformer's `forward`. */
export interface TransformerMasks extends Omit<TransformerEncoderLayerMasks, 'isCausal'>, TransformerDecoderMasks {
  /** A promise that `srcMask`, which must be given, is the causal mask. It saves work. Defaults to false. */
  srcIsCausal?: boolean | null;
}

/** A module that can stand for an encoder, or for one of its layers. */
export interface EncoderModule extends Module {
  forward(src: Tensor, options?: TransformerEncoderMasks): Tensor;
}

/** A module that can stand for a decoder, or for one of its layers. */
export interface DecoderModule extends Module {
  forward(tgt: Tensor, memory: Tensor, options?: TransformerDecoderMasks): Tensor;
}

/** The keys of {@link TransformerDecoderMasks}. */
export const DECODER_MASKS = [
  'tgtMask',
  'memoryMask',
  'tgtKeyPaddingMask',
  'memoryKeyPaddingMask',
  'tgtIsCausal',
  'memoryIsCausal',
] as const;
