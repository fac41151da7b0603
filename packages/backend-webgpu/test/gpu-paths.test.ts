// A software adapter picks kernels that suit a CPU. This runs those that a real GPU gets, against backend-cpu.
import { cpu } from '@sconce/backend-cpu';
import { webgpu } from '@sconce/backend-webgpu';
import * as torch from '@sconce/core';
import { beforeAll, describe, test, vi } from 'vitest';
import { chooser, expectSame, randomTensor } from '../../backend-cpu/test/support.js';
import { findGpu } from '../src/gpu/node.js';
import { describeGpu } from './support.js';

vi.mock('../src/device.js', async (original) => ({
  ...(await original()),
  identify: () => ({ name: 'a GPU', isSoftware: false }),
}));

const F = torch.nn.functional;

async function agrees(inputs, fn, label, tolerance = 3e-5) {
  const [actual, expected] = ['webgpu', 'cpu'].map((device) =>
    [fn(...inputs.map((make) => make('cpu').detach().to(device)))].flat(),
  );
  for (const [i, result] of expected.entries())
    await expectSame(actual[i], result, result.isFloatingPoint() ? tolerance : 0, `${label}, result ${i}`);
}

const withGradient =
  (fn) =>
  (x, ...rest) => {
    const y = fn(x.requiresGrad_(), ...rest);
    return [y, ...torch.autograd.grad(y, x, { gradOutputs: y.detach().cos() })];
  };

describeGpu('backend-webgpu', () => {
  describe.each([true, false])('with subgroups: %s', (subgroups) => {
    beforeAll(async () => {
      const adapter = await (await findGpu()).requestAdapter();
      const requiredFeatures = subgroups && adapter.features.has('subgroups') ? ['subgroups'] : [];
      await torch.registerBackend(webgpu({ device: await adapter.requestDevice({ requiredFeatures }) }));
      await torch.use(cpu());
    });
    const c = chooser(11);
    const unit = () => c.next() - 0.5;

    test.runIf(subgroups).each([
      [[], 5, 7, 3],
      [[], 70, 45, 33],
      [[], 40, 1500, 50],
      [[3], 17, 260, 19],
      [[130], 40, 19, 35],
      [[33], 130, 18, 135],
    ])('matmul of %j by %i x %i x %i, in each order', async (batch, m, k, n) => {
      const shapes = [[...batch, m, k], [...batch, k, m], [...batch, k, n], [n, k], [n]];
      const products = (a, at, b, bt, bias) => [a.matmul(b), at.transpose(-1, -2).matmul(b), F.linear(a, bt, bias)];
      await agrees(
        shapes.map((shape) => randomTensor(c, shape, 'float32', unit)),
        products,
        'matmul',
      );
    });

    test.each([
      [[3, 70], 1],
      [[70, 3], 0],
      [[2, 1500], 1],
      [[40_000], 0],
      [[200, 40], 0],
    ])('folds of %j along %i', async (shape, dim) => {
      const floats = (x) => [
        x.sum(dim),
        x.amax(dim),
        x.argmin(dim),
        x.cumsum(dim),
        ...withGradient((y) => y.softmax(dim))(x),
      ];
      await agrees([randomTensor(c, shape, 'float32', c.next)], floats, 'float32');
      await agrees(
        [randomTensor(c, shape, 'float32', () => (c.below(90) ? unit() : Number.NaN))],
        (x) => [x.amin(dim), x.argmax(dim)],
        'NaN',
      );
      await agrees(
        [randomTensor(c, shape, 'int64', () => unit() * 2 ** 40)],
        (x) => [x.sum(dim), x.amin(dim)],
        'int64',
      );
    });

    test.runIf(subgroups).each([9, 70])('nll and ctc with %i labels', async (S) => {
      const inputs = [
        randomTensor(c, [2 * S, 3, 5], 'float32', () => -3 * c.next()),
        randomTensor(c, [3, S], 'int64', () => 1 + c.below(4)),
      ];
      await agrees(
        inputs,
        withGradient((x, y) => F.ctcLoss(x, y, [2 * S, S, 0], [S, 2, 0], { reduction: 'none' }).div(99)),
        'ctc',
      );
      await agrees(
        inputs,
        withGradient((x, y) => F.nllLoss(x.narrow(0, 0, S).permute([1, 2, 0]), y)),
        'nll',
      );
    });
  });
});
