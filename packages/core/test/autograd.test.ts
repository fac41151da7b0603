import * as torch from '@sconce/core';
import { describe, expect, test } from 'vitest';
import { expectError, leaf, useWatched } from './backends.js';

const backend = await useWatched();
const { AutogradError, autograd } = torch;

describe('backward', () => {
  test('adds up the paths to a leaf, and accumulates across calls', () => {
    const x = leaf([1, 2]);
    x.mul(x).add(x).sum().backward();
    expect(x.grad.tolist()).toEqual([3, 5]);
    x.mul(10).backward(torch.tensor([1, 2]));
    expect(x.grad.tolist()).toEqual([13, 25]);
  });

  test('gives each leaf a gradient of its own, in its shape and dtype', () => {
    const [a, b] = [leaf([1, 2]), leaf([3, 4])];
    const wide = torch.tensor([5], { dtype: 'float64', requiresGrad: true });
    const gradient = torch.ones([2]);
    a.add(b).backward(gradient);
    a.grad.mul_(7);
    expect([b.grad.tolist(), gradient.tolist()]).toEqual([
      [1, 1],
      [1, 1],
    ]);
    a.mul(wide).sum().backward();
    expect([a.grad.dtype, wide.grad.dtype, wide.grad.tolist()]).toEqual(['float32', 'float64', [3]]);
  });

  test('runs twice only with retainGraph', () => {
    const x = leaf(3);
    const y = x.mul(x);
    y.backward({ retainGraph: true });
    y.backward();
    expect(x.grad.item()).toBe(12);
    expectError(() => y.backward(), AutogradError, 'retainGraph');
  });

  test('refuses an output with no graph, or with a missing or wrong gradient', () => {
    const y = leaf([1, 2]).neg();
    expectError(() => torch.ones([]).backward(), AutogradError, 'does not require gradients');
    expectError(() => y.backward(), AutogradError, 'needs its gradient given');
    expectError(() => y.backward(torch.ones([3])), torch.ShapeError, 'must have shape [2], got [3]');
  });

  test('notices a saved value that was changed, also through a detached view', () => {
    const y = leaf([1, 2]).exp();
    y.detach().select(0, 1).zero_();
    expectError(() => y.sum().backward({ retainGraph: true }), AutogradError, 'that exp needs was modified');
  });

  test('walks a graph that is 200,000 ops deep, and frees one', () => {
    const x = leaf(0);
    const chain = () => {
      let y = x.clone();
      for (let i = 0; i < 200_000; i++) {
        const next = y.add(1);
        y.dispose();
        y = next;
      }
      return y;
    };
    const before = backend.live.size;
    const y = chain();
    y.backward();
    expect([y.item(), x.grad.item()]).toEqual([200_000, 1]);
    y.dispose();
    expect(backend.live.size).toBe(before + 1);
  });

  test('takes an op with more outputs than a call can have arguments', () => {
    const x = torch.ones([150_000], { requiresGrad: true });
    torch.scope(() => x.unbind()[7].backward());
    expect(x.grad.nonzero().tolist()).toEqual([[7]]);
  });
});

describe('autograd.grad', () => {
  test('reaches inner tensors and leaves every grad alone', () => {
    const x = leaf(2);
    const inner = x.mul(3);
    const gradients = autograd.grad(inner.square(), [inner, x]);
    expect(gradients.map((gradient) => gradient.item())).toEqual([12, 36]);
    expect(x.grad).toBeUndefined();
  });

  test('gives derivatives of any order', () => {
    const x = leaf(2);
    let y = x.pow(4);
    const found = [];
    for (let order = 0; order < 4; order++) {
      [y] = autograd.grad(y, x, { createGraph: true });
      found.push(y.item());
    }
    expect(found).toEqual([32, 48, 48, 24]);
  });

  test('names an unused input', () => {
    const [x, unused] = [leaf(1), leaf(1)];
    expectError(() => autograd.grad(x.neg(), [x, unused]), AutogradError, 'do not depend on input 1');
    expect(autograd.grad(x.neg(), [x, unused], { allowUnused: true })[1]).toBeUndefined();
  });
});

describe('recording', () => {
  test('follows noGrad and enableGrad, and recovers from a throw', () => {
    const x = leaf(1);
    expect(torch.noGrad(() => x.neg()).requiresGrad).toBe(false);
    expect(torch.noGrad(() => torch.enableGrad(() => x.neg())).gradFn.name).toBe('neg');
    expect(() => torch.noGrad(() => x.view([2]))).toThrow(torch.ShapeError);
    expect(torch.isGradEnabled()).toBe(true);
    expectError(() => torch.noGrad(async () => x), torch.ArgumentError, 'must be synchronous');
  });

  test('stops at integers, comparisons and detach', () => {
    const x = leaf([1, 2]);
    for (const result of [x.long(), x.gt(0), x.argmax(), x.detach()]) expect(result.requiresGrad).toBe(false);
    expectError(() => x.long().requiresGrad_(), torch.DTypeError, 'only floating-point');
    expectError(() => x.neg().requiresGrad_(false), AutogradError, 'only a leaf');
  });

  test('checks an assigned grad', () => {
    const x = leaf([1, 2]);
    const set = (value) => () => Object.assign(x, { grad: value });
    expectError(set(torch.ones([3])), torch.ShapeError, 'expected shape [2]');
    expectError(set(torch.ones([2], { dtype: 'float64' })), torch.DTypeError, 'expected float32');
    expectError(set(0), torch.ArgumentError, 'must be a tensor');
    x.grad = torch.ones([2]);
    x.sum().backward();
    expect(x.grad.tolist()).toEqual([2, 2]);
    x.grad = null;
    expect(x.grad).toBeUndefined();
  });

  test("prod's derivatives are exact at zeros and infinities", () => {
    const x = leaf([0, 0, 5]);
    const [first] = autograd.grad(x.prod(), x, { createGraph: true });
    expect(autograd.grad(first.select(0, 0), x)[0].tolist()).toEqual([0, 5, 0]);
    const y = leaf([Infinity, 2]);
    expect(autograd.grad(y.prod(), y)[0].tolist()).toEqual([2, Infinity]);
  });
});
