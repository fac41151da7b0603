export {
  MultiheadAttentionForwardFuncOptions,
  type MultiheadAttentionForwardOptions,
  type MultiheadAttentionResult,
  multiHeadAttentionForward,
} from './attention/multi-head.js';
export * from './attention/scaled-dot-product.js';
