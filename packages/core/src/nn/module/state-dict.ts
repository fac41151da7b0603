/** A module's parameters and persistent buffers, under PyTorch's keys. */
import { checkBoolean, checkOptions, describe, isPlainObject } from '../../arguments.js';
import { withGradMode } from '../../autograd/mode.js';
import { checkWritable } from '../../autograd/writes.js';
import { ArgumentError, ShapeError } from '../../errors.js';
import { formatShape, sameShape } from '../../tensor/layout.js';
import { temporaries } from '../../tensor/scope.js';
import { checkTensor, type Tensor } from '../../tensor/tensor.js';
import type { Members } from './members.js';
import { checkedSubtree, membersOf } from './tree.js';

/** Tensors by dotted name, such as `'fc.weight'`. */
export type StateDict = Record<string, Tensor>;

/** Options of `loadStateDict`. */
export interface LoadOptions {
  /** Whether missing and unexpected keys are errors. Defaults to true. A wrong shape always is. */
  strict?: boolean;
  /** Taken off each key that starts with it, such as `'module.'` or `'_orig_mod.'`. */
  stripPrefix?: string;
}

/** The keys that `loadStateDict` could not match. Both lists are empty unless `strict` is false. */
export interface LoadResult {
  /** Keys of the module that the state dict lacks. */
  missingKeys: string[];
  /** Keys of the state dict that the module lacks. */
  unexpectedKeys: string[];
}

const CALLER = 'loadStateDict';

/** Returns `value` if it is a string. */
export function checkPrefix(caller: string, value: unknown = ''): string {
  if (typeof value === 'string') return value;
  throw new ArgumentError(`${caller}: the prefix must be a string, got ${describe(value)}`);
}

function collect(members: Members, prefix: string, state: Map<string, Tensor>): void {
  for (const { name, value, persistent } of [...members.list('parameter'), ...members.list('buffer')]) {
    if (persistent) state.set(prefix + name, value as Tensor);
  }
  for (const { name, value } of members.list('module')) collect(membersOf(value as object), `${prefix}${name}.`, state);
}

/** The module's own tensors by key. A tied one appears under each of its names. */
export function stateOf(caller: string, root: Members, prefix = ''): Map<string, Tensor> {
  checkedSubtree(root);
  const state = new Map<string, Tensor>();
  collect(root, prefix, state);
  for (const [key, tensor] of state) checkTensor(caller, `'${key}'`, tensor);
  return state;
}

function readKeys(state: unknown, prefix: string): Map<string, unknown> {
  if (!(state instanceof Map) && !isPlainObject(state)) {
    throw new ArgumentError(`${CALLER}: expected an object of tensors, got ${describe(state)}`);
  }
  const given = new Map<string, unknown>();
  for (const [name, value] of state instanceof Map ? state : Object.entries(state)) {
    const key = String(name).startsWith(prefix) ? String(name).slice(prefix.length) : String(name);
    if (given.has(key)) throw new ArgumentError(`${CALLER}: '${key}' appears both with and without '${prefix}'`);
    given.set(key, value);
  }
  return given;
}

/** The prefix that Python's wrappers put on keys, if taking it off an unexpected key gives one of the module's. */
function wrapperPrefix(unexpected: readonly string[], own: ReadonlyMap<string, Tensor>): string | undefined {
  for (const key of unexpected) {
    const prefix = /^(module\.|_orig_mod\.)+/.exec(key)?.[0];
    if (prefix && own.has(key.slice(prefix.length))) return prefix;
  }
  return undefined;
}

/** Overwrites each target. Sources that must move, or that an earlier write could change, are copied first. */
function write(pairs: ReadonlyMap<Tensor, Tensor>): void {
  const written = new Set([...pairs.keys()].map((target) => target.storage));
  const staged = [...pairs].map(([target, source]) => {
    checkWritable(CALLER, target, false);
    const ready = source.storage.device === target.storage.device && !written.has(source.storage);
    return [target, ready ? source : source.to(target).clone()];
  });
  for (const [target, source] of staged) target.copy_(source);
}

/** Copies `state` into the module, or throws and changes nothing. */
export function loadState(root: Members, state: unknown, options?: LoadOptions): LoadResult {
  const { strict = true, stripPrefix } = checkOptions(CALLER, options, ['strict', 'stripPrefix']);
  checkBoolean(CALLER, 'strict', strict);
  const given = readKeys(state, checkPrefix(CALLER, stripPrefix));
  const own = stateOf(CALLER, root);
  const pairs = new Map<Tensor, Tensor>();
  const misshapen: string[] = [];
  for (const [key, target] of own) {
    if (!given.has(key)) continue;
    const source = checkTensor(CALLER, `'${key}'`, given.get(key));
    pairs.set(target, source);
    if (!sameShape(source.shape, target.shape)) {
      misshapen.push(`'${key}' must have shape ${formatShape(target.shape)}, got ${formatShape(source.shape)}`);
    }
  }
  // As in Python, a checkpoint from before batch norms counted their batches still loads.
  const missingKeys = [...own].flatMap(([key, target]) =>
    pairs.has(target) || /(^|\.)num_batches_tracked$/.test(key) ? [] : [key],
  );
  const unexpectedKeys = [...given.keys()].filter((key) => !own.has(key));

  const prefix = wrapperPrefix(unexpectedKeys, own);
  const problems: string[] = [];
  const quoted = (keys: string[]) => keys.map((key) => `'${key}'`).join(', ');
  // Even a lenient load must not quietly skip every key because of a prefix.
  if (strict || (prefix && pairs.size === 0)) {
    if (missingKeys.length > 0) problems.push(`missing keys: ${quoted(missingKeys)}`);
    if (unexpectedKeys.length > 0) problems.push(`unexpected keys: ${quoted(unexpectedKeys)}`);
    if (prefix) problems.push(`keys start with '${prefix}'. Pass { stripPrefix: '${(stripPrefix ?? '') + prefix}' }`);
  }
  if (problems.length + misshapen.length > 0) {
    const message = [`${CALLER}: the state does not fit ${root.name}`, ...problems, ...misshapen].join('\n  ');
    throw problems.length > 0 ? new ArgumentError(message) : new ShapeError(message);
  }
  withGradMode(false, () => temporaries(() => write(pairs)));
  return { missingKeys, unexpectedKeys };
}
