/** The command line of the example. */
import { parseArgs } from 'node:util';
import { BACKENDS, type BackendName } from './backends.js';
import { EPOCHS } from './model.js';

const DEFAULT_WORDS = ['sconce', 'tensor', 'backpropagate', 'typescript', 'snorkelwhack'];

const USAGE = `Usage: npm start -- [--backend B] [--epochs N] [--seed N] [word...]

Trains a model to pronounce English, then pronounces the words.

  --backend B one of ${Object.keys(BACKENDS).join(', ')} (default cpu)
  --epochs N  passes over the dictionary (default ${EPOCHS})
  --seed N    seeds the weights and the order of the batches (default 0)`;

function wholeNumber(flag: string, text: string, least: number, most: number): number {
  if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  throw new Error(`${flag} must be a whole number from ${least} to ${most}, got "${text}"`);
}

function checkWord(word: string): string {
  if (/^[a-z]+$/i.test(word)) return word;
  const found = word.match(/[^a-zA-Z]/u);
  const fault = found ? `it has "${found[0]}"` : 'it is empty';
  throw new Error(`Cannot pronounce "${word}": ${fault}, and the model knows only the letters a to z`);
}

function checkBackend(name: string): BackendName {
  if (Object.hasOwn(BACKENDS, name)) return name as BackendName;
  throw new Error(`--backend must be one of ${Object.keys(BACKENDS).join(', ')}, got "${name}"`);
}

interface CommandLine {
  backend: BackendName;
  epochs: number;
  seed: number;
  words: string[];
  help: boolean;
}

/** Reads `args`. Throws on an unknown flag, a bad number, or a word that the model cannot spell. */
export function parseCommandLine(args: string[]): CommandLine {
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      backend: { type: 'string', default: 'cpu' },
      epochs: { type: 'string', default: String(EPOCHS) },
      seed: { type: 'string', default: '0' },
      help: { type: 'boolean', short: 'h', default: false },
    },
  });
  return {
    backend: checkBackend(values.backend),
    epochs: wholeNumber('--epochs', values.epochs, 1, 1000),
    seed: wholeNumber('--seed', values.seed, 0, 2 ** 32 - 1),
    words: positionals.length > 0 ? positionals.map(checkWord) : DEFAULT_WORDS,
    help: values.help,
  };
}

/** This process's command line. After `--help` or a mistake, it prints what to type and exits. */
export function readCommandLine(): CommandLine {
  try {
    const commandLine = parseCommandLine(process.argv.slice(2));
    if (!commandLine.help) return commandLine;
    console.log(USAGE);
    process.exit(0);
  } catch (error) {
    console.error(`${(error as Error).message}\n\n${USAGE}`);
    process.exit(2);
  }
}
