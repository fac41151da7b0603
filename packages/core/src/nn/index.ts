/** `nn`: modules, their options, and the functions behind them. */
export * as functional from './functional/index.js';
export * as init from './init.js';
export type { Configured } from './module/built-in.js';
export { Cloneable } from './module/cloneable.js';
export type { ZeroGradOptions } from './module/gradients.js';
export type { ForwardArguments, ForwardResult, HookHandle, HookOptions } from './module/hooks.js';
export { type ListOptions, Module, type ModulesOptions, type PrefixOptions } from './module/module.js';
export { type ParameterOptions, parameter } from './module/parameter.js';
export type { LoadOptions, LoadResult, StateDict } from './module/state-dict.js';
export * from './modules/activation.js';
export * from './modules/adaptive.js';
export * from './modules/attention.js';
export {
  type Layer,
  ModuleList,
  ModuleListImpl,
  Sequential,
  SequentialImpl,
  type Stage,
} from './modules/container.js';
export * from './modules/convolution.js';
export * from './modules/distance.js';
export * from './modules/dropout.js';
export * from './modules/embedding.js';
export {
  Functional,
  FunctionalImpl,
  ModuleDict,
  ModuleDictImpl,
  type Named,
  ParameterDict,
  ParameterDictImpl,
  ParameterList,
  ParameterListImpl,
} from './modules/holders.js';
export * from './modules/linear.js';
export * from './modules/loss.js';
export * from './modules/normalization.js';
export * from './modules/padding.js';
export * from './modules/pooling.js';
export * from './modules/recurrent.js';
export * from './modules/transformer.js';
export * from './modules/vision.js';
export {
  type Declaration,
  defineOptions,
  type OptionMethod,
  type Options,
  type OptionsArguments,
  type OptionsClass,
  type OptionsLike,
  type OptionsOf,
  type OptionValues,
  type PlainOptions,
} from './options/define.js';
export type { Ints, Option, Placed } from './options/kinds.js';
export * as utils from './utils/index.js';
