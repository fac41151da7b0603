/** Modules that hold a list of others. The list is the registry itself, so the two cannot drift apart. */
import { checkInteger, describe, isPlainObject } from '../../arguments.js';
import { ArgumentError, IndexError } from '../../errors.js';
import type { Tensor } from '../../tensor/tensor.js';
import { Cloneable } from '../module/cloneable.js';
import type { ForwardArguments, ForwardResult } from '../module/hooks.js';
import { isPosition } from '../module/members.js';
import { checkModule, type Module } from '../module/module.js';
import { membersOf } from '../module/tree.js';

/** A module that turns one tensor into another. */
export interface Layer extends Module {
  forward(input: Tensor): Tensor;
}

function position(caller: string, index: number, length: number, limit = length): number {
  const at = checkInteger(caller, 'the index', index) < 0 ? index + length : index;
  if (at >= 0 && at < limit) return at;
  throw new IndexError(`${caller}: the index must be in [${-length}, ${limit}), got ${index}`);
}

/** What `Sequential` and `ModuleList` share. Children are named by position, unless they were given names. */
export abstract class ModuleSequence<M extends Module> extends Cloneable {
  constructor(name?: string) {
    super(name);
    const members = membersOf(this);
    members.isSequence = true;
    // With no `reset` of its own, it is rebuilt by the module whose `reset` fills it.
    if (new.target.prototype.reset === ModuleSequence.prototype.reset) members.rebuild = undefined;
  }

  /** The number of modules. */
  get length(): number {
    return membersOf(this).children.length;
  }

  /** {@link length}, as LibTorch has it. */
  size(): number {
    return this.length;
  }

  /** Whether there are no modules. */
  isEmpty(): boolean {
    return this.length === 0;
  }

  /** The module at `index`. A negative one counts from the end, and one out of range throws. */
  at(index: number): M {
    const { children } = membersOf(this);
    return children[position('at', index, children.length)] as M;
  }

  /** The modules in order. One that was added twice comes twice. */
  [Symbol.iterator](): IterableIterator<M> {
    return (membersOf(this).children as readonly M[]).values();
  }

  /** Adds modules at the end. */
  push(...modules: M[]): this {
    const { entries, children } = membersOf(this);
    for (const module of modules) this.checkChild('push', module);
    let next = children.length;
    for (const module of modules) {
      while (entries.has(String(next))) next++;
      this.registerModule(String(next), module);
    }
    return this;
  }

  /** Python's {@link push} of one module. */
  append(module: M): this {
    return this.push(module);
  }

  /** LibTorch's {@link push}. It takes the same arguments. */
  pushBack(...args: Parameters<this['push']>): this {
    return this.push(...args);
  }

  /** Adds the modules of an array or of another container at the end. If one is not valid, it throws and changes nothing. */
  extend(modules: Iterable<M>): this {
    if (Symbol.iterator in Object(modules)) return this.push(...modules);
    throw new ArgumentError(`extend: expected a list of modules, got ${describe(modules)}`);
  }

  /** Adds a module before the one at `index`, and renumbers those after it. */
  insert(index: number, module: M): this {
    const members = membersOf(this);
    const following = members.list('module')[position('insert', index, this.length, this.length + 1)];
    this.push(module);
    const entries = [...members.entries.values()];
    if (following) entries.splice(entries.indexOf(following), 0, ...entries.splice(-1));
    members.setEntries(entries);
    members.renumber();
    return this;
  }

  /** Removes and returns the module at `index`, by default the last, and renumbers those after it. */
  pop(index = -1): M {
    const { name, value } = membersOf(this).list('module')[position('pop', index, this.length)];
    this.unregisterModule(name);
    return value as M;
  }

  /** Does nothing: a container has no options to build from, and keeps its modules. */
  reset(): void {}

  /** Throws unless this container can hold `module`. */
  protected checkChild(caller: string, module: unknown): void {
    checkModule(caller, module);
  }
}

