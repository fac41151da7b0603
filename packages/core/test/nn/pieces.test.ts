// Decompositions that copy each window work in pieces, so that a result that fits a device can be computed on it.
import { cpu } from '@sconce/backend-cpu';
import * as torch from '@sconce/core';
import { expect, test } from 'vitest';

const F = torch.nn.functional;
await torch.use(cpu({ threads: 1 }));

/** The primitives alone, with WebGPU's smallest limit on a buffer. */
const bare = new Proxy(cpu({ threads: 1, name: 'bare' }), {
  get(target, key) {
    if (key === 'kernels') return undefined;
    const member = target[key];
    if (typeof member !== 'function') return member;
    return (...args) => {
      if (key === 'allocate') expect(args[1]).toBeLessThanOrEqual(2 ** 24);
      return member.apply(target, args);
    };
  },
});
await torch.registerBackend(bare);

test.each([
  ['maxPool2d', [1, 3, 100, 101], (x) => F.maxPool2dWithIndices(x, 48, { stride: 1 })],
  ['avgPool1d', [2, 7, 2300], (x) => [F.avgPool1d(x, 1100, { stride: 1 })]],
  ['interpolate', [1, 3, 1501, 4], (x) => [F.interpolate(x, { size: [2, 1000], mode: 'bicubic' })]],
])('%s', (_name, shape, fn) => {
  torch.manualSeed(0);
  const x = torch.rand(shape);
  const [actual, expected] = [fn(x.to('bare')), fn(x)];
  for (const [i, result] of expected.entries())
    expect(torch.allclose(actual[i].to('cpu'), result, { atol: 1e-5 })).toBe(true);
});
