/** Ops that only move elements: views, triangles, joins and repeats. Also the factories of ramps and windows. */
import { ALL, FLOATS, FULL, INTEGERS, NUMBERS, row, withOptions } from '../../case/case.js';
import { any, computed, constant, edges, longs, typed } from '../../case/inputs.js';
import { torch } from '../../case/program.js';

const ONES = (...shape: number[]) => computed('ones', shape, () => 1);

export const arranging = withOptions({ variants: [] }, [
  ...withOptions({ accuracy: 'exact', variants: ['empty', '0-d'] }, [
    ...(['tril', 'triu'] as const).flatMap((name) => [
      row([any(2, 3, 4)], (x) => x[name](), { dtypes: ALL }),
      row([any(5, 3)], (x) => [torch[name](x, 1), x[name]({ diagonal: -2 }), x[name](9), x[name](-9)]),
      row([edges(3, 4)], (x) => x[name](1), { gradients: false }),
    ]),
    row([any(3, 4, 2)], (x) => [
      x.diagonal(),
      x.diagonal(1, 2, 1),
      x.diagonal({ offset: -1, dim2: -1 }),
      x.diagonal(7),
    ]),
    row([any(2, 3)], (x) => [x.diagEmbed(), x.diagEmbed(1, 2, 0), torch.diagEmbed(x, { offset: -2 })]),
    row([any(3, 4)], (x) => [x.diag(), x.diag(-1).diag(2)]),
    row([any(8, 3)], (x) => [x.clone().fillDiagonal_(5), x.clone().fillDiagonal_(5, { wrap: true })]),
    row([any(3, 4)], (x) => [x.roll(1, 1), x.roll([-4, 9], [0, -1]), x.roll(0, 0)], { dtypes: ['float32', 'bool'] }),
    row([any(3, 4)], (x) => torch.roll(x, 5)),
    row([any(2, 3, 4)], (x) => [x.rot90(), x.rot90(2), x.rot90(-1, [2, 0]), x.rot90({ k: 4 })]),
    row([any(2, 3)], (x) => [x.tile([2]), x.tile([2, 1, 2])]),
    row([any(2, 3)], (x) => [x.repeatInterleave(2), x.repeatInterleave(3, -1), x.repeatInterleave(0, 0)]),
    row([any(7, 2)], (x) => [x.tensorSplit(3), x.tensorSplit(3, 1), x.tensorSplit([2, -2, 3, 9])]),
    row([any(2, 3, 4)], (x) => [x.T, x.ravel(), x.broadcastTo([2, -1, -1, -1])]),
    row([any(3), any(3)], (a, b) => [torch.hstack([a, b]), torch.vstack([a, b]), torch.dstack([a, b])]),
    row([any(3, 2), any(3, 2)], (a, b) => [torch.hstack([a, b]), torch.vstack([a, b]), torch.dstack([a, b])]),
    row([any(3), any(3, 2)], (a, b) => [torch.columnStack([a, b]), torch.blockDiag(a, b, a), torch.concat([a, a])]),
    row([any(3, 1), any(4)], (a, b) => torch.broadcastTensors(a, b)),
    row([any(2), any(3), any(4)], (a, b, c) => [torch.meshgrid(a, b), torch.meshgrid([a, b, c], { indexing: 'xy' })]),
  ]),

  ...withOptions({ accuracy: 'exact' }, [
    row([any(2, 3, 4, 5)], (x) => x.movedim([0, -1], [2, 0])),
    row([any(2, 6), any(3, 4)], (a, b) => [a.contiguous().viewAs(b), a.t().reshapeAs(b), a.newEmpty([2]).zero_()]),
    row([any(2), any(3)], (a, b) => [torch.cartesianProd(a, b), torch.cartesianProd(a)]),
    row([any(3, 3, 3)], (x) => x.clone().fillDiagonal_(-1)),
    row([any()], (x) => x.unfold(0, 1, 1)),
    row([any(3, 2), longs([2, 0, 3])], (x, counts) => x.repeatInterleave(counts, 0, { outputSize: 5 })),
    row([any(3, 2), longs([2, 0, 3])], (x, counts) => x.repeatInterleave(counts, 0), { reads: 'sync' }),
    row([any(3, 2), longs([2])], (x, counts) => x.repeatInterleaveAsync(counts), { reads: 'async' }),
    row([], () => [
      torch.trilIndices(3, 4),
      torch.triuIndices(4, 3, { offset: -1 }),
      torch.trilIndices(2, 2, { offset: -3 }),
    ]),

    // Writes to a view whose elements share places.
    ...withOptions({ gradients: false }, [
      row(
        [any(9), any(3, 4)],
        (x, y) => {
          const copy = x.clone();
          copy.unfold(0, 4, 2).add_(y);
          return copy;
        },
        { dtypes: ['float32', 'int64'] },
      ),
      row([any(2, 5), any(3, 3)], (x, y) => {
        const copy = x.clone();
        copy.unfold(1, 3, 1).copy_(y);
        return copy;
      }),
      row([any(4, 4)], (x) => {
        const copy = x.clone();
        copy.unfold(0, 2, 1).unfold(1, 2, 1).mul_(2);
        return copy;
      }),
    ]),
  ]),

  // A 16-bit sum that is rounded after each add stops at 256 or 2048.
  row(
    [constant(ONES(2, 2)), typed('int64', ONES(3000)), constant(ONES(3000, 2))],
    (x, index, source) => x.indexAdd(0, index, source),
    {
      dtypes: ['float16', 'bfloat16'],
    },
  ),
  row([], () => [torch.arange(0.5, 9.5, 2.5, { dtype: 'int64' }), torch.linspace(4.3, -3, 9, { dtype: 'int64' })]),
  ...FLOATS.map((dtype) =>
    row(
      [],
      () => {
        const { max, min, eps, tiny } = torch.finfo(dtype);
        return [max, min, eps, tiny].map((value) => torch.full([], value, { dtype }));
      },
      { accuracy: 'exact' },
    ),
  ),
  ...INTEGERS.map((dtype) =>
    row([], () => [torch.iinfo(dtype).min, torch.iinfo(dtype).max].map((value) => torch.full([], value, { dtype }))),
  ),
  row([any(4, 3)], (x) => x.trace(), { dtypes: NUMBERS }),
  ...FULL.map((dtype) =>
    row([], () => [
      torch.logspace(-1, 2, 5, { dtype }),
      torch.logspace(0, 3, 4, { base: 2, dtype }),
      ...[0, 1, 8].map((length) => torch.hannWindow(length, { dtype })),
      torch.hannWindow(5, { periodic: false, dtype }),
      torch.hammingWindow(6, { dtype }),
    ]),
  ),

  row([any(3)], (x) => x.tril(), { throws: 'ShapeError' }),
  row([any(3, 3)], (x) => x.diagonal(0, 1, -1), { throws: 'ShapeError' }),
  row([any(3, 3)], (x) => x.roll([1, 2], 0), { throws: 'ArgumentError' }),
  row([any(2), longs([3, -1])], (x, counts) => x.repeatInterleave(counts, 0, { outputSize: 2 }), {
    throws: 'ArgumentError',
  }),
  row([any(2), longs([3, 1])], (x, counts) => x.repeatInterleave(counts, 0, { outputSize: 2 }), {
    throws: 'ShapeError',
  }),
]);
