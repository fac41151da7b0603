/** `torch.ctc`: turning the outputs of a model trained with the CTC loss into labels. */
export * from './greedy.js';
