import * as torch from '@sconce/core';
import { describe, expect, test } from 'vitest';
import { expectError, leaf, longs, useWatched } from './backends.js';

await useWatched();
const { IndexError, ShapeError, slice } = torch;
const cube = () => torch.arange(24).view([2, 3, 4]);
const pair = longs([1, -2]);

describe('index', () => {
  test('gives a view without tensors, and a copy with them', () => {
    const x = torch.arange(6);
    x.index([slice(-100, 100, 2)]).fill_(9);
    x.index([pair]).fill_(7);
    x.index(['...']).dispose();
    expect(x.tolist()).toEqual([9, 1, 9, 3, 9, 5]);
  });

  test('takes an array as a tensor of positions', () => {
    const x = torch.arange(6).view([2, 3]);
    expect(x.index([':', [-1]]).tolist()).toEqual([[2], [5]]);
    expect(x.index([[]]).shape).toEqual([0, 3]);
    expect(
      x
        .indexPut_(
          [
            [0, 1],
            [2, -3],
          ],
          9,
        )
        .flatten()
        .tolist(),
    ).toEqual([0, 1, 9, 9, 4, 5]);
    expectError(() => x.index([[0.5]]), torch.ArgumentError, 'entry 0 must be an integer, an array of them');
  });

  test.each([
    ['new dims and an ellipsis', [null, '...', 0, null], [1, 2, 3, 1]],
    ['a slice that runs backwards', [':', slice(2, 1)], [2, 0, 4]],
    ['adjacent tensors, in place', [':', pair.view([2, 1]), longs([0, 1, 2])], [2, 2, 3]],
    ['separated tensors, first', [longs([0]), ':', longs([0, 1, 2, 3, 0])], [5, 3]],
    ['a number, which separates nothing', [0, ':', pair], [3, 2]],
    ['a 0-d tensor, like a number', [longs(0), ':', pair], [3, 2]],
    ['a mask over two dims', [cube().select(2, 0).lt(18)], [5, 4]],
  ])('places %s', (_name, indices, shape) => expect(cube().index(indices).shape).toEqual(shape));

  test('counts from the end, and sums the gradients of repeats', () => {
    const x = leaf([1, 2, 3]);
    const picked = x.index([longs([-1, 2, 0])]);
    picked.sum().backward();
    expect([picked.tolist(), x.grad.tolist()]).toEqual([
      [3, 3, 1],
      [1, 0, 2],
    ]);
  });

  test("names the user's dim, value and position", () => {
    const index = (entries) => () => cube().index(entries);
    expectError(index([0, pair, longs([0, -5])]), IndexError, 'dim 2 must be in [-4, 4), got -5 at index 1');
    expectError(index([null, 0, 3]), IndexError, 'dim 1 must be in [-3, 3), got 3');
    expectError(index([0, 0, 0, 0]), IndexError, 'too many indices');
    expectError(index(['...', '...']), IndexError, 'only once');
    expectError(index([pair, longs([0, 0, 0])]), ShapeError, '[2], [3] do not broadcast');
    expectError(index([':', pair.gt(0)]), ShapeError, 'a mask of shape [2] does not match');
    expectError(index([pair.float()]), torch.DTypeError, "to('int64')");
    expectError(index([0.5]), torch.ArgumentError, 'entry 0 must be an integer');
    expectError(() => slice(null, null, -1), torch.ArgumentError, 'step must be an integer of at least 1');
  });
});

describe('indexPut_', () => {
  test('sets or accumulates, also where the selected dims are apart', () => {
    const x = torch.zeros([2, 2, 2]);
    const indices = [longs([0, 0, -1]), ':', longs([1, 1, 0])];
    x.indexPut_(indices, torch.tensor([1, 10]), { accumulate: true });
    expect(x.flatten().tolist()).toEqual([0, 2, 0, 20, 1, 0, 10, 0]);
    x.indexPut_(indices, 5).indexPut_([1, 1], longs([[7, 8]]));
    expect(x.flatten().tolist()).toEqual([0, 5, 0, 5, 5, 0, 7, 8]);
  });

  test('reads a value from the same tensor before it writes', () => {
    const x = torch.arange(4);
    expect(x.indexPut_([slice(1)], x.index([slice(null, -1)])).tolist()).toEqual([0, 0, 1, 2]);
  });

  test('changes nothing when it throws', () => {
    const x = torch.arange(4);
    expectError(() => x.indexPut_([x.gt(0)], pair), ShapeError, 'the mask selects 3 elements, but the value has 2');
    expectError(() => x.indexPut_([longs([0, 4])], 9), IndexError, 'indexPut_: an index into dim 0');
    expectError(() => x.indexPut_([':'], pair), ShapeError, 'does not broadcast to the selected [4]');
    expectError(() => x.indexPut_([pair], pair.float()), torch.DTypeError, 'must be int64 like the target');
    expect(x.tolist()).toEqual([0, 1, 2, 3]);
  });
});

test('sort and topk keep equal elements in order', () => {
  const x = torch.arange(100).remainder(2);
  const [even, odd] = [0, 1].map((first) => Array.from({ length: 50 }, (_, i) => first + 2 * i));
  expect(x.sort().indices.tolist()).toEqual([...even, ...odd]);
  expect(x.topk(50).indices.tolist()).toEqual(odd);
  expect(x.topk(50, 0, { largest: false }).indices.tolist()).toEqual(even);
});
