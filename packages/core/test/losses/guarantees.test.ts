import * as torch from '@sconce/core';
import { describe, expect, test } from 'vitest';
import { F, ints, leaf, useProbe } from './probe.js';

const random = (...shape) => torch.randn(shape, { requiresGrad: true });
const distance = (a, b) => a.double().sub(b).abs().max().item();
const values = (tensor) =>
  tensor
    .flatten()
    .tolist()
    .map((value) => value + 0);

// biome-ignore format: one case a line
const CALLS = {
  softmin: () => [[random(2, 3)], (x) => F.softmin(x, 1)],
  logSoftmax: () => [[random(2, 3)], (x) => F.logSoftmax(x, { dim: 0, dtype: 'float16' })],
  linear: () => [[random(2, 2, 3), random(4, 3), random(4)], F.linear],
  embedding: () => [[ints([1, 1, 0]), random(3, 2)], (i, w) => F.embedding(i, w, { paddingIdx: 0, maxNorm: 1, scaleGradByFreq: true })],
  nllLoss: () => [[random(2, 3), ints([2, -100]), torch.ones([3])], (x, t, weight) => F.nllLoss(x, t, { weight })],
  klDiv: () => [[random(2, 3), random(3)], (x, t) => F.klDiv(x, t, { logTarget: true, reduction: 'batchmean' })],
  ctcLoss: () => [[random(4, 2, 3), ints([1, 2, 1]), ints([4, 3]), ints([2, 1], 'uint8')], F.ctcLoss],
  adaptive: () => [[random(2, 3), ints([0, 3]), random(3, 3), random(2, 3), random(2, 2)], (x, t, head, ...tail) => {
    const { output, loss } = F.adaptiveLogSoftmaxWithLoss(x, t, head, [tail], [2]);
    output.dispose();
    return loss;
  }],
};

test.each(Object.keys(CALLS))('%s needs no synchronous read or float64, and frees what it makes', async (name) => {
  const counts = await useProbe({
    readSync: undefined,
    dtypes: ['float32', 'float16', 'int32', 'int64', 'uint8', 'bool'],
  });
  const [inputs, call] = CALLS[name]();
  const leaves = inputs.filter((input) => input.requiresGrad);
  const before = counts.live;
  const output = call(...inputs);
  const gradOutputs = torch.onesLike(output);
  const gradients = torch.autograd.grad(output, leaves, { gradOutputs });
  expect(gradients.map((gradient) => gradient.shape)).toEqual(leaves.map((input) => input.shape));
  for (const tensor of [output, gradOutputs, ...gradients]) tensor.dispose();
  expect(counts.live).toBe(before);
});

test('an instance of an options class stands for a plain object', async () => {
  await useProbe();
  class Options {
    toObject() {
      return { weight: undefined, reduction: 'none' };
    }
  }
  expect(F.nllLoss(torch.tensor([[-1, -2]]), ints([1]), new Options()).tolist()).toEqual([2]);
});

test('relu writes to its input only with inplace', async () => {
  await useProbe();
  const x = torch.tensor([-1, 2]);
  expect([F.relu(x).tolist(), x.tolist()].flat()).toEqual([0, 2, -1, 2]);
  expect(F.relu(x, { inplace: true })).toBe(x);
  expect(x.tolist()).toEqual([0, 2]);
});

test.each([false, true])('klDiv gives a ruled-out class no gradient, with logTarget %s', async (logTarget) => {
  await useProbe();
  const x = leaf([0, -Infinity, -3]);
  const target = leaf(logTarget ? [0, -Infinity, -Infinity] : [1, 0, 0]);
  const loss = F.klDiv(x, target, { logTarget, reduction: 'sum' });
  loss.backward();
  expect([values(loss), values(x.grad), values(target.grad)]).toEqual([[0], [-1, 0, 0], [1, 0, 0]]);
});

test('float16 means hold where their sums would overflow', async () => {
  await useProbe();
  const count = 2 ** 17;
  const x = torch.full([count, 1], -2, { dtype: 'float16', requiresGrad: true });
  const loss = F.nllLoss(x, torch.zeros([count], { dtype: 'int32' }));
  loss.backward();
  expect([loss.item(), x.grad.min().item(), x.grad.max().item()]).toEqual([2, -1 / count, -1 / count]);
  for (const reduction of ['mean', 'batchmean']) expect(F.klDiv(x, torch.onesLike(x), { reduction }).item()).toBe(2);
});

