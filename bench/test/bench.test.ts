import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { describeGpu } from '../../packages/backend-webgpu/test/support.js';
import { adapterNote, softwareWorkloads } from '../src/adapter.js';
import { findDifference } from '../src/compare.js';
import { ENGINES, enginesFor } from '../src/engines.js';
import { measure } from '../src/measure.js';
import { parseOptions } from '../src/options.js';
import { report } from '../src/report.js';
import { checkTargets, winningPeers } from '../src/results.js';
import { WORKLOADS } from '../src/workloads.js';

const floats = (...values) => Float32Array.from(values);
const names = (items) => items.map(({ name }) => name);

describe('comparing results', () => {
  const expected = { value: floats(2), 'grad.x': floats(3, 4) };

  test('allows rounding', () => {
    expect(findDifference('nll', { value: floats(2.00001), 'grad.x': floats(3.0001, 4) }, expected)).toBeUndefined();
  });

  test.each([
    [{ value: floats(2.01), 'grad.x': floats(3, 4) }, 'value has a relative error of 5.0e-3'],
    [{ value: floats(2), 'grad.x': floats(4, 3) }, 'grad.x has a relative error of 2.8e-1'],
    [{ value: floats(Number.NaN), 'grad.x': floats(3, 4) }, 'value has a relative error of NaN'],
    [{ value: floats(2) }, 'grad.x has no elements against 2'],
  ])('finds a difference (%#)', (actual, message) => {
    expect(findDifference('nll', actual, expected)).toBe(message);
  });
});

describe('the report', () => {
  const row = (name, times, flops?) => ({
    name,
    size: '',
    flops,
    cells: Object.fromEntries(
      names(ENGINES).map((engine) => [
        engine,
        times[engine] ? { status: 'timed', ms: times[engine], version: '1' } : { status: 'lacks', reason: 'has none' },
      ]),
    ),
  });
  const rows = [
    row('mlp', { pytorch: 1, sconce: 2, 'sconce-unscoped': 1, tfjs: 30, 'jax-js': 3.999 }),
    row('ctc', { pytorch: 12, sconce: 3 }),
    row('matmul', { sconce: 25, onnx: 20 }, 2e9),
  ];
  const ceiling = { tile: '4x8', gflopsPerCore: 50, gflops: 100 };

  test('holds each target against its own yardstick', () => {
    expect(checkTargets(rows, ceiling).map(({ workload, measured, met }) => [workload, measured, met])).toEqual([
      ['matmul', 0.8, true],
      ['ctc', 4, true],
      ['cnn', undefined, undefined],
      ['mlp', 1.9995, false],
      ['softmin', undefined, undefined],
    ]);
    expect(report(rows, ENGINES, ceiling)).toMatch(/mlp against the fastest JS peer.*2\.00x.*1\.99x.*MISSED/);
  });

  test('marks the rows where a peer wins', () => {
    expect(rows.map(winningPeers)).toEqual([['pytorch'], [], ['onnx']]);
    expect(report(rows, ENGINES, ceiling).match(/\w+ \* +│/g)).toHaveLength(2);
  });

  test('on WebGPU, holds training against the faster peer and matmul against TF.js, and shows the counts', () => {
    const rows = [
      row('tiny-mlp', { sconce: 1, tfjs: 30, 'jax-js': 5 }),
      row('mlp', { sconce: 2, tfjs: 3, 'jax-js': 5 }),
      row('matmul-4096', { sconce: 4, tfjs: 6, 'jax-js': 5 }, 2e9),
    ];
    rows[0].cells.sconce.counts = { dispatches: 14, submits: 0.1, readbacks: 0 };
    expect(checkTargets(rows, undefined, 'webgpu').map(({ measured, met }) => [measured, met])).toEqual([
      [5, true],
      [1.5, false],
      [1.5, true],
    ]);
    expect(report(rows, enginesFor('webgpu'), undefined, 'webgpu')).toMatch(/tiny-mlp +│ +14\.0 │ +0\.1 │ +0\.0/);
  });

  test("says when the timings are not a GPU's", () => {
    expect(adapterNote('llvmpipe (software)')).toContain("These are not a GPU's timings");
    expect(adapterNote('NVIDIA H100')).toBe('Adapter: NVIDIA H100');
  });
});

