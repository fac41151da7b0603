// Departures for which PyTorch gives no result to compare with.
import * as torch from '@sconce/core';
import { expect, test } from 'vitest';
import { expectError, leaf, longs, useWatched } from '../backends.js';

await useWatched();
const F = torch.nn.functional;

test.each([
  ["binaryCrossEntropy's weight", (x, y, weight) => F.binaryCrossEntropy(x, y, { weight })],
  ["binaryCrossEntropyWithLogits's weight", (x, y, weight) => F.binaryCrossEntropyWithLogits(x, y, { weight })],
  ['posWeight', (x, y, posWeight) => F.binaryCrossEntropyWithLogits(x, y, { posWeight })],
  ["softMarginLoss's target", (x, _, target) => F.softMarginLoss(x, target)],
])('%s has a gradient', (_, loss) => {
  const [x, y, operand] = [torch.tensor([0.3]), torch.tensor([0.8]), leaf([2])];
  loss(x, y, operand).backward();
  const [below, above] = [1.99, 2.01].map((value) => loss(x, y, torch.tensor([value])).item());
  expect(operand.grad.item()).toBeCloseTo((above - below) / 0.02, 3);
});

test('a negative labelSmoothing throws', () => {
  const loss = () => F.crossEntropy(torch.zeros([1, 2]), longs([0]), { labelSmoothing: -0.1 });
  expectError(loss, torch.ArgumentError, 'labelSmoothing must be in [0, 1]');
});

test.each(['sum', 'mean', 'max'])('indices after the last offset are in no bag with the mode %s', (mode) => {
  const weight = leaf([[1], [5]]);
  const bags = F.embeddingBag(longs([0, 1]), weight, longs([0, 1]), { mode, includeLastOffset: true });
  bags.sum().backward();
  expect([bags.tolist(), weight.grad.tolist()]).toEqual([[[1]], [[1], [0]]]);
});

test('the gradient of pdist with one row is zeros', () => {
  const x = leaf([[1, 2]]);
  F.pdist(x).sum().backward();
  expect(x.grad.tolist()).toEqual([[0, 0]]);
});
