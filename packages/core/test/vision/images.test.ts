import * as torch from '@sconce/core';
import { nn } from '@sconce/core';
import { describe, expect, test } from 'vitest';
import { expectError, useWatched } from '../backends.js';

const backend = await useWatched();
torch.manualSeed(0);
const F = nn.functional;
const { ArgumentError, OutOfMemoryError, ShapeError } = torch;
const random = (shape) => torch.randn(shape, { dtype: 'float64' });
const inner = (a, b) => a.mul(b).sum().item();

/** A linear `fn` has `<fn(x), g> = <x, gradient>` for any `g`, if the gradient is its true derivative. */
function expectAdjoint(fn, ...shapes) {
  const inputs = shapes.map((shape) => random(shape).requiresGrad_());
  const output = fn(...inputs);
  const seed = random(output.shape);
  output.mul(seed).sum().backward();
  for (const input of inputs) expect(inner(input, input.grad)).toBeCloseTo(inner(output, seed), 6);
}

describe('convolution', () => {
  test.each([
    [new nn.Conv2d(8, 64, [3, 2], { groups: 2 }), 4 * 3 * 2],
    [new nn.ConvTranspose1d(8, 64, 5, { groups: 2 }), 32 * 5],
  ])('draws its parameters within 1 / sqrt(fanIn) of 0', (module, fanIn) => {
    for (const parameter of module.parameters()) {
      const extent = parameter.abs().max().item() * Math.sqrt(fanIn);
      expect(extent).toBeLessThanOrEqual(1);
      expect(extent).toBeGreaterThan(0.85);
    }
  });

  test('keeps its name, and a subclass its own', () => {
    class Stem extends nn.Conv2d {}
    expect(new nn.ConvTranspose3d(1, 1, 1).name()).toBe('torch::nn::ConvTranspose3dImpl');
    expect(new Stem(1, 1, 1).name()).toBe('Stem');
  });

  test('decomposes in tiles that are smaller than all the windows', () => {
    const [length, taps] = [4400, 1024];
    const { allocate } = backend;
    let largest = 0;
    backend.allocate = (dtype, count) => {
      largest = Math.max(largest, count);
      return allocate(dtype, count);
    };
    expectAdjoint(F.conv1d, [1, 1, length], [1, 1, taps]);
    const sums = F.conv1d(torch.arange(length).view([1, -1]).double(), random([1, 1, taps]).fill_(1));
    backend.allocate = allocate;
    expect(sums.tolist()[0]).toEqual(Array.from({ length: length - taps + 1 }, (_, i) => taps * (i + (taps - 1) / 2)));
    expect(largest).toBeLessThan(sums.numel() * taps);
  });

  test('gives the bias where there are no input channels', () => {
    const output = F.conv1d(torch.ones([1, 0, 3]), torch.ones([2, 0, 2]), torch.tensor([1, 2]));
    expect(output.flatten().tolist()).toEqual([1, 1, 2, 2]);
  });

  test('says what is wrong', () => {
    expectError(() => new nn.Conv2d(3, 4, 3, { groups: 2 }), ArgumentError, 'groups must divide inChannels (3)');
    expectError(() => new nn.Conv2d(3, 4, 3, { stride: 2, padding: 'same' }), ArgumentError, 'a stride of 1');
    expectError(() => new nn.Conv2d(3, 4, 3).forward(torch.ones([1, 2, 5, 5])), ShapeError, '[N, 3, H, W]');
    const up = new nn.ConvTranspose1d(1, 1, 3, { stride: 2 });
    expect(up.forward(torch.ones([1, 4]), [10]).shape).toEqual([1, 10]);
    expectError(() => up.forward(torch.ones([1, 4]), { outputSize: [11] }), ShapeError, 'from [9] to [10]');
  });
});

describe('where PyTorch is wrong', () => {
  test.each([
    [{ scaleFactor: 1.2 }, [1, 2, 4]],
    [{ scaleFactor: [1.1, 2], mode: 'bicubic', antialias: true }, [1, 2, 4, 3]],
    [{ scaleFactor: 1.1, mode: 'bicubic' }, [1, 2, 4, 3]],
  ])('interpolate has its true gradient when a scale keeps a size: %j', (options, shape) => {
    expectAdjoint((x) => F.interpolate(x, options), shape);
  });

  test('antialiasing treats a column like a row', () => {
    const line = torch.arange(5).float();
    const resize = (shape, size) => F.interpolate(line.view(shape), { size, mode: 'bilinear', antialias: true });
    expect(resize([1, 1, 5, 1], [3, 1]).flatten().tolist()).toEqual(resize([1, 1, 1, 5], [1, 3]).flatten().tolist());
  });

  test('the pixel shuffles reshape an empty batch', () => {
    const empty = torch.ones([0, 8, 1, 3]).requiresGrad_();
    const wide = F.pixelShuffle(empty, 2);
    wide.sum().backward();
    expect([F.pixelUnshuffle(wide, 2).shape, empty.grad.shape]).toEqual([empty.shape, empty.shape]);
  });

  test('circular padding refuses to wrap more than cropping leaves', () => {
    expectError(() => F.pad(torch.ones([1, 2]), [2, -1], { mode: 'circular' }), ShapeError, 'at most 1');
  });
});

test('interpolate refuses a dim that needs too many weights', () => {
  expectError(() => F.interpolate(torch.ones([1, 1, 2]), { size: 1e8 }), OutOfMemoryError, 'from 2 to 100000000');
});

test.each(['pixelShuffle', 'pixelUnshuffle', 'channelShuffle'])('%s takes no options', (name) => {
  expectError(() => F[name](torch.ones([1, 4, 2, 2]), 2, { dim: 1 }), ArgumentError, "takes no options, got 'dim'");
});
