import { cpu } from '@sconce/backend-cpu';
import { libtorch } from '@sconce/backend-libtorch';
import * as torch from '@sconce/core';
import { beforeAll, expect, test, vi } from 'vitest';
import { Aten } from '../src/aten.js';
import { describeNative, device } from './support.js';

const F = torch.nn.functional;

test('options are checked', () => {
  expect(libtorch().name).toBe('libtorch');
  expect(libtorch({ device: 'cuda:0' }).name).toBe('libtorch:cuda:0');
  expect(libtorch({ threads: 3 })).toBe(libtorch({ threads: 3 }));
  expect(() => libtorch({ threads: 0 })).toThrow('threads must be an integer of at least 1');
  expect(() => libtorch({ device: 0 })).toThrow("device must be a name such as 'cuda:0'");
  expect(() => libtorch({ devices: 'cpu' })).toThrow("Did you mean 'device'?");
});

/** The ATen operators that `fn` calls. */
function operatorsOf(fn) {
  const spy = vi.spyOn(Aten.prototype, 'invoke');
  try {
    fn();
    return spy.mock.calls.map(([name]) => name);
  } finally {
    spy.mockRestore();
  }
}

describeNative('backend-libtorch', () => {
  beforeAll(() => torch.use(libtorch({ device })));

  test.each(['cuda:63', 'gpu', 'meta', ''])('the device "%s" is refused by name', async (name) => {
    await expect(torch.registerBackend(libtorch({ device: name }))).rejects.toThrow(`cannot use the device '${name}'`);
  });

  test('the thread count can be set', async () => {
    const backend = libtorch({ device, threads: 1 });
    await backend.start();
    expect(backend.description).toMatch(/^LibTorch \d+\.\d+\.\d+ on .*, 1 thread$/);
  });

  test('a training step is one ATen kernel for each op, and views call nothing', () => {
    const model = new torch.nn.Sequential(new torch.nn.Linear(4, 3), new torch.nn.ReLU(), new torch.nn.LogSoftmax(1));
    const adam = new torch.optim.Adam(model.parameters());
    const [x, y] = [torch.randn([5, 4]), torch.randint(0, 3, [5])];
    const step = () => {
      adam.zeroGrad();
      F.nllLoss(model.forward(x), y).backward();
      adam.step();
    };
    step();
    expect(operatorsOf(step).join(' ')).toBe(
      'addmm.out clamp_min.out _log_softmax.out nll_loss_forward.output fill_.Scalar nll_loss_backward.grad_input ' +
        '_log_softmax_backward_data.out threshold_backward.grad_input mm.out sum.IntList_out _fused_adam_ _fused_adam_',
    );
    expect(operatorsOf(() => x.t().unsqueeze(0).expand([2, 4, 5]).select(1, 2).narrow(1, 1, 2))).toEqual([]);
  });

  test('a bad index never reaches the kernel, and leaves the target as it was', () => {
    const target = torch.zeros([3, 2]);
    const uses = [
      (index) => target.indexAdd_(0, index, torch.ones([index.numel(), 2])),
      (index) => target.indexSelect(0, index),
      (index) => F.nllLoss(torch.zeros([index.numel(), 3]), index),
      (index) => F.ctcLoss(torch.zeros([2000, 1, 3]), index, [2000], [index.numel()]),
    ];
    for (const count of [2, 900]) {
      const index = torch.tensor([...Array(count).fill(1), 3], { dtype: 'int64' });
      for (const use of uses) {
        const called = operatorsOf(() => expect(() => use(index)).toThrow(`[0, 3), got 3 at index ${count}`));
        expect(called.filter((name) => /index|nll|ctc/.test(name))).toEqual([]);
      }
    }
    expect(target.abs().sum().item()).toBe(0);
  });

  test('the lowest integer over -1 does not trap', () => {
    for (const [dtype, lowest] of [
      ['int32', -(2n ** 31n)],
      ['int64', -(2n ** 63n)],
    ]) {
      const [a, b] = [[lowest], [-1n]].map((data) => torch.tensor(data, { dtype }));
      expect(a.div(b, { roundingMode: 'trunc' }).equal(a)).toBe(true);
      expect(a.fmod(b).item()).toBe(0);
    }
  });

  test('an operand can be the target, with another stride for a dim of size 1', () => {
    for (const dtype of ['float32', 'int64']) {
      const x = torch.tensor([[[1], [2], [3]]], { dtype });
      const alias = x.transpose(0, 2);
      expect(alias.strides).not.toEqual(x.strides);
      expect(x.add_(alias).copy_(alias).mul_(alias).flatten().tolist()).toEqual([4, 16, 36]);
    }
  });

  test('operators with two outputs leave the heap intact', () => {
    for (let i = 0; i < 3000; i++) {
      torch.scope(() => {
        const classes = 2 + (i % 7);
        const x = torch
          .arange(classes * 3)
          .float()
          .view([classes, 3])
          .t();
        const weight = torch.ones([2 * classes]).asStrided([classes], [2]);
        const target = torch.tensor([0, 1, 1], { dtype: 'int64' });
        expect(F.nllLoss(x, target, { weight, reduction: 'sum' }).item()).toBe(-9);
        expect(x.argsort(1).select(0, 2).tolist()).toEqual([...Array(classes).keys()]);
      });
    }
  });

  test('off the CPU, integer matrices are multiplied without the kernels that CUDA lacks', () => {
    const spy = vi.spyOn(Aten.prototype, 'invoke');
    torch.ones([1]);
    const [aten] = spy.mock.contexts;
    spy.mockRestore();
    for (const dtype of ['uint8', 'int8', 'int16', 'int32', 'int64']) {
      const [a, b] = [torch.randint(0, 99, [2, 3, 4]).to(dtype), torch.randint(0, 99, [5, 4]).to(dtype).t()];
      const multiply = () => [a.matmul(b.expand([2, 4, 5])), b.select(0, 1).addmm(a.select(0, 1), b)];
      const expected = multiply().map((result) => result.tolist());
      const { isCpu } = aten;
      aten.isCpu = false;
      try {
        expect(multiply().map((result) => result.tolist())).toEqual(expected);
        expect(operatorsOf(multiply).filter((name) => name.includes('mm'))).toEqual([]);
      } finally {
        aten.isCpu = isCpu;
      }
    }
  });

  test('data is copied in both directions', async () => {
    const data = new Float32Array([1, 2]);
    const x = torch.tensor(data);
    data[0] = 9;
    const host = await x.read();
    host.data[1] = 9;
    x.add_(1);
    expect([[...host.data], x.tolist()]).toEqual([
      [1, 9],
      [2, 3],
    ]);
  });

  test('modules move to backend-cpu and back', async () => {
    await torch.registerBackend(cpu());
    const [model, x] = [new torch.nn.Linear(3, 2), torch.randn([4, 3])];
    const expected = model.forward(x);
    expect(model.to('cpu').forward(x.to('cpu')).allclose(expected.to('cpu'), { atol: 1e-6 })).toBe(true);
    expect(model.to(x.device).forward(x).equal(expected)).toBe(true);
  });
});
