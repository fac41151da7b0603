/** The base class of all modules. Its state lives in `Members`: see Note [A module is a proxy]. */
import { checkBoolean, checkFunction, checkOptions, describe } from '../../arguments.js';
import { findDevice } from '../../backend/registry.js';
import { ArgumentError } from '../../errors.js';
import type { Destination } from '../../ops/destination.js';
import type { Tensor } from '../../tensor/tensor.js';
import { cloneModule } from './clone.js';
import { resetGradients, type ZeroGradOptions } from './gradients.js';
import type { ForwardArguments, ForwardResult, HookHandle, HookOptions, NoReplacement } from './hooks.js';
import { type Entry, Members } from './members.js';
import { move, moveAsync, planMoves } from './move.js';
import { markParameter, type ParameterOptions } from './parameter.js';
import { checkPrefix, type LoadOptions, type LoadResult, loadState, type StateDict, stateOf } from './state-dict.js';
import { checkedSubtree, isModule, membersOf, subtree, tensorsOf, walk } from './tree.js';

/** Options of the methods that list parameters and buffers. */
export interface ListOptions {
  /** Whether those of submodules count. Defaults to true. */
  recurse?: boolean;
}

/** Options of the methods that list modules. */
export interface ModulesOptions {
  /** Whether the list starts with this module. Defaults to true. */
  includeSelf?: boolean;
}

/** The option of the methods that give dotted names. */
export interface PrefixOptions {
  /** The name of this module, which the others then start with. Defaults to none. */
  prefix?: string;
}

const INSPECT = /* @__PURE__ */ Symbol.for('nodejs.util.inspect.custom');

function listTensors(
  caller: string,
  module: Module,
  kind: 'parameter' | 'buffer',
  options: ListOptions & PrefixOptions,
) {
  const { recurse = true } = options;
  const [root, prefix] = [membersOf(module), checkPrefix(caller, options.prefix)];
  const modules = checkBoolean(caller, 'recurse', recurse) ? checkedSubtree(root, prefix) : new Map([[root, prefix]]);
  return [...tensorsOf(modules, kind)].map(([tensor, name]): [string, Tensor] => [name, tensor]);
}

function listModules(caller: string, module: Module, { includeSelf = true, prefix }: ModulesOptions & PrefixOptions) {
  return [...subtree(membersOf(module), checkPrefix(caller, prefix))]
    .slice(checkBoolean(caller, 'includeSelf', includeSelf) ? 0 : 1)
    .map(([members, name]): [string, Module] => [name, members.module]);
}

const valuesOf = <T>(named: [string, T][]) => named.map(([, value]) => value);

function childEntry(caller: string, module: Module, name: string): Entry {
  const members = membersOf(module);
  const entry = members.entries.get(name);
  if (entry?.kind === 'module') return entry;
  const names = members.list('module').map((child) => child.name);
  throw new ArgumentError(`${caller}: ${members.name} has no submodule ${describe(name)}. It has ${describe(names)}`);
}

/** Returns `value` if it is a module. */
export function checkModule(caller: string, value: unknown): Module {
  if (isModule(value)) return value;
  throw new ArgumentError(`${caller}: expected a module, got ${describe(value)}`);
}

/**
 * The base class of all modules. Subclass it and give it a `forward` method.
 *
 * A field that holds a module or an `nn.parameter` is registered under the field's name, and assigning the field
 * replaces that entry. A plain array, Map or object of them throws: use `ModuleList`. `#private` fields are not seen.
 */
export class Module {
  /** `name` defaults to the name of the class. */
  constructor(name?: string) {
    // biome-ignore lint/correctness/noConstructorReturn: subclasses must define their fields on the proxy.
    return new Members(this, name ?? (new.target.name || 'Module')).module;
  }

  /** The name given to the constructor, or that of the class. A built-in one is like `'torch::nn::LinearImpl'`. */
  name(): string {
    return membersOf(this).name;
  }

  /** The parameters. One that is shared is listed once. */
  parameters(options?: ListOptions): Tensor[] {
    return valuesOf(listTensors('parameters', this, 'parameter', checkOptions('parameters', options, ['recurse'])));
  }

  /** The parameters, as `[name, tensor]`. One that is shared is listed under its first name. */
  namedParameters(options?: ListOptions & PrefixOptions): [string, Tensor][] {
    const caller = 'namedParameters';
    return listTensors(caller, this, 'parameter', checkOptions(caller, options, ['recurse', 'prefix']));
  }

