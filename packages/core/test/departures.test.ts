// The departures of tensor ops that no conformance row can show, since PyTorch throws or gives an arbitrary result.
import { cpu } from '@sconce/backend-cpu';
import * as torch from '@sconce/core';
import { beforeAll, expect, test } from 'vitest';

const F = torch.nn.functional;
const longs = (values) => torch.tensor(values, { dtype: 'int64' });

beforeAll(() => torch.use(cpu()));

test('equal elements rank in their order', () => {
  const x = torch.tensor([2, 1, 2, 2, 3]);
  expect([x.kthvalue(2), x.median(0), x.mode()].map(({ indices }) => indices.item())).toEqual([0, 2, 3]);
});

test('either operand can be a number', () => {
  expect(torch.maximum(2, torch.tensor([1, 3])).tolist()).toEqual([2, 3]);
  expect(torch.atan2(0, torch.tensor([1])).tolist()).toEqual([0]);
});

test('NaN has no sign', () => {
  const negative = torch.tensor(new Float32Array(Uint32Array.of(0xffc00000).buffer));
  expect([negative.signbit().any().item(), torch.tensor([-2]).copysign(negative).item()].map(Number)).toEqual([0, 2]);
});

test('varMean gives the mean beside an infinity', () => {
  expect(Object.values(torch.varMean(torch.tensor([Infinity, 1, 2])))[1].item()).toBe(Infinity);
});

test.each([
  ['median', () => longs([]).median()],
  ['arange', () => torch.arange(false, true)],
  ['gather', () => torch.ones([2]).gather(0, torch.zeros([0], { dtype: 'uint8' }))],
  ['localResponseNorm', () => F.localResponseNorm(longs([[[1], [2]]]), 2)],
  ['cosineEmbeddingLoss', () => F.cosineEmbeddingLoss(longs([[1]]), longs([[1]]), longs([1]))],
  ['marginRankingLoss', () => F.marginRankingLoss(longs([1]), longs([1]), longs([1]))],
  ['poissonNllLoss', () => F.poissonNllLoss(longs([1]), longs([1]))],
])('%s refuses what PyTorch takes', (name, call) => {
  expect(call).toThrow(torch.SconceError);
  expect(call).toThrow(name);
});
