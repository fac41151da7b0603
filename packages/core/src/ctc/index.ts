/** `torch.ctc`: turning the outputs of a model trained with the CTC loss into labels. */

export * from './align.js';
export * from './beam-search.js';
export type { DecodeOptions } from './frames.js';
export * from './greedy.js';
