import * as torch from '@sconce/core';
import { expect, test } from 'vitest';
import { expectError, leaf, useWatched } from './backends.js';

const backend = await useWatched();
const { AutogradError, FreedError, autograd, nn } = torch;
const { checkpoint, checkpointSequential } = torch.utils;
const direct = (fn, ...args) => fn(...args);

function deep(x) {
  for (let i = 0; i < 20; i++) x = x.sin();
  return x;
}

test.each([
  ['outside a scope', (fn) => fn()],
  ['in a scope', torch.scope],
])('keeps no intermediate value %s', (_, around) => {
  const x = leaf([1, 2]);
  const before = backend.live.size;
  around(() => {
    const y = checkpoint(deep, x);
    expect(backend.live.size - before).toBe(1);
    const gradient = torch.ones([2]);
    y.backward({ gradient, retainGraph: true });
    expect(backend.live.size - before).toBe(3);
    y.backward(gradient);
    expect(backend.live.size - before).toBe(3);
    expectError(() => y.backward(gradient), AutogradError, 'retainGraph');
  });
});

test('frees its arguments with its result, and an outer one drops those of an inner one', () => {
  const x = leaf([1, 2]);
  const before = backend.live.size;
  const y = torch.scope(() => checkpoint((a) => checkpoint(deep, checkpoint(deep, a.cos())), x.mul(2)));
  expect(backend.live.size - before).toBe(2);
  y.dispose();
  expect(backend.live.size).toBe(before);
});

test('replays random numbers and autocast, and leaves the generators where they were', () => {
  const run = (wrap) => {
    torch.manualSeed(1);
    const generator = new torch.Generator(2);
    const weight = torch.randn([3, 3], { requiresGrad: true });
    const noisy = (x, factor) =>
      x
        .matmul(weight)
        .mul(torch.rand([3]))
        .mul(torch.rand([3], { generator }))
        .mul(factor)
        .tanh();
    const twice = (x) => wrap(noisy, wrap(noisy, x, 2), 3);
    const y = torch.autocast('bfloat16', () => wrap(twice, torch.ones([2, 3])));
    const between = torch.rand([1]);
    y.sum().backward();
    return [y, weight.grad, between, torch.rand([1]), torch.rand([1], { generator })].map((x) => x.tolist());
  };
  expect(run(checkpoint)).toEqual(run(direct));
});

test('has second derivatives, and takes any results', () => {
  const fn = (x) => checkpoint((a) => ({ first: deep(a).mul_(a), second: a.exp() }), x.mul(2));
  const x = torch.tensor([0.3, 0.4], { dtype: 'float64', requiresGrad: true });
  expect([autograd.gradcheck(fn, x), autograd.gradgradcheck(fn, x)]).toEqual([true, true]);
});

test('what the function captured outlives a scope until backward', () => {
  const x = leaf(2);
  const y = torch.scope(() => {
    const factor = torch.tensor(3);
    return checkpoint((a) => a.mul(factor).pow(2), x);
  });
  y.backward();
  expect(x.grad.item()).toBe(36);
});

test('refuses to compute something else the second time', () => {
  const [x, bias] = [leaf(1), leaf(2)];
  const shifted = checkpoint((a) => a.add(bias).sin(), x);
  torch.noGrad(() => bias.add_(1));
  expectError(() => shifted.backward(), AutogradError, 'reads was since modified');
  const captured = x.mul(2);
  expectError(() => checkpoint(() => captured.add_(1).sin()).backward(), AutogradError, 'reads was since modified');
  let calls = 0;
  const fickle = checkpoint((a) => (calls++ ? a.cos() : a.sin()), x);
  expectError(() => fickle.backward(), AutogradError, 'sin(float32 []) at first, and now cos(float32 [])');
  const escaped = [];
  checkpoint((a) => escaped.push(a.exp()), x);
  expectError(() => escaped[0].item(), FreedError, 'checkpointed function');
});

test('checkpointSequential gives the gradients of the whole', () => {
  const model = new nn.Sequential(...Array.from({ length: 5 }, () => new nn.Linear(2, 2)));
  const gradients = (y) => autograd.grad(y.sum(), model.parameters()).map((grad) => grad.tolist());
  const x = torch.randn([3, 2]);
  expect(gradients(checkpointSequential(model, 2, x))).toEqual(gradients(model.forward(x)));
});
