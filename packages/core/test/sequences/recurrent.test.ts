import * as torch from '@sconce/core';
import { expect, test, vi } from 'vitest';
import { expectError, longs, useWatched, valuesOf } from '../backends.js';

const { nn } = torch;
const { rnn } = nn.utils;

test.each(['RNN', 'LSTM', 'GRU'])('a step of %s is one matmul and one map in each direction', async (kind) => {
  const backend = await useWatched();
  const spies = [vi.spyOn(backend, 'matmul'), vi.spyOn(backend, 'map')];
  const module = new nn[kind](2, 3, { bias: false });
  const count = (steps) => {
    module.zeroGrad();
    const input = torch.ones([steps, 2, 2], { requiresGrad: true });
    for (const spy of spies) spy.mockClear();
    module.forward(input)[0].sum().backward();
    return spies.map((spy) => spy.mock.calls.length);
  };
  const [short, long] = [count(3), count(13)];
  expect(long.map((calls, i) => calls - short[i])).toEqual([20, 20]);
});

test('parameters start within 1 / sqrt(hiddenSize), and have fields that can be assigned', async () => {
  await useWatched();
  torch.manualSeed(0);
  const lstm = new nn.LSTM(3, 64, { bidirectional: true, projSize: 2 });
  for (const parameter of [...lstm.parameters(), ...new nn.GRUCell(3, 64).parameters()])
    expect(parameter.abs().max().item()).toBeCloseTo(0.12, 2);
  lstm.weightHrL0Reverse = nn.parameter(torch.zeros([2, 64]));
  expect(lstm.allWeights[1][4]).toBe(new Map(lstm.namedParameters()).get('weight_hr_l0_reverse'));
  expect(
    lstm
      .forward(torch.ones([1, 3]))[0]
      .narrow(1, 2, 2)
      .tolist(),
  ).toEqual([[0, 0]]);
});

test('second derivatives count a weight once where one step feeds the next', async () => {
  await useWatched();
  const [cell, layer] = [new nn.LSTMCell(2, 3, { dtype: 'float64' }), new nn.LSTM(2, 3, { dtype: 'float64' })];
  layer.loadStateDict(Object.fromEntries(cell.namedParameters().map(([name, value]) => [`${name}_l0`, value])));
  const x = torch.randn([3, 2], { dtype: 'float64' });
  const curvature = (output, weight) => {
    const [first] = torch.autograd.grad(output.sum(), weight, { createGraph: true });
    return torch.autograd.grad(first.square().sum(), weight)[0];
  };
  const [stepped] = x.unbind().reduce((state, row) => cell.forward(row, state), undefined);
  const whole = layer.forward(x)[1][0];
  expect(torch.allclose(curvature(stepped, cell.weightHh), curvature(whole, layer.weightHhL0))).toBe(true);
});

test('under autocast the results have its dtype, and the gradients that of the parameters', async () => {
  await useWatched();
  const lstm = new nn.LSTM(2, 3);
  const [output, [, c]] = torch.autocast('bfloat16', () => lstm.forward(torch.ones([2, 1, 2])));
  output.sum().backward();
  expect([output.dtype, c.dtype, lstm.weightHhL0.grad.dtype]).toEqual(['bfloat16', 'bfloat16', 'float32']);
});

test('packing by lengths on a device that cannot be read at once has an async twin', async () => {
  await useWatched('gpu', { sync: false });
  const [x, lengths] = [torch.arange(4).float().view([2, 2]), longs([1, 2])];
  expectError(() => rnn.packPaddedSequence(x, lengths), torch.DeviceError, 'packPaddedSequenceAsync()');
  const packed = await rnn.packPaddedSequenceAsync(x, lengths, { enforceSorted: false });
  expect(packed.batchSizes).toEqual([2, 1]);
  const [padded, found] = rnn.padPackedSequence(packed.to('float16'), { paddingValue: 9 });
  expect([await valuesOf(padded.flatten()), found]).toEqual([
    [0, 1, 9, 3],
    [1, 2],
  ]);
});

test('bad arguments are named', async () => {
  await useWatched();
  const [x, h] = [torch.zeros([3, 2, 4]), torch.zeros([1, 2, 5])];
  const [lstm, gru] = [new nn.LSTM(4, 5), new nn.GRU(4, 5)];
  expectError(() => lstm.forward(x, h), torch.ArgumentError, 'hx must be an array [h, c]');
  expectError(() => gru.forward(x, h.double()), torch.DTypeError, 'hx must be float32');
  expectError(() => gru.forward(x.double()), torch.DTypeError, 'weightIh must be float64');
  expectError(() => new nn.LSTM(4, 5, { projSize: 5 }), torch.ArgumentError, 'projSize must be below hiddenSize');
  expectError(() => rnn.packPaddedSequence(x, [4, 1]), torch.IndexError, 'got 4 at index 0');
  expectError(() => new rnn.PackedSequence(x, [1, 2]), torch.ArgumentError, 'never rise');
  expectError(() => new rnn.PackedSequence(x, [2, 2]), torch.ShapeError, 'data must have shape [4, ...]');
  gru.weightHhL0 = nn.parameter(torch.zeros([15, 4]));
  expectError(() => gru.forward(x), torch.ShapeError, 'weightHh must have shape [15, 5]');
});

test.each(['RNN', 'RNNCell'])("%s's nonlinearity applies at once", async (kind) => {
  await useWatched();
  const module = new nn[kind](1, 1, { bias: false });
  for (const parameter of module.parameters()) nn.init.ones_(parameter);
  module.options.nonlinearity('relu');
  expect([module.forward(torch.tensor([[3]]))].flat()[0].item()).toBe(3);
});
