/**
 * `--sweep`: one forward and backward pass of each module, in Sconce inside a scope and in PyTorch eager.
 *
 * PyTorch is a child process that gets a line of JSON for each request. For a trial it draws the inputs and weights,
 * and writes them and its results to files. For a number it times that many milliseconds of the last trial.
 */
import * as torch from '@sconce/core';
import { median } from 'd3-array';
import { useBackend } from '../backend.js';
import { findDifference } from '../compare.js';
import { readOutputs, writeJob } from '../job.js';
import { inTemporaryFolder, start } from '../measure.js';
import type { Options } from '../options.js';
import { type Started, sample } from '../serve.js';
import { benchPath, findPython } from '../setup.js';
import { build, forwardOf } from './build.js';
import type { Swept, Trial } from './modules.js';
import { reportSweep, type SweepRow } from './report.js';

/** The two libraries take turns this many times, so that a busy moment falls on both. */
const ROUNDS = 5;

/** V8 optimizes code after some thousands of calls, which a small trial of a large module takes seconds to make. */
const WARM_CALLS = 3000;
/** In budgets. */
const LONGEST_WARM_UP = 25;

async function warmUp(call: () => void, engine: Started, budgetMs: number): Promise<void> {
  for (let calls = 0, round = 0; calls < WARM_CALLS && round < LONGEST_WARM_UP; round++)
    calls += (await sample({ call }, engine, budgetMs, 1)).calls;
}

/** PyTorch's answer to a trial. Its files are `input.0` and on, `state.<key>`, `seed`, `value` and `grad.0` and on. */
interface Prepared {
  files: Record<string, { shape: number[]; dtype: torch.DType }>;
  /** The calls that reach ATen's dispatcher in one pass. */
  ops: number;
}

/** Builds the trial from PyTorch's files, and throws if it computes something else. */
async function prepare(folder: string, { files }: Prepared, trial: Trial, random = false): Promise<() => void> {
  const data = readOutputs(folder, Object.keys(files));
  const load = (name: string) => torch.tensor(data[name], files[name]);
  const module = build(trial);
  module.loadStateDict(Object.fromEntries(Object.keys(module.stateDict()).map((key) => [key, load(`state.${key}`)])));
  const inputs = trial.inputs.map(({ constant }, i) => {
    const input = load(`input.${i}`);
    return input.requiresGrad_(input.isFloatingPoint() && !constant);
  });
  const leaves = [...inputs.filter((input) => input.requiresGrad), ...module.parameters()];
  const [forward, options] = [forwardOf(module), { gradOutputs: load('seed'), allowUnused: true }];
  const pass = () => {
    const value = forward(inputs);
    return [value, ...torch.autograd.grad(value, leaves, options)];
  };

  if (!random) {
    const results = await Promise.all(torch.scope(pass).map((result) => result?.read()));
    const names = Object.keys(files).filter((name) => /^(value|grad\.)/.test(name));
    const found = (name: string) => results[name === 'value' ? 0 : 1 + Number(name.slice(5))]?.data as Float32Array;
    const pick = (from: (name: string) => Float32Array) => Object.fromEntries(names.map((name) => [name, from(name)]));
    const difference = findDifference(
      'module',
      pick(found),
      pick((name) => data[name]),
    );
    if (difference) throw new Error(`against PyTorch, ${difference}`);
  }
  return () => torch.scope(() => void pass());
}

async function run(
  folder: string,
  python: ReturnType<typeof start>,
  engine: Started,
  swept: Swept,
  size: 'small' | 'large',
  budgetMs: number,
): Promise<SweepRow> {
  const ask = <T>(request: unknown) => {
    python.proceed(JSON.stringify(request));
    return python.answer<T>();
  };
  const trial = swept.trial((small, large) => (size === 'small' ? small : large));
  const prepared = await ask<Prepared>(trial);
  const row = { name: swept.name, size, shape: trial.inputs[0].shape, ops: prepared.ops };
  try {
    const call = await prepare(folder, prepared, trial, swept.random);
    const turn = async (ms: number) => [(await ask<{ ms: number }>(ms)).ms, (await sample({ call }, engine, ms, 1)).ms];
    if (size === 'small') await warmUp(call, engine, budgetMs);
    await turn(budgetMs);
    const turns: number[][] = [];
    for (let i = 0; i < ROUNDS; i++) turns.push(await turn(budgetMs / ROUNDS));
    const [pytorch, sconce] = [0, 1].map((side) => median(turns, (times) => times[side]) as number);
    return { ...row, times: { pytorch, sconce } };
  } catch (error) {
    process.exitCode = 1;
    return { ...row, error: (error as Error).message };
  }
}

/** Measures and prints the chosen modules, and returns the results for JSON. */
export async function sweep(options: Options): Promise<object> {
  const { backend, threads, modules, budgetMs } = options;
  // With backend-libtorch, both sides then run the same ATen.
  process.env.PYTHON = findPython();
  const command = [process.env.PYTHON, benchPath('pytorch/sweep.py')];
  const engine = await useBackend(backend, threads);
  const rows: SweepRow[] = [];
  await inTemporaryFolder(async (folder) => {
    writeJob(folder, {}, {}, options);
    const python = start(command, folder);
    try {
      for (const [i, swept] of modules.entries()) {
        console.error(`[${i + 1}/${modules.length}] ${swept.name}`);
        for (const size of ['small', 'large'] as const)
          rows.push(await run(folder, python, engine, swept, size, budgetMs));
      }
    } finally {
      await python.stop();
    }
  });
  console.log(`${engine.version}\n${reportSweep(rows, backend)}`);
  return { budgetMs, rows };
}
