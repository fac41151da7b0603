import * as torch from '@sconce/core';
import { beforeEach, expect, test } from 'vitest';
import { ints, useProbe } from '../losses/probe.js';

const { greedyDecode } = torch.ctc;

let counts: { live: number };
beforeEach(async () => {
  counts = await useProbe({ readSync: undefined });
});

/** Scores over 3 classes whose best are `paths`, one for each sample. They are `[T, N, C]` and not contiguous. */
const scores = (...paths) =>
  torch.tensor(paths.map((path) => path.map((best) => [0, 1, 2].map((c) => (c === best ? 0 : -5))))).transpose(0, 1);

test('merges repeats, but not across a blank', async () => {
  const x = scores([1, 1, 0, 1, 2, 2], [0, 0, 0, 0, 0, 0]);
  expect(await greedyDecode(x)).toEqual([[1, 1, 2], []]);
  expect(await greedyDecode(x, { blank: 1 })).toEqual([[0, 2], [0]]);
});

test('gives one list for an unbatched input', async () => {
  const x = scores([2, 0, 2, 1]).squeeze(1);
  expect(await greedyDecode(x)).toEqual([2, 2, 1]);
  for (const inputLengths of [3, [3], ints(3)]) expect(await greedyDecode(x, { inputLengths })).toEqual([2, 2]);
});

test('stops at each length', async () => {
  const x = scores([1, 2, 1], [2, 1, 2]);
  for (const inputLengths of [[2, 0], new Uint8Array([2, 0]), ints([2, 0]), ints([2, 0], 'int8')]) {
    expect(await greedyDecode(x, { inputLengths })).toEqual([[1, 2], []]);
  }
});

test('takes no frames and no samples', async () => {
  expect(await greedyDecode(torch.zeros([0, 2, 3]))).toEqual([[], []]);
  expect(await greedyDecode(torch.zeros([4, 0, 3]))).toEqual([]);
});

test('uses its arguments as they are at the call, and leaks nothing', async () => {
  const [x, lengths, list] = [scores([1, 2]), ints([2]), [2]];
  const before = counts.live;
  const decoding = [greedyDecode(x, { inputLengths: lengths }), greedyDecode(x, { inputLengths: list })];
  x.zero_();
  lengths.zero_();
  list[0] = 0;
  expect(await Promise.all(decoding)).toEqual([[[1, 2]], [[1, 2]]]);
  expect(counts.live).toBe(before);
});

test('outlives the scope that made its input', async () => {
  const [decoding] = torch.scope(() => [greedyDecode(scores([1, 2]))]);
  expect(await decoding).toEqual([[1, 2]]);
});

test('rejects bad arguments', async () => {
  const x = scores([1, 2]);
  const failure = (options) => expect(greedyDecode(x, options)).rejects;
  await failure({ inputLengths: [3] }).toThrow('greedyDecode: inputLengths must be in [0, 2], got 3 at index 0');
  await failure({ inputLengths: ints([-1]) }).toThrow(torch.IndexError);
  await failure({ inputLengths: [1, 1] }).toThrow(torch.ShapeError);
  await failure({ inputLengths: torch.ones([1]) }).toThrow(torch.DTypeError);
  await failure({ blank: 3 }).toThrow('greedyDecode: blank must be in [0, 3), got 3');
  await failure({ lengths: [1] }).toThrow("unknown option 'lengths'");
  await expect(greedyDecode(torch.zeros([3]))).rejects.toThrow('logProbs must have shape [T, N, C] or [T, C]');
});
