/** `optim`: optimizers, their options, and learning-rate schedulers. */
export * from './adagrad.js';
export { Adam, AdamOptions, AdamW, AdamWOptions } from './adam.js';
export type { ParamGroup, ParamGroupInit, Params, Scheduled } from './groups.js';
export * from './lbfgs/index.js';
export { Optimizer, type OptimizerDeclaration } from './optimizer.js';
export * from './rmsprop.js';
export * from './schedulers/index.js';
export * as lrScheduler from './schedulers/index.js';
export * from './sgd.js';
export type { OptimizerStateDict, ParamState, StateKeys } from './state-dict.js';