describe('ctcLoss', () => {
  const run = (logProbs, ...rest) => {
    const x = logProbs.detach().requiresGrad_();
    const loss = F.ctcLoss(x, ...rest);
    loss.backward();
    return [loss, x.grad];
  };

  test('keeps float32 accuracy over thousands of sharp frames', async () => {
    await useProbe();
    const x = torch.randn([3000, 4]).mul(30).logSoftmax(1);
    const rest = [torch.randint(1, 4, [12]), 3000, 12, { reduction: 'sum' }];
    const [[loss, gradient], [exactLoss, exactGradient]] = [run(x, ...rest), run(x.double(), ...rest)];
    expect(exactLoss.item()).toBeGreaterThan(10_000);
    expect(loss.item() / exactLoss.item()).toBeCloseTo(1, 6);
    expect(distance(gradient, exactGradient)).toBeLessThan(1e-5);
  });

  test('ignores whatever the padding holds', async () => {
    await useProbe();
    const x = torch.randn([3, 1, 3]).logSoftmax(2);
    const [loss, gradient] = run(x, ints([[2]]), [3], [1]);
    const padded = torch.cat([x, torch.tensor([[[Number.NaN, Infinity, -Infinity]]])]);
    const [paddedLoss, paddedGradient] = run(padded, ints([[2, -7, 99]]), ints([3]), ints([1]));
    expect(paddedLoss.item()).toBe(loss.item());
    expect(values(paddedGradient)).toEqual([...values(gradient), 0, 0, 0]);
  });

  test('has the derivative of its own value, also with a blank inside the target', async () => {
    await useProbe();
    const x = torch.randn([5, 3], { dtype: 'float64' });
    const direction = torch.randn([5, 3], { dtype: 'float64' });
    const rest = [ints([1, 0, 0]), 5, 3];
    const at = (step) => F.ctcLoss(x.add(direction.mul(step)), ...rest).item();
    expect(
      run(x, ...rest)[1]
        .mul(direction)
        .sum()
        .item(),
    ).toBeCloseTo((at(1e-6) - at(-1e-6)) / 2e-6, 7);
  });

  test("hands a forward kernel's context to the backward kernel, and then releases it", async () => {
    const events = [];
    const context = { release: () => events.push('released') };
    await useProbe({
      kernels: {
        _ctc_loss: () => ({ outputs: [{ buffer: new Float32Array(1) }], context }),
        _ctc_loss_backward: (_inputs, attrs) => void events.push(attrs.context),
      },
    });
    run(torch.zeros([2, 3]), ints([1]), 2, 1);
    expect(events).toEqual([context, 'released']);
  });
});

describe('adaptive softmax', () => {
  test('never holds the logits of the whole batch', async () => {
    const counts = await useProbe();
    const [batch, classes] = [256, 2 ** 14];
    const [x, head, tail] = [torch.zeros([batch, 1]), torch.zeros([2, 1]), [torch.zeros([1, 1]), random(classes, 1)]];
    const { loss } = F.adaptiveLogSoftmaxWithLoss(x, torch.randint(1, classes, [batch]), head, [tail], [1]);
    expect(loss.item()).toBeCloseTo(Math.log(2 * classes), 5);
    expect(counts.peak).toBeLessThan(batch * classes);
    expect(counts.largest).toBeLessThanOrEqual(2 ** 20);
  });

  test('gives zero gradients to a cluster that no target hits, whatever its logits are', async () => {
    await useProbe();
    const tail = [leaf([[1, 1]]), leaf([[Infinity], [Number.NaN]])];
    const x = random(2, 2);
    F.adaptiveLogSoftmaxWithLoss(x, ints([0, 1]), random(3, 2), [tail], [2]).loss.backward();
    expect(tail.flatMap((weight) => values(weight.grad))).toEqual([0, 0, 0, 0]);
    expect(values(x.grad).every(Number.isFinite)).toBe(true);
  });
});
