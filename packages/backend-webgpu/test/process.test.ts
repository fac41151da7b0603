import { expect, test } from 'vitest';
import { describeGpu, runProgram } from './support.js';

describeGpu('backend-webgpu', () => {
  // Each step drops two activations of 1 MiB, so the loop makes about twice the limit.
  test('a training loop with nothing freed holds bounded memory, and Node then exits', async () => {
    const { first, last, held } = await runProgram(`
      const backend = webgpu({ memoryLimit: 256 * MB });
      await torch.use(backend);
      const model = new nn.Sequential(new nn.Linear(1, 512), new nn.ReLU());
      const sgd = new optim.SGD(model.parameters(), { lr: 1 });
      const x = torch.randn([512, 1]);
      const losses = [];
      for (let step = 0; step < 250; step++) {
        sgd.zeroGrad();
        const loss = model.forward(x).mean();
        loss.backward();
        sgd.step();
        losses.push((await loss.read()).item());
      }
      const { peakBytes, liveBytes, pooledBytes } = backend.stats();
      report({ first: losses[0], last: losses.at(-1), held: Math.max(peakBytes, liveBytes + pooledBytes) / MB });`);
    expect(last).toBeLessThan(first);
    expect(held).toBeLessThan(256);
  });

  test('Dawn outlives a collection', async () => {
    const total = await runProgram(
      `await torch.use(webgpu());
      for (let i = 0; i < 3; i++) { gc(); await new Promise((resolve) => setTimeout(resolve, 5)); }
      report((await torch.ones([3]).sum().read()).item());`,
      ['--expose-gc'],
    );
    expect(total).toBe(3);
  });

  test.skipIf(process.platform !== 'linux')('with no adapter, the error says what to install', async () => {
    const message = await runProgram(`
      process.env.VK_DRIVER_FILES = process.env.VK_ICD_FILENAMES = '/nonexistent.json';
      await torch.use(webgpu()).catch((error) => report(String(error)));`);
    expect(message).toMatch(/^DeviceError: webgpu: there is no WebGPU adapter\. Install .*lavapipe/);
  });
});
