/** Trains a language model on a text, scores it on the part that it never saw, and has it write. */
import { readCommandLine, text, wholeNumber } from '@sconce/example-common/flags';
import { fail, showProgress, start } from '@sconce/example-common/run';
import { EPOCHS, generate, LanguageModel, perplexity, train } from './model.js';
import { loadText, MOBY_DICK, splitWords } from './text.js';

const {
  backend,
  seed,
  epochs,
  words,
  text: path,
} = readCommandLine({
  usage: 'npm run language-model -- [flags] [word...]\n\nTrains a transformer on a text, then continues the words.',
  flags: {
    epochs: wholeNumber('passes over the text', EPOCHS, 1, 1000),
    text: text('a UTF-8 file to learn from', 'Moby-Dick'),
  },
  readWords: (given) => splitWords(given.join(' ')),
});
await start(backend, seed);

const { vocabulary, training, heldOut } = await loadText(path === 'Moby-Dick' ? MOBY_DICK : path, {
  shuffle: true,
}).catch(fail);
console.log(`Training on ${training.length} batches an epoch, with a vocabulary of ${vocabulary.words.length} words`);

const model = new LanguageModel(vocabulary.words.length);
await showProgress(train(model, training, epochs), epochs * training.length);
console.log(`held-out perplexity: ${(await perplexity(model, heldOut)).toFixed(1)}\n`);

const prompt = words.length > 0 ? words : ['the'];
const written = (await generate(model, vocabulary.encode(prompt), 80)).map((number) => vocabulary.words[number]);
console.log([...prompt, ...written].join(' ').replace(/ ([.,;:!?])/g, '$1'));
