import * as torch from '@sconce/core';
import { beforeEach, expect, test } from 'vitest';
import { expectError } from '../backends.js';
import { F, ints, leaf, useProbe } from './probe.js';

const { nn } = torch;

let counts: { elements: number };
beforeEach(async () => {
  counts = await useProbe();
});

test('cross-entropy keeps nothing the size of its logits for backward', () => {
  const [x, y] = [torch.randn([8, 50], { requiresGrad: true }), torch.randint(50, [8])];
  const before = counts.elements;
  expect(F.crossEntropy(x, y, { labelSmoothing: 0.1 }).requiresGrad).toBe(true);
  expect(counts.elements - before).toBe(2);
});

test('a value out of range is named by its position', () => {
  const [half, table] = [torch.full([2, 2], 0.5), torch.ones([3, 2])];
  const odd = (value) => torch.tensor([0.5, 0.5, value, value]).view([2, 2]);
  expectError(() => F.binaryCrossEntropy(odd(1.5), half), torch.ArgumentError, 'one is not at index 2');
  expectError(() => F.gaussianNllLoss(half, half, odd(-1)), torch.ArgumentError, 'is for element 2');
  expectError(
    () => F.crossEntropy(half, ints([0, 7])),
    torch.IndexError,
    'crossEntropy: target must be in [0, 2), got 7 at index 1',
  );
  expectError(
    () =>
      F.multilabelMarginLoss(
        half,
        ints([
          [0, 1],
          [-2, 0],
        ]),
      ),
    torch.IndexError,
    'must be in [-1, 2), got -2 at index 2',
  );
  expectError(
    () => F.embeddingBag(ints([0, 3]), table, ints([0])),
    torch.IndexError,
    'must be in [0, 3), got 3 at index 1',
  );
  expectError(() => F.embeddingBag(ints([0, 1]), table, ints([0, 2, 1])), torch.IndexError, 'fails at index 2');
});

test("weights are buffers under PyTorch's names, and can be replaced", () => {
  const loss = new nn.BCEWithLogitsLoss({ weight: torch.ones([2]), posWeight: torch.ones([2]) });
  expect(Object.keys(loss.stateDict())).toEqual(['weight', 'pos_weight']);
  loss.posWeight = torch.full([2], 3);
  expect(loss.stateDict().pos_weight.tolist()).toEqual([3, 3]);
  expect(loss.forward(torch.zeros([2]), torch.ones([2])).item()).toBeCloseTo(3 * Math.LN2, 6);
});

test('a distance that is a module is trained, and cloned, with its loss', () => {
  class Scaled extends nn.Module {
    scale = nn.parameter(torch.ones([]));
    forward(a, b) {
      return a.sub(b).abs().mul(this.scale);
    }
  }
  const loss = new nn.TripletMarginWithDistanceLoss({ distanceFunction: new Scaled() });
  expect(Object.keys(loss.stateDict())).toEqual(['distance_function.scale']);
  const copy = loss.clone();
  copy.forward(leaf([0]), leaf([3]), leaf([1])).backward();
  expect([copy.parameters()[0].grad.item(), loss.parameters()[0].grad]).toEqual([2, undefined]);
});

test.each([
  [[1, 2], ' 1\n 2'],
  [[10.5, 200], '  10.5000\n 200.0000'],
  [[0.002, 0.03], '0.01 *\n 0.2000\n 3.0000'],
  [[1e-6, 3], ' 1.0000e-06\n 3.0000e+00'],
])('MultiMarginLoss prints the weight %j as LibTorch does', (weight, lines) => {
  expect(`${new nn.MultiMarginLoss({ weight: torch.tensor(weight) })}`).toBe(
    `torch::nn::MultiMarginLoss(p=1, margin=1, weight=${lines}\n[ CPUFloatType{2} ], reduction=kMean)`,
  );
});

test('under autocast a loss is float32', () => {
  const x = torch.rand([2, 3]).to('bfloat16');
  const losses = torch.autocast('bfloat16', () => [
    ...[F.mseLoss, F.huberLoss, F.binaryCrossEntropy, F.crossEntropy, F.klDiv].map((loss) => loss(x, x)),
    F.nllLoss(x, ints([0, 1]), { weight: torch.ones([3]) }),
    F.tripletMarginLoss(x, x, x),
    new nn.AdaptiveLogSoftmaxWithLoss(3, 4, [2], { divValue: 1 }).forward(x, ints([0, 3])).loss,
  ]);
  expect(new Set(losses.map(({ dtype }) => dtype))).toEqual(new Set(['float32']));
});

test('EmbeddingBag starts as Embedding does, and takes its operands in each form', () => {
  const [bag, table] = [nn.EmbeddingBag, nn.Embedding].map((Table) => {
    torch.manualSeed(1);
    return new Table(4, 3, { paddingIdx: -1 });
  });
  expect(bag.weight.tolist()).toEqual(table.weight.tolist());
  expect(bag.weight.tolist()[3]).toEqual([0, 0, 0]);

  const sums = nn.EmbeddingBag.fromPretrained(torch.tensor([[1], [10]]), { mode: 'sum', includeLastOffset: true });
  const [input, offsets, perSampleWeights] = [ints([0, 1, 1]), ints([0, 2]), torch.tensor([2, 3, 4])];
  expect(sums.weight.requiresGrad).toBe(false);
  // The index after the last offset is in no bag.
  for (const result of [
    sums.forward(input, offsets, perSampleWeights),
    sums.forward(input, offsets, { perSampleWeights }),
    F.embeddingBag(input, sums.weight, { offsets, perSampleWeights, mode: 'sum', includeLastOffset: true }),
  ]) {
    expect(result.tolist()).toEqual([[32]]);
  }
});

test('oneHot names its twin where it cannot read', async () => {
  await useProbe({ readSync: undefined });
  expectError(() => F.oneHot(ints([1])), torch.DeviceError, 'oneHotAsync()');
});
