import * as torch from '@sconce/core';
import { describe, expect, test } from 'vitest';
import { expectError, leaf, useWatched, valuesOf, watchedBackend } from './backends.js';

const backend = await useWatched();
await torch.registerBackend(watchedBackend('remote', { sync: false }));
const { ArgumentError, AutogradError, DeviceError, DTypeError, autograd, nn } = torch;
const doubles = (data) => torch.tensor(data, { dtype: 'float64', requiresGrad: true });

describe('hooks', () => {
  test('run in order on the summed gradient, can replace it, and can be removed', () => {
    const x = leaf([1, 2]);
    const y = x.mul(3);
    const seen = [];
    y.registerHook((grad) => grad.mul(2));
    const handle = y.registerHook((grad) => seen.push(grad));
    const total = y.add(y).sum();
    total.backward({ retainGraph: true });
    handle.remove();
    total.backward();
    expect([seen.map((grad) => grad.tolist()), x.grad.tolist()]).toEqual([[[4, 4]], [24, 24]]);
  });

  test('of a leaf see each gradient before it is added, and outlast a move', () => {
    const layer = new nn.Linear(1, 1, { bias: false });
    const seen = [];
    layer.weight.registerHook((grad) => seen.push(grad));
    layer.weight.registerPostAccumulateGradHook((weight) => seen.push(weight.grad.clone()));
    layer.to('float64');
    for (const value of [2, 3])
      layer
        .forward(doubles([value]))
        .sum()
        .backward();
    expect(seen.map((grad) => grad.item())).toEqual([2, 2, 3, 5]);
  });

  test('refuse a wrong result, and a tensor with no gradient', () => {
    const x = leaf([1, 2]);
    x.registerHook((grad) => grad.sum());
    expectError(() => x.sum().backward(), AutogradError, "given float32 [2] on 'cpu', and returned float32 []");
    expectError(() => torch.ones([1]).registerHook(() => {}), AutogradError, 'does not require gradients');
    expectError(() => x.mul(2).registerPostAccumulateGradHook(() => {}), AutogradError, 'must be a leaf');
  });
});

test('retainGrad follows a tensor through an in-place op, and a hook stays with the old value', () => {
  const x = leaf([1, 2]);
  const y = x.mul(2);
  const before = [];
  y.retainGrad();
  y.registerHook((grad) => before.push(grad));
  y.mul_(5).sum().backward();
  expect([y.retainsGrad, x.retainsGrad]).toEqual([true, false]);
  expect([y.grad, before[0], x.grad].map((grad) => grad.tolist()[0])).toEqual([1, 5, 10]);
});

test('backward accumulates only into its inputs', () => {
  const [a, b] = [leaf(2), leaf(3)];
  const middle = a.mul(b);
  middle.mul(middle).backward({ inputs: [a, middle] });
  expect([a.grad.item(), middle.grad.item(), b.grad]).toEqual([36, 12, undefined]);
  expectError(() => a.mul(b).backward({ inputs: [] }), ArgumentError, 'must not be empty');
});

test('data, detach_ and JSON', async () => {
  const x = leaf([1, 2]);
  x.data.mul_(2);
  const y = x.mul(x);
  x.data = torch.tensor([5, 6]);
  y.sum().backward();
  expect([x.requiresGrad, x.grad.tolist(), JSON.stringify({ x })]).toEqual([true, [4, 8], '{"x":[5,6]}']);
  x.data = torch.ones([3]);
  expect(x.grad).toBeUndefined();
  expectError(() => Object.assign(y, { data: x }), AutogradError, 'only a leaf');
  expectError(() => y.select(0, 0).detach_(), AutogradError, 'a view cannot');
  expect(y.detach_().requiresGrad).toBe(false);
  const remote = torch.tensor([7], { dtype: 'int64', device: 'remote' });
  expectError(() => JSON.stringify(remote), DeviceError, 'read()');
  expect(JSON.stringify(await remote.read())).toBe('[7]');
});

