import { totalmem } from 'node:os';
import { describe, expect, test } from 'vitest';
import { Arena, CpuBuffer } from '../src/memory/arena.js';
import { Heap } from '../src/memory/heap.js';
import { runProgram } from './process.js';
import { chooser } from './support.js';

test('the heap never overlaps blocks, and merges them all again', () => {
  const c = chooser(3);
  const heap = new Heap(1024);
  heap.extend(2 ** 20);
  const live = [];
  for (let i = 0; i < 5000; i++) {
    const size = 64 * (1 + c.below(c.of([4, 60, 900])));
    const block = c.below(2) ? heap.allocate(size) : undefined;
    if (block) {
      expect(block.size).toBe(size);
      expect(block.address >= 1024 && block.address + size <= 2 ** 20).toBe(true);
      expect(
        live.some((other) => other.address < block.address + size && block.address < other.address + other.size),
      ).toBe(false);
      live.push(block);
    } else if (live.length > 0) heap.free(live.splice(c.below(live.length), 1)[0]);
  }
  for (const block of live) heap.free(block);
  expect(heap.allocate(2 ** 20 - 1024)?.address).toBe(1024);
});

describe('the arena', () => {
  const filled = (arena, value, length = 2 ** 18) => {
    const buffer = new CpuBuffer('int32', length);
    arena.write(buffer, new Int32Array(length).fill(value));
    return buffer;
  };

  test('keeps the contents of buffers that leave and come back', () => {
    const c = chooser(5);
    const arena = new Arena(1024, false);
    const buffers = Array.from({ length: 120 }, (_, i) => filled(arena, i, 1 + c.below(2 ** 18)));
    expect(buffers.filter((buffer) => buffer.evicted).length).toBeGreaterThan(40);
    for (let round = 0; round < 400; round++) {
      const i = c.below(buffers.length);
      if (c.below(2)) arena.hold([{ buffer: buffers[i] }]);
      expect(arena.read(buffers[i], buffers[i].bytes / 4 - 1, 1)[0]).toBe(i);
    }
  });

  test('grows to hold a working set, but not its garbage', () => {
    const arena = new Arena(1024, false);
    const model = Array.from({ length: 100 }, () => filled(arena, 1));
    let reloads = 0;
    for (let step = 0; step < 40; step++) {
      for (const buffer of model) {
        if (step >= 20 && buffer.evicted) reloads++;
        arena.hold([{ buffer }]);
      }
      for (let i = 0; i < 10; i++) filled(arena, 0);
    }
    expect(reloads).toBe(0);
    expect(arena.memory.buffer.byteLength).toBeLessThan(320 * 2 ** 20);
  });

  test('does not grow for data that is used once an epoch', () => {
    const arena = new Arena(1024, false);
    const dataset = Array.from({ length: 50 }, () => filled(arena, 1));
    for (let epoch = 0; epoch < 6; epoch++) {
      for (const buffer of dataset) {
        arena.hold([{ buffer }]);
        for (let i = 0; i < 8; i++) filled(arena, 0);
      }
    }
    expect(arena.memory.buffer.byteLength).toBeLessThan(100 * 2 ** 20);
  });

  test.each([
    ['a dataset', false],
    ['a replay buffer', true],
  ])('stops growing for %s that is sampled at random', (_name, replaces) => {
    const c = chooser(7);
    const arena = new Arena(1024, false);
    const items = Array.from({ length: 30 }, () => filled(arena, 1));
    for (let step = 0; step < 600; step++) {
      const sampled = c.below(items.length);
      arena.hold([{ buffer: items[sampled] }]);
      for (let i = 0; i < 8; i++) arena.hold([{ buffer: new CpuBuffer('int32', 2 ** 18) }]);
      if (replaces) items[c.below(items.length)] = filled(arena, 1);
    }
    expect(arena.budget).toBeLessThan(200 * 2 ** 20);
  });

  test('grows to hold the activations of a step that frees them', () => {
    const arena = new Arena(1024, false);
    let evicted = 0;
    for (let step = 0; step < 6; step++) {
      const activations = Array.from({ length: 400 }, () => filled(arena, 1));
      evicted = activations.filter((buffer) => buffer.evicted).length;
      for (const buffer of activations.toReversed()) arena.hold([{ buffer }]);
      for (const buffer of activations) arena.free(buffer);
    }
    expect(evicted).toBe(0);
  });
});