describe('the command line', () => {
  test('selects by name and by prefix', () => {
    const options = parseOptions(['--workloads', 'ctc-1,soft*,mlp', '--engines', 'sconce*']);
    expect(names(options.workloads)).toEqual(['mlp', 'softmin', 'ctc-1']);
    expect(names(options.engines)).toEqual(['sconce', 'sconce-unscoped']);
    expect(names(parseOptions(['--workloads', 'ctc*', '--untuned']).workloads)).toEqual(['ctc', 'ctc-odd', 'ctc-1']);
  });

  test('has its own rows and columns for WebGPU', () => {
    const options = parseOptions(['--backend', 'webgpu']);
    expect(names(options.engines)).toEqual(['pytorch', 'sconce', 'sconce-unscoped', 'tfjs', 'jax-js']);
    expect(names(options.workloads)).toEqual([...names(parseOptions([]).workloads), 'matmul-4096']);
  });

  test('gives a software adapter a heavy row only by name, and never the largest', () => {
    const chosen = (list) => names(softwareWorkloads(parseOptions(['--backend', 'webgpu', '--workloads', list])));
    expect(chosen('mlp,adapt*,matmul*')).toEqual(['mlp', 'matmul-batched', 'matmul-skinny']);
    expect(chosen('matmul,matmul-4096')).toEqual(['matmul']);
  });

  test.each([
    [['--backend', 'webgpu', '--engines', 'onnx'], 'nothing is named "onnx"'],
    [['--workloads', 'mpl'], 'nothing is named "mpl"'],
    [['--threads', '0'], '--threads must be a whole number of at least 1'],
    [['--budget', 'long'], '--budget must be seconds above 0'],
  ])('refuses %j', (args, message) => {
    expect(() => parseOptions(args)).toThrow(message);
  });
});

const built = (file) => new URL(`../dist/${file}`, import.meta.url);
const fake = (mlp, engine = '') => [
  process.execPath,
  '--input-type=module',
  '--eval',
  `import { serve } from '${built('serve.js')}';
   let queued = 0, done = 0;
   await serve(async () => ({ version: '1', ${engine} }), { mlp: ${mlp} });`,
];
const sconceOn = (backend) => [process.execPath, fileURLToPath(built('sconce.js')), backend];
const tinyMlp = WORKLOADS.find(({ name }) => name === 'tiny-mlp');
const settings = { threads: 1, budgetMs: 1 };

test('only an engine with the right result is timed', async () => {
  const sconce = sconceOn('cpu');
  const commands = new Map([
    ['lacking', fake(`'has none'`)],
    ['scoped', [...sconce, '--scope']],
    ['wrong', fake('() => ({ call() {}, outputs: async () => ({ value: new Float32Array(1) }) })')],
    ['broken', fake(`() => { throw new Error('no such op') }`)],
    ['unscoped', sconce],
  ]);
  expect(await measure(tinyMlp, commands, settings)).toMatchObject({
    lacking: { status: 'lacks', reason: 'has none' },
    scoped: { status: 'timed', matches: undefined },
    wrong: { status: 'differs', reason: 'against scoped, value has a relative error of 1.0e+0' },
    broken: { status: 'failed', reason: expect.stringContaining('no such op') },
    unscoped: { status: 'timed', matches: 'scoped' },
  });
});

test('every call that is timed on a GPU is waited for', async () => {
  const queuing = fake(
    '() => ({ call() { queued++; }, outputs: async () => ({}) })',
    'async wait() { done = queued; }, counts: () => ({ dispatches: 3 * queued, submits: done, readbacks: 7 })',
  );
  const { gpu } = await measure(tinyMlp, new Map([['gpu', queuing]]), settings);
  expect(gpu.counts).toEqual({ dispatches: 3, submits: 1, readbacks: 0 });
});

describeGpu('on WebGPU', () => {
  test('a training step matches the reference, and reads nothing back', async () => {
    const commands = new Map(['cpu', 'webgpu'].map((backend) => [backend, [...sconceOn(backend), '--scope']]));
    const cells = await measure(tinyMlp, commands, settings, ['cpu']);
    expect(cells).toMatchObject({
      cpu: { status: 'untimed' },
      webgpu: { status: 'timed', matches: 'cpu', counts: { readbacks: 0 } },
    });
    expect(cells.webgpu.counts.dispatches).toBeGreaterThan(0);
  });
});
