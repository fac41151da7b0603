import { cpu } from '@sconce/backend-cpu';
import * as torch from '@sconce/core';
import { nn } from '@sconce/core';
import { beforeAll, expect, test } from 'vitest';

const F = nn.functional;
beforeAll(() => torch.use(cpu({ threads: 1 })));

const state = (module) => Object.fromEntries(Object.entries(module.stateDict()).map(([key, t]) => [key, t.tolist()]));
const FRESH = { weight: [1, 1], bias: [0, 0], running_mean: [0, 0], running_var: [1, 1], num_batches_tracked: 0 };

test('a norm starts as the identity, and resetParameters brings that back', () => {
  const norm = new nn.BatchNorm2d(2);
  expect(state(norm)).toEqual(FRESH);
  norm.forward(torch.randn([3, 2, 2, 2]));
  nn.init.normal_(norm.weight);
  norm.resetParameters();
  expect(state(norm)).toEqual(FRESH);
  expect(state(new nn.LayerNorm(2))).toEqual({ weight: [1, 1], bias: [0, 0] });
  expect(state(new nn.GroupNorm(1, 2))).toEqual({ weight: [1, 1], bias: [0, 0] });
  expect(state(new nn.RMSNorm(2))).toEqual({ weight: [1, 1] });
  expect(state(new nn.InstanceNorm1d(2))).toEqual({});
});

test('BatchNormOptions serves every rank, and the count stays int64', () => {
  const norm = new nn.BatchNorm3d(new nn.BatchNormOptions(2).momentum(null).dtype('float64'));
  expect([norm.name(), norm.options.momentum()]).toEqual(['torch::nn::BatchNorm3dImpl', null]);
  expect([norm.runningVar.dtype, norm.numBatchesTracked.dtype]).toEqual(['float64', 'int64']);
  expect(() => new nn.BatchNorm1d(new nn.InstanceNormOptions(2))).toThrow(torch.ArgumentError);
});

test('running statistics can be replaced, removed and brought back', () => {
  const norm = new nn.BatchNorm1d(2, { trackRunningStats: false });
  norm.options.trackRunningStats(true);
  norm.reset();
  expect(state(norm)).toEqual(FRESH);
  norm.runningMean = torch.tensor([5, 6]);
  expect(state(norm).running_mean).toEqual([5, 6]);
  norm.runningMean = norm.runningVar = undefined;
  const x = torch.randn([4, 2]);
  expect(norm.eval().forward(x).tolist()).toEqual(F.batchNorm(x, null, null, { training: true }).tolist());
});

test.each([0.1, null])('a refused batch leaves the state as it was, with momentum %s', (momentum) => {
  const norm = new nn.BatchNorm1d(2, { momentum });
  expect(() => norm.forward(torch.ones([1, 2]))).toThrow('BatchNorm1d: a variance needs more than one value');
  expect(() => norm.forward(torch.ones([4, 3]))).toThrow('needs a weight of shape [3], got [2]');
  expect(() => norm.forward(torch.ones([4, 2, 2, 2]))).toThrow('BatchNorm1d: the input must have 2 or 3 dims');
  expect(state(norm)).toEqual(FRESH);
});

test('a gradient in evaluation mode uses the statistics of its own forward', () => {
  const norm = new nn.BatchNorm1d(1, { eps: 3 });
  const x = torch.ones([2, 1], { requiresGrad: true });
  const y = norm.eval().forward(x);
  norm.train().forward(torch.tensor([[-50], [50]]));
  y.sum().backward();
  expect(x.grad.tolist()).toEqual([[0.5], [0.5]]);
});

test('an empty batch leaves the running statistics of an InstanceNorm', () => {
  const norm = new nn.InstanceNorm1d(2, { affine: true, trackRunningStats: true });
  expect(norm.forward(torch.ones([0, 2, 3])).shape).toEqual([0, 2, 3]);
  expect(state(norm)).toEqual(FRESH);
});

test('strided running statistics are updated in place', () => {
  const both = torch.zeros([2, 2]);
  const x = torch.tensor([1, 10, 3, 14], { shape: [2, 2] });
  F.batchNorm(x, both.select(1, 0), both.select(1, 1), { training: true, momentum: 1 });
  expect(both.flatten().tolist()).toEqual([2, 2, 12, 8]);
});

test('equal elements normalize to exactly 0, however large', () => {
  const x = torch.full([3, 2, 77], 12345.678);
  const results = [F.layerNorm(x, [77]), F.groupNorm(x, 1), F.batchNorm(x, null, null, { training: true })];
  expect(results.map((y) => y.abs().max().item())).toEqual([0, 0, 0]);
});

test('GroupNorm refuses groups that do not divide its channels', () => {
  expect(() => new nn.GroupNorm(4, 6)).toThrow('GroupNorm: numGroups must divide numChannels (6), got 4');
});
