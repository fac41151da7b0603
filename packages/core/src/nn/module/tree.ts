/** Walks over a module and its descendants. */
import { isPlainObject } from '../../arguments.js';
import { ArgumentError } from '../../errors.js';
import type { Tensor } from '../../tensor/tensor.js';
import type { Members } from './members.js';
import type { Module } from './module.js';
import { isParameter } from './parameter.js';

/** The key under which a module's proxy gives its `Members`. */
export const MEMBERS = /* @__PURE__ */ Symbol('members');

/** The state of a module. */
export function membersOf(module: object): Members {
  return (module as { [MEMBERS]: Members })[MEMBERS];
}

/** Whether `value` is a module. */
export function isModule(value: unknown): value is Module {
  return typeof value === 'object' && value !== null && membersOf(value)?.module === value;
}

/** A dotted path. */
export const joinName = (prefix: string, name: string) => (prefix === '' ? name : `${prefix}.${name}`);

/** Visits each module once, a parent before its children. The children are looked up after the visit. */
export function walk(
  members: Members,
  path: string,
  visit?: (members: Members, path: string) => void,
  seen = new Map<Members, string>(),
): Map<Members, string> {
  if (seen.has(members)) return seen;
  seen.set(members, path);
  visit?.(members, path);
  for (const { name, value } of members.list('module')) {
    walk(membersOf(value as Module), joinName(path, name), visit, seen);
  }
  return seen;
}

/** A module and its descendants, each with its first path. */
export const subtree = (root: Members, prefix = '') => walk(root, prefix);

/** The parameters or buffers of `modules`, each once, with its first name. */
export function tensorsOf(modules: ReadonlyMap<Members, string>, kind: 'parameter' | 'buffer'): Map<Tensor, string> {
  const found = new Map<Tensor, string>();
  for (const [members, path] of modules) {
    for (const { name, value } of members.list(kind)) {
      if (!found.has(value as Tensor)) found.set(value as Tensor, joinName(path, name));
    }
  }
  return found;
}

/** The objects in `value`, itself included, looking inside arrays, Maps, Sets and plain objects. It runs no getter. */
export function objectsIn(value: unknown): Set<object> {
  const found = new Set<object>();
  const add = (item: unknown) => typeof item === 'object' && item !== null && found.add(item);
  add(value);
  // Iterating a Set also visits what the loop adds.
  for (const item of found) {
    if (isModule(item)) continue;
    if (item instanceof Map) for (const key of item.keys()) add(key);
    if (item instanceof Map || item instanceof Set || Array.isArray(item))
      for (const inner of item.values()) add(inner);
    else if (isPlainObject(item)) {
      for (const key of Reflect.ownKeys(item)) add(Reflect.getOwnPropertyDescriptor(item, key)?.value);
    }
  }
  return found;
}

/** Throws if a plain field of `owner` holds a module or parameter that is not registered under `root`. */
export function checkNoStrays(owner: Members, key: PropertyKey, value: unknown, root = owner): void {
  const held = [...objectsIn(value)].filter((item) => isModule(item) || isParameter(item));
  if (held.length === 0) return;
  const modules = subtree(root);
  const parameters = tensorsOf(modules, 'parameter');
  const stray = held.find((item) => !(isModule(item) ? modules.has(membersOf(item)) : parameters.has(item as Tensor)));
  if (!stray) return;
  const container = Array.isArray(value) ? 'array' : value instanceof Map ? 'Map' : 'object';
  const advice = isModule(stray)
    ? 'Put the modules in an nn.ModuleList'
    : 'Give each parameter a field of its own, or put the modules that own them in an nn.ModuleList';
  throw new ArgumentError(
    `${owner.name}: field '${String(key)}' is a plain ${container} that holds a ` +
      `${isModule(stray) ? 'module' : 'parameter'}, which would not be trained, moved or saved. ${advice}`,
  );
}

/** Like `subtree`, after checking that no plain field has been filled with modules since it was assigned. */
export function checkedSubtree(root: Members, prefix = ''): Map<Members, string> {
  return walk(root, prefix, (members) => {
    for (const [key, { value }] of members.slots) checkNoStrays(members, key, value, root);
  });
}
