/** The example's whole training run, in Sconce and in PyTorch, from the same weights and on the same batches. */
import { execFileSync } from 'node:child_process';
import * as torch from '@sconce/core';
import { evaluate, loadWords, phonemeErrorRate, shuffledBatches, toBatches } from '@sconce/example-pronounce/data';
import { LEARNING_RATE, Pronouncer } from '@sconce/example-pronounce/model';
import { encode, train } from '@sconce/example-pronounce/train';
import { mean } from 'd3-array';
import { adapterNote } from './adapter.js';
import { useBackend } from './backend.js';
import { type Input, type Inputs, writeJob } from './job.js';
import { inTemporaryFolder } from './measure.js';
import type { Options } from './options.js';
import { table } from './report.js';
import { benchPath, findPython } from './setup.js';
import { PRONOUNCER_SIZES } from './workloads.js';

interface Run {
  version: string;
  seconds: number;
  losses: number[];
  errorRate: number;
}

async function weightsOf(model: Pronouncer): Promise<Inputs> {
  const weights: Inputs = {};
  for (const [name, parameter] of model.namedParameters()) {
    weights[name] = { shape: [...parameter.shape], data: (await parameter.read()).data as Input['data'] };
  }
  return weights;
}

/** The example's model, and a wider one whose time goes almost all into matmul. */
const RECIPES = [
  { name: 'example', sizes: PRONOUNCER_SIZES, lr: LEARNING_RATE },
  { name: 'wide', sizes: { ...PRONOUNCER_SIZES, embedding: 24, hidden: 256 }, lr: 3e-3 },
];

interface Comparison {
  name: string;
  sconce: Run;
  pytorch: Run;
}

function formatRuns(comparisons: Comparison[]): string {
  const row = (model: string, engine: string, { version, seconds, losses, errorRate }: Run) => [
    model,
    `${engine} (${version})`,
    `${seconds.toFixed(1)} s`,
    losses[0].toFixed(4),
    (mean(losses.slice(-100)) as number).toFixed(4),
    `${(100 * errorRate).toFixed(2)}%`,
  ];
  const head = ['Model', '', 'Training time', 'First loss', 'Last 100 losses', 'Phoneme error rate'];
  const rows = comparisons.flatMap(({ name, sconce, pytorch }) => [
    row(name, 'Sconce', sconce),
    row(name, 'PyTorch', pytorch),
  ]);
  const speeds = comparisons.map(
    ({ name, sconce, pytorch }) =>
      `Sconce trains the ${name} model at ${(pytorch.seconds / sconce.seconds).toFixed(2)}x PyTorch's speed.`,
  );
  return [table(head, rows, 2), ...speeds].join('\n');
}

/** Trains in both, one after the other, prints their times and error rates, and returns the results for JSON. */
export async function compareTraining(options: Options): Promise<object> {
  const { epochs, seed } = options;
  const python = findPython();
  // The libtorch backend then runs the same ATen.
  process.env.PYTHON = python;
  const { version } = await useBackend(options.backend, options.threads);
  const { training, heldOut } = loadWords();
  const batches = shuffledBatches(training, epochs, seed).map(encode);
  const heldOutBatches = toBatches(heldOut);

  const comparisons: Comparison[] = [];
  for (const { name, sizes, lr } of RECIPES) {
    torch.manualSeed(seed);
    const model = new Pronouncer(sizes);
    console.error(`Training the ${name} model for ${batches.length} steps in PyTorch`);
    const pytorch: Run = await inTemporaryFolder(async (folder) => {
      const task = {
        sizes,
        lr,
        batches,
        heldOut: heldOutBatches.map((batch) => encode(batch).letters),
      };
      writeJob(folder, task, await weightsOf(model), options);
      const output = execFileSync(python, [benchPath('pytorch/train.py'), folder], {
        encoding: 'utf8',
        maxBuffer: 2 ** 28,
      });
      const { guesses, ...run } = JSON.parse(output);
      return { ...run, errorRate: phonemeErrorRate(heldOutBatches.flat(), guesses) };
    });

    console.error('and in Sconce');
    const losses: number[] = [];
    const start = performance.now();
    for await (const loss of train(model, batches, lr)) losses.push(loss);
    const seconds = (performance.now() - start) / 1000;
    comparisons.push({
      name,
      pytorch,
      sconce: { version, seconds, losses, errorRate: await evaluate(model, heldOut) },
    });
  }

  if (options.backend === 'webgpu') console.log(adapterNote(version));
  console.log(formatRuns(comparisons));
  return { epochs, seed, comparisons };
}
