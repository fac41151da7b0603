/** `torch.autograd`. */
export { detectAnomaly, setDetectAnomaly } from './anomaly.js';
export {
  type BackwardOfManyOptions,
  type BackwardOptions,
  backwardOfMany as backward,
  type GradOptions,
  grad,
} from './engine.js';
export { CustomFunction as Function, FunctionCtx } from './function.js';
export * from './gradcheck.js';
export type { GradientHook, HookHandle } from './hooks.js';
export { isAnomalyEnabled } from './mode.js';
