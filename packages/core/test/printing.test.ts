import { inspect } from 'node:util';
import * as torch from '@sconce/core';
import { expect, test } from 'vitest';
import { leaf, useWatched, watchedBackend } from './backends.js';

const backend = await useWatched();

// The lines are what PyTorch 2.13 prints.
test.each([
  ['a 0-d tensor', () => torch.tensor(3), ['tensor(3.)']],
  [
    'exact ties and signed zeros',
    () => torch.tensor([0.03125, 0.09375, -0, -2.5]),
    ['tensor([ 0.0312,  0.0938, -0.0000, -2.5000])'],
  ],
  ['a wide range', () => torch.tensor([1e-5, 1, -Infinity]), ['tensor([1.0000e-05, 1.0000e+00,       -inf])']],
  [
    'whole floats and NaN',
    () =>
      torch.tensor([
        [1, NaN],
        [-100, 0],
      ]),
    ['tensor([[   1.,   nan],', '        [-100.,    0.]])'],
  ],
  [
    'integers past 2^53',
    () => torch.tensor([2n ** 62n + 1n, -1n]),
    ['tensor([4611686018427387905,                  -1])'],
  ],
  ['bools', () => torch.tensor([true, false]), ['tensor([ True, False])']],
  [
    'three dims and a dtype',
    () => torch.arange(4, { dtype: 'int8' }).view([2, 1, 2]),
    ['tensor([[[0, 1]],', '', '        [[2, 3]]], dtype=torch.int8)'],
  ],
  ['an empty vector', () => torch.arange(0), ['tensor([], dtype=torch.int64)']],
  ['an empty matrix', () => torch.zeros([0, 3]), ['tensor([], size=(0, 3))']],
  [
    'long rows and a note that wraps',
    () => torch.full([15], 0.5, { dtype: 'float16', requiresGrad: true }),
    [
      'tensor([0.5000, 0.5000, 0.5000, 0.5000, 0.5000, 0.5000, 0.5000, 0.5000, 0.5000,',
      '        0.5000, 0.5000, 0.5000, 0.5000, 0.5000, 0.5000], dtype=torch.float16,',
      '       requires_grad=True)',
    ],
  ],
  ['a computed tensor', () => leaf([1]).mul(2), ['tensor([2.], grad_fn=<MulBackward0>)']],
  [
    'a large transposed matrix',
    () => torch.arange(1400).view([200, 7]).t(),
    [
      'tensor([[   0,    7,   14,  ..., 1379, 1386, 1393],',
      '        [   1,    8,   15,  ..., 1380, 1387, 1394],',
      '        [   2,    9,   16,  ..., 1381, 1388, 1395],',
      '        ...,',
      '        [   4,   11,   18,  ..., 1383, 1390, 1397],',
      '        [   5,   12,   19,  ..., 1384, 1391, 1398],',
      '        [   6,   13,   20,  ..., 1385, 1392, 1399]])',
    ],
  ],
])('prints %s', (_name, make, lines) => {
  const tensor = make();
  expect(tensor.toString().split('\n')).toEqual(lines);
  expect([inspect(tensor), `${tensor}`]).toEqual([tensor.toString(), tensor.toString()]);
});

test('reads only the elements that it shows', () => {
  const huge = torch.ones([]).expand([1e6, 1e6]);
  const [read, live] = [backend.elementsRead, backend.live.size];
  expect(huge.toString()).toContain('[1., 1., 1.,  ..., 1., 1., 1.]');
  expect([backend.elementsRead - read, backend.live.size - live]).toEqual([36, 0]);
});

test('describes a tensor that it cannot read', async () => {
  await torch.registerBackend(watchedBackend('gpu', { sync: false }));
  const [remote, freed] = [torch.ones([2, 3], { device: 'gpu' }), leaf([1]).neg()];
  freed.dispose();
  expect(inspect(remote)).toMatch(/await read\(\).*device='gpu', size=\(2, 3\),\s+dtype=torch.float32/);
  expect(inspect(freed)).toBe("tensor(<freed>, device='cpu', size=(1,), dtype=torch.float32)");
});
