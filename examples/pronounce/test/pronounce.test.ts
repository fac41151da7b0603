import { cpu } from '@sconce/backend-cpu';
import * as torch from '@sconce/core';
import { describe, expect, test } from 'vitest';
import { parseCommandLine } from '../../common/src/flags.js';
import { COMMAND } from '../src/command-line.js';
import { evaluate, loadWords, phonemeErrorRate, shuffledBatches } from '../src/data.js';
import { BATCH_SIZE, PHONEMES, Pronouncer, pronounce, SIZES, spell } from '../src/model.js';
import { encode, train } from '../src/train.js';

const { training, heldOut } = loadWords();
const all = [...training, ...heldOut];
const sounds = (text) => text.split(' ').map((name) => PHONEMES.indexOf(name));

describe('the data', () => {
  test('holds out every 20th word', () => {
    expect(new Set(all.map(({ word }) => word)).size).toBe(117_363);
    expect(heldOut).toHaveLength(Math.ceil(117_363 / 20));
  });

  test('uses all 39 phonemes, and nothing else', () => {
    const used = [...new Set(all.flatMap(({ phonemes }) => phonemes))].sort((a, b) => a - b);
    expect(used).toEqual(Array.from({ length: 39 }, (_, i) => i + 1));
    expect(all.find(({ word }) => word === 'hello').phonemes).toEqual(sounds('HH AH L OW'));
  });

  test('pads a word so that each letter has a window', () => {
    const margin = Array((SIZES.window - 1) / 2).fill(0);
    expect(spell('abz')).toEqual([...margin, 1, 2, 26, ...margin]);
  });

  test('batches words of one length, each once an epoch, in an order set by the seed', () => {
    const entries = training.slice(0, 2000);
    const batches = shuffledBatches(entries, 2, 1);
    for (const batch of batches) {
      expect(batch.length).toBeLessThanOrEqual(BATCH_SIZE);
      expect(new Set(batch.map(({ word }) => word.length)).size).toBe(1);
    }
    const [first, second] = [batches.flat().slice(0, 2000), batches.flat().slice(2000)];
    expect([new Set(first).size, new Set(second).size, second.length]).toEqual([2000, 2000, 2000]);
    expect(first).not.toEqual(second);
    expect(shuffledBatches(entries, 2, 1)).toEqual(batches);
    expect(shuffledBatches(entries, 2, 2)).not.toEqual(batches);
  });
});

test.each([
  ['K AE T', 0],
  ['K AA T', 1],
  ['AE T', 1],
  ['S K AE T S', 2],
  ['T AE K', 2],
])('the error rate counts the edits from %s to K AE T', (guess, edits) => {
  const entries = [
    { word: 'cat', phonemes: sounds('K AE T') },
    { word: 'at', phonemes: sounds('AE T') },
  ];
  expect(phonemeErrorRate(entries, [sounds(guess), sounds('AE T')])).toBe(edits / 5);
});

describe('the command line', () => {
  test('takes flags and words in any case', () => {
    const parsed = parseCommandLine(COMMAND, ['Hello', '--epochs', '3', '--seed=7', 'X']);
    expect(parsed).toMatchObject({ epochs: 3, seed: 7, words: ['Hello', 'X'] });
  });

  test.each([
    [['café'], 'Cannot pronounce "café": it has "é"'],
    [['r2d2'], 'it has "2"'],
    [[''], 'it is empty'],
    [['--epochs', '0'], '--epochs must be a whole number from 1'],
    [['--seed', '1.5'], '--seed must be a whole number'],
    [['--epoch', '1'], "Unknown option '--epoch'"],
  ])('refuses %j', (args, message) => {
    expect(() => parseCommandLine(COMMAND, args)).toThrow(message);
  });
});

test('training learns a few words by heart', async () => {
  await torch.use(cpu());
  torch.manualSeed(0);
  const model = new Pronouncer();
  const batch = ['cat', 'dog', 'box', 'she'].map((word) => all.find((entry) => entry.word === word));
  const tooManyPhonemes = all.find(({ word }) => word === 'fyi');
  const losses = [];
  for await (const loss of train(model, Array(60).fill(encode([...batch, tooManyPhonemes])))) losses.push(loss);
  expect(losses.at(-1)).toBeLessThan(losses[0] / 10);
  expect(await evaluate(model, batch)).toBe(0);
  expect(await pronounce(model, ['box'])).toEqual([sounds('B AA K S')]);
});
