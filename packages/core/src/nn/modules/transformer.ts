export {
  TransformerDecoderLayer,
  TransformerDecoderLayerImpl,
  TransformerDecoderLayerOptions,
  TransformerEncoderLayer,
  TransformerEncoderLayerImpl,
  TransformerEncoderLayerOptions,
} from './transformer/layers.js';
export type {
  DecoderModule,
  EncoderModule,
  TransformerDecoderMasks,
  TransformerEncoderLayerMasks,
  TransformerEncoderMasks,
  TransformerMasks,
} from './transformer/masks.js';
export * from './transformer/stacks.js';
export * from './transformer/whole.js';
