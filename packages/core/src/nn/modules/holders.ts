/** The containers of named modules, of parameters and of a function. What they hold is the registry itself. */
import { checkInteger, describe, isPlainObject } from '../../arguments.js';
import { ArgumentError, IndexError } from '../../errors.js';
import type { DType } from '../../tensor/dtype.js';
import { checkTensor, Tensor } from '../../tensor/tensor.js';
import { Cloneable } from '../module/cloneable.js';
import { type Entry, isPosition } from '../module/members.js';
import { checkModule, type Module } from '../module/module.js';
import { isParameter, markParameter, parameter } from '../module/parameter.js';
import { membersOf } from '../module/tree.js';
import type { Layer } from './container.js';

/** Values by name: an object, or `[name, value]` pairs as an array, a Map or another container gives them. */
export type Named<T> = Readonly<Record<string, T>> | Iterable<readonly [name: string, value: T]>;

const SCALAR_TYPES: Record<DType, string> = {
  float32: 'Float',
  float64: 'Double',
  float16: 'Half',
  bfloat16: 'BFloat16',
  int64: 'Long',
  int32: 'Int',
  int16: 'Short',
  int8: 'Char',
  uint8: 'Byte',
  bool: 'Bool',
};

function printParameters(name: string, module: Module): string {
  const lines = membersOf(module)
    .list('parameter')
    .map((entry) => {
      const { dtype, shape } = entry.value as Tensor;
      return `(${entry.name}): Parameter containing: [${SCALAR_TYPES[dtype]} of size [${shape.join(', ')}]]\n`;
    });
  return `torch::nn::${name}(\n${lines.join('')})`;
}

/** A parameter, or a leaf that requires gradients, is held itself. Any other tensor is wrapped, as in Python. */
function asParameter(caller: string, value: unknown): Tensor {
  const tensor = checkTensor(caller, 'the parameter', value);
  return isParameter(tensor) || (tensor.isLeaf && tensor.requiresGrad)
    ? markParameter(caller, tensor)
    : parameter(tensor);
}

function pairsOf(caller: string, given: unknown): (readonly [string, unknown])[] {
  if (isPlainObject(given)) return Object.entries(given);
  const pairs =
    typeof given === 'object' && Symbol.iterator in Object(given) ? [...(given as Iterable<unknown>)] : [given];
  if (pairs.every((pair) => Array.isArray(pair) && pair.length === 2)) return pairs as [string, unknown][];
  throw new ArgumentError(`${caller}: expected an object or [name, value] pairs, got ${describe(given)}`);
}

/** What the three containers of entries share. */
export abstract class Holder extends Cloneable {
  constructor(name?: string) {
    super(name);
    // With no `reset` of its own, it is rebuilt by the module whose `reset` fills it.
    if (new.target.prototype.reset === Holder.prototype.reset) membersOf(this).rebuild = undefined;
  }

  /** The number of entries. */
  abstract get length(): number;

  /** {@link length}, as LibTorch has it. */
  size(): number {
    return this.length;
  }

  /** Whether there are no entries. */
  isEmpty(): boolean {
    return this.length === 0;
  }

  /** Does nothing: a container has no options to build from, and keeps what it holds. */
  reset(): void {}
}

/** What `ModuleDict` and `ParameterDict` share. Entries keep the order in which they were added. */
export abstract class Dictionary<T extends Module | Tensor> extends Holder {
  /** The number of entries. */
  get length(): number {
    return this.held().length;
  }

  /** LibTorch's name for {@link isEmpty} in a dictionary. */
  empty(): boolean {
    return this.isEmpty();
  }

  /** Whether there is an entry called `key`. */
  contains(key: string): boolean {
    return this.find(key) !== undefined;
  }

  /** The value called `key`. Throws if there is none. */
  get(key: string): T {
    return this.entry('get', key).value as T;
  }

  /** Adds an entry, or replaces one in its place. Throws if `key` is empty or has a dot. */
  set(key: string, value: T): this {
    return this.update([[key, value]]);
  }

