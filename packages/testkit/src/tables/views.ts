/** Views, writes through them, and ops that only move elements. */
import type { Tensor } from '@sconce/core';
import { ALL, FULL, row, withOptions } from '../case/case.js';
import { any, typed } from '../case/inputs.js';
import { torch } from '../case/program.js';

/** A view moves no element, so a few element sizes are enough. */
const SIZES = ['float32', 'float64', 'bfloat16', 'int64', 'bool'] as const;

/** Writes to a view of a copy of `x`, and gives the copy. */
const written = (write: (copy: Tensor, other: Tensor) => unknown) => (x: Tensor, other: Tensor) => {
  const copy = x.clone();
  write(copy, other);
  return copy;
};

export const views = withOptions({ accuracy: 'exact', dtypes: SIZES }, [
  row([any(2, 3, 4)], (x) => x.view([4, -1]), { contiguous: true }),
  row([any(2, 3, 4)], (x) => x.reshape([-1, 2, 2]), { dtypes: ALL }),
  row([any(2, 3, 2)], (x) => [x.flatten(), x.flatten(1), x.flatten(0, -2)]),
  row([any(2, 6)], (x) => x.unflatten(1, [-1, 2])),
  row([any(1, 3, 1, 2)], (x) => [x.squeeze(), x.squeeze(0), x.squeeze([1, 2])]),
  row([any(3, 2)], (x) => [x.unsqueeze(0), x.unsqueeze(-1)]),
  row([any(2, 3, 4)], (x) => x.permute([2, 0, 1]), { dtypes: ALL }),
  row([any(2, 3, 4)], (x) => x.transpose(0, -1)),
  row([any(3, 4)], (x) => x.t()),
  row([any(2, 3, 4)], (x) => x.movedim(-1, 0)),
  row([any(3, 1)], (x) => x.expand([2, -1, 4]), { dtypes: ALL }),
  row([any(4), any(3, 4)], (x, other) => x.expandAs(other)),
  row([any(3, 4, 2)], (x) => [x.select(1, 2), x.select(0, -1)]),
  row([any(3, 7)], (x) => [x.narrow(1, 2, 3), x.narrow(0, -2, 2), x.narrow(1, 7, 0)]),
  row([any(3, 7)], (x) => x.narrow(1, 1, 3, { step: 2 }), { variants: [] }),
  row([any(2, 7)], (x) => [x.unfold(1, 3, 2), x.unfold(0, 2, 1)]),
  row([any(12)], (x) => x.clone().asStrided([3, 3], [2, 1], { storageOffset: 1 })),
  row([any(3, 4)], (x) => [x.detach(), x.detach().mul(x)], { order: 0 }),
  row([any(3, 7)], (x) => [x.split(3, 1), x.split([1, 2])]),
  row([any(5, 2)], (x) => [x.chunk(3), x.chunk(4, -1)]),
  row([any(2, 3)], (x) => [x.unbind(), x.unbind(1)]),

  ...withOptions({ dtypes: ALL }, [
    row([any(2, 5), any(3, 5)], (a, b) => torch.cat([a, b, a])),
    row([any(2, 3, 2), any(2, 0, 2), any(2, 1, 2)], (a, b, c) => torch.cat([a, b, c], -2)),
    row([any(2, 3), any(2, 3)], (a, b) => [torch.stack([a, b]), torch.stack([a, b], -1)]),
    row([any(3), typed('int16', any(2))], (a, b) => torch.cat([a, b])),
    row([any(2, 3)], (x) => x.repeat([2, 1, 2])),
    row([any(2, 3, 4)], (x) => [x.flip([0, 2]), x.flip([-2])]),
  ]),

  ...withOptions({ dtypes: FULL }, [
    row(
      [any(3, 4), any(4)],
      written((x, y) => x.select(0, 1).mul_(y)),
    ),
    row(
      [any(3, 4), any(2, 3)],
      written((x, y) => x.t().narrow(0, 1, 2).copy_(y)),
    ),
    row(
      [any(3, 4), any()],
      written((x, y) => x.narrow(1, 1, 2).fill_(y).neg_()),
    ),
    row(
      [any(3, 4), any(4)],
      written((x) => x.add_(x)),
    ),
    row(
      [any(4, 4), any(4)],
      written((x) => x.select(0, 0).add_(x.select(0, 2))),
    ),
    // A view taken before a write sees the write, and its history.
    row([any(3, 4), any(4)], (a, b) => {
      const base = a.clone();
      const column = base.select(1, 2);
      base.mul_(b);
      return column;
    }),
  ]),

  ...withOptions({ dtypes: ['float32'] }, [
    row([any(3, 4)], (x) => x.t().view([12]), { throws: 'ShapeError' }),
    row([any(3, 4)], (x) => x.reshape([5, -1]), { throws: 'ShapeError' }),
    row([any(3, 4)], (x) => x.transpose(0, 2), { throws: 'ShapeError' }),
    row([any(3, 4)], (x) => x.select(0, 3), { throws: 'IndexError' }),
    row([any(3, 4), any(3, 5)], (a, b) => torch.cat([a, b]), { throws: 'ShapeError' }),
    row([any(3)], (x) => x.exp().mul_(2), { throws: 'AutogradError' }),
  ]),
]);
