import { cpu } from '@sconce/backend-cpu';
import * as torch from '@sconce/core';
import { nn } from '@sconce/core';
import { beforeAll, expect, test } from 'vitest';

const F = nn.functional;
beforeAll(async () => {
  await torch.use(cpu({ threads: 1 }));
  await torch.registerBackend(cpu({ wasm: false, name: 'plain' }));
});

const image = (...shape) => torch.zeros(shape);

test('a pooling has its built-in name, its default stride and hooks', () => {
  const pool = new nn.MaxPool2d(new nn.MaxPool2dOptions([3, 2]));
  expect([pool.name(), pool.options.stride()]).toEqual(['torch::nn::MaxPool2dImpl', [3, 2]]);
  const seen = [];
  pool.registerForwardHook((_module, _inputs, output) => void seen.push(output.shape));
  pool.forward(image(1, 6, 6));
  expect(seen).toEqual([[1, 2, 3]]);
});

test('fractional windows are random, follow the seed, and step by 1 or 2 to the end', () => {
  const pool = new nn.FractionalMaxPool2d(1, { outputSize: [1, 7] });
  const draw = () =>
    pool
      .forwardWithIndices(image(40, 1, 10))[1]
      .view([40, 7])
      .tolist();
  torch.manualSeed(3);
  const rows = draw();
  expect(draw()).not.toEqual(rows);
  torch.manualSeed(3);
  expect(draw()).toEqual(rows);
  expect(new Set(rows.map(String)).size).toBeGreaterThan(1);
  expect(new Set(rows.map((row) => `${row[0]} ${row[6]}`))).toEqual(new Set(['0 9']));
  expect(new Set(rows.flatMap((row) => row.slice(1).map((at, i) => at - row[i])))).toEqual(new Set([1, 2]));
});

test.each(['cpu', 'plain'])('on %s, samples outside [0, 1) keep the windows inside the input', (device) => {
  const _randomSamples = torch.tensor([Number.NaN, -1e30, Infinity, 7.5], { shape: [1, 2, 2], device });
  const x = torch.randn([2, 9, 9], { device });
  const [, indices] = F.fractionalMaxPool2dWithIndices(x, 2, { outputSize: 5, _randomSamples });
  expect(indices.ge(0).logicalAnd(indices.lt(81)).all().item()).toBeTruthy();
});

test.each([
  [() => F.maxPool2d(image(4, 4), 2), 'maxPool2d: the input must have shape [N, C, H, W] or [C, H, W], got [4, 4]'],
  [() => new nn.AvgPool1d(5).forward(image(1, 4)), 'AvgPool1d: with kernelSize [5], padding [0] and dilation [1], no'],
  [() => F.maxPool2d(image(1, 4, 4), 2, { ceil_mode: true }), "Did you mean 'ceilMode'?"],
  [() => F.maxPool2d(image(1, 4, 4), 2 ** 16, { padding: 2 ** 15 }), 'kernelSize must span fewer than 2^31 elements'],
  [() => F.adaptiveAvgPool2d(image(1, 4, 4), 1e9), 'outputSize must span fewer than 2^31 elements'],
  [() => F.adaptiveMaxPool2d(image(1, 4, 4), [2]), 'outputSize must be one number or 2 of them, got [2]'],
  [() => F.adaptiveAvgPool2d(image(1, 4, 4), 2, { stride: 2 }), "adaptiveAvgPool2d: takes no options, got 'stride'"],
  [() => F.maxUnpool1d(image(1, 2), image(1, 2), 2), 'maxUnpool1d: indices must be int64 or int32'],
  [() => new nn.LPPool1d(0, 2), 'LPPool1d: normType must be other than 0'],
  [() => new nn.FractionalMaxPool2d(2), 'give either outputSize or outputRatio'],
  [() => new nn.FractionalMaxPool2d(2, { outputRatio: 1.5 }), 'outputRatio must be between 0 and 1, got 1.5'],
])('%# a bad call names its cause', (call, message) => {
  expect(call).toThrow(message);
});

test('an output that cannot fit in memory is refused', () => {
  expect(() => F.adaptiveAvgPool1d(image(2, 4), 2 ** 30)).toThrow(torch.OutOfMemoryError);
});

test.each([1, 2, 3])('the result of a power-average pooling with p = %d can be changed in place', (p) => {
  const x = torch.tensor([[3, 4, 0, 0]], { requiresGrad: true });
  F.lpPool1d(x, p, 2).relu_().sum().backward();
  const norm = (3 ** p + 4 ** p) ** (1 / p);
  const expected = [(3 / norm) ** (p - 1), (4 / norm) ** (p - 1), 0, 0];
  expect(x.grad.tolist()).toEqual([expected.map((value) => expect.closeTo(value, 5))]);
});