  /** Sets each of the entries. If one is not valid, it throws and changes nothing. */
  update(entries: Named<T>): this {
    const members = membersOf(this);
    const pairs = pairsOf('update', entries).map(([key, value]) => {
      if (!this.contains(key)) members.checkName('update', key);
      return [key, this.admit('update', value)] as const;
    });
    for (const [key, value] of pairs) {
      const entry = this.find(key);
      if (entry) members.replace(entry, value, 'update');
      else members.add('update', this.kind(), key, value).awaitsField = false;
    }
    return this;
  }

  /** Removes and returns the value called `key`. Throws if there is none. */
  pop(key: string): T {
    const entry = this.entry('pop', key);
    membersOf(this).remove(entry);
    return entry.value as T;
  }

  /** Removes every entry. */
  clear(): void {
    for (const entry of this.held()) membersOf(this).remove(entry);
  }

  /** The names in order. */
  keys(): string[] {
    return this.held().map(({ name }) => name);
  }

  /** The values in order. */
  values(): T[] {
    return this.held().map(({ value }) => value as T);
  }

  /** The `[name, value]` pairs in order. */
  items(): [string, T][] {
    return this.held().map(({ name, value }) => [name, value as T]);
  }

  /** The same as {@link items}. */
  [Symbol.iterator](): IterableIterator<[string, T]> {
    return this.items().values();
  }

  /** What is held. */
  protected abstract kind(): 'module' | 'parameter';

  /** What to hold for `value`. Throws if it cannot be held. */
  protected abstract admit(caller: string, value: unknown): T;

  private held(): Entry[] {
    return membersOf(this).list(this.kind());
  }

  private find(key: string): Entry | undefined {
    const entry = membersOf(this).entries.get(key);
    return entry?.kind === this.kind() && entry.value ? entry : undefined;
  }

  private entry(caller: string, key: string): Entry {
    const entry = this.find(key);
    if (entry) return entry;
    throw new ArgumentError(
      `${caller}: there is no ${this.kind()} ${describe(key)}. The keys are ${describe(this.keys())}`,
    );
  }
}

/** Modules by name, which are registered, and so trained, moved and saved. It has no `forward`. */
export class ModuleDictImpl<M extends Module = Layer, Known = unknown> extends Dictionary<M> {
  /** Takes an object of modules, whose classes `get` then knows by their keys. */
  constructor(modules: Known & Readonly<Record<string, M>>);
  /** Takes modules of one class. */
  constructor(modules?: Named<M>);
  /** Takes modules of several classes, which are then typed as a {@link Layer}. */
  constructor(modules: Named<Module>);
  constructor(modules: Named<Module> = []) {
    super(new.target === ModuleDictImpl ? 'torch::nn::ModuleDictImpl' : undefined);
    this.update(modules as Named<M>);
  }

  /** The module called `key`, with the type that the constructor was given there. Throws if there is none. */
  override get<K extends string>(key: K): K extends keyof Known ? Extract<Known[K], M> : M {
    return super.get(key) as never;
  }

  /** Sets each of the entries. Throws for an object with both integer keys and others, whose order JS changes. */
  override update(modules: Named<M>): this {
    const names = isPlainObject(modules) ? Object.keys(modules) : [];
    if (!names.some(isPosition) || names.every(isPosition)) return super.update(modules);
    throw new ArgumentError('ModuleDict: an object lists integer keys first, so use [name, module] pairs for these');
  }

  override prettyPrint(): string {
    return 'torch::nn::ModuleDict';
  }

  protected kind(): 'module' {
    return 'module';
  }

  protected admit(caller: string, value: unknown): M {
    return checkModule(caller, value) as M;
  }
}

/** Parameters by name. A tensor that is not one yet is wrapped as by `nn.parameter`. */
export class ParameterDictImpl extends Dictionary<Tensor> {
  constructor(parameters: Named<Tensor> = []) {
    super(new.target === ParameterDictImpl ? 'torch::nn::ParameterDictImpl' : undefined);
    this.update(parameters);
  }

