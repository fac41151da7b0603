import { describe, expect, test } from 'vitest';
import { describeNative, runProgram, sanitized } from './support.js';

// Loading LibTorch maps hundreds of megabytes of code, which is not growth of the loop.
const START = `
  await torch.use(libtorch());
  const loaded = process.memoryUsage.rss();
  const growth = () => (process.resourceUsage().maxRSS * 1024 - loaded) / MB;`;

describeNative('backend-libtorch', () => {
  describe.skipIf(sanitized)('with nothing freed by hand', () => {
    test('a synchronous training loop that makes over 10 GB stays under 512 MB', async () => {
      const { grown, first, last } = await runProgram(`${START}
        const model = new nn.Sequential(new nn.Linear(8, 2048), new nn.ReLU(), new nn.LogSoftmax(1));
        const adam = new optim.Adam(model.parameters(), { lr: 1e-2 });
        const [x, y] = [torch.randn([1024, 8]), torch.randint(0, 2048, [1024])];
        const losses = [];
        for (let step = 0; step < 450; step++) {
          adam.zeroGrad();
          const loss = nn.functional.nllLoss(model.forward(x), y);
          loss.backward();
          adam.step();
          losses.push(loss.item());
        }
        report({ grown: growth(), first: losses[0], last: losses.at(-1) });`);
      expect(last).toBeLessThan(first - 1);
      expect(grown).toBeLessThan(512);
    });

    test.each([
      ['tiny tensors', 1e6, '4'],
      ['tensors of changing sizes', 3000, '1000 + (i * 7919) % 2e6'],
    ])('%s stay under 512 MB', async (_name, count, size) => {
      const { grown, total } = await runProgram(`${START}
        const source = torch.ones([2.1e6]);
        let last;
        for (let i = 0; i < ${count}; i++) last = source.narrow(0, 0, ${size}).add(1);
        report({ grown: growth(), total: last.mean().item() });`);
      expect(total).toBe(2);
      expect(grown).toBeLessThan(512);
    });

    test('freed blocks are used again, with no new page faults', async () => {
      const faults = await runProgram(`${START}
        const x = torch.ones([16 * MB]);
        const repeat = (count) => { for (let i = 0; i < count; i++) x.add(1).dispose(); };
        repeat(2);
        const before = process.resourceUsage().minorPageFault;
        repeat(20);
        report(process.resourceUsage().minorPageFault - before);`);
      expect(faults).toBeLessThan(5000);
    });

    test('a full device collects dropped tensors and tries again', async () => {
      const { collected, error, after } = await runProgram(`${START}
        import { loadAddon } from '../backend-libtorch/dist/toolchain/load.js';
        const { addon } = await loadAddon();
        let slot;
        (() => {
          slot = addon.openSlot({});
          addon.write(0, slot, new Uint8Array([7]));
        })();
        let error;
        try { torch.zeros([2 ** 46]); } catch (caught) { error = caught.name; }
        const left = new Uint8Array(1);
        addon.read(slot, 0, left);
        report({ collected: left[0] === 0, error, after: torch.ones([3]).sum().item() });`);
      expect({ collected, error, after }).toEqual({ collected: true, error: 'OutOfMemoryError', after: 3 });
    });
  });

  test('it trains in several worker threads at once, survives their termination, and exits', async () => {
    const { main, workers } = await runProgram(`
      import { once } from 'node:events';
      import { Worker } from 'node:worker_threads';
      async function train([core, backend], steps) {
        const torch = await import(core);
        await torch.use((await import(backend)).libtorch());
        torch.manualSeed(1);
        const model = new torch.nn.Linear(64, 300);
        const sgd = new torch.optim.SGD(model.parameters(), { lr: 0.1 });
        const [x, y] = [torch.randn([200, 64]), torch.randint(0, 300, [200])];
        let loss;
        for (let step = 0; step < steps; step++) {
          sgd.zeroGrad();
          loss = torch.nn.functional.nllLoss(model.forward(x).logSoftmax(1), y);
          loss.backward();
          sgd.step();
        }
        return loss.item();
      }
      const urls = ['core', 'backend-libtorch'].map((name) => new URL('../' + name + '/dist/index.js', import.meta.url).href);
      const source = \`
        const { parentPort, workerData: [urls, then] } = require('node:worker_threads');
        const train = \${train};
        train(urls, 60).then((loss) => { parentPort.postMessage(loss); return train(urls, then); });\`;
      const start = async (then) => {
        const worker = new Worker(source, { eval: true, execArgv: [], workerData: [urls, then] });
        const exited = once(worker, 'exit');
        const [loss] = await once(worker, 'message');
        if (then === Infinity) setTimeout(() => worker.terminate(), 100);
        await exited;
        return loss;
      };
      // The first round loads the addon in workers alone, which then all end.
      const workers = await Promise.all([1, Infinity, 1].map(start));
      const [main, ...more] = await Promise.all([train(urls, 60), start(1), start(Infinity)]);
      report({ main, workers: [...workers, ...more] });`);
    expect(main).toBeLessThan(5.7);
    for (const loss of workers) expect(loss).toBeCloseTo(main, 4);
  });
});
