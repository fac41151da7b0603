import * as torch from '@sconce/core';
import { nn } from '@sconce/core';
import { describe, expect, test } from 'vitest';
import { expectError, longs, useWatched, valuesOf, watchedBackend } from '../backends.js';

const backend = await useWatched();
torch.manualSeed(0);
const { ArgumentError, IndexError, ShapeError } = torch;
const names = (module) => module.namedChildren().map(([name]) => name);
const expectClose = (a, b) => expect(a.sub(b).abs().max().item()).toBeLessThan(1e-5);

test.each([
  [new nn.NLLLoss({ ignoreIndex: 1 }), 'NLLLoss()'],
  [new nn.KLDivLoss('sum'), 'KLDivLoss()'],
  [new nn.CTCLoss(), 'CTCLoss()'],
  [new nn.Softmin(1), 'Softmin(dim=1)'],
  [new nn.LogSoftmax(-1), 'LogSoftmax(dim=-1)'],
  [new nn.ReLU(), 'ReLU()'],
  [new nn.ReLU(true), 'ReLU(inplace=true)'],
  [new nn.Sequential(), 'Sequential'],
  [new nn.Embedding(5, 2), 'Embedding(num_embeddings=5, embedding_dim=2)'],
  [
    new nn.Embedding(5, 2, { paddingIdx: -1, maxNorm: 1e-5, normType: 1 / 3, scaleGradByFreq: true }),
    'Embedding(num_embeddings=5, embedding_dim=2, padding_idx=4, max_norm=1e-05, norm_type=0.333333, scale_grad_by_freq=true)',
  ],
])('prints as LibTorch does, %#', (module, line) => expect(String(module)).toBe(`torch::nn::${line}`));

test('Linear fills its bounds, and can be empty', () => {
  for (const parameter of new nn.Linear(25, 400).parameters()) {
    for (const extreme of [parameter.max().item(), -parameter.min().item()]) {
      expect(extreme).toBeGreaterThan(0.19);
      expect(extreme).toBeLessThanOrEqual(Math.fround(0.2));
    }
  }
  expect(new nn.Linear(0, 2).forward(torch.ones([0])).tolist()).toEqual([0, 0]);
  expect(new nn.Linear(1, 1, { dtype: 'float64' }).bias.dtype).toBe('float64');
});

test('kaimingUniform_ counts the kernel in either fan', () => {
  const largest = (options) =>
    nn.init
      .kaimingUniform_(torch.empty([50, 8, 3]), options)
      .max()
      .item();
  expect(largest()).toBeCloseTo(0.5, 2);
  expect(largest({ mode: 'fan_out', nonlinearity: 'tanh' })).toBeCloseTo((5 / 3) * Math.sqrt(3 / 150), 2);
  expectError(() => nn.init.kaimingUniform_(torch.empty([3])), ShapeError, 'at least 2 dims');
  expectError(() => nn.init.calculateGain('gelu'), ArgumentError, 'nonlinearity must be one of');
});

test('Embedding zeroes its padding row, and takes a pretrained table', () => {
  expect(new nn.Embedding(3, 2, { paddingIdx: -1 }).forward(longs(2)).tolist()).toEqual([0, 0]);
  const table = torch.ones([3, 2]);
  const frozen = nn.Embedding.fromPretrained(table, { paddingIdx: 0 });
  expect([frozen.forward(longs(0)).tolist(), frozen.weight.requiresGrad]).toEqual([[1, 1], false]);
  expect(nn.Embedding.fromPretrained(table, { freeze: false }).weight.requiresGrad).toBe(true);
  expect(table.requiresGrad).toBe(false);
  expectError(() => new nn.Embedding(3, 2, { paddingIdx: 3 }), ArgumentError, 'must be in [-3, 3)');
  expectError(() => new nn.Embedding(2, 2, { _weight: table }), ShapeError, 'must have shape [2, 2]');
});

test("NLLLoss's weight is a buffer that can be replaced", () => {
  const loss = new nn.NLLLoss();
  const run = () => loss.forward(torch.tensor([-1, -2, -3, -4], { shape: [2, 2] }), longs([0, 1])).item();
  expect([run(), loss.buffers()]).toEqual([2.5, []]);
  loss.weight = torch.tensor([1, 3]);
  expect([run(), Object.keys(loss.stateDict())]).toEqual([3.25, ['weight']]);
  loss.options.reduction('sum');
  expect(run()).toBe(13);
});

describe('containers', () => {
  test('Sequential passes all arguments to its first module, and runs a repeated one twice', () => {
    const double = new nn.Linear(1, 1, { bias: false });
    nn.init.constant_(double.weight, 2);
    const model = new nn.Sequential(['loss', new nn.NLLLoss({ reduction: 'none' })], double).push(double);
    expect(model.forward(torch.tensor([[-3]]), longs([0])).tolist()).toEqual([12]);
    expect(Object.keys(model.stateDict())).toEqual(['1.weight', '2.weight']);
    expect([model.length, [...model].length, model.at(-1) === double]).toEqual([3, 3, true]);
    expect(names(model.push('act', new nn.ReLU()))).toEqual(['loss', '1', 'act']);
  });

  test('ModuleList keeps its names in step with its positions', () => {
    const [a, b, c, d] = [1, 2, 3, 4].map((dim) => new nn.Softmax(dim));
    const list = new nn.ModuleList([a, b]).insert(1, c).insert(3, d);
    const dims = () => list.namedChildren().map(([name, module]) => `${name}:${module.options.dim()}`);
    expect(dims()).toEqual(['0:1', '1:3', '2:2', '3:4']);
    expect(list.pop(0)).toBe(a);
    list.unregisterModule('1');
    list[1] = a;
    expect(dims()).toEqual(['0:3', '1:1']);
    expect(list.pop(0)).toBe(c);
    expect([list[0], list[1]]).toEqual([a, undefined]);
    expect(new nn.ModuleList(new nn.Sequential(a, b)).length).toBe(1);
  });

  test.each([
    [() => new nn.Sequential([new nn.ReLU(), new nn.ReLU()]), ArgumentError, 'Spread a list'],
    [() => new nn.Sequential(new nn.ModuleList()), ArgumentError, 'has no forward'],
    [() => new nn.Sequential(torch.relu), ArgumentError, 'expected a module, got a function'],
    [() => new nn.Sequential({ a: new nn.ReLU(), 1: new nn.ReLU() }), ArgumentError, 'integer keys first'],
    [() => new nn.ModuleList(new nn.ReLU()).at(1), IndexError, 'must be in [-1, 1), got 1'],
  ])('refuse %s', expectError);
});

