/** Trains the pronunciation model, scores it on words that it never saw, and pronounces a few. */
import { setImmediate } from 'node:timers/promises';

import * as torch from '@sconce/core';
import { Presets, SingleBar } from 'cli-progress';
import { BACKENDS } from './backends.js';
import { readCommandLine } from './command-line.js';
import { evaluate, loadWords, shuffledBatches } from './data.js';
import { PHONEMES, Pronouncer, pronounce } from './model.js';
import { encode, train } from './train.js';

const { backend: name, epochs, seed, words } = readCommandLine();

const backend = await BACKENDS[name]();
await torch.use(backend).catch((error) => {
  console.error(error.message);
  process.exit(1);
});
torch.manualSeed(seed);

const model = new Pronouncer();
const { training, heldOut } = loadWords();
const batches = shuffledBatches(training, epochs, seed).map(encode);
console.log(`Running on ${backend.description}`);
console.log(`Training on ${training.length} words, with ${heldOut.length} held out`);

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
bar.start(batches.length, 0, { loss: '-' });
const start = performance.now();
let smoothed: number | undefined;
for await (const loss of train(model, batches)) {
  smoothed = 0.95 * (smoothed ?? loss) + 0.05 * loss;
  bar.increment({ loss: smoothed.toFixed(3) });
  await setImmediate(); // lets the bar's timer run
}
bar.stop();

console.log(`training time: ${((performance.now() - start) / 1000).toFixed(1)} s`);
console.log(`phoneme error rate: ${(100 * (await evaluate(model, heldOut))).toFixed(1)}%\n`);
for (const word of words) {
  const [phonemes] = await pronounce(model, [word.toLowerCase()]);
  console.log(`${word}: ${phonemes.map((phoneme) => PHONEMES[phoneme]).join(' ')}`);
}
