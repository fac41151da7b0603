/**
 * Keeps the functions of a clone away from the original.
 *
 * JS cannot copy a closure or list what it captured. So a clone gets the same function behind a guard, which throws if
 * a call touches a module or tensor that a clone was made from, other than through its `this` and its arguments.
 * Sources are only marked, and never held, so a guard keeps nothing alive.
 */
import { ArgumentError } from '../../errors.js';
import { Tensor, watchTensors } from '../../tensor/tensor.js';
import type { Callable } from './hooks.js';
import type { Members } from './members.js';
import { isModule, membersOf, objectsIn, subtree } from './tree.js';

/** The `Members`, tensors and storages that have been copied. */
const sources = /* @__PURE__ */ new WeakSet<object>();
const unguarded = /* @__PURE__ */ new WeakMap<Callable, Callable>();

interface Call {
  readonly where: string;
  readonly given: readonly unknown[];
  readonly outer: Call | undefined;
  /** What can be reached from `given`, once that is needed. */
  allowed: Set<object> | undefined;
}

let current: Call | undefined;

/** Records that a clone was made from `source`. */
export function markSource(source: object): void {
  sources.add(source);
}

function reachable(given: readonly unknown[]): Set<object> {
  const found = objectsIn(given);
  for (const item of found) {
    if (item instanceof Tensor) found.add(item.storage);
    if (!isModule(item)) continue;
    for (const members of subtree(membersOf(item)).keys()) {
      found.add(members);
      for (const { value } of members.entries.values()) if (value instanceof Tensor) found.add(value);
      for (const { value } of members.slots.values()) for (const inner of objectsIn(value)) found.add(inner);
    }
  }
  return found;
}

function check(used: object, what: string): void {
  for (let call = current; call; call = call.outer) {
    call.allowed ??= reachable(call.given);
    if (call.allowed.has(used)) continue;
    throw new ArgumentError(
      `clone: ${call.where} is a closure that uses ${what} of the module that this one was cloned from. ` +
        'Make it a method, or pass it what it needs',
    );
  }
}

/** Called on every read of a module's property. */
export function noticeModule(members: Members): void {
  if (current && sources.has(members)) check(members, 'a layer or field');
}

function noticeTensor(tensor: Tensor): void {
  if (sources.has(tensor) || sources.has(tensor.storage)) check(tensor.storage, 'a tensor');
}

/** `fn` behind a guard. `where` is what the error calls it. */
export function guard(fn: Callable, where: string): Callable {
  const inner = unguarded.get(fn) ?? fn;
  const guarded = new Proxy(inner, {
    apply(_target, self, args) {
      const outer = current;
      current = { where, given: [self, args], outer, allowed: undefined };
      const watcher = watchTensors(noticeTensor);
      try {
        const result = inner.apply(self, args);
        for (const item of objectsIn(result)) {
          if (item instanceof Tensor) noticeTensor(item);
          else if (isModule(item)) noticeModule(membersOf(item));
        }
        return typeof result === 'function' ? guard(result as Callable, where) : result;
      } finally {
        watchTensors(watcher);
        current = outer;
      }
    },
  });
  unguarded.set(guarded, inner);
  return guarded;
}

/** The source text of a function, seen through its guard. */
export function sourceText(fn: object): string {
  return Function.prototype.toString.call(unguarded.get(fn as Callable) ?? fn);
}
