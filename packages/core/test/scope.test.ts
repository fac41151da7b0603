import * as torch from '@sconce/core';
import { describe, expect, test } from 'vitest';
import { expectError, leaf, longs, useWatched } from './backends.js';

const backend = await useWatched();
const { FreedError } = torch;

/** How many more buffers are alive after `fn`. */
function growth(fn) {
  const before = backend.live.size;
  fn();
  return backend.live.size - before;
}

describe('scope', () => {
  test('frees all but what it returns, however that is nested', () => {
    let [dropped, result] = [];
    const one = () => torch.ones([1]);
    const grown = growth(() => {
      result = torch.scope(() => {
        dropped = one();
        const cycle = { list: [[one()]], map: new Map([['key', one()]]), set: new Set([one()]) };
        return Object.assign(cycle, { cycle });
      });
    });
    expect(grown).toBe(3);
    expect([result.list[0][0], result.map.get('key'), ...result.set].map((t) => t.item())).toEqual([1, 1, 1]);
    expectError(() => dropped.add(1), FreedError, 'at the end of its scope');
  });

  test('hands a result to the scope around it, unless it is kept', () => {
    let [inner, kept] = [];
    torch.scope(() => {
      inner = torch.scope(() => {
        kept = torch.keep(torch.ones([1]));
        return torch.ones([1]);
      });
      expect(inner.item()).toBe(1);
    });
    expect([inner.isDisposed, kept.isDisposed]).toEqual([true, false]);
  });

  test('frees on a throw, and refuses an async function', () => {
    const failing = () => torch.scope(() => torch.ones([2]).add(torch.ones([3])));
    expect(growth(() => expect(failing).toThrow(torch.ShapeError))).toBe(0);
    expectError(() => torch.scope(async () => 1), torch.ArgumentError, 'must be synchronous');
    expectError(() => torch.scope(() => Promise.resolve()), torch.ArgumentError, 'must be synchronous');
  });

  test("keeps a result's graph until the result is freed", () => {
    const x = leaf([1, 2]);
    const build = () => torch.scope(() => x.mul(2).square().select(0, 1));
    expect(growth(() => build().dispose())).toBe(0);
    build().backward();
    expect(x.grad.tolist()).toEqual([0, 16]);
  });

  test('leaves only the gradient behind a training step', () => {
    const w = torch.ones([3, 3], { requiresGrad: true });
    const step = () =>
      torch.scope(() => {
        w.grad = undefined;
        w.matmul(w)
          .relu_()
          .index([':', longs([0, 0])])
          .std()
          .backward();
      });
    expect([growth(step), growth(step), growth(step)]).toEqual([1, 0, 0]);
  });

  test('keeps the history of a write to an outer tensor', () => {
    const [x, total] = [leaf(3), torch.zeros([2])];
    torch.scope(() => void total.select(0, 0).add_(x.square()));
    total.sum().backward();
    expect(x.grad.item()).toBe(6);
  });
});

describe('dispose', () => {
  test('can be repeated, and spares views and saved values', () => {
    const x = leaf([1, 2]);
    const y = x.mul(3);
    const [view, loss] = [y.select(0, 1), y.square().sum()];
    y.dispose();
    y.dispose();
    loss.backward();
    expect([view.item(), x.grad.tolist()]).toEqual([6, [18, 36]]);
  });

  test('makes every use throw, with the reason', async () => {
    const [x, live] = [torch.ones([1]), torch.ones([1])];
    x.dispose();
    const uses = [
      ...['item', 'neg', 'zero_', 'sum', 'flatten', 'sort', 'max', 'unbind', 'nonzero', 'normal_'].map(
        (op) => () => x[op](),
      ),
      ...['add', 'copy_', 'dot', 'equal'].map((op) => () => live[op](x)),
      () => torch.cat([live, x]),
      () => live.indexPut_([0], x),
      () => torch.zerosLike(x),
      () => torch.keep(x),
    ];
    for (const use of uses) expectError(use, FreedError, 'by dispose()');
    await expect(x.read()).rejects.toThrow(FreedError);
  });

  test('runs at the end of a using block', () => {
    let escaped: torch.Tensor;
    {
      using x = torch.ones([1]);
      escaped = x;
    }
    expectError(() => escaped.item(), FreedError, '`using` block');
  });
});

describe('outside a scope', () => {
  const index = longs([1, 0]);
  const ops = {
    mean: (x) => x.mean(0),
    var: (x) => x.var(1),
    norm: (x) => x.norm(3),
    logsumexp: (x) => x.logsumexp(0),
    prod: (x) => x.prod(1),
    max: (x) => x.max(0),
    topk: (x) => x.topk(1, 0),
    cumsum: (x) => x.cumsum(0),
    stack: (x) => torch.stack([x, x], 1),
    flip: (x) => x.flip([0, 1]),
    repeat: (x) => x.repeat([2, 2]),
    indexAdd: (x) => x.indexAdd(0, index, x, { alpha: 2 }),
    index: (x) => x.index([index, index]),
    bernoulli: (x) => x.bernoulli(),
  };

  test.each(Object.entries(ops))('%s and its backward free their temporaries', (_name, op) => {
    const x = torch.rand([2, 2], { requiresGrad: true });
    const gradient = torch.scope(() => torch.onesLike(op(x).values ?? op(x)));
    const run = () => {
      const result = op(x);
      (result.values ?? result).backward(gradient);
      for (const tensor of result.values ? Object.values(result) : [result]) tensor.dispose();
      x.grad = undefined;
    };
    expect(growth(run)).toBe(0);
  });
});