test('setGradEnabled and inferenceMode', () => {
  const records = () => leaf(1).mul(2).requiresGrad;
  expect([torch.setGradEnabled(false, records), torch.inferenceMode(records)]).toEqual([false, false]);
  expect(torch.noGrad(() => torch.setGradEnabled(true, records))).toBe(true);
});

/** `scale * x^3`, `exp(x)` and the position of the largest element. */
class Several extends autograd.Function {
  static forward(ctx, x, scale) {
    const exp = x.exp();
    ctx.saveForBackward(x, exp);
    ctx.scale = scale;
    return [x.pow(3).mul(scale), exp, x.argmax()];
  }
  static backward(ctx, cubeGrad, expGrad) {
    const [x, exp] = ctx.savedTensors;
    return [
      cubeGrad
        .mul(x.pow(2))
        .mul(3 * ctx.scale)
        .add(expGrad.mul(exp)),
      undefined,
    ];
  }
}

function define(forward, backward) {
  return class Custom extends autograd.Function {
    static forward = forward;
    static backward = backward;
  };
}

describe('a custom function', () => {
  test('has derivatives of first and second order, for each output', () => {
    const fn = (x) => Several.apply(x, 2);
    expect(fn(doubles([1, 2])).map((output) => output.gradFn?.name)).toEqual(['Several', 'Several', undefined]);
    expect(autograd.gradcheck(fn, doubles([0.5, -1]))).toBe(true);
    expect(autograd.gradgradcheck(fn, doubles([0.5, -1]))).toBe(true);
  });

  test('frees all that it made, and keeps what its context holds past a scope', () => {
    const Masked = define(
      (ctx, x) => x.mul(Object.assign(ctx, { mask: x.gt(0) }).mask),
      (ctx, grad) => grad.mul(ctx.mask),
    );
    const x = leaf([1, -1]);
    const loss = () => Masked.apply(Several.apply(x, 1)[0]).sum();
    torch.scope(loss).backward();
    expect(x.grad.tolist()).toEqual([3, 0]);
    const before = backend.live.size;
    torch.scope(() => loss().backward());
    expect(backend.live.size).toBe(before);
  });

  test('knows what needs a gradient, and can mark outputs and decline zeros', () => {
    const seen = [];
    const Split = define(
      (ctx, a, b) => {
        const outputs = [a.mul(b), a.add(b), a.sub(b)];
        ctx.markNonDifferentiable(outputs[2]);
        ctx.setMaterializeGrads(false);
        return outputs;
      },
      (ctx, ...grads) => {
        seen.push(
          ctx.needsInputGrad,
          grads.map((grad) => grad?.item()),
        );
        return [grads[1], null];
      },
    );
    const [, sum, difference] = Split.apply(leaf(1), torch.tensor(2));
    sum.backward();
    expect([difference.requiresGrad, ...seen]).toEqual([false, [true, false], [undefined, 1, undefined]]);
  });

  test('can return its input, whose history and elements stay its own', () => {
    const Reverse = define(
      (_ctx, x) => x,
      (_ctx, grad) => grad.neg(),
    );
    const x = leaf([1, 2]);
    Reverse.apply(x).mul_(3).sum().backward();
    expect([x.isLeaf, x.tolist(), x.grad.tolist()]).toEqual([true, [1, 2], [-3, -3]]);
  });

  test('can write to an input, or to a view', () => {
    const Exp = define(
      (ctx, x) => {
        ctx.markDirty(x.exp_());
        ctx.saveForBackward(x);
        return x;
      },
      (ctx, grad) => grad.mul(ctx.savedTensors[0]),
    );
    for (const part of [(y) => y, (y) => y.narrow(0, 1, 1)]) {
      const fn = (x) => {
        const y = x.mul(2);
        const target = part(y);
        expect(Exp.apply(target)).toBe(target);
        return y;
      };
      expect([autograd.gradcheck(fn, doubles([0.1, 0.2])), autograd.gradgradcheck(fn, doubles([0.1, 0.2]))]).toEqual([
        true,
        true,
      ]);
    }
    expectError(() => Exp.apply(leaf(1)), AutogradError, 'a leaf that requires gradients');
  });

  test.each([
    [(grad) => grad, 'Custom.backward: expected 2 gradients'],
    [(grad) => [grad, grad], 'argument 1 is not a tensor'],
    [(grad) => [grad.sum(), undefined], "gradient 0 must have shape [2] on 'cpu', got []"],
  ])('refuses wrong gradients', (backward, message) => {
    const Wrong = define(
      (_ctx, x) => x.mul(2),
      (_ctx, grad) => backward(grad),
    );
    expectError(
      () =>
        Wrong.apply(leaf([1, 2]), 3)
          .sum()
          .backward(),
      AutogradError,
      message,
    );
  });

  test('notices a saved tensor that has changed', () => {
    const [cube, exp] = Several.apply(leaf(1), 1);
    exp.add_(1);
    expectError(() => cube.backward(), AutogradError, 'that Several needs was modified');
  });
});

