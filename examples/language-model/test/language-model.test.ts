import { fileURLToPath } from 'node:url';
import { cpu } from '@sconce/backend-cpu';
import * as torch from '@sconce/core';
import { expect, test } from 'vitest';
import { testFirstLosses, withFormulaWeights } from '../../common/test/support.js';
import { generate, LanguageModel, perplexity, train } from '../src/model.js';
import { loadText, MOBY_DICK, splitWords, Vocabulary } from '../src/text.js';
import expected from './losses.json';

testFirstLosses(expected, async () => {
  const { vocabulary, training } = await loadText(MOBY_DICK);
  return train(withFormulaWeights(new LanguageModel(vocabulary.words.length, { dropout: 0 })), training);
});

test('numbers the repeated words, the commonest first', () => {
  const words = splitWords('A whale’s café; the café—THE whale, the end');
  expect(new Vocabulary(words).encode(words)).toEqual([0, 0, 2, 0, 1, 2, 1, 0, 0, 1, 0]);
});

test('refuses a text that is too short', async () => {
  await expect(loadText(fileURLToPath(import.meta.url))).rejects.toThrow('is too short');
});

test('learns to count, and goes on from a prompt', async () => {
  await torch.use(cpu());
  torch.manualSeed(0);
  const [words, next] = [1, 2].map((first) => torch.arange(first, first + 32).view([1, 32]));
  const batches = new torch.data.DataLoader(new torch.data.TensorDataset(words, next));
  const model = new LanguageModel(40);
  for await (const loss of train(model, batches, 60)) expect(loss).toBeLessThan(10);
  expect(await perplexity(model, batches)).toBeLessThan(1.1);
  expect(await generate(model, [1, 2], 3)).toEqual([3, 4, 5]);
});
