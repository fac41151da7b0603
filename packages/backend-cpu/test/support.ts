import * as torch from '@sconce/core';
import { expect } from 'vitest';

/** A seeded source of small random choices. */
export function chooser(seed) {
  let state = seed;
  const next = () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return (state >>> 8) / 2 ** 24;
  };
  const below = (bound) => Math.floor(next() * bound);
  return { next, below, of: (items) => items[below(items.length)] };
}

/** A function that makes the same tensor on any device, in a random layout: permuted, stepped, offset or expanded. */
export function randomTensor(choose, shape, dtype, value = () => choose.next() * 8 - 4) {
  const order = [...shape.keys()];
  if (choose.below(3) === 0) order.push(...order.splice(choose.below(order.length), 1));
  const steps = shape.map(() => choose.of([1, 1, 1, 1, 1, 1, 2, 0]));
  const strides = [];
  let length = 1;
  for (const d of order.toReversed()) {
    strides[d] = length * steps[d];
    length *= shape[d] * steps[d] || 1;
  }
  const storageOffset = choose.below(3);
  const data = Float64Array.from({ length: length + storageOffset }, value);
  return (device) => torch.tensor(data, { device }).to(dtype).asStrided(shape, strides, { storageOffset });
}

/** Expects equal shapes, dtypes and values, to within `tolerance` of the larger of each value and `floor`. */
export async function expectSame(actual, expected, tolerance, label, floor = 1) {
  const [a, b] = [await actual.read(), await expected.read()];
  expect([a.shape, a.dtype], label).toEqual([b.shape, b.dtype]);
  const close = (x, y) => Number.isFinite(y) && Math.abs(x - y) <= tolerance * Math.max(Math.abs(y), floor);
  const wrong = b.data.findIndex((y, i) => !(Object.is(a.data[i], y) || close(a.data[i], y)));
  expect(wrong, `${label}: got ${a.data[wrong]} for ${b.data[wrong]}`).toBe(-1);
}
