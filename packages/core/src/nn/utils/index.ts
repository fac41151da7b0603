/** `nn.utils`: helpers for gradients, parameters and sequences. */
export * as rnn from './rnn.js';
