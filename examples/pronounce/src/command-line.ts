/** The command line of the example. */
import { wholeNumber } from '@sconce/example-common/flags';
import { EPOCHS } from './model.js';

const DEFAULT_WORDS = ['sconce', 'tensor', 'backpropagate', 'typescript', 'snorkelwhack'];

function checkWord(word: string): string {
  if (/^[a-z]+$/i.test(word)) return word;
  const found = word.match(/[^a-zA-Z]/u);
  const fault = found ? `it has "${found[0]}"` : 'it is empty';
  throw new Error(`Cannot pronounce "${word}": ${fault}, and the model knows only the letters a to z`);
}

/** Its flags, and the words to pronounce. */
export const COMMAND = {
  usage: 'npm start -- [flags] [word...]\n\nTrains a model to pronounce English, then pronounces the words.',
  flags: { epochs: wholeNumber('passes over the dictionary', EPOCHS, 1, 1000) },
  readWords: (words: string[]) => (words.length > 0 ? words.map(checkWord) : DEFAULT_WORDS),
};
