// Calls that ATen's own kernels crash on or get wrong, against backend-cpu. A crash fails the whole file.
import { cpu } from '@sconce/backend-cpu';
import { libtorch } from '@sconce/backend-libtorch';
import * as torch from '@sconce/core';
import { beforeAll, test } from 'vitest';
import { expectSame } from '../../backend-cpu/test/support.js';
import { describeNative, device } from './support.js';

const F = torch.nn.functional;
const plain = (x) => x;
const channelsLast = (x) => x.movedim(1, -1).contiguous().movedim(-1, 1);

describeNative('backend-libtorch', () => {
  const backend = libtorch({ device });
  beforeAll(async () => {
    await torch.registerBackend(backend);
    await torch.use(cpu({ threads: 1 }));
    torch.manualSeed(0);
  });

  /** Compares the result of `fn` and the gradient of each input, with every tensor laid out by `arrange`. */
  async function agrees(inputs, fn, arrange = plain) {
    const [actual, expected] = [backend.name, 'cpu'].map((where) => {
      const leaves = inputs.map((x) => arrange(x.to(where)).detach().requiresGrad_());
      const y = fn(...leaves);
      return [y, ...torch.autograd.grad(y, leaves, { gradOutputs: arrange(torch.onesLike(y)) })];
    });
    for (const [i, result] of expected.entries()) await expectSame(actual[i], result, 1e-2, `result ${i}`);
  }

  test.each([
    ['float32', [2, 5, 3], [5, 5, 1], { stride: 100_000 }, plain],
    ['float32', [2, 8, 14, 1], [8, 8, 1, 3], { stride: [4, 6], dilation: [1, 6], padding: [1, 35] }, channelsLast],
    ['bfloat16', [1, 9, 4, 30], [12, 3, 1, 1], { dilation: 2, groups: 3 }, channelsLast],
    ['bfloat16', [3, 18, 9, 1], [1, 18, 3, 1], { stride: [1, 7], dilation: [1, 37], padding: [55, 31] }, channelsLast],
    ['bfloat16', [21, 64, 2, 1], [32, 64, 3, 3], { stride: [3, 2], padding: 1 }, plain],
    ['bfloat16', [1, 17, 2], [1, 17, 2], { stride: 7, padding: 1 }, plain],
    ['float16', [3000, 3, 1, 1], [3, 3, 1, 1], {}, plain],
  ])('convolves %s of shape %j with a weight of %j and %j', async (dtype, image, weight, options, arrange) => {
    const inputs = [image, weight].map((shape) => torch.randint(1, 3, shape).to(dtype));
    await agrees(inputs, (x, w) => F[`conv${image.length - 2}d`](x, w, options), arrange);
  });

  test.each([
    ['border', Number.NaN],
    ['reflection', Number.NaN],
    ['reflection', Infinity],
    ['reflection', 3e38],
  ])('gridSample with %s padding has a gradient at %d', async (paddingMode, coordinate) => {
    const grid = torch.tensor([coordinate, 0.3, 0.1, coordinate, 0.2, 0.4], { shape: [1, 1, 3, 2] });
    await agrees([torch.randn([1, 2, 3, 5]), grid], (x, at) => F.gridSample(x, at, { paddingMode }));
  });
});
