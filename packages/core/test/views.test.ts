import * as torch from '@sconce/core';
import { describe, expect, test } from 'vitest';
import { expectError, leaf, longs, useWatched } from './backends.js';

await useWatched();
const { ArgumentError, AutogradError } = torch;
const grid = () => torch.arange(6, { dtype: 'float32' }).view([2, 3]);

describe('views', () => {
  test('share their elements, and reshape copies only when it must', () => {
    const x = grid();
    x.t().select(0, 1).fill_(9);
    x.reshape([6]).select(0, 0).fill_(7);
    x.t().reshape([6]).zero_();
    x.split([2, 1], 1)[1].neg_();
    expect(x.flatten().tolist()).toEqual([7, 9, -2, 3, 9, -5]);
    expectError(() => x.t().view([6]), torch.ShapeError, 'Use reshape()');
  });

  test("have PyTorch's strides", () => {
    const x = torch.zeros([2, 3, 4]);
    expect(x.permute([2, 0, 1]).view([4, 6]).stride()).toEqual([1, 4]);
    expect(x.narrow(2, 1, 2).view([6, 2]).stride()).toEqual([4, 1]);
    expect(x.select(1, 2).storageOffset()).toBe(8);
    expect(x.narrow(1, 0, 1).expand([5, 2, 3, 4]).stride()).toEqual([0, 12, 0, 1]);
  });

  test('never keep an array that the caller passed in', () => {
    const x = grid();
    const makers = [
      (shape) => torch.zeros(shape),
      (shape) => torch.randn(shape),
      (shape) => torch.tensor([1, 2, 3, 4, 5, 6], { shape }),
      (shape) => x.view(shape),
      (shape) => x.reshape(shape),
      (shape) => x.expand(shape),
      (shape) => x.flatten().unflatten(0, shape),
      (shape) => x.asStrided(shape, [3, 1]),
      (shape) => x.unsqueeze(0).sumToSize(shape),
      (shape) => torch.ones([]).repeat(shape),
    ];
    for (const make of makers) {
      const shape = [2, 3];
      const result = make(shape);
      shape[0] = 1000;
      result.size().pop();
      expect(result.shape).toEqual([2, 3]);
    }
    const [w, dims] = [grid().requiresGrad_(), [1, 0]];
    const y = w.permute(dims);
    dims.reverse();
    y.backward(grid().t());
    expect(w.grad.tolist()).toEqual(grid().tolist());
  });

  test('cannot reach outside their storage', () => {
    expectError(() => grid().asStrided([4], [2]), torch.IndexError, 'reaches 7 elements into a storage of 6');
  });
});

describe('in-place ops', () => {
  test('refuse a target that repeats its elements, and an operand that overlaps part of it', () => {
    const x = torch.zeros([4]);
    expectError(() => x.expand([2, 4]).add_(1), ArgumentError, 'share one memory location');
    expectError(() => x.narrow(0, 1, 3).add_(x.narrow(0, 0, 3)), ArgumentError, 'overlaps');
  });

  test('read an operand from the same storage before they write', () => {
    const x = grid();
    x.narrow(1, 1, 2).add_(x.narrow(1, 0, 2));
    expect(x.flatten().tolist()).toEqual([0, 1, 3, 3, 7, 9]);
    const y = longs([1, 2, 0]);
    expect(y.scatter_(0, y, y).tolist()).toEqual([0, 1, 2]);
  });

  test('leave the target as it was when they throw', () => {
    const x = longs([1, 2]);
    expectError(() => x.add_(0.5), torch.DTypeError, 'cannot be stored');
    expectError(() => x.add_(longs([[1], [2]])), torch.ShapeError, 'does not fit');
    expectError(() => x.scatter_(0, longs([0, 2]), 9), torch.IndexError, 'got 2 at index 1');
    expectError(() => x.fmod_(longs([1, 0])), ArgumentError, 'division by zero');
    expect(x.tolist()).toEqual([1, 2]);
  });

  test('change a leaf, or a view of one, only inside noGrad', () => {
    const x = leaf([1, 2]);
    for (const write of [(t) => t.add_(1), (t) => t.uniform_(), (t) => t.indexPut_([longs([0])], 1)]) {
      expectError(() => write(x), AutogradError, 'leaf that requires gradients');
      expectError(() => write(x.view([2])), AutogradError, 'a view of a leaf');
    }
    torch.noGrad(() => x.select(0, 0).mul_(5));
    expect([x.tolist(), x.isLeaf]).toEqual([[5, 2], true]);
  });

  test('keep the old value for the gradient of the other operand', () => {
    const [x, w] = [leaf([2, 3]), leaf([5, 7])];
    x.clone().mul_(w).mul_(w).sum().backward();
    expect([x.grad.tolist(), w.grad.tolist()]).toEqual([
      [25, 49],
      [20, 42],
    ]);
  });

  test('through a view rewrite the history of the base and of its other views', () => {
    const [x, w] = [leaf([1, 2, 3]), leaf(10)];
    const base = x.clone();
    const earlier = base.narrow(0, 1, 2);
    base.narrow(0, 0, 2).mul_(w);
    earlier.sum().backward();
    expect([x.grad.tolist(), w.grad.item()]).toEqual([[0, 10, 1], 2]);
  });

  test('bring a constant buffer into the graph, and cut off what they overwrite', () => {
    const x = leaf([1, 2]);
    const buffer = torch.zeros([2, 2]);
    const whole = buffer.flatten();
    buffer.select(0, 1).copy_(x);
    buffer.select(1, 0).normal_();
    whole.sum().backward();
    expect(x.grad.tolist()).toEqual([0, 1]);
  });

  test("refuse a view made inside noGrad, but not an op's own result", () => {
    const [x, w] = [leaf([[1, 2]]).clone(), leaf(1)];
    const view = torch.noGrad(() => x.t());
    expectError(() => view.add_(w), AutogradError, 'a view made inside noGrad');
    for (const op of [() => x.repeat([2, 1]), () => x.max(1).values, () => x.matmul(torch.ones([2]))]) {
      expect(torch.noGrad(op).add_(w).requiresGrad).toBe(true);
    }
  });
});
