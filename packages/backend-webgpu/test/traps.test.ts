// The ways in which WebGPU differs from a CPU, on a device that has only the default limits.
import { cpu } from '@sconce/backend-cpu';
import { webgpu } from '@sconce/backend-webgpu';
import * as torch from '@sconce/core';
import { buildProgram } from '@sconce/core/backend';
import { beforeAll, describe, expect, test, vi } from 'vitest';
import { expectSame } from '../../backend-cpu/test/support.js';
import { findGpu } from '../src/gpu/node.js';
import { describeGpu } from './support.js';

const F = torch.nn.functional;
const list = async (tensor) => (await tensor.read()).tolist();
const plainDevice = async () => (await (await findGpu()).requestAdapter()).requestDevice();

async function useFresh(options = {}) {
  const backend = webgpu({ device: await plainDevice(), ...options });
  await torch.use(backend);
  return backend;
}

/** Expects `fn` to give the same on the GPU as on backend-cpu. */
async function agrees(fn, tolerance = 0) {
  const [actual, expected] = ['webgpu', 'cpu'].map((device) => [fn(device)].flat());
  for (const [i, result] of expected.entries()) await expectSame(actual[i], result, tolerance, `result ${i}`);
}

describeGpu('backend-webgpu', () => {
  beforeAll(() => torch.registerBackend(cpu()));

  describe('values', () => {
    let backend = webgpu();
    beforeAll(async () => {
      backend = await useFresh();
    });

    test('infinities and NaN are made, tested and passed on', () =>
      agrees((device) => {
        const x = torch.tensor([Infinity, -Infinity, Number.NaN, 0, 1], { device });
        return [
          x.isnan(),
          x.isinf(),
          x.ne(x),
          x.mul(0),
          x.sub(x),
          x.maximum(0),
          x.amax(),
          x.argmin(),
          x.relu(),
          x.maskedFill(x.eq(1), -Infinity),
        ];
      }));

    test('tanh holds for large inputs, and pow for negative bases', () =>
      agrees((device) => {
        const x = torch.tensor([44, -45, 100, 1e30, -2, -1.5], { device });
        return [x.tanh(), x.pow(torch.tensor([2, 3, 1, 0, -3, 0.5], { device }))];
      }, 1e-6));

    test('one buffer can be read and written', () =>
      agrees((device) => {
        const x = torch.arange(12, { device }).float().view([3, 4]);
        x.add_(x).select(0, 0).mul_(x.select(0, 2));
        return x;
      }));

    test('float64 is refused, int64 is exact, and 8-bit integers wrap', async () => {
      expect(() => torch.ones([1], { dtype: 'float64' })).toThrow("device 'webgpu' has no float64");
      const big = torch.tensor([2n ** 62n + 1n, -(2n ** 40n) - 3n]);
      expect([...(await big.add(1).mul(-1).read()).data]).toEqual([-(2n ** 62n) - 2n, 2n ** 40n + 2n]);
      expect(await list(torch.tensor([127], { dtype: 'int8' }).add(2))).toEqual([-127]);
    });

    test.each(['float32', 'float16', 'int64', 'uint8'])('colliding adds of %s all count', (dtype) =>
      agrees((device) => {
        const index = torch.arange(3000, { device }).remainder(3);
        return torch
          .zeros([3], { dtype, device })
          .scatterAdd(0, index, torch.full([3000], dtype === 'int64' ? -1 : 1, { dtype, device }));
      }),
    );

    test('of colliding int64 writes, one wins whole', async () => {
      const source = torch.arange(4000).remainder(2).mul(3).sub(2);
      const [value] = await list(
        torch.zeros([1], { dtype: 'int64' }).scatter(0, torch.zeros([4000], { dtype: 'int64' }), source),
      );
      expect([-2, 1]).toContain(value);
    });

    test('work past 65,535 workgroups is split', async () => {
      const count = 65_535 * 64 + 1000;
      expect(await list(torch.ones([count]).add(1).narrow(0, -2000, 2000).sum())).toBe(4000);
    });

    test('an op can have more operands than there are bindings', async () => {
      const count = backend.device.limits.maxStorageBuffersPerShaderStage + 3;
      const dtypes = Array.from({ length: count }, (_, i) => ['float32', 'int64'][i % 2]);
      const inputs = dtypes.map((dtype, i) => torch.tensor([0, i, 2 * i], { dtype }).narrow(0, 1, 2));
      const program = buildProgram('total', { inputs: dtypes, scalars: [], outputs: ['float32'] }, (values) => [
        values.map((value) => value.cast('float32')).reduce((a, b) => a.add(b)),
      ]);
      const output = torch.zeros([2]);
      backend.map({ kind: 'map', program, inputs, scalars: [], outputs: [output] });
      expect(await list(output)).toEqual([(count * (count - 1)) / 2, count * (count - 1)]);
    });

    test('a tensor past the binding size is refused at once', () => {
      expect(() => torch.zeros([2 ** 25 + 1])).toThrow(
        '134217732 bytes is more than the 134217728 that this device can bind',
      );
    });

    test('a bad index rejects just the reads that depend on it', async () => {
      const x = torch.ones([3, 2]);
      const bad = F.nllLoss(x, torch.tensor([0, 5, 1], { dtype: 'int64' }));
      const [derived, other] = [bad.add(1), x.sum()];
      await expect(derived.read()).rejects.toThrow('nllLoss: target must be in [0, 2), got 5 at index 1');
      await expect(bad.mul(2).read()).rejects.toThrow(torch.IndexError);
      expect(await list(other)).toBe(6);
      expect(await list(bad.fill_(2))).toBe(2);
    });

    test('a tensor can wrap and expose a GPUBuffer', async () => {
      const { device } = backend;
      const buffer = device.createBuffer({ size: 16, usage: 128 | 4 | 8 });
      device.queue.writeBuffer(buffer, 0, new Float32Array([1, 2, 3, 4]));
      torch.scope(() => backend.wrap(buffer, [2, 2]).mul_(10).shape);
      const row = backend.wrap(buffer, [2, 2]).add(1).select(0, 1);
      const exposed = backend.expose(row);
      const encoder = device.createCommandEncoder();
      encoder.copyBufferToBuffer(exposed.buffer, exposed.offset, buffer, 0, exposed.size);
      device.queue.submit([encoder.finish()]);
      expect(await list(backend.wrap(buffer, [4]))).toEqual([31, 41, 30, 40]);
      expect(() => backend.wrap(buffer, [5])).toThrow('needs 20 bytes, but the buffer has 16');
      expect(() => backend.wrap(device.createBuffer({ size: 4, usage: 128 }), [1])).toThrow('COPY_SRC');
    });
  });

  describe('faults', () => {
    test('an exposed buffer is never reused, and tensors on it share their errors', async () => {
      const backend = await useFresh();
      const x = torch.ones([4]);
      const { buffer } = backend.expose(x);
      x.add_(backend.wrap(buffer, [4])).dispose();
      expect(await list(torch.full([4], 7))).toEqual([7, 7, 7, 7]);
      const [p, q] = [backend.wrap(buffer, [4]), backend.wrap(buffer, [4])];
      expect(await list(q)).toEqual([2, 2, 2, 2]);
      p.copy_(torch.ones([4]).gather(0, torch.tensor([0, 1, 2, 9], { dtype: 'int64' })));
      await expect(q.read()).rejects.toThrow('got 9');
    });

    test('concatenated CTC targets take room by their total length', async () => {
      await useFresh();
      await agrees((device) => {
        const x = torch.full([400, 32, 3], -1, { device, requiresGrad: true });
        const [frames, lengths] = [400, 13].map((value) => torch.full([32], value, { dtype: 'int64', device }));
        const loss = F.ctcLoss(
          x,
          torch
            .arange(32 * 13, { device })
            .remainder(2)
            .add(1),
          frames,
          lengths,
        );
        return [loss, ...torch.autograd.grad(loss, x)];
      }, 1e-5);
    });

    test('uploads with no wait get an error at the memory limit', async () => {
      await useFresh({ memoryLimit: 2 ** 22 });
      expect(() => {
        for (let i = 0; i < 100; i++) torch.tensor(new Float32Array(2 ** 15)).dispose();
      }).toThrow('uploads are queued with no wait');
    });

    test('a loop that reads stays under a small memory limit', async () => {
      await useFresh({ memoryLimit: 2 ** 24 });
      for (let i = 0; i < 60; i++) expect(await list(torch.full([2 ** 18], i).select(0, 5))).toBe(i);
    });

    test('a shader that does not compile rejects, and never gives zeros', async () => {
      const { device } = await useFresh();
      const x = torch.ones([4]);
      await x.read();
      const compile = device.createShaderModule.bind(device);
      vi.spyOn(device, 'createShaderModule').mockImplementationOnce((given) =>
        compile({ ...given, code: `${given.code} oops` }),
      );
      await expect(x.exp().sum().read()).rejects.toThrow(/^webgpu: exp: /);
      expect(await list(x.sum())).toBe(4);
    });

    test('a buffer that cannot be made rejects, empties the pool, and is not used again', async () => {
      const backend = await useFresh();
      const { device } = backend;
      await torch.scope(() => torch.ones([9999]).sum()).read();
      const create = device.createBuffer.bind(device);
      vi.spyOn(device, 'createBuffer').mockImplementationOnce((given) => create({ ...given, size: 2 ** 40 }));
      const lost = torch.ones([500]);
      await expect(lost.read()).rejects.toThrow(/^webgpu: fill: /);
      expect(backend.stats().pooledBytes).toBe(0);
      lost.dispose();
      expect(await list(torch.ones([500]).sum())).toBe(500);
    });

    test('a lost device rejects', async () => {
      const { device } = await useFresh();
      const x = torch.ones([4]);
      await x.read();
      device.destroy();
      await expect(x.neg().read()).rejects.toThrow(/^webgpu: neg: /);
      await expect(x.read()).rejects.toThrow('the device was lost');
    });

    test('a loop that never waits gets an error at the memory limit', async () => {
      await useFresh({ memoryLimit: 2 ** 22 });
      const x = torch.ones([2 ** 14]);
      expect(() => {
        for (let i = 0; i < 100; i++) x.add(1);
      }).toThrow(/memoryLimit of 4 MiB.*torch\.scope, or await a read\(\)/);
    });
  });

  test('a training step of all five losses is one submit with no readback, and makes nothing new', async () => {
    const backend = await useFresh();
    const [linear, adaptive] = [new torch.nn.Linear(8, 8), new torch.nn.AdaptiveLogSoftmaxWithLoss(8, 10, [4])];
    const adam = new torch.optim.Adam([...linear.parameters(), ...adaptive.parameters()]);
    const [x, y, lengths] = [torch.randn([6, 8]), torch.randint(1, 8, [6]), torch.tensor([3, 3], { dtype: 'int64' })];
    const step = () =>
      torch.scope(() => {
        adam.zeroGrad();
        const hidden = linear.forward(x);
        const logProbs = hidden.logSoftmax(1);
        const ctc = F.ctcLoss(logProbs.view([3, 2, 8]), y.view([2, 3]), lengths, lengths.sub(2));
        const losses = [
          F.nllLoss(logProbs, y),
          F.klDiv(logProbs, F.softmin(x, 1)),
          ctc,
          adaptive.forward(hidden, y).loss,
        ];
        torch.stack(losses).sum().backward();
        adam.step();
      });
    for (let i = 0; i < 3; i++) step();
    await backend.synchronize();
    const before = backend.stats();
    step();
    await backend.synchronize();
    expect(backend.stats()).toEqual({ ...before, submits: before.submits + 1, dispatches: backend.stats().dispatches });
    expect(await list(linear.weight.isfinite().all())).toBe(1);
  });
});