  /** The buffers. One that is shared is listed once. */
  buffers(options?: ListOptions): Tensor[] {
    return valuesOf(listTensors('buffers', this, 'buffer', checkOptions('buffers', options, ['recurse'])));
  }

  /** The buffers, as `[name, tensor]`. */
  namedBuffers(options?: ListOptions & PrefixOptions): [string, Tensor][] {
    return listTensors('namedBuffers', this, 'buffer', checkOptions('namedBuffers', options, ['recurse', 'prefix']));
  }

  /** The direct submodules, each once. */
  children(): Module[] {
    return [...new Set(membersOf(this).children)];
  }

  /** The direct submodules, each once, as `[name, module]`. */
  namedChildren(): [string, Module][] {
    const names = new Map<Module, string>();
    for (const { name, value } of membersOf(this).list('module')) {
      if (!names.has(value as Module)) names.set(value as Module, name);
    }
    return [...names].map(([module, name]) => [name, module]);
  }

  /** This module and all its descendants, each once and a parent before its children. */
  modules(options?: ModulesOptions): Module[] {
    return valuesOf(listModules('modules', this, checkOptions('modules', options, ['includeSelf'])));
  }

  /** Like `modules`, as `[name, module]`. */
  namedModules(options?: ModulesOptions & PrefixOptions): [string, Module][] {
    return listModules('namedModules', this, checkOptions('namedModules', options, ['includeSelf', 'prefix']));
  }

  /** Calls `fn` with this module and each descendant, a parent before its children, and with its dotted name. */
  apply(fn: (module: Module, name: string) => void, options?: PrefixOptions): this {
    checkFunction('apply', fn);
    const prefix = checkPrefix('apply', checkOptions('apply', options, ['prefix']).prefix);
    walk(membersOf(this), prefix, ({ module }, name) => fn(module, name));
    return this;
  }

  /** Puts this module and its descendants in training mode, or with false in evaluation mode. */
  train(on = true): this {
    const members = membersOf(this);
    members.training = checkBoolean('train', 'the flag', on);
    for (const child of members.children) child.train(on);
    return this;
  }

  /** Short for `train(false)`. */
  eval(): this {
    return this.train(false);
  }

  /** Whether the module is in training mode, as it is at first. */
  isTraining(): boolean {
    return membersOf(this).training;
  }

  /**
   * Moves the parameters, buffers and gradients in place: each stays the same object. A dtype must be floating-point,
   * and applies only to floating-point tensors. If it throws, nothing has moved.
   */
  to(destination: Destination): this {
    move(planMoves('to', membersOf(this), destination));
    return this;
  }

  /** `to('float32')`. */
  float(): this {
    return this.to('float32');
  }

  /** `to('float64')`. */
  double(): this {
    return this.to('float64');
  }

  /** `to('float16')`. */
  half(): this {
    return this.to('float16');
  }

  /** `to('bfloat16')`. */
  bfloat16(): this {
    return this.to('bfloat16');
  }

  /** Like `to`, also from a device that cannot read synchronously. It moves the values as they are at the call. */
  async toAsync(destination: Destination): Promise<this> {
    await moveAsync(planMoves('toAsync', membersOf(this), destination));
    return this;
  }

  /** Freezes or thaws every floating-point parameter. */
  requiresGrad_(flag = true): this {
    checkBoolean('requiresGrad_', 'the flag', flag);
    for (const parameter of this.parameters()) if (parameter.isFloatingPoint()) parameter.requiresGrad_(flag);
    return this;
  }

  /** Sets the gradient of every parameter to undefined. */
  zeroGrad(options?: ZeroGradOptions): void {
    resetGradients(tensorsOf(subtree(membersOf(this)), 'parameter').keys(), options);
  }

  /**
   * Makes a leaf tensor a parameter called `name`, and returns it. Undefined only reserves the name. Throws if the name
   * is empty, has a dot or is taken.
   */
  registerParameter<T extends Tensor | undefined>(name: string, tensor: T, options?: ParameterOptions): T {
    const members = membersOf(this);
    members.checkName('registerParameter', name);
    members.add('registerParameter', 'parameter', name, tensor && markParameter('registerParameter', tensor, options));
    return tensor;
  }

