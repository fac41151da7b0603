import * as torch from '@sconce/core';
import { describe, expect, test } from 'vitest';
import { expectError, leaf, longs, useWatched, valuesOf, watchedBackend } from './backends.js';

await useWatched();
const gpu = watchedBackend('gpu', { sync: false });
await torch.registerBackend(gpu);
const { ArgumentError, DeviceError, ShapeError } = torch;

describe('optional arguments', () => {
  const x = torch.ones([3, 3]);

  test('come by position or by name, but not both', () => {
    expect(x.diagonal(1, { dim1: 1, dim2: 0 }).shape).toEqual([2]);
    expect(x.clamp(undefined, 0).sum().item()).toBe(0);
    expectError(() => x.triu(1, { diagonal: 2 }), ArgumentError, 'triu: diagonal is given twice');
    expectError(() => x.median(0, true), ArgumentError, 'The options are { dim, keepdim }');
    expectError(() => x.tril({ diagnal: 1 }), ArgumentError, "Did you mean 'diagonal'?");
  });

  test('are refused by a function that has none, which can still be mapped over an array', () => {
    expectError(() => torch.exp(x, { out: x }), ArgumentError, "exp: takes no options, got 'out'");
    expect([x, x].map(torch.neg).map((y) => y.sum().item())).toEqual([-9, -9]);
  });
});

test('mT swaps the last two dims of the same elements', () => {
  const x = torch.zeros([2, 3, 4]);
  x.mT.index([1, 3, 2]).fill_(5);
  expect(x.index([1, 2, 3]).item()).toBe(5);
  expect(() => torch.ones([3]).mT).toThrow(ShapeError);
});

test('a recorded write to overlapping windows accumulates too', () => {
  const frames = leaf([
    [1, 2],
    [3, 4],
  ]);
  const signal = torch.zeros([3]);
  signal.unfold(0, 2, 1).add_(frames);
  expect(signal.tolist()).toEqual([1, 5, 4]);
  signal
    .mul(torch.tensor([1, 10, 100]))
    .sum()
    .backward();
  expect(frames.grad.tolist()).toEqual([
    [1, 10],
    [10, 100],
  ]);
});

describe('an op whose size depends on values', () => {
  const calls = {
    unique: [() => [], [0, 2]],
    uniqueConsecutive: [() => [], [2, 0, 2]],
    bincount: [() => [], [1, 0, 2]],
    repeatInterleave: [(x) => [x], [2, 2, 2, 2]],
  };

  test.each(Object.entries(calls))(
    '%s names its twin, which sees the elements as they were',
    async (name, [args, expected]) => {
      const x = longs([2, 0, 2], { device: 'gpu' });
      expectError(() => x[name](...args(x)), DeviceError, `Use await ${name}Async()`);
      const before = gpu.live.size;
      const pending = x[`${name}Async`](...args(x));
      x.zero_();
      const result = await pending;
      expect(await valuesOf(result)).toEqual(expected);
      result.dispose();
      expect(gpu.live.size).toBe(before);
    },
  );
});

test('multinomial follows its generator, and never draws a zero weight or, by default, a category twice', () => {
  const weights = torch.tensor([0, 1e-30, 0, 3e-30, 1e-30, 0]);
  const draw = (...args) => weights.multinomial(args[0], { ...args[1], generator: new torch.Generator(7) });
  expect(draw(3).sort().values.tolist()).toEqual([1, 3, 4]);
  expect(draw(500, { replacement: true }).unique().tolist()).toEqual([1, 3, 4]);
  expect(draw(20, { replacement: true }).equal(draw(20, { replacement: true }))).toBe(true);
});

describe('unlike PyTorch', () => {
  test('scatterReduce gives no share of the gradient to an element that it left out', () => {
    const source = leaf([1]);
    torch
      .ones([1])
      .scatterReduce(0, longs([0]), source, 'amax', { includeSelf: false })
      .backward();
    expect(source.grad.tolist()).toEqual([1]);
  });

  test('einsum keeps the dtype of integer factors', () => {
    const x = torch.ones([2, 3], { dtype: 'int32' });
    const product = torch.einsum('ij,ik->k', x, x);
    expect([product.dtype, product.tolist()]).toEqual(['int32', [6, 6, 6]]);
  });
});
