/** `nn.utils`: helpers for gradients, parameters and sequences. */

export * from './clip.js';
export * as rnn from './rnn.js';
export type { Tensors } from './tensors.js';
export * from './vector.js';
