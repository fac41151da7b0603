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

/** A function among a call's arguments. It sees the first `outer` slots, and its own arguments follow them. */
export class Callback {
  readonly outer: number;
  readonly program: Program;

  constructor(outer: number, program: Program) {
    this.outer = outer;
    this.program = program;
  }
}

/** A function from a whole number to the entry of `values` at that position. */
class Lookup {
  readonly values: readonly number[];

  constructor(values: readonly number[]) {
    this.values = values;
  }
}

/** Stands for `compute` on the numbers below `count`, since a traced function cannot do arithmetic on its arguments. */
export function tabulated(count: number, compute: (n: number) => number): (n: number) => number {
  return new Lookup(Array.from({ length: count }, (_, n) => compute(n))) as never;
}

const refs = new WeakMap<object, Ref>();
let tape: { inputs: number; calls: Call[] };

/** Copies arrays and plain objects, with `leaf` applied to everything else in them. */
export function mapLeaves(value: unknown, leaf: (value: unknown) => unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => mapLeaves(item, leaf));
  if (typeof value !== 'object' || value === null || [Ref, Callback, Lookup].some((kind) => value instanceof kind))
    return leaf(value);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapLeaves(item, leaf)]));
}

/** The {@link Ref} behind a stand-in. Any other value is returned as it is. */
export const unwrap = (value: unknown): unknown => refs.get(value as object) ?? value;

function note(kind: Call['kind'], target: Ref, given: unknown[]): object {
  const outer = 1 + tape.inputs + tape.calls.length;
  const args = mapLeaves(given, (leaf) =>
    typeof unwrap(leaf) === 'function'
      ? new Callback(outer, trace((leaf as Body).length, leaf as Body, outer))
      : unwrap(leaf),
  ) as unknown[];
  return standIn(new Ref(tape.inputs + tape.calls.push({ kind, target, args })));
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

type Body = (...inputs: Sconce.Tensor[]) => unknown;

/** Records what `body` does with `torch` and with `count` arguments, whose slots start at `first`. */
export function trace(count: number, body: Body, first = 1): Program {
  const interrupted = tape;
  tape = { inputs: first - 1 + count, calls: [] };
  const result = body(...Array.from({ length: count }, (_, i) => standIn(new Ref(first + i)) as Sconce.Tensor));
  const program = { ...tape, result: mapLeaves(result, unwrap) };
  tape = interrupted;
  return program;
}

type Members = Record<string, unknown>;

/** Is told of each value that a call gives. */
type Own = (value: unknown) => unknown;

function callable({ outer, program }: Callback, slots: readonly unknown[], own: Own) {
  return (...args: unknown[]) => {
    const inner = [...slots.slice(0, outer), ...Array.from({ length: program.inputs + 1 - outer }, (_, i) => args[i])];
    for (const call of program.calls) inner.push(perform(call, inner, own));
    return resolve(program.result, inner);
  };
}

/** `data` with each {@link Ref} replaced by what it points to in `slots`, and with real functions. */
export function resolve(data: unknown, slots: readonly unknown[], own: Own = (value) => value): unknown {
  const follow = ({ slot, path }: Ref) => path.reduce((owner, key) => (owner as Members)[key], slots[slot]);
  return mapLeaves(data, (leaf) => {
    if (leaf instanceof Callback) return callable(leaf, slots, own);
    if (leaf instanceof Lookup) return (n: number) => leaf.values[n];
    return leaf instanceof Ref ? follow(leaf) : leaf;
  });
}

/** Makes a call for real, and gives its result. */
export function perform({ kind, target, args }: Call, slots: readonly unknown[], own: Own): unknown {
  const owner = resolve(new Ref(target.slot, target.path.slice(0, -1)), slots) as Members;
  const key = target.path[target.path.length - 1];
  const values = resolve(args, slots, own) as unknown[];
  if (kind === 'set') return Reflect.set(owner, key, values[0]);
  const callee = owner[key];
  if (typeof callee !== 'function') throw new TypeError(`there is no function ${target.path.join('.')}`);
  return own(kind === 'new' ? Reflect.construct(callee, values) : callee.apply(owner, values));
}

/** JSON, with tags for what JSON lacks. */
export function serialize(value: unknown): string {
  return JSON.stringify(value, (_, item) => {
    if (item instanceof Ref) return { $slot: item.slot, path: item.path };
    if (item instanceof Callback) return { $outer: item.outer, program: item.program };
    if (item instanceof Lookup) return { $lookup: item.values };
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
export function formatProgram({ inputs, calls, result }: Program, outer = ['torch']): string {
  const uses: number[] = [];
  const count = (leaf: unknown): void => {
    if (leaf instanceof Ref) uses[leaf.slot] = (uses[leaf.slot] ?? 0) + 1;
    if (leaf instanceof Callback)
      mapLeaves(leaf.program, (inner) => inner instanceof Ref && inner.slot < leaf.outer && count(inner));
  };
  mapLeaves([result, calls], count);
  const texts = Array.from({ length: inputs + 1 }, (_, slot) => outer[slot] ?? inputName((slot - 1) % 26));
  const format = (value: unknown): string => {
    if (value instanceof Ref) return [texts[value.slot], ...value.path].join('.');
    if (value instanceof Callback) return `() => { ${formatProgram(value.program, texts.slice(0, value.outer))} }`;
    if (value instanceof Lookup) return `(n) => [${value.values.slice(0, 3)}, ...][n]`;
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

/** The calls of a program, with those of the functions that it passes. */
export function allCalls({ calls }: Program): Call[] {
  const found = [...calls];
  mapLeaves(calls, (leaf) => leaf instanceof Callback && found.push(...allCalls(leaf.program)));
  return found;
}