/** A list of modules that are registered, and so trained, moved and saved. It has no `forward`. */
export class ModuleListImpl<M extends Module = Layer> extends ModuleSequence<M> {
  /** Takes modules of one class. */
  constructor(...modules: M[]);
  /** Takes an array, or any other iterable, of modules. */
  constructor(modules: Iterable<M>);
  /** Takes modules of several classes, which are then typed as a {@link Layer}. */
  constructor(...modules: Module[]);
  constructor(...modules: unknown[]) {
    super(new.target === ModuleListImpl ? 'torch::nn::ModuleListImpl' : undefined);
    const [first] = modules;
    // A container is iterable too, but is one module.
    const isList = modules.length === 1 && Symbol.iterator in Object(first) && !membersOf(Object(first));
    for (const module of (isList ? first : modules) as Iterable<M>) this.push(module);
  }

  override prettyPrint(): string {
    return 'torch::nn::ModuleList';
  }
}

/** One argument of `Sequential`: a module, a `[name, module]` pair, or an object of modules by name. */
export type Stage = Module | readonly [name: string, module: Module] | Readonly<Record<string, Module>>;

type ModuleOf<S> = S extends Module ? S : S extends readonly [string, infer M] ? M : Layer;
type Callable<M> = M extends { forward(...args: never): unknown } ? M : Layer;
type StageModule<S> = [S] extends [never] ? Layer : Extract<Callable<ModuleOf<S>>, Module>;
type First<S extends readonly Stage[]> = StageModule<S extends readonly [infer F, ...unknown[]] ? F : S[number]>;
type Last<S extends readonly Stage[]> = StageModule<S extends readonly [...unknown[], infer L] ? L : S[number]>;
type At<S extends readonly Stage[], I extends number> = I extends -1
  ? Last<S>
  : `${I}` extends keyof S
    ? StageModule<S[I]>
    : number extends S['length']
      ? StageModule<S[number]>
      : Layer;

function namedStages(stage: unknown): [string, unknown][] | undefined {
  if (Array.isArray(stage)) {
    if (stage.length === 2 && typeof stage[0] === 'string') return [[stage[0], stage[1]]];
    throw new ArgumentError(
      `Sequential: expected a [name, module] pair, got ${describe(stage)}. Spread a list of modules`,
    );
  }
  if (!isPlainObject(stage)) return undefined;
  const names = Object.keys(stage);
  if (names.some(isPosition) && !names.every(isPosition)) {
    throw new ArgumentError('Sequential: an object lists integer keys first, so use [name, module] pairs for these');
  }
  return Object.entries(stage);
}

/** Calls its modules in order, each on the result of the one before. */
export class SequentialImpl<const S extends readonly Stage[] = readonly Layer[]> extends ModuleSequence<Module> {
  /** Takes modules, `[name, module]` pairs, or an object of modules by name. Each module needs a `forward`. */
  constructor(...stages: S) {
    super(new.target === SequentialImpl ? 'torch::nn::SequentialImpl' : undefined);
    for (const stage of stages) {
      const named = namedStages(stage);
      if (!named) this.push(stage as Module);
      for (const [name, module] of named ?? []) this.push(name, module as Module);
    }
  }

  /** Takes the arguments of the first module, and gives the result of the last. With no modules, it gives its input. */
  forward(...args: ForwardArguments<First<S>>): ForwardResult<Last<S>> {
    const layers = membersOf(this).children as readonly (Module & { forward(...args: unknown[]): unknown })[];
    let value = layers.length > 0 ? layers[0].forward(...args) : args[0];
    for (let i = 1; i < layers.length; i++) value = layers[i].forward(value);
    return value as ForwardResult<Last<S>>;
  }

  /** The module at `index`, with the type that the constructor was given there. A negative index counts from the end. */
  override at<I extends number>(index: I): At<S, I> {
    return super.at(index) as At<S, I>;
  }

  override [Symbol.iterator](): IterableIterator<At<S, number>> {
    return super[Symbol.iterator]() as IterableIterator<At<S, number>>;
  }

  /** Adds modules at the end, or one module under a name. */
  override push(...args: Module[] | [name: string, module: Module]): this {
    const [name, module] = args;
    if (typeof name !== 'string') return super.push(...(args as Module[]));
    this.checkChild('push', module);
    this.registerModule(name, module);
    return this;
  }

  override prettyPrint(): string {
    return 'torch::nn::Sequential';
  }

  protected override checkChild(_caller: string, module: unknown): void {
    if (typeof (checkModule('Sequential', module) as Layer).forward === 'function') return;
    throw new ArgumentError(`Sequential: ${membersOf(module as Module).name} has no forward method`);
  }
}

export { ModuleListImpl as ModuleList, SequentialImpl as Sequential };
