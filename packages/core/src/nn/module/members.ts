/**
 * What a module holds, and how its fields get there.
 *
 * Note [A module is a proxy]: class fields are defined and not set, so no accessor can see them. The Module constructor
 * returns a proxy whose handler is the module's `Members`. Fields stay ordinary properties of the target. Each is also
 * either tied to a registered entry or, if it holds some other object, given a slot that scopes can be told about.
 */
import { describe } from '../../arguments.js';
import { ArgumentError } from '../../errors.js';
import { keep, protect } from '../../tensor/scope.js';
import { checkTensor, Tensor } from '../../tensor/tensor.js';
import { Options } from '../options/define.js';
import { snakeCase } from '../options/spelling.js';
import { noticeModule } from './guard.js';
import { type Callable, Hooks } from './hooks.js';
import type { Module } from './module.js';
import { isParameter } from './parameter.js';
import { checkNoStrays, isModule, MEMBERS, membersOf, subtree } from './tree.js';

/** What can be registered. */
export type Kind = 'parameter' | 'buffer' | 'module';

/** One registered member. Without a value, it only holds its name and place. */
export interface Entry {
  name: string;
  kind: Kind;
  value: Tensor | Module | undefined;
  /** The field that mirrors the value, if any. */
  field: string | undefined;
  /** Whether the entry was registered by a call, and the next field to receive its value is to mirror it. */
  awaitsField: boolean;
  /** Whether it is part of the state dict. */
  persistent: boolean;
  /** Whether `reset()` made it. */
  built: boolean;
}

const kindOf = (value: unknown): Kind | undefined =>
  isModule(value) ? 'module' : isParameter(value) ? 'parameter' : undefined;

const EXPECTED = { parameter: 'a parameter, as nn.parameter(tensor) makes', buffer: 'a tensor', module: 'a module' };

/** Whether `name` is a position in a container. */
export const isPosition = (name: string) => /^(0|[1-9]\d*)$/.test(name);

/** The state of one module, and the handler of its proxy. */
export class Members implements ProxyHandler<object> {
  readonly name: string;
  readonly target: Record<PropertyKey, unknown>;
  readonly module: Module;
  entries = new Map<string, Entry>();
  /** The fields that hold tensors or other plain data. A scope reads a slot when it ends, so a replaced value is freed. */
  readonly slots = new Map<PropertyKey, { value: object | undefined }>();
  /** The fields that `reset()` has set. */
  readonly builtFields = new Set<PropertyKey>();
  readonly hooks = new Hooks();
  training = true;
  /** Set on a Cloneable: runs its `reset` as a rebuild. */
  rebuild: ((members: Members, reset: () => unknown) => unknown) | undefined = undefined;
  building = false;
  /** Set on a container whose children are named by position. */
  isSequence = false;
  private latest: Entry | undefined = undefined;
  private listed: readonly Module[] | undefined = undefined;

  constructor(target: object, name: string) {
    this.name = name;
    this.target = target as Record<PropertyKey, unknown>;
    this.module = new Proxy(target, this) as Module;
  }

  /** The submodules in order, with repeats. */
  get children(): readonly Module[] {
    this.listed ??= this.list('module').map((entry) => entry.value as Module);
    return this.listed;
  }

  /** The entries of one kind that have a value. */
  list(kind: Kind): Entry[] {
    const found: Entry[] = [];
    for (const entry of this.entries.values()) if (entry.kind === kind && entry.value) found.push(entry);
    return found;
  }

  get(target: object, key: string | symbol, receiver: object): unknown {
    if (key === MEMBERS) return this;
    noticeModule(this);
    const value = Reflect.get(target, key, receiver);
    if (typeof value === 'function') {
      if (key === 'forward' && !this.hooks.isEmpty) return this.hooks.around(this.module, value as Callable);
      const rebuild = key === 'reset' && this.rebuild;
      if (rebuild) return (...args: unknown[]) => rebuild(this, () => value.apply(this.module, args));
    } else if (value === undefined) {
      const entry = this.entries.get(key as string);
      if (entry?.value) entry.awaitsField = false;
      return entry?.value;
    } else if (this.slots.size > 0 && !(value instanceof Tensor)) {
      // The reader may be about to put a tensor inside.
      const slot = this.slots.get(key);
      if (slot) protect(slot);
    }
    return value;
  }

  defineProperty(target: object, key: string | symbol, descriptor: PropertyDescriptor): boolean {
    if (!('value' in descriptor)) return Reflect.defineProperty(target, key, descriptor);
    const { value } = descriptor;
    // A subclass declares its fields after its base's constructor has called reset(), which may have set them.
    if (value === undefined && descriptor.enumerable && this.builtFields.has(key)) return true;
    const entry = typeof key === 'string' ? this.entryFor(key, value) : undefined;
    if (entry) {
      this.replace(entry, value);
      entry.awaitsField = false;
      if (isPosition(key as string)) return true;
      entry.field = key as string;
    } else if (typeof value === 'object') checkNoStrays(this, key, value);
    this.fillSlot(key, entry ? undefined : value);
    if (this.building) this.builtFields.add(key);
    return Reflect.defineProperty(target, key, descriptor);
  }

  deleteProperty(target: object, key: string | symbol): boolean {
    const entry = this.mirroredBy(key) ?? this.entries.get(key as string);
    if (entry) this.remove(entry);
    this.fillSlot(key, undefined);
    return Reflect.deleteProperty(target, key);
  }

