/** Starting an example, and showing its progress. */
import { setImmediate } from 'node:timers/promises';
import * as torch from '@sconce/core';
import { Presets, SingleBar } from 'cli-progress';
import { BACKENDS, type BackendName } from './backends.js';

/** Prints why the example cannot run, and exits. */
export function fail(error: Error): never {
  console.error(error.message);
  process.exit(1);
}

/** Makes the named backend the default, and seeds the random numbers. */
export async function start(name: BackendName, seed: number): Promise<void> {
  const backend = await BACKENDS[name]();
  await torch.use(backend).catch(fail);
  torch.manualSeed(seed);
  console.log(`Running on ${backend.description}`);
}

/** Runs a training loop that yields the loss of each of its `steps`, with a progress bar, and prints its time. */
export async function showProgress(losses: AsyncIterable<number>, steps: number): Promise<void> {
  const bar = new SingleBar(
    {
      format: '{bar} {percentage}% | step {value}/{total} | loss {loss} | {eta} s left',
      barsize: 24,
      etaBuffer: 200,
      linewrap: true,
      noTTYOutput: true, // in a log, a line every two seconds
    },
    Presets.shades_classic,
  );
  bar.start(steps, 0, { loss: '-' });
  const began = performance.now();
  let smoothed: number | undefined;
  for await (const loss of losses) {
    smoothed = 0.95 * (smoothed ?? loss) + 0.05 * loss;
    bar.increment({ loss: smoothed.toFixed(3) });
    await setImmediate(); // lets the bar's timer run
  }
  bar.stop();
  console.log(`training time: ${((performance.now() - began) / 1000).toFixed(1)} s`);
}
