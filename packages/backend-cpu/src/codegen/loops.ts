/** Counted loops. Counts and addresses are unsigned, since both can pass 2^31. */
import { type Local, local, loopWhile, type Value, when } from '../assembler/function.js';
import { type Arg, i32 } from '../assembler/instructions.js';
import { LANES } from './vec.js';

const asValue = (arg: Arg) => (typeof arg === 'number' ? i32.const(arg) : arg);

/** The smaller of two unsigned values. */
export function least(a: Arg, b: Arg): Local {
  const [x, y] = [local(asValue(a)), local(asValue(b))];
  return local(i32.select(x, y, i32.ltU(x, y)));
}

/** `base + index * stride`. */
export function advance(base: Value, index: Arg, stride: Arg): Value {
  return index === 0 ? base : i32.add(base, i32.mul(index, stride));
}

/** `variable += amount`. */
export function increment(variable: Local, amount: Arg): void {
  variable.set(i32.add(variable, amount));
}

/** `for (i = from; i < to; i += step)`. */
export function forRange(from: Arg, to: Arg, step: Arg, body: (i: Value) => void): void {
  const [i, end] = [local(asValue(from)), local(asValue(to))];
  loopWhile(i32.ltU(i, end), () => {
    body(i);
    increment(i, step);
  });
}

/** Calls `many` for each whole group, a power of two, in `count` items, and then `rest` once if any are left. */
export function forGroups(count: Value, group: number, many: (i: Value) => void, rest: (i: Value) => void): void {
  const whole = local(i32.and(count, -group));
  forRange(0, whole, group, many);
  when(i32.ltU(whole, count), () => rest(whole));
}

/** How many lanes of a vector hold elements: all of them if undefined, and otherwise from 1 up. */
export type Lanes = Value | undefined;

/** Calls `body` for each vector of a run of `count` elements, with the position of its first lane. */
export function forVectors(count: Value, body: (i: Value, lanes: Lanes) => void): void {
  forGroups(
    count,
    LANES,
    (i) => body(i, undefined),
    (i) => body(i, local(i32.sub(count, i))),
  );
}
