import * as torch from '@sconce/core';
import { beforeEach, expect, test } from 'vitest';
import { expectError, useWatched } from '../backends.js';

const { data } = torch;
const range = (length) => [...Array(length).keys()];
const sorted = (values) => [...values].sort((a, b) => a - b);
const contents = (dataset) => range(dataset.length).map((index) => dataset.get(index));

/** How often each value comes, as a share of all. */
function shares(values) {
  const found = {};
  for (const value of values) found[value] = (found[value] ?? 0) + 1 / values.length;
  return found;
}

beforeEach(async () => {
  await useWatched();
  torch.manualSeed(0);
});

test('every permutation is as likely, over passes and over seeds', () => {
  const sampler = new data.RandomSampler(range(3));
  const bySeed = (seed) => new data.RandomSampler(range(3), { generator: new torch.Generator(seed) });
  for (const make of [() => sampler, bySeed]) {
    const found = Object.values(shares(range(6000).map((i) => `${[...make(i)]}`)));
    expect(found).toHaveLength(6);
    for (const share of found) expect(Math.abs(share - 1 / 6)).toBeLessThan(0.02);
  }
});

test('RandomSampler and SubsetRandomSampler draw what they are asked to', () => {
  const drawn = [...new data.RandomSampler(range(4), { numSamples: 10 })];
  expect([sorted(drawn.slice(0, 4)), sorted(drawn.slice(4, 8)), drawn.length]).toEqual([range(4), range(4), 10]);
  const repeats = new Set(new data.RandomSampler(range(50), { replacement: true }));
  expect(repeats.size).toBeLessThan(50);
  expect(sorted(new data.SubsetRandomSampler(torch.arange(5, 9)))).toEqual([5, 6, 7, 8]);
});

test('WeightedRandomSampler follows the weights, with replacement and without', () => {
  const weights = [0, 1, 0, 3, 0];
  const once = new data.WeightedRandomSampler(weights, 2, { replacement: false });
  expect(sorted(once)).toEqual([1, 3]);
  for (const drawn of [[...new data.WeightedRandomSampler(weights, 4000)], range(4000).map(() => [...once][0])]) {
    expect(Object.keys(shares(drawn))).toEqual(['1', '3']);
    expect(Math.abs(shares(drawn)[3] - 0.75)).toBeLessThan(0.025);
  }
  expectError(() => new data.WeightedRandomSampler([1, -1], 1), torch.ArgumentError, 'got -1 at index 1');
  expectError(() => new data.WeightedRandomSampler(weights, 3, { replacement: false }), torch.ArgumentError, 'got 2');
});

test('DistributedSampler deals out equal shares, in an order that the epoch decides', () => {
  const deal = (size, options, epoch = 0) =>
    range(3).map((rank) => {
      const sampler = new data.DistributedSampler(range(size), { numReplicas: 3, rank, ...options });
      sampler.setEpoch(epoch);
      return [...sampler];
    });
  expect(deal(7, { shuffle: false })).toEqual([
    [0, 3, 6],
    [1, 4, 0],
    [2, 5, 1],
  ]);
  expect(deal(7, { shuffle: false, dropLast: true })).toEqual([
    [0, 3],
    [1, 4],
    [2, 5],
  ]);
  expect(deal(1, {})).toEqual([[0], [0], [0]]);
  expect(sorted(deal(30, {}).flat())).toEqual(range(30));
  expect(deal(30, {}, 1)).not.toEqual(deal(30, {}));
  expect(deal(30, { seed: 5 })).toEqual(deal(30, { generator: new torch.Generator(5) }));
  expectError(() => deal(3, { rank: 3 }), torch.ArgumentError, 'rank must be in [0, 3)');
});

test('randomSplit takes counts or fractions, and uses each sample once', () => {
  const parts = data.randomSplit(range(11), [0.3, 0.3, 0.4]);
  expect(parts.map(({ length }) => length)).toEqual([4, 3, 4]);
  expect(sorted(parts.flatMap(contents))).toEqual(range(11));
  const split = () => data.randomSplit(range(11), [9, 2], { generator: new torch.Generator(1) }).map(contents);
  expect(split()).toEqual(split());
  expectError(() => data.randomSplit(range(11), [9, 3]), torch.ArgumentError, 'add up to 11 or to 1');
  expectError(() => data.randomSplit(range(11), [12, -1]), torch.ArgumentError, 'at least 0');
});

test('datasets compose, and check their indices', () => {
  const joined = new data.ConcatDataset([[], [...'ab'], [], new data.Subset([...'xyz'], [-1, 0]), []]);
  expect([contents(joined), joined.get(-1)]).toEqual([[...'abzx'], 'x']);
  expectError(() => joined.get(4), torch.IndexError, 'must be in [-4, 4), got 4');
  expectError(() => new data.Subset([1], [1]), torch.IndexError, 'got 1');
  expectError(() => new data.TensorDataset(torch.ones([2]), torch.ones([3])), torch.ShapeError, '[2] and [3]');
});
