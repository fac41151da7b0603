/** Checks on plain JS arguments. Each takes the name of the function that the user called. */
import { ArgumentError } from './errors.js';

/** A short rendering of any value, for an error message. */
export function describe(value: unknown): string {
  if (typeof value === 'string') return `'${value.length > 60 ? `${value.slice(0, 60)}...` : value}'`;
  if (typeof value === 'function') return 'a function';
  if (typeof value !== 'object' || value === null) return String(value);
  if (Array.isArray(value)) {
    const items = value.slice(0, 8).map((item) => (Array.isArray(item) ? '[...]' : describe(item)));
    return `[${items.join(', ')}${value.length > 8 ? ', ...' : ''}]`;
  }
  return isPlainObject(value) ? 'an object' : `an instance of ${value.constructor?.name}`;
}

/** Whether `value` is an object literal, or an object with no prototype. */
export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

function editDistance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, j) => j);
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < b.length; j++) {
      next.push(Math.min(next[j] + 1, row[j + 1] + 1, row[j] + (a[i] === b[j] ? 0 : 1)));
    }
    row = next;
  }
  return row[b.length];
}

/** The error for an option that is not among `known`. It suggests the nearest name. */
export function unknownOption(caller: string, name: string, known: readonly string[]): ArgumentError {
  if (known.length === 0) return new ArgumentError(`${caller}: takes no options, got ${describe(name)}`);
  if (name === 'dim') {
    return new ArgumentError(
      `${caller}: unknown option 'dim'. An op that has a dim takes it by position. The options are ${known.join(', ')}`,
    );
  }
  const distances = known.map((candidate) => editDistance(name.slice(0, 60).toLowerCase(), candidate.toLowerCase()));
  const nearest = known[distances.indexOf(Math.min(...distances))];
  return new ArgumentError(
    `${caller}: unknown option ${describe(name)}. Did you mean '${nearest}'? The options are ${known.join(', ')}`,
  );
}

const NO_OPTIONS = Object.freeze({});

/** Returns a trailing options object, or an empty one, after checking that it has only `known` keys. */
export function checkOptions<T extends object>(
  caller: string,
  options: T | undefined,
  known: readonly (keyof T & string)[],
): Partial<T> {
  if (options === undefined) return NO_OPTIONS;
  if (!isPlainObject(options)) {
    throw new ArgumentError(`${caller}: expected an options object { ${known.join(', ')} }, got ${describe(options)}`);
  }
  for (const name in options) {
    if (!(known as readonly string[]).includes(name)) throw unknownOption(caller, name, known);
  }
  return options;
}

/** Refuses arguments that Python would take at this place, since ignoring them would give a wrong result. */
export function checkNoMore(caller: string, extra: readonly unknown[], advice: string): void {
  if (extra[0] !== undefined)
    throw new ArgumentError(`${caller}: unexpected argument ${describe(extra[0])}. ${advice}`);
}

/**
 * Refuses what follows the `count` arguments of a function that has no options. Give it `arguments`, since a rest
 * parameter would show in the public type. A number passes, because `tensors.map(torch.clone)` puts a position there.
 */
export function checkNoOptions(caller: string, args: ArrayLike<unknown>, count: number): void {
  if (args.length <= count) return;
  const last = args[args.length - 1];
  if (isPlainObject(last)) checkOptions(caller, last, []);
  else if (typeof args[count] !== 'number') checkNoMore(caller, [args[count]], 'It takes no options');
}

/** Returns `value` if it is a whole number of at least `least`. */
export function checkInteger(caller: string, name: string, value: unknown, least = -Infinity): number {
  if (Number.isSafeInteger(value) && (value as number) >= least) return value as number;
  const bound = least === -Infinity ? '' : ` of at least ${least}`;
  throw new ArgumentError(`${caller}: ${name} must be an integer${bound}, got ${describe(value)}`);
}

/** Returns `value` if it is a number other than NaN. */
export function checkNumber(caller: string, name: string, value: unknown): number {
  if (typeof value === 'number' && !Number.isNaN(value)) return value;
  throw new ArgumentError(`${caller}: ${name} must be a number, got ${describe(value)}`);
}

/** Returns `value` if it is true or false. */
export function checkBoolean(caller: string, name: string, value: unknown): boolean {
  if (typeof value === 'boolean') return value;
  throw new ArgumentError(`${caller}: ${name} must be true or false, got ${describe(value)}`);
}

/** Returns `value` if it is one of `choices`. */
export function checkChoice<T extends string>(caller: string, name: string, value: unknown, choices: readonly T[]): T {
  if (choices.includes(value as T)) return value as T;
  throw new ArgumentError(
    `${caller}: ${name} must be one of ${choices.map(describe).join(', ')}, got ${describe(value)}`,
  );
}

/** Throws unless `value` is a function. */
export function checkFunction(caller: string, value: unknown): void {
  if (typeof value !== 'function') throw new ArgumentError(`${caller}: expected a function, got ${describe(value)}`);
}

/** The result type of a callback that must not be async. */
export type Synchronous<T> = T extends PromiseLike<unknown> ? never : T;

/** Calls `fn`. An async one is refused, since what follows its first `await` would run outside the caller's block. */
export function callSynchronous<T>(caller: string, fn: () => Synchronous<T>): T {
  checkFunction(caller, fn);
  if ((fn as { [Symbol.toStringTag]?: string })[Symbol.toStringTag] !== 'AsyncFunction') {
    const result = fn();
    if (typeof (result as Partial<PromiseLike<unknown>> | undefined)?.then !== 'function') return result;
  }
  throw new ArgumentError(`${caller}: the function must be synchronous. Return tensors from it, and await outside it`);
}

/** Any leading part of `Order`, and then an options object if there is one. */
export type InOrder<Order extends unknown[], Options> = Order extends [...infer Head, unknown]
  ? [...Order, Options?] | InOrder<Head, Options>
  : [Options?];

/**
 * Gathers optional arguments by name. Those of `order` may come by position, as they mostly do in Python, or in the
 * trailing object, which alone can hold those of `named`.
 */
export function gatherArguments<T extends object>(
  caller: string,
  args: readonly unknown[],
  order: readonly (keyof T & string)[],
  named: readonly (keyof T & string)[] = [],
): Partial<T> {
  const end = args.findLastIndex((arg) => arg !== undefined) + 1;
  const count = isPlainObject(args[end - 1]) ? end - 1 : end;
  const known = [...order, ...named];
  if (count > order.length)
    checkNoMore(caller, [args[order.length] ?? null], `The options are { ${known.join(', ')} }`);
  const given: Partial<T> = { ...checkOptions(caller, args[count] as T | undefined, known) };
  for (let i = 0; i < count; i++) {
    if (args[i] === undefined) continue;
    if (given[order[i]] !== undefined) throw new ArgumentError(`${caller}: ${order[i]} is given twice`);
    given[order[i]] = args[i] as never;
  }
  return given;
}

/** An array as it is, and anything else as an array of one. */
export const listOf = <T>(value: T | readonly T[]): readonly T[] => (Array.isArray(value) ? value : [value as T]);
