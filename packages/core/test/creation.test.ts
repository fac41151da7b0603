import * as torch from '@sconce/core';
import { expect, test } from 'vitest';
import { expectError, longs, useWatched } from './backends.js';

await useWatched();
const { ArgumentError, DTypeError, ShapeError, tensor } = torch;

test.each([
  [3, 'float32', []],
  [[[1, 2]], 'float32', [1, 2]],
  [[[], []], 'float32', [2, 0]],
  [[true, false], 'bool', [2]],
  [[1n], 'int64', [1]],
  [new Float64Array(2), 'float64', [2]],
  [new Uint8Array(2), 'uint8', [2]],
  [[new Int16Array(2), new Int16Array(2)], 'int16', [2, 2]],
])('tensor(%o) is %s of shape %j', (data, dtype, shape) => {
  const result = tensor(data);
  expect([result.dtype, result.shape]).toEqual([dtype, shape]);
});

test('data is copied on the way in and on the way out', async () => {
  const data = new Float32Array([0, 1, 2, 3]).subarray(1, 3);
  const x = tensor(data, { shape: [2, 1] });
  data.fill(9);
  (await x.read()).data.fill(9);
  expect(x.tolist()).toEqual([[1], [2]]);
});

test.each(['bool', 'int8', 'int64', 'float16', 'bfloat16', 'float64'])('read() round-trips %s', async (dtype) => {
  const x = tensor(
    [
      [0, 1, 1],
      [1, 0, 0],
    ],
    { dtype },
  ).t();
  const copy = tensor(await x.read());
  expect([copy.dtype, copy.tolist()]).toEqual([
    dtype,
    [
      [0, 1],
      [1, 0],
      [1, 0],
    ],
  ]);
});

test('an int64 past 2^53 is exact in data, and never a rounded number', async () => {
  const x = tensor([2n ** 53n]).add(1);
  expect((await x.read()).data).toEqual(new BigInt64Array([2n ** 53n + 1n]));
  expectError(() => x.item(), DTypeError, 'past 2^53');
  expectError(() => x.tolist(), DTypeError, 'past 2^53');
});

test('bad data throws, and says where', () => {
  const cycle = [];
  cycle.push(cycle);
  expectError(() => tensor([[1, 2], [3]]), ShapeError, 'Expected an array of length 2 at data[1]');
  expectError(() => tensor([1, [2]]), ShapeError, 'Expected a number at data[1]');
  expectError(() => tensor(cycle), ShapeError, 'nested more than 64 deep');
  expectError(() => tensor([1, '2']), ArgumentError, "at data[1], got '2'");
  expectError(() => tensor(tensor(1)), ArgumentError, 'a tensor already');
  expectError(() => longs([1, 2.5]), DTypeError, 'cannot hold 2.5, at index 1');
  expectError(() => tensor([256], { dtype: 'uint8' }), DTypeError, 'cannot hold 256');
  expectError(() => tensor([1, 2], { shape: [3] }), ShapeError, 'the data has 2');
});

test('ranges are exact', () => {
  expect(torch.arange(5, 0, -2).tolist()).toEqual([5, 3, 1]);
  expect(torch.arange(2 ** 31 - 1, 2 ** 31 + 1).tolist()).toEqual([2 ** 31 - 1, 2 ** 31]);
  expect(torch.arange(0, 1, { step: 0.25 }).tolist()).toEqual([0, 0.25, 0.5, 0.75]);
  expectError(() => torch.arange(0, 1, 0), ArgumentError, 'steps of 0');
  expectError(() => torch.arange(300, { dtype: 'uint8' }), DTypeError, '299 is out of range for uint8');
});