describe('with nothing freed by hand', () => {
  // Each step drops three activations of 8 MB and more besides, so 450 steps make over 10 GB.
  const training = `
    await torch.use(cpu());
    const model = new nn.Sequential(new nn.Linear(8, 2048), new nn.ReLU(), new nn.LogSoftmax(1));
    const adam = new optim.Adam(model.parameters(), { lr: 1e-2 });
    const [x, y] = [torch.randn([1024, 8]), torch.randint(0, 2048, [1024])];
    const losses = [];
    const train = () => {
      for (let step = 0; step < 450; step++) {
        adam.zeroGrad();
        const loss = nn.functional.nllLoss(model.forward(x), y);
        loss.backward();
        adam.step();
        losses.push(loss.item());
      }
    };`;

  test.each([
    ['a synchronous training loop', 'train()'],
    ['the same loop inside one scope', 'torch.scope(train)'],
  ])('%s stays under 512 MB', async (_name, call) => {
    const { growth, first, last } = await runProgram(
      `${training} ${call}; report({ growth: growthInMB(), first: losses[0], last: losses.at(-1) });`,
    );
    expect(last).toBeLessThan(first - 1);
    expect(growth).toBeLessThan(512);
  });

  test('a million tiny tensors stay under 256 MB', async () => {
    const { growth, total } = await runProgram(`
      await torch.use(cpu());
      let x = torch.zeros([4]);
      for (let i = 0; i < 1e6; i++) x = x.add(1);
      report({ growth: growthInMB(), total: x.sum().item() });`);
    expect(total).toBe(4e6);
    expect(growth).toBeLessThan(256);
  });
});

describe.skipIf(totalmem() < 15 * 2 ** 30)('on a machine with 16 GB', () => {
  test('live tensors can total over 4 GiB, and an op that cannot fit says so', async () => {
    const { sums, error, after } = await runProgram(`
      await torch.use(cpu());
      const parts = [1, 2, 3].map((value) => torch.full([375, MB], value));
      const sums = parts.map((part) => part.sum().item() / (375 * MB));
      let error;
      try { parts[0].add(parts[1]); } catch (caught) { error = String(caught); }
      report({ sums, error, after: parts[0].add_(parts[1]).amin().item() });`);
    expect(sums).toEqual([1, 2, 3]);
    expect(error).toMatch(/^OutOfMemoryError: .* take 4\.39 GiB.* at most 4 GiB/);
    expect(after).toBe(3);
  });

  test('kernels work at addresses past 2 GiB', async () => {
    const [high, low] = await runProgram(`
      await torch.use(cpu());
      const F = nn.functional;
      const ballast = torch.zeros([2200 * MB / 4]);
      const compute = (x) => {
        torch.manualSeed(1);
        const m = x.view([300, 300]).normal_();
        const labels = torch.randint(1, 300, [300]);
        const ctc = F.ctcLoss(m.view([30, 10, 300]), labels.view([10, 30]), Array(10).fill(30), Array(10).fill(5));
        const rows = m.indexSelect(0, labels);
        return [m.matmul(m.t()), m.softmax(0), m.cumsum(1), m.argsort(1), rows, F.nllLoss(m, labels), ctc].map((y) => y.sum().item());
      };
      report([compute(ballast.narrow(0, -90000, 90000)), compute(torch.zeros([90000]))]);`);
    expect(high).toEqual(low);
  });
});
