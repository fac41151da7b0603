import * as torch from '@sconce/core';
import { nn } from '@sconce/core';
import { describe, expect, test } from 'vitest';
import { expectError, longs, useWatched, valuesOf, watchedBackend } from '../backends.js';

const backend = await useWatched();
await torch.registerBackend(watchedBackend('gpu', { sync: false, dtypes: ['float32', 'int32', 'int64', 'bool'] }));

class Net extends nn.Module {
  a = new nn.Linear(2, 2);
  b = new nn.Linear(2, 2);
  count = this.registerBuffer('count', longs(3));
}
const values = (module) => Object.entries(module.stateDict()).map(([key, tensor]) => [key, tensor.tolist()]);

describe('state dicts', () => {
  test('hold detached aliases, and load in place with a cast', () => {
    const [from, to] = [new Net(), new Net().to('float64')];
    const { weight } = to.a;
    const state = from.stateDict();
    state['a.bias'].fill_(7);
    expect(from.a.bias.tolist()).toEqual([7, 7]);
    expect(to.loadStateDict(state)).toEqual({ missingKeys: [], unexpectedKeys: [] });
    expect(values(to)).toEqual(values(from));
    expect([to.a.weight === weight, weight.dtype, weight.requiresGrad]).toEqual([true, 'float64', true]);
  });

  test('name every mismatch, and then change nothing', () => {
    const net = new Net();
    const before = values(net);
    const { 'b.bias': _, ...state } = { ...new Net().stateDict(), extra: longs(1), 'b.weight': torch.ones([2]) };
    for (const text of ["missing keys: 'b.bias'", "unexpected keys: 'extra'", "'b.weight' must have shape [2, 2]"]) {
      expectError(() => net.loadStateDict(state), torch.ArgumentError, text);
    }
    expectError(() => net.loadStateDict(state, { strict: false }), torch.ShapeError, 'got [2]');
    expectError(() => net.loadStateDict({ ...state, 'b.weight': [1] }), torch.ArgumentError, 'must be a tensor');
    expect(values(net)).toEqual(before);
    delete state['b.weight'];
    expect(net.loadStateDict(state, { strict: false })).toEqual({
      missingKeys: ['b.weight', 'b.bias'],
      unexpectedKeys: ['extra'],
    });
  });

  test.each(['module.', '_orig_mod.', 'module._orig_mod.'])('name the prefix %s, and strip it', (prefix) => {
    const [from, to] = [new Net(), new Net()];
    const state = from.stateDict({ prefix });
    for (const strict of [true, false]) {
      expect(() => to.loadStateDict(state, { strict })).toThrow(`{ stripPrefix: '${prefix}' }`);
    }
    to.loadStateDict(state, { stripPrefix: prefix });
    expect(values(to)).toEqual(values(from));
  });

  test.each(['a.weight', 'b.weight'])('take a tied weight without %s', (dropped) => {
    const [from, to] = [new Net(), new Net()];
    for (const net of [from, to]) net.b.weight = net.a.weight;
    to.loadStateDict(new Map(Object.entries(from.stateDict()).filter(([key]) => key !== dropped)));
    expect(values(to)).toEqual(values(from));
  });

  test("can swap the module's own tensors", () => {
    const net = new Net();
    const [a, b, state] = [net.a.bias.tolist(), net.b.bias.tolist(), net.stateDict()];
    const before = backend.live.size;
    net.loadStateDict({ ...state, 'a.bias': state['b.bias'], 'b.bias': state['a.bias'] });
    expect([net.a.bias.tolist(), net.b.bias.tolist(), backend.live.size]).toEqual([b, a, before]);
  });

  test('keep a key named __proto__ as data', () => {
    const module = new nn.Module();
    module.registerBuffer('__proto__', torch.zeros([]));
    expect(Object.keys(module.stateDict())).toEqual(['__proto__']);
    expect(() => module.loadStateDict({})).toThrow("missing keys: '__proto__'");
  });
});

describe('to', () => {
  test('keeps identities, moves gradients, leaves integers, and frees the old storage', () => {
    const net = new Net();
    const { weight } = net.a;
    net.a
      .forward(torch.ones([2]))
      .sum()
      .backward();
    const before = backend.live.size;
    expect(net.to('float64')).toBe(net);
    expect(backend.live.size).toBeLessThanOrEqual(before + 1);
    expect(net.a.weight).toBe(weight);
    expect([weight.dtype, weight.grad.dtype, net.count.dtype]).toEqual(['float64', 'float64', 'int64']);
    net.a
      .forward(torch.ones([2]).double())
      .sum()
      .backward();
    expect(weight.grad.tolist().flat()).toEqual([2, 2, 2, 2]);
    expectError(() => net.to('int32'), torch.DTypeError, 'floating-point');
  });

  test('moves nothing if one tensor cannot go', async () => {
    const net = new Net();
    net.b.to('float64');
    expectError(() => net.to('gpu'), torch.DTypeError, 'has no float64');
    await expect(net.toAsync('gpu')).rejects.toThrow('has no float64');
    expect(net.parameters().map(({ device }) => device)).toEqual(['cpu', 'cpu', 'cpu', 'cpu']);
  });

  test('leaves a device with no synchronous reads through toAsync', async () => {
    const net = new Net();
    const before = values(net);
    expect(await valuesOf(net.to('gpu').count)).toBe(3);
    expectError(() => net.to('cpu'), torch.DeviceError, 'toAsync');
    expect(await net.toAsync('cpu')).toBe(net);
    expect(values(net)).toEqual(before);
    expect(net.a.weight.requiresGrad).toBe(true);
  });
});

test('the short casts are those of `to`', () => {
  const linear = new nn.Linear(2, 2);
  const dtypes = ['half', 'bfloat16', 'double', 'float'].map((cast) => linear[cast]().weight.dtype);
  expect(dtypes).toEqual(['float16', 'bfloat16', 'float64', 'float32']);
});
