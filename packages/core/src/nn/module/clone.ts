/** Deep copies of modules. No constructor runs, so cloning draws no random numbers and keeps replaced children. */
import { describe, isPlainObject } from '../../arguments.js';
import { withGradMode } from '../../autograd/mode.js';
import { ArgumentError } from '../../errors.js';
import { inPlaceForms } from '../../ops/pointwise/forms.js';
import { Generator } from '../../ops/random/generator.js';
import { keep, temporaries, track } from '../../tensor/scope.js';
import type { Storage } from '../../tensor/storage.js';
import { checkTensor, Tensor } from '../../tensor/tensor.js';
import { copyOptions, Options, VALUES } from '../options/define.js';
import { guard, markSource, sourceText } from './guard.js';
import type { Callable } from './hooks.js';
import { type Entry, Members } from './members.js';
import type { Module } from './module.js';
import { isParameter, markParameter } from './parameter.js';
import { checkedSubtree, isModule, joinName, membersOf } from './tree.js';

const refuse = (path: string, reason: string) => new ArgumentError(`clone: cannot copy '${path}': ${reason}`);

/** The source of a function or class, without its comments and quoted strings. */
const codeOf = (fn: object) =>
  sourceText(fn).replace(/\/\/.*|\/\*[\s\S]*?\*\/|'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*"/g, '');

/** Throws if a class of the module has `#private` members, which only its constructor can give an object. */
function checkNoPrivates({ target, name }: Members): void {
  for (let level = Object.getPrototypeOf(target); level !== Object.prototype; level = Object.getPrototypeOf(level)) {
    const code = codeOf(level.constructor);
    const statics = [...code.matchAll(/\bstatic\b[\w\s*]*(#[\p{ID_Continue}$]+)/gu)].map((match) => match[1]);
    const used = [...code.matchAll(/\.(#[\p{ID_Continue}$]+)/gu)].find((match) => !statics.includes(match[1]));
    if (used) throw refuse(name, `its private member ${used[1]} is out of reach. Use TypeScript's \`private\` instead`);
  }
}

function copyFunction(fn: Callable, path: string, owner: Members): Callable {
  const code = codeOf(fn);
  // Classes and the library's pointwise functions capture nothing, and so keep their identity.
  if (/^class\b/.test(code) || inPlaceForms.has(fn)) return fn;
  const isArrow = /^(async\b\s*)?(\(|[\p{ID_Continue}$]+\s*=>)/u.test(code);
  const isBoundMethod = fn.name.startsWith('bound ') && fn.name.slice('bound '.length) in owner.target;
  if ((isArrow && /\bthis\b/.test(code)) || isBoundMethod) {
    throw refuse(path, 'the function is bound to the original, and would use its weights. Make it a method');
  }
  if (Object.prototype.toString.call(fn) !== '[object Function]') {
    throw refuse(path, "an async or generator function could use the original's weights unseen. Make it a method");
  }
  return guard(fn, `'${path}'`);
}

class Copier {
  private readonly device: string | undefined;
  private readonly copies = new Map<unknown, unknown>();
  private readonly storages = new Map<Storage, Storage>();
  private readonly classes = new Set<object>();
  /** The tensors made. They are only kept once the whole copy has succeeded. */
  readonly tensors = new Map<Tensor, Tensor>();
  readonly modules = new Map<Members, Members>();

  constructor(device: string | undefined) {
    this.device = device;
  }

  copy(value: unknown, path: string, owner: Members): unknown {
    if (value === null || (typeof value !== 'object' && typeof value !== 'function')) return value;
    if (!this.copies.has(value)) this.copies.set(value, this.make(value, path, owner));
    return this.copies.get(value);
  }

  /** Whatever can hold itself is recorded in `copies` before it is filled. */
  private make(value: object, path: string, owner: Members): unknown {
    if (typeof value === 'function') return copyFunction(value as Callable, path, owner);
    if (value instanceof Tensor) return this.tensor(value, path, owner);
    if (isModule(value)) return this.module(membersOf(value), path);
    if (value instanceof Options) {
      const options = copyOptions(value);
      Object.assign(options[VALUES], this.copy(value[VALUES], path, owner));
      return options;
    }
    if (value instanceof Generator) return new Generator().setState(value.getState());
    if (value instanceof DataView) throw refuse(path, 'it is a DataView');
    if (ArrayBuffer.isView(value)) return (value.constructor as Uint8ArrayConstructor).from(value as Uint8Array);
    const prototype = Object.getPrototypeOf(value);
    if (prototype === ArrayBuffer.prototype) return (value as ArrayBuffer).slice(0);
    if (prototype === Date.prototype) return new Date(value as Date);
    if (prototype === RegExp.prototype) return new RegExp(value as RegExp);
    if (prototype === Map.prototype) {
      const map = this.record(value, new Map());
      for (const [key, item] of value as Map<unknown, unknown>) {
        map.set(this.copy(key, path, owner), this.copy(item, path, owner));
      }
      return map;
    }
    if (prototype === Set.prototype) {
      const set = this.record(value, new Set());
      for (const item of value as Set<unknown>) set.add(this.copy(item, path, owner));
      return set;
    }
    if (prototype !== Array.prototype && !isPlainObject(value)) {
      throw refuse(
        path,
        `it is ${describe(value)}. Only modules, tensors, options, functions and plain data are copied`,
      );
    }
    const result = this.record(value, Array.isArray(value) ? [] : Object.create(prototype));
    this.properties(value, result, path, owner);
    return result;
  }

  private record<T>(original: object, copy: T): T {
    this.copies.set(original, copy);
    return copy;
  }

  private properties(from: object, to: object, path: string, owner: Members): void {
    for (const key of Reflect.ownKeys(from)) {
      const descriptor = Reflect.getOwnPropertyDescriptor(from, key) as Record<string, unknown>;
      for (const part of ['value', 'get', 'set']) {
        if (part in descriptor) descriptor[part] = this.copy(descriptor[part], joinName(path, String(key)), owner);
      }
      Reflect.defineProperty(to, key, descriptor);
    }
  }

  /** Copies the whole storage, once, so that tensors which share elements go on sharing them. */
  private tensor(original: Tensor, path: string, owner: Members): Tensor {
    if (original.isDisposed) return original;
    const { storage, dtype, shape, strides, offset, edge, link } = original;
    let copy: Tensor;
    if (!original.isLeaf && link?.base.isLeaf && !link.base.isDisposed) {
      const base = this.copy(link.base, path, owner) as Tensor;
      copy = withGradMode(true, () => base.asStrided(shape, strides, { storageOffset: offset }));
    } else {
      if (!this.storages.has(storage)) {
        const whole = track(new Tensor(storage, dtype, [storage.length], [1], 0));
        this.storages.set(storage, whole.to({ device: this.device, copy: true }).storage);
      }
      copy = track(new Tensor(this.storages.get(storage) as Storage, dtype, shape, strides, offset));
      if (edge && original.isLeaf) copy.requiresGrad_();
    }
    this.tensors.set(original, copy);
    return copy;
  }

  private module(from: Members, path: string): Module {
    const prototype = Object.getPrototypeOf(from.target);
    if (!this.classes.has(prototype)) checkNoPrivates(from);
    this.classes.add(prototype);
    const to = new Members(Object.create(prototype), from.name);
    this.record(from.module, to.module);
    this.modules.set(from, to);
    to.training = from.training;
    to.rebuild = from.rebuild;
    to.isSequence = from.isSequence;
    for (const key of from.builtFields) to.builtFields.add(key);
    to.setEntries(
      [...from.entries.values()].map((entry) => {
        const name = joinName(path, entry.name);
        if (entry.value instanceof Tensor) checkTensor('clone', `'${name}'`, entry.value);
        return { ...entry, value: this.copy(entry.value, name, from) as Entry['value'] };
      }),
    );
    this.properties(from.target, to.target, path, from);
    for (const key of from.slots.keys()) to.fillSlot(key, to.target[key]);
    for (const when of ['before', 'after'] as const) {
      to.hooks[when] = from.hooks[when].map(({ run }) => ({
        run: this.copy(run, joinName(path, 'forward hook'), from) as Callable,
      }));
    }
    return to.module;
  }
}

/** A deep copy of a module, on `device` if that is given. */
export function cloneModule(root: Members, device: string | undefined): Module {
  checkedSubtree(root);
  const copier = new Copier(device);
  temporaries(() => {
    copier.copy(root.module, '', root);
    for (const [original, copy] of copier.tensors) {
      if (isParameter(original)) markParameter('clone', copy, { requiresGrad: original.requiresGrad });
      if (original.kept) keep(copy);
      markSource(original);
      markSource(original.storage);
    }
    for (const original of copier.modules.keys()) markSource(original);
    return [...copier.tensors.values()];
  });
  return (copier.modules.get(root) as Members).module;
}
