// A software adapter picks kernels that suit a CPU. This runs those that a real GPU gets, against backend-cpu.
import { cpu } from '@sconce/backend-cpu';
import { webgpu } from '@sconce/backend-webgpu';
import * as torch from '@sconce/core';
import { beforeAll, describe, test, vi } from 'vitest';
import { chooser, expectSame, randomTensor } from '../../backend-cpu/test/support.js';
import { findGpu } from '../src/gpu/node.js';
import { describeGpu, sleepBetweenPolls } from './support.js';

vi.mock('../src/device.js', async (original) => ({
  ...(await original()),
  identify: () => ({ name: 'a GPU', isSoftware: false }),
}));

sleepBetweenPolls();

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

/** The same for every float input. Gradients are divided by `size`, the root of how many terms they add up. */
const withGradients =
  (fn, size = 1) =>
  (...inputs) => {
    const leaves = inputs.filter((x) => x.isFloatingPoint()).map((x) => x.requiresGrad_());
    const y = fn(...inputs);
    return [y, ...torch.autograd.grad(y, leaves, { gradOutputs: y.detach().cos().div(size) })];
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

    const floats = (...shapes) => shapes.map((shape) => randomTensor(c, shape, 'float32', unit));

    test.runIf(subgroups).each([
      ['large tiles', 'conv2d', [4, 2, 66, 65], [35, 2, 2, 2], { padding: 1 }],
      ['medium tiles', 'conv2d', [2, 20, 9, 11], [18, 20, 3, 2], { stride: [2, 3], dilation: [2, 1], padding: 2 }],
      ['small tiles and groups', 'conv3d', [2, 18, 4, 5, 6], [20, 9, 2, 3, 1], { groups: 2, padding: [1, 0, 1] }],
      ['a split depth', 'conv1d', [1, 300, 9], [5, 300, 3], { stride: 2 }],
      ['one channel a group', 'conv2d', [3, 4, 60, 61], [8, 1, 5, 3], { groups: 4, padding: 1 }],
      ['no tap in reach', 'convTranspose1d', [2, 3, 2], [3, 4, 1], { stride: 2, padding: 1 }],
      ['phases', 'convTranspose2d', [2, 140, 3, 4], [140, 3, 4, 2], { stride: [2, 3], outputPadding: 1 }],
    ])('convolution with %s', async (label, name, image, weight, options) => {
      const inputs = floats(image, weight, [weight[name.includes('Transpose') ? 1 : 0]]);
      const convolve = (x, w, bias) => F[name](x, w, { ...options, bias });
      await agrees(inputs, withGradients(convolve, 30), label);
    });

    test.runIf(subgroups).each([
      [2, 70, 45, 20, 7, { isCausal: true }],
      [1, 33, 70, 9, 32, { dropoutP: 0.3 }],
      [4, 5, 37, 70, 131, {}],
    ])('attention of 4 heads on %i, %i x %i, widths %i and %i, %j', async (heads, L, S, E, V, options) => {
      const inputs = floats([2, 4, L, E], [2, heads, S, E], [2, heads, S, V]);
      const hidden = (_, i) => (i < S || c.below(4) === 0 ? -Infinity : i < 2 * S ? -1e30 : unit());
      const mask = torch.tensor(Array.from({ length: L * S }, hidden)).view([L, S]);
      const attend = (q, k, v) => {
        torch.manualSeed(1);
        const attnMask = options.isCausal ? undefined : mask.to(q.device);
        return F.scaledDotProductAttention(q.mul(8), k, v, { ...options, attnMask, enableGqa: true });
      };
      await agrees(inputs, withGradients(attend), 'attention');
    });

    test.runIf(subgroups).each([[[3, 4, 50]], [[2, 4, 9000]], [[150, 34, 1]]])('norms of %j', async (shape) => {
      const [, C, S] = shape;
      const inputs = floats(shape, [C], [C]);
      const batchNorm = (x, weight, bias) => {
        const running = [torch.zerosLike(weight), torch.onesLike(weight)];
        const normalize = () => F.batchNorm(x, ...running, { weight, bias, training: true });
        return [...withGradients(normalize, 100)(x, weight, bias), ...running];
      };
      await agrees(inputs, batchNorm, 'batch');
      await agrees(
        inputs,
        withGradients((x, weight, bias) => F.groupNorm(x, 2, { weight, bias }), 100),
        'group',
      );
      await agrees(
        floats(shape, [C, S]),
        withGradients((x, weight) => F.rmsNorm(x, [C, S], { weight }), 10),
        'rms',
      );
    });

    test.runIf(subgroups)('cross-entropy with a workgroup for each target', async () => {
      const [input, weight] = [...floats([5, 300, 2]), randomTensor(c, [300], 'float32', c.next)];
      const loss = (x, y) =>
        F.crossEntropy(x, y, { weight: weight('cpu').to(x.device), labelSmoothing: 0.2, ignoreIndex: 3 });
      await agrees([input, randomTensor(c, [5, 2], 'int64', () => c.below(6))], withGradients(loss), 'cross-entropy');
    });

    test.runIf(subgroups).each([false, true])(
      'embedding with long runs of a row, scaled: %s',
      async (scaleGradByFreq) => {
        const rows = Array.from({ length: 900 }, () => c.of([0, 0, 0, 5, 7, c.below(40)]));
        const indices = (device) => torch.tensor(rows, { dtype: 'int64', device }).view([30, 30]).t();
        const embed = (table, index) => F.embedding(index, table, { paddingIdx: 7, scaleGradByFreq });
        await agrees([...floats([41, 6]), indices], withGradients(embed, 30), 'embedding');
      },
    );
  });
});
