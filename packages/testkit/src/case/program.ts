/**
 * A case's calls as plain data, which both Sconce and the Python generator run. Tables write them as ordinary typed
 * code over stand-ins, and `trace` notes what that code calls.
 */
import type * as Sconce from '@sconce/core';

/** A property path from a slot. Slot 0 is the `torch` namespace, then come the inputs, and then each call's result. */
export class Ref {
  readonly slot: number;
  readonly path: readonly string[];

  constructor(slot: number, path: readonly string[] = []) {
    this.slot = slot;
    this.path = path;
  }
}

/** Calls, constructs or assigns `target`. The arguments are JS data with a {@link Ref} for each computed value. */
export interface Call {
  readonly kind: 'call' | 'new' | 'set';
  readonly target: Ref;
  readonly args: readonly unknown[];
}

/** Calls in order, and the data that they return. */
export interface Program {
  readonly inputs: number;
  readonly calls: readonly Call[];
  readonly result: unknown;
}

const refs = new WeakMap<object, Ref>();
let tape: { inputs: number; calls: Call[] };

/** Copies arrays and plain objects, with `leaf` applied to everything else in them. */
export function mapLeaves(value: unknown, leaf: (value: unknown) => unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => mapLeaves(item, leaf));
  if (typeof value !== 'object' || value === null || value instanceof Ref) return leaf(value);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapLeaves(item, leaf)]));
}

/** The {@link Ref} behind a stand-in. Any other value is returned as it is. */
export const unwrap = (value: unknown): unknown => refs.get(value as object) ?? value;

function note(kind: Call['kind'], target: Ref, args: unknown[]): object {
  return standIn(new Ref(tape.inputs + tape.calls.push({ kind, target, args: mapLeaves(args, unwrap) as unknown[] })));
}

function standIn(ref: Ref): object {
  const member = (key: string | symbol) => new Ref(ref.slot, [...ref.path, String(key)]);
  const proxy = new Proxy(Function, {
    get: (_, key) => standIn(member(key)),
    set: (_, key, value) => Boolean(note('set', member(key), [value])),
    apply: (_, _this, args) => note('call', ref, args),
    construct: (_, args) => note('new', ref, args),
  });
  refs.set(proxy, ref);
  return proxy;
}

/** The stand-in for `@sconce/core` that tables call. */
export const torch = standIn(new Ref(0)) as typeof Sconce;

/** Records what `body` does with `torch` and with `inputs` tensors. */
export function trace(inputs: number, body: (...inputs: Sconce.Tensor[]) => unknown): Program {
  tape = { inputs, calls: [] };
  const result = body(...Array.from({ length: inputs }, (_, i) => standIn(new Ref(i + 1)) as Sconce.Tensor));
  return { ...tape, result: mapLeaves(result, unwrap) };
}

type Members = Record<string, unknown>;

/** `data` with each {@link Ref} replaced by what it points to in `slots`. */
export function resolve(data: unknown, slots: readonly unknown[]): unknown {
  const follow = ({ slot, path }: Ref) => path.reduce((owner, key) => (owner as Members)[key], slots[slot]);
  return mapLeaves(data, (leaf) => (leaf instanceof Ref ? follow(leaf) : leaf));
}

/** Makes a call for real, and gives its result. */
export function perform({ kind, target, args }: Call, slots: readonly unknown[]): unknown {
  const owner = resolve(new Ref(target.slot, target.path.slice(0, -1)), slots) as Members;
  const key = target.path[target.path.length - 1];
  const values = resolve(args, slots) as unknown[];
  if (kind === 'set') return Reflect.set(owner, key, values[0]);
  const callee = owner[key];
  if (typeof callee !== 'function') throw new TypeError(`there is no function ${target.path.join('.')}`);
  return kind === 'new' ? Reflect.construct(callee, values) : callee.apply(owner, values);
}

/** JSON, with tags for what JSON lacks. */
export function serialize(value: unknown): string {
  return JSON.stringify(value, (_, item) => {
    if (item instanceof Ref) return { $slot: item.slot, path: item.path };
    if (typeof item === 'bigint') return { $int: String(item) };
    if (Object.is(item, -0)) return { $float: '-0' };
    return typeof item === 'number' && !Number.isFinite(item) ? { $float: String(item) } : item;
  });
}

/** The name of input `index` in printed programs. */
export const inputName = (index: number): string => String.fromCharCode(97 + index);

/** A number as JS source spells it. */
export const formatNumber = (value: unknown): string => (Object.is(value, -0) ? '-0' : String(value));

/** The program as source code, where a value that is used once is written in place. */
export function formatProgram({ inputs, calls, result }: Program): string {
  const uses: number[] = [];
  mapLeaves([result, calls], (leaf) => {
    if (leaf instanceof Ref) uses[leaf.slot] = (uses[leaf.slot] ?? 0) + 1;
  });
  const texts = ['torch', ...Array.from({ length: inputs }, (_, i) => inputName(i))];
  const format = (value: unknown): string => {
    if (value instanceof Ref) return [texts[value.slot], ...value.path].join('.');
    if (Array.isArray(value)) return `[${value.map(format).join(', ')}]`;
    if (typeof value !== 'object' || value === null)
      return typeof value === 'string' ? `'${value}'` : formatNumber(value);
    const fields = Object.entries(value).filter(([, item]) => item !== undefined);
    return `{${fields.map(([key, item]) => ` ${key}: ${format(item)}`).join(',')} }`;
  };
  const statements: string[] = [];
  for (const { kind, target, args } of calls) {
    const list = args.map(format).join(', ');
    const text = `${kind === 'new' ? 'new ' : ''}${format(target)}${kind === 'set' ? ` = ${list}` : `(${list})`}`;
    const slot = texts.length;
    texts.push(uses[slot] === 1 ? text : `v${slot - inputs}`);
    if (uses[slot] !== 1) statements.push(uses[slot] ? `${texts[slot]} = ${text}` : text);
  }
  return [...statements, format(result)].join('; ');
}