describe('gradcheck', () => {
  const Wrong = define(
    (_ctx, x) => x.mul(2),
    (_ctx, grad) => grad.mul(3),
  );
  const wrong = (x) => Wrong.apply(x);

  test('names a wrong derivative, and leaves the inputs as they were', () => {
    const x = doubles([0.1, 0.7]);
    expectError(
      () => autograd.gradcheck(wrong, x),
      AutogradError,
      'output 0, element 0, by input 0, element 0, is 3 from backward',
    );
    expect(autograd.gradcheck(wrong, [x], { raiseException: false })).toBe(false);
    expect(autograd.gradcheck((x) => x.detach().mul(2), x, { raiseException: false })).toBe(false);
    expect([x.tolist(), x.grad]).toEqual([[0.1, 0.7], undefined]);
    expectError(() => autograd.gradcheck(wrong, x.detach()), ArgumentError, 'must require gradients');
    expectError(() => autograd.gradcheck(wrong, x.to('float16')), DTypeError, 'float64 or float32');
  });

  test('sees a wrong second derivative, and parameters that the function captures', () => {
    const Square = define(
      (ctx, x) => Object.assign(ctx, { x: x.detach() }).x.pow(2),
      (ctx, grad) => grad.mul(ctx.x).mul(2),
    );
    const x = doubles([1, 2]);
    const square = () => Square.apply(x);
    expect([autograd.gradcheck(square, x), autograd.gradgradcheck(square, x, { raiseException: false })]).toEqual([
      true,
      false,
    ]);
  });

  test('has async twins for float32 on a device that cannot read at once', async () => {
    const [a, b] = [[[1, 2]], [[0.3], [-0.4]]].map((data) =>
      torch.tensor(data, { device: 'remote', requiresGrad: true }),
    );
    const fn = (a, b) => a.matmul(b).tanh();
    expectError(() => autograd.gradcheck(fn, [a, b]), DeviceError, 'gradcheckAsync()');
    expect([await autograd.gradcheckAsync(fn, [a, b]), await autograd.gradgradcheckAsync(fn, [a, b])]).toEqual([
      true,
      true,
    ]);
    await expect(autograd.gradcheckAsync(wrong, a)).rejects.toThrow(AutogradError);
  });
});

test('anomaly detection names the op and where it was called, and changes no gradient', async () => {
  const culprit = (x) => x.sqrt();
  const run = (x) => culprit(x).mul(0).sum().backward();
  expect(() => autograd.detectAnomaly(() => run(leaf([0])))).toThrow(
    /sqrt gave NaN in the gradient of its input 0.*at culprit/s,
  );
  expect(autograd.isAnomalyEnabled()).toBe(false);
  const x = torch.tensor([4, 0], { device: 'remote', requiresGrad: true });
  autograd.detectAnomaly(() => culprit(x).sum().backward());
  expect(await valuesOf(x.grad)).toEqual([0.25, Infinity]);
  expect(() => autograd.detectAnomaly(() => culprit(leaf(1)).add_(1).backward())).toThrow(/in-place op.*at culprit/s);
});