describe('AdaptiveLogSoftmaxWithLoss', () => {
  const make = (options) =>
    new nn.AdaptiveLogSoftmaxWithLoss(8, 10, [4, 8], { divValue: 2, headBias: true, ...options });
  const input = torch.randn([5, 8]).mul(4);
  const target = longs([0, 3, 4, 7, 9]);
  const picked = (module) => module.logProb(input).gather(1, target.unsqueeze(1)).squeeze(1);

  test("has PyTorch's keys and sizes", () => {
    const shapes = (module) => Object.entries(module.stateDict()).map(([key, { shape }]) => `${key} ${shape}`);
    expect(shapes(new nn.AdaptiveLogSoftmaxWithLoss(4, 6, [2, 4]))).toEqual([
      'head.weight 4,4',
      'tail.0.0.weight 1,4',
      'tail.0.1.weight 2,1',
      'tail.1.0.weight 0,4',
      'tail.1.1.weight 2,0',
    ]);
    // In Python, 1 // 0.1 is 9.
    expect(shapes(new nn.AdaptiveLogSoftmaxWithLoss(1, 56, [55], { divValue: 0.1 }))[1]).toBe('tail.0.0.weight 9,1');
  });

  test.each([[[]], [[4, 4]], [[4, 10]], [[0, 4]]])('refuses the cutoffs %j', (cutoffs) => {
    expectError(() => new nn.AdaptiveLogSoftmaxWithLoss(8, 10, cutoffs), ArgumentError, 'in [1, 9]');
  });

  test('agrees with itself, batched or not', () => {
    const module = make();
    const { output, loss } = module.forward(input, target);
    expectClose(output, picked(module));
    expectClose(loss, output.mean().neg());
    expectClose(module.logProb(input).exp().sum(1), torch.ones([5]));
    expect(module.predict(input).tolist()).toEqual(module.logProb(input).argmax(1).tolist());
    const row = input.select(0, 4);
    expectClose(module.forward(row, longs(9)).output, output.select(0, 4));
    expect([module.logProb(row).shape, module.predict(row).shape]).toEqual([[10], []]);
  });

  test('uses its structural options only from the next reset', () => {
    const module = make();
    const before = module.forward(input, target).output;
    module.options.cutoffs([2]);
    expectClose(module.forward(input, target).output, before);
    module.reset();
    expect([module.tail.length, module.head.weight.shape]).toEqual([1, [3, 8]]);
    const [{ weight }, drawn] = [module.tail.at(0).at(1), module.tail.at(0).at(1).weight.tolist()];
    module.resetParameters();
    expect(weight.tolist()).not.toEqual(drawn);
  });

  test.each([
    (tail) => tail.replaceModule('0', new nn.Linear(8, 4)),
    (tail) => tail.at(0).replaceModule('1', new nn.Linear(4, 4)),
    (tail) => tail.at(0).insert(1, new nn.ReLU()),
    (tail) => tail.at(0).push(new nn.ReLU()),
    (tail) => tail.at(0).registerForwardHook((_module, _args, output) => output.mul(2)),
    (tail) =>
      tail
        .at(1)
        .at(1)
        .registerForwardPreHook((_module, [hidden]) => hidden.neg()),
  ])('follows a changed tail: %s', (change) => {
    const module = make();
    change(module.tail);
    expectClose(module.forward(input, target).output, picked(module));
    expectError(() => module.forward(input, longs([0, 0, 0, 0, 10])), IndexError, '[0, 10), got 10');
  });

  test('frees its temporaries, but not what a hook holds', () => {
    const module = make();
    const before = backend.live.size;
    module.predict(input).dispose();
    for (const result of Object.values(module.forward(input, target))) result.dispose();
    expect(backend.live.size).toBe(before);
    const seen = [];
    module.head.registerForwardHook((_module, _args, output) => seen.push(output));
    module.forward(input, target);
    expect(seen[0].isDisposed).toBe(false);
  });

  test('refuses tails that do not cover the classes', () => {
    const module = make();
    module.tail.at(0).replaceModule('1', new nn.Linear(4, 5, { bias: false }));
    expectError(() => module.forward(input, target), ShapeError, 'tail 0 must give logits for 4 classes');
    module.tail.pop();
    expectError(() => module.logProb(input), ArgumentError, 'each of 2 clusters, got 1');
  });

  test('reads nothing on the host', async () => {
    const gpu = watchedBackend('gpu', { sync: false });
    await torch.registerBackend(gpu);
    const module = make();
    const moved = module.clone('gpu');
    moved.forward(input.to('gpu'), target.to('gpu')).loss.backward();
    const classes = moved.predict(input.to('gpu'));
    expect(gpu.elementsRead).toBe(0);
    expect(await valuesOf(classes)).toEqual(module.predict(input).tolist());
  });
});
