import * as torch from '@sconce/core';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { expectError, useWatched, valuesOf } from '../backends.js';

const { DataLoader, Subset, TensorDataset, defaultCollate } = torch.data;

let backend: Awaited<ReturnType<typeof useWatched>>;
beforeEach(async () => {
  backend = await useWatched('cpu', { sync: false });
});
afterEach(() => vi.unstubAllGlobals());

const range = (length) => [...Array(length).keys()];
const tick = () => new Promise((resolve) => setTimeout(resolve));
const asGiven = (samples) => samples;

async function collect(loader, convert = (batch) => batch) {
  const batches = [];
  for await (const batch of loader) batches.push(await convert(batch));
  return batches;
}
const read = (tensors) => Promise.all(tensors.map(valuesOf));

test('batches in order by default, and can drop a short last batch', async () => {
  const loader = new DataLoader(range(5), { batchSize: 2 });
  expect([await collect(loader, valuesOf), loader.length]).toEqual([[[0, 1], [2, 3], [4]], 3]);
  const even = new DataLoader(range(5), { batchSize: 2, dropLast: true });
  expect([(await collect(even)).length, even.length]).toEqual([2, 2]);
  expect(await collect(new DataLoader([], { shuffle: true }))).toEqual([]);
  expect(await collect(new DataLoader(['a', 'b'], { batchSize: null }))).toEqual(['a', 'b']);
  expect(await collect(new DataLoader([...'abc'], { batchSampler: [[2, 0], [1]] }))).toEqual([['c', 'a'], ['b']]);
});

test('shuffles anew on each pass, and a seed repeats the passes', async () => {
  const passes = async (options?) => {
    const loader = new DataLoader(range(20), { batchSize: 20, shuffle: true, collateFn: asGiven, ...options });
    return [...(await collect(loader)), ...(await collect(loader))];
  };
  torch.manualSeed(3);
  const [first, second] = await passes();
  expect(first).not.toEqual(second);
  expect(first.toSorted((a, b) => a - b)).toEqual(range(20));
  expect(await passes({ generator: new torch.Generator(3) })).toEqual([first, second]);
});

test('a batch of a TensorDataset is one gather for each tensor, also through a Subset', async () => {
  const whole = new TensorDataset(torch.arange(8).view([4, 2]), torch.tensor([true, false, false, true]));
  const [gather, map] = [vi.spyOn(backend, 'gather'), vi.spyOn(backend, 'map')];
  const batches = await collect(new DataLoader(new Subset(whole, [3, 0, 2]), { batchSize: 3 }), read);
  expect(batches).toEqual([
    [
      [
        [6, 7],
        [0, 1],
        [4, 5],
      ],
      [true, true, false].map(Number),
    ],
  ]);
  expect([gather.mock.calls.length, map.mock.calls.length]).toEqual([2, 0]);
  await expect(collect(new DataLoader(whole, { sampler: [4] }))).rejects.toThrow(torch.IndexError);
});

test("a subclass's own get is used", async () => {
  class Doubled extends TensorDataset {
    get(index) {
      return super.get(index).map((row) => row.mul(2));
    }
  }
  const dataset = new Subset(new Doubled(torch.arange(3)), [1, 2]);
  expect(await collect(new DataLoader(dataset, { batchSize: 2 }), read)).toEqual([[[2, 4]]]);
});

test('async samples are fetched ahead, by a bounded amount, and come in order', async () => {
  const asked = [];
  const get = async (index) => {
    asked.push(index);
    if (index % 3 === 0) await tick();
    return index;
  };
  const loader = new DataLoader({ length: 12, get }, { batchSize: 2, collateFn: asGiven });
  const seen = await collect(loader, (batch) => [batch[0], batch[1], asked.length]);
  expect(seen).toEqual(range(6).map((i) => [2 * i, 2 * i + 1, Math.min(2 * i + 6, 12)]));
});

