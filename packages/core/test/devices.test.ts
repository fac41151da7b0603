import * as torch from '@sconce/core';
import { expect, test } from 'vitest';
import { expectError, leaf, longs, useWatched, valuesOf, watchedBackend } from './backends.js';

const { DeviceError } = torch;

// This has to be tried before any backend is in use.
const missingBackend = await (async () => torch.zeros([1]))().catch((error) => error);

await useWatched();
const remote = watchedBackend('remote', { sync: false, dtypes: ['float32', 'int32', 'int64', 'bool'] });
await torch.registerBackend(remote);
await torch.registerBackend(watchedBackend('second'));
const far = (data, options) => torch.tensor(data, { device: 'remote', ...options });

test('with no backend, the error says how to get one', () => {
  expect(missingBackend).toBeInstanceOf(DeviceError);
  expect(missingBackend.message).toContain('await torch.use(cpu())');
});

test('registering leaves the default alone, and an unknown device lists the known ones', () => {
  expect([torch.getDefaultDevice(), torch.ones([1]).device, far([1]).neg().device]).toEqual(['cpu', 'cpu', 'remote']);
  expectError(() => torch.ones([1], { device: 'cuda' }), DeviceError, "'cpu', 'remote', 'second'");
  expectError(() => torch.ones([1]).to('float'), torch.DTypeError, "got 'float'");
});

test('a backend that is incomplete or cannot start is refused, and one that can starts once', async () => {
  await expect(torch.use(watchedBackend)).rejects.toThrow('expected a backend');
  await expect(torch.use({ ...watchedBackend('x'), scan: undefined })).rejects.toThrow('lacks scan');
  await expect(torch.use(watchedBackend('x', { dtypes: ['float32'] }))).rejects.toThrow('must support int32');
  let starts = 0;
  const flaky = {
    ...watchedBackend('flaky'),
    async start() {
      if (++starts === 1) throw new Error('no adapter');
    },
  };
  await expect(torch.use(flaky)).rejects.toThrow('no adapter');
  await Promise.all([torch.registerBackend(flaky), torch.registerBackend(flaky)]);
  expect([starts, torch.getDefaultDevice()]).toEqual([2, 'cpu']);
});

test('ops refuse mixed devices, and a dtype that the device lacks', () => {
  const [here, there] = [torch.ones([1]), far([1])];
  const index = longs([0], { device: 'remote' });
  const mixed = [
    () => here.add(there),
    () => torch.cat([here, there]),
    () => here.gather(0, index),
    () => here.index([index]),
  ];
  for (const op of mixed) expectError(op, DeviceError, 'expected tensors on one device');
  expectError(() => there.double(), torch.DTypeError, "'remote' has no float64");
});

test('to moves and casts, returns the tensor if nothing changes, and carries gradients back', async () => {
  const x = leaf([1, 2]);
  expect(x.to('cpu')).toBe(x);
  expect(x.to({ copy: true })).not.toBe(x);
  x.to({ device: 'second', dtype: 'float64' }).square().sum().backward();
  expect([x.grad.device, x.grad.dtype, x.grad.tolist()]).toEqual(['cpu', 'float32', [2, 4]]);
  expect(await valuesOf(x.double().to(far([0])))).toEqual([1, 2]);
});

test('where a device cannot read at once, each call names its async twin', () => {
  const x = far([1]);
  const mask = x.gt(0);
  const calls = {
    'read()': () => x.item(),
    'toAsync()': () => x.to('cpu'),
    'equalAsync()': () => x.equal(x),
    'allcloseAsync()': () => x.allclose(x),
    'nonzeroAsync()': () => x.nonzero(),
    'indexAsync()': () => x.index([mask]),
    'maskedSelectAsync()': () => x.maskedSelect(mask),
  };
  for (const [twin, call] of Object.entries(calls)) expectError(call, DeviceError, `Use await ${twin}`);
});

test('async calls see the elements as they were at the call, and leak nothing', async () => {
  const before = remote.live.size;
  const { pending } = torch.scope(() => {
    const x = far([0, 5, 7]);
    const mask = x.gt(5);
    const tensors = [x.toAsync('cpu'), x.nonzeroAsync(), x.indexAsync([mask]), x.maskedSelectAsync(mask)];
    const calls = [...tensors, x.equalAsync(x.clone()), x.allcloseAsync(x.add(1))];
    x.zero_();
    mask.fill_(true);
    return { pending: Promise.all(calls) };
  });
  const results = await pending;
  expect(await Promise.all(results.slice(0, 4).map(valuesOf))).toEqual([[0, 5, 7], [[1], [2]], [7], [7]]);
  expect(results.slice(4)).toEqual([true, false]);
  expect(remote.live.size).toBe(before + 3);
});

test('async calls keep the history as it was at the call', async () => {
  const x = leaf([1, 2]);
  const y = x.clone();
  const pending = [y.toAsync('second'), y.indexAsync([y.gt(1)])];
  y.mul_(100);
  for (const result of await Promise.all(pending)) result.sum().backward();
  expect(x.grad.tolist()).toEqual([1, 2]);
});

test('ops and their gradients read nothing back', async () => {
  const x = far(
    [
      [1, 0],
      [3, 3],
    ],
    { requiresGrad: true },
  );
  const index = longs([-1, 0], { device: 'remote' });
  const before = remote.elementsRead;
  const written = x
    .clone()
    .indexPut_([x.gt(1)], 0)
    .indexPut_([x.lt(2)], far([8, 9]));
  const results = [x.prod(), x.max(), x.norm(), x.std(), x.topk(1).values, x.index([index, index]), written];
  torch
    .stack(results.map((result) => result.sum()))
    .sum()
    .backward();
  expect(remote.elementsRead).toBe(before);
  expect(await valuesOf(written)).toEqual([
    [8, 9],
    [0, 0],
  ]);
});

test('ctcLoss takes lengths from another device', async () => {
  const h = Math.log(0.5);
  const loss = torch.nn.functional.ctcLoss(far([[[h, h]]]), longs([[1]], { device: 'remote' }), longs([1]), longs([1]));
  expect(loss.device).toBe('remote');
  expect(await valuesOf(loss)).toBeCloseTo(Math.LN2, 6);
});
