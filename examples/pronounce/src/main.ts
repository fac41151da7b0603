/** Trains the pronunciation model, scores it on words that it never saw, and pronounces a few. */
import { readCommandLine } from '@sconce/example-common/flags';
import { showProgress, start } from '@sconce/example-common/run';
import { COMMAND } from './command-line.js';
import { evaluate, loadWords, shuffledBatches } from './data.js';
import { PHONEMES, Pronouncer, pronounce } from './model.js';
import { encode, train } from './train.js';

const { backend, epochs, seed, words } = readCommandLine(COMMAND);
await start(backend, seed);

const model = new Pronouncer();
const { training, heldOut } = loadWords();
const batches = shuffledBatches(training, epochs, seed).map(encode);
console.log(`Training on ${training.length} words, with ${heldOut.length} held out`);
await showProgress(train(model, batches), batches.length);

console.log(`phoneme error rate: ${(100 * (await evaluate(model, heldOut))).toFixed(1)}%\n`);
for (const word of words) {
  const [phonemes] = await pronounce(model, [word.toLowerCase()]);
  console.log(`${word}: ${phonemes.map((phoneme) => PHONEMES[phoneme]).join(' ')}`);
}
