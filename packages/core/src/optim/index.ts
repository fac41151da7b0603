/** `optim`: optimizers and their options. */
export * from './adam.js';
export type { ParamGroup, ParamGroupInit, Params } from './groups.js';
export * from './optimizer.js';
export * from './sgd.js';
export type { OptimizerStateDict, ParamState, StateKeys } from './state-dict.js';