test('an error comes in its turn, and the later ones are not left unhandled', async () => {
  const get = (index) => {
    if (index === 3) throw new Error('thrown');
    return index < 2 ? index : Promise.reject(new Error(`sample ${index}`));
  };
  const seen = [];
  const loader = new DataLoader({ length: 9, get }, { batchSize: 2, collateFn: asGiven });
  await expect(collect(loader, (batch) => seen.push(batch))).rejects.toThrow(/thrown|sample 2/);
  expect(seen).toEqual([[0, 1]]);
  await tick();
});

test('break frees the batches that were fetched ahead', async () => {
  const dataset = new TensorDataset(torch.arange(10));
  const before = backend.live.size;
  for await (const [x] of new DataLoader(dataset)) {
    x.dispose();
    break;
  }
  await tick();
  expect(backend.live.size).toBe(before);
});

test.each(['break', 'error'])('an endless iterable dataset is closed on %s', async (exit) => {
  let closed = false;
  async function* samples() {
    try {
      for (let i = 0; ; i++) yield await tick().then(() => i);
    } finally {
      closed = true;
    }
  }
  const collateFn = (batch) => (exit === 'error' && batch[0] > 0 ? Promise.reject(new Error('bad')) : batch);
  const seen = [];
  try {
    for await (const batch of new DataLoader(samples(), { batchSize: 2, collateFn })) {
      seen.push(batch);
      if (exit === 'break') break;
    }
  } catch (error) {
    seen.push(error.message);
  }
  expect([seen, closed]).toEqual([exit === 'break' ? [[0, 1]] : [[0, 1], 'bad'], true]);
});

test('an iterable dataset is batched', async () => {
  const loader = new DataLoader(new Set(range(3)), { batchSize: 2 });
  expect(await collect(loader, valuesOf)).toEqual([[0, 1], [2]]);
  expectError(() => loader.length, torch.ArgumentError, 'the length of the dataset');
});

test.each([true, false])('the event loop turns before each batch, with setImmediate: %s', async (inNode) => {
  const schedule = setImmediate;
  if (!inNode) vi.stubGlobal('setImmediate', undefined);
  let turns = 0;
  const seen = await collect(new DataLoader(range(4)), () => {
    schedule(() => turns++);
    return turns;
  });
  expect(seen).toEqual([0, 1, 2, 3]);
});

test.each([
  [range(3), { shuffle: true, sampler: [0] }, 'sampler cannot be used with shuffle'],
  [range(3), { batchSampler: [[0]], batchSize: 2 }, 'batchSize cannot be used with batchSampler'],
  [new Set(), { shuffle: true }, 'shuffle cannot be used with an iterable dataset'],
  [range(3), { batch_size: 2 }, "Did you mean 'batchSize'"],
  [range(3), { batchSize: 0 }, 'batchSize must be an integer of at least 1'],
  [{ length: 3 }, {}, 'must have length and get(), or be iterable'],
])('refuses %j with %j', (dataset, options, text) => {
  expectError(() => new DataLoader(dataset, options), torch.ArgumentError, text);
});

test('defaultCollate keeps structure, and picks dtypes as torch.tensor does', async () => {
  const sample = (i) => ({
    x: torch.full([2], i),
    rest: [i, BigInt(i), i > 0, Uint8Array.of(i, 9)],
    names: new Map([['id', `s${i}`]]),
  });
  const { x, rest, names } = defaultCollate([sample(0), sample(1)]);
  expect(await read([x, ...rest])).toEqual([
    [
      [0, 0],
      [1, 1],
    ],
    [0, 1],
    [0, 1],
    [0, 1],
    [
      [0, 9],
      [1, 9],
    ],
  ]);
  expect(rest.map(({ dtype }) => dtype)).toEqual(['float32', 'int64', 'bool', 'uint8']);
  expect(names).toEqual(new Map([['id', ['s0', 's1']]]));
  expectError(() => defaultCollate([[1], [1, 2]]), torch.ShapeError, 'an array of 2 in sample 1');
  expectError(() => defaultCollate([{ a: 1 }, { b: 1 }]), torch.ShapeError, 'undefined in sample 1');
  expectError(() => defaultCollate([null]), torch.ArgumentError, 'cannot make a batch of null');
});
