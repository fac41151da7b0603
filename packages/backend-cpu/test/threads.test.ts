import * as torch from '@sconce/core';
import { expect, test } from 'vitest';
import { cpu } from '../src/index.js';
import { runProgram } from './process.js';

test('results do not depend on the number of threads', async () => {
  const results = [];
  for (const threads of [1, 2, 5]) {
    await torch.use(cpu({ threads }));
    torch.manualSeed(0);
    const x = torch.randn([700, 900]);
    const outputs = [x, x.matmul(x.t()), x.sum(), x.sum(0), x.sum(1), x.logSoftmax(1), x.softmax(0)];
    results.push(await Promise.all(outputs.map(async (output) => Buffer.from((await output.read()).data.buffer))));
  }
  for (const other of results.slice(1))
    expect(other.map((bytes, i) => bytes.equals(results[0][i]))).not.toContain(false);
});

test('workers share large ops, then sleep, and let the process exit', async () => {
  const { before, after, helped, asleep } = await runProgram(`
    import { Runtime } from './dist/runtime.js';
    import { simdBackend } from './dist/simd-backend.js';
    import { CONTROL } from './dist/threads/worker.js';
    const runtime = new Runtime(3);
    await torch.use(simdBackend('cpu', runtime));
    const { control } = runtime.pool;
    torch.ones([8, 8]).matmul(torch.ones([8, 8]));
    const before = runtime.pool.starting !== undefined;
    const x = torch.ones([512, 512]);
    do x.matmul(x).dispose(); while (control[CONTROL.finished] === 0);
    const helped = x.matmul(x).eq(512).all().item();
    while (Atomics.load(control, CONTROL.sleepers) < 2) await new Promise((resolve) => setTimeout(resolve, 5));
    report({ before, after: runtime.pool.starting !== undefined, helped, asleep: control[CONTROL.sleepers] });`);
  expect({ before, after, helped, asleep }).toEqual({ before: false, after: true, helped: 1, asleep: 2 });
});

const TRAIN = `
  const backend = cpu();
  await torch.use(backend);
  const model = new nn.Linear(3, 2);
  const sgd = new optim.SGD(model.parameters(), { lr: 0.5 });
  const [x, y] = [torch.eye(3), torch.tensor([0, 1, 1], { dtype: 'int64' })];
  for (let step = 0; step < 40; step++) {
    sgd.zeroGrad();
    nn.functional.nllLoss(model.forward(x).logSoftmax(1), y).backward();
    sgd.step();
  }
  report([backend.description, model.forward(x).argmax(1).tolist()]);`;

test('with no WebAssembly and no code generation, the plain JS path trains', async () => {
  expect(await runProgram(TRAIN, ['--jitless', '--disallow-code-generation-from-strings'])).toEqual([
    'plain JS',
    [0, 1, 1],
  ]);
});

test('where compiling WebAssembly is refused, the plain JS path trains', async () => {
  const refuse = `WebAssembly.Module = function () { throw new WebAssembly.CompileError('refused by policy'); };`;
  expect(await runProgram(refuse + TRAIN)).toEqual(['plain JS', [0, 1, 1]]);
});

test('options are checked', () => {
  expect(cpu({ threads: 2 })).toBe(cpu({ threads: 2 }));
  expect(() => cpu({ threads: 0 })).toThrow('cpu: threads must be an integer of at least 1, got 0');
  expect(() => cpu({ threads: 1000 })).toThrow('at most 256');
  expect(() => cpu({ thread: 2 })).toThrow("Did you mean 'threads'?");
});