  /** Registers a value under a new name. A field of that name can only be empty, or hold the value already. */
  add(caller: string, kind: Kind, name: string, value: Entry['value']): Entry {
    const isData = Object.hasOwn(this.target, name) && !this.mirroredBy(name);
    const held = isData ? (this.target[name] ?? undefined) : undefined;
    if (held !== undefined && held !== value) {
      throw new ArgumentError(`${caller}: '${name}' is already a field of ${this.name}, and holds ${describe(held)}`);
    }
    const entry = this.insert(caller, kind, name, value);
    if (held === undefined) entry.awaitsField = true;
    else {
      entry.field = name;
      this.fillSlot(name, undefined);
    }
    this.latest = entry;
    return entry;
  }

  /** Throws unless `name` is free to be registered. */
  checkName(caller: string, name: unknown): void {
    if (typeof name !== 'string' || name === '' || name.includes('.')) {
      throw new ArgumentError(`${caller}: a name must not be empty or contain a dot, got ${describe(name)}`);
    }
    const taken = this.entries.get(name);
    if (taken) throw new ArgumentError(`${caller}: ${taken.kind} '${name}' is already defined in ${this.name}`);
  }

  /** Gives an entry, and the field that mirrors it, another value. */
  replace(entry: Entry, given: unknown, caller = this.name): void {
    const value = (given ?? undefined) as Entry['value'];
    if (value === entry.value) return;
    const kind = kindOf(value) ?? entry.kind;
    this.admit(caller, kind, entry.name, value);
    entry.kind = kind;
    entry.value = value;
    if (entry.field !== undefined) this.target[entry.field] = value;
    this.listed = undefined;
  }

  /** Unregisters an entry, and empties the field that mirrors it. */
  remove(entry: Entry): void {
    this.entries.delete(entry.name);
    if (entry.field !== undefined) this.target[entry.field] = undefined;
    this.listed = undefined;
    if (entry.kind === 'module') this.renumber();
  }

  /** In a container, gives the children that are named by position the names of their present positions. */
  renumber(): void {
    if (!this.isSequence) return;
    for (const [i, entry] of this.list('module').entries()) if (isPosition(entry.name)) entry.name = String(i);
    this.setEntries([...this.entries.values()]);
  }

  /** Puts `entries` in place of the present ones. */
  setEntries(entries: readonly Entry[]): void {
    this.entries = new Map(entries.map((entry) => [entry.name, entry]));
    this.listed = undefined;
  }

  /** Records what a field that mirrors no entry now holds. */
  fillSlot(key: PropertyKey, value: unknown): void {
    const slot = this.slots.get(key) ?? { value: undefined };
    slot.value = typeof value === 'object' && !(value instanceof Options) ? (value ?? undefined) : undefined;
    if (slot.value) {
      this.slots.set(key, slot);
      protect(slot);
    } else this.slots.delete(key);
  }

  private insert(caller: string, kind: Kind, name: string, value: Entry['value']): Entry {
    this.checkName(caller, name);
    this.admit(caller, kind, name, value);
    const entry = { name, kind, value, field: undefined, awaitsField: false, persistent: true, built: this.building };
    this.entries.set(name, entry);
    this.listed = undefined;
    return entry;
  }

  private admit(caller: string, kind: Kind, name: string, value: unknown): void {
    if (value === undefined) return;
    if (kind === 'buffer' ? !(value instanceof Tensor) : kindOf(value) !== kind) {
      throw new ArgumentError(`${caller}: ${kind} '${name}' must be ${EXPECTED[kind]}, got ${describe(value)}`);
    }
    if (!isModule(value)) keep(checkTensor(caller, `${kind} '${name}'`, value));
    else if (subtree(membersOf(value)).has(this)) {
      throw new ArgumentError(`${caller}: '${name}' would make ${this.name} contain itself`);
    }
  }

  private mirroredBy(key: string | symbol): Entry | undefined {
    const named = this.entries.get(key as string);
    if (named?.field === key) return named;
    if (!Object.hasOwn(this.target, key)) return undefined;
    for (const entry of this.entries.values()) if (entry.field === key) return entry;
    return undefined;
  }

  /** The entry that assigning `value` to a field writes to. It is new if the value registers itself. */
  private entryFor(key: string, value: unknown): Entry | undefined {
    const { latest } = this;
    const [mirrored, named] = [this.mirroredBy(key), this.entries.get(key)];
    const justRegistered = value !== undefined && latest?.awaitsField && latest.value === value;
    if (justRegistered && !named && this.entries.get(latest.name) === latest) {
      if (mirrored) mirrored.field = undefined;
      return latest;
    }
    if (mirrored) return mirrored;
    if (named?.field !== undefined) {
      throw new ArgumentError(`${this.name}: ${named.kind} '${key}' is already defined. Its field is '${named.field}'`);
    }
    if (named) return named;
    const kind = kindOf(value);
    if (!kind && !(value instanceof Tensor)) return undefined;
    for (const entry of this.entries.values()) {
      if (entry.field !== undefined) continue;
      if (entry.value ? entry.awaitsField && entry.value === value : entry.name === snakeCase(key)) return entry;
    }
    return kind && this.insert(this.name, kind, key, value as Entry['value']);
  }
}