  /** Sets each of the entries. As in Python, those of an object are sorted by name, and pairs keep their order. */
  override update(parameters: Named<Tensor>): this {
    if (!isPlainObject(parameters)) return super.update(parameters);
    return super.update(Object.entries(parameters as Record<string, Tensor>).sort(([a], [b]) => (a < b ? -1 : 1)));
  }

  /** Adds a parameter and returns it. Throws if `key` is taken. */
  insert(key: string, value: Tensor): Tensor {
    membersOf(this).checkName('insert', key);
    return this.set(key, value).get(key);
  }

  override prettyPrint(): string {
    return printParameters('ParameterDict', this);
  }

  protected kind(): 'parameter' {
    return 'parameter';
  }

  protected admit(caller: string, value: unknown): Tensor {
    return asParameter(caller, value);
  }
}

/** A list of parameters, named by position. A tensor that is not one yet is wrapped as by `nn.parameter`. */
export class ParameterListImpl extends Holder {
  /** Takes tensors, or an iterable of them. */
  constructor(...parameters: Tensor[] | [Iterable<Tensor>]) {
    super(new.target === ParameterListImpl ? 'torch::nn::ParameterListImpl' : undefined);
    const [first] = parameters;
    const isList = parameters.length === 1 && !(first instanceof Tensor) && Symbol.iterator in Object(first);
    this.extend((isList ? first : parameters) as Iterable<Tensor>);
  }

  /** The number of parameters. */
  get length(): number {
    return membersOf(this).list('parameter').length;
  }

  /** The parameter at `index`. A negative one counts from the end, and one out of range throws. */
  at(index: number): Tensor {
    const entry = membersOf(this)
      .list('parameter')
      .at(checkInteger('at', 'the index', index));
    if (entry) return entry.value as Tensor;
    throw new IndexError(`at: the index must be in [${-this.length}, ${this.length}), got ${index}`);
  }

  /** The parameters in order. */
  [Symbol.iterator](): IterableIterator<Tensor> {
    return membersOf(this)
      .list('parameter')
      .map(({ value }) => value as Tensor)
      .values();
  }

  /** Adds a parameter at the end. */
  append(value: Tensor): this {
    return this.extend([value]);
  }

  /** Adds parameters at the end. If one is not valid, it throws and changes nothing. */
  extend(values: Iterable<Tensor>): this {
    if (values instanceof Tensor || !(Symbol.iterator in Object(values))) {
      throw new ArgumentError(`extend: expected a list of tensors, got ${describe(values)}`);
    }
    const members = membersOf(this);
    let next = this.length;
    for (const value of Array.from(values, (item) => asParameter('ParameterList', item))) {
      while (members.entries.has(String(next))) next++;
      members.add('extend', 'parameter', String(next), value).awaitsField = false;
    }
    return this;
  }

  override prettyPrint(): string {
    return printParameters('ParameterList', this);
  }
}

/** A function as a module, so that it can go in a `Sequential`. */
export class FunctionalImpl<A extends unknown[] = unknown[]> extends Cloneable {
  private readonly fn: (input: Tensor, ...args: A) => Tensor;
  private readonly args: A;

  /** `forward` passes its input to `fn`, and then `args`. */
  constructor(fn: (input: Tensor, ...args: A) => Tensor, ...args: NoInfer<A>) {
    super(new.target === FunctionalImpl ? 'torch::nn::FunctionalImpl' : undefined);
    if (typeof fn !== 'function') throw new ArgumentError(`Functional: expected a function, got ${describe(fn)}`);
    this.fn = fn;
    this.args = args;
  }

  /** Does nothing. */
  reset(): void {}

  /** Gives what the function does. */
  forward(input: Tensor): Tensor {
    const { fn, args } = this;
    return fn(input, ...args);
  }

  /** False: a function cannot be written to a file. */
  override isSerializable(): boolean {
    return false;
  }

  override prettyPrint(): string {
    return 'torch::nn::Functional()';
  }
}

export {
  FunctionalImpl as Functional,
  ModuleDictImpl as ModuleDict,
  ParameterDictImpl as ParameterDict,
  ParameterListImpl as ParameterList,
};