  /**
   * Registers state that is not trained, and returns it. With `persistent: false` it stays out of the state dict.
   * Undefined only reserves the name. Throws if the name is empty, has a dot or is taken.
   */
  registerBuffer<T extends Tensor | undefined>(name: string, tensor: T, options?: { persistent?: boolean }): T {
    const { persistent = true } = checkOptions('registerBuffer', options, ['persistent']);
    checkBoolean('registerBuffer', 'persistent', persistent);
    membersOf(this).add('registerBuffer', 'buffer', name, tensor ?? undefined).persistent = persistent;
    return tensor;
  }

  /**
   * Registers a submodule and returns it. A field that receives the result stands for this entry, whatever it is
   * called. Throws if the name is empty, has a dot or is taken.
   */
  registerModule<M extends Module>(name: string, module: M): M {
    membersOf(this).add('registerModule', 'module', name, checkModule('registerModule', module));
    return module;
  }

  /** Puts `module` in the place of the submodule called `name`, also in its field, and returns it. */
  replaceModule<M extends Module>(name: string, module: M): M {
    const caller = 'replaceModule';
    membersOf(this).replace(childEntry(caller, this, name), checkModule(caller, module), caller);
    return module;
  }

  /** Removes the submodule called `name`, and empties its field. Throws if there is none. */
  unregisterModule(name: string): void {
    membersOf(this).remove(childEntry('unregisterModule', this, name));
  }

  /** Whether the module can be written to a file. */
  isSerializable(): boolean {
    return true;
  }

  /** The parameters and persistent buffers by dotted name, as detached tensors that share their elements. */
  stateDict(options?: {
    /** Put before every key as it is, so it usually ends in a dot. */
    prefix?: string;
  }): StateDict {
    const prefix = checkPrefix('stateDict', checkOptions('stateDict', options, ['prefix']).prefix);
    const state = [...stateOf('stateDict', membersOf(this), prefix)];
    return Object.fromEntries(state.map(([key, tensor]) => [key, tensor.detach()]));
  }

  /**
   * Copies `state` into the module's tensors, casting to their dtypes. A tied weight needs only one of its names. Throws
   * an error that lists every missing, unexpected and misshapen key, and then changes nothing.
   */
  loadStateDict(state: Readonly<StateDict> | ReadonlyMap<string, Tensor>, options?: LoadOptions): LoadResult {
    return loadState(membersOf(this), state, options);
  }

  /**
   * A deep copy, on `device` if that is given. It keeps ties, names, hooks, the mode and `requiresGrad`, and has no
   * gradients. Throws for `#private` members, functions bound to the module, and instances of unknown classes. A
   * closure that captured the original's layers or tensors throws when the copy calls it.
   */
  clone(device?: string): this {
    return cloneModule(membersOf(this), device === undefined ? undefined : findDevice('clone', device).name) as this;
  }

  /** Runs `hook` before each `forward`. If it returns an array of arguments, or one tensor, `forward` gets those instead. */
  registerForwardPreHook<M extends Module>(
    this: M,
    hook: (module: M, args: ForwardArguments<M>) => ForwardArguments<M> | ForwardArguments<M>[0] | NoReplacement,
    options?: HookOptions,
  ): HookHandle {
    return membersOf(this).hooks.add('registerForwardPreHook', 'before', hook, options);
  }

  /** Runs `hook` after each `forward`. If it returns a tensor or other object, the caller gets that instead. */
  registerForwardHook<M extends Module>(
    this: M,
    hook: (module: M, args: ForwardArguments<M>, output: ForwardResult<M>) => ForwardResult<M> | NoReplacement,
    options?: HookOptions,
  ): HookHandle {
    return membersOf(this).hooks.add('registerForwardHook', 'after', hook, options);
  }

  /** This module as an instance of `type`, or undefined if it is not one. */
  as<M extends Module>(type: abstract new (...args: never) => M): M | undefined {
    return this instanceof type ? this : undefined;
  }

  /** The module's own line in `toString`. Override it to show options. */
  prettyPrint(): string {
    return membersOf(this).name;
  }

  /** The tree of modules, in LibTorch's format. */
  toString(): string {
    const print = (module: Module, indent: string): string => {
      const lines = membersOf(module)
        .list('module')
        .map(({ name, value }) => `${indent}  (${name}): ${print(value as Module, `${indent}  `)}\n`);
      return lines.length === 0 ? module.prettyPrint() : `${module.prettyPrint()}(\n${lines.join('')}${indent})`;
    };
    return print(this, '');
  }

  /** @internal */
  [INSPECT](): string {
    return isModule(this) ? this.toString() : 'Module';
  }
}
