/** Words and their phonemes, from the CMU Pronouncing Dictionary, and how a model scores on them. */
import { dictionary } from 'cmu-pronouncing-dictionary';
import { groups, range, shuffler, sum } from 'd3-array';
import { randomLcg } from 'd3-random';
import { distance } from 'fastest-levenshtein';
import { BATCH_SIZE, type Entry, PHONEMES, type Pronouncer, pronounce } from './model.js';

const HOLD_OUT_EVERY = 20;

/** The dictionary's words of 2 to 16 letters, without stress marks. Every 20th is held out. */
export function loadWords(): { training: Entry[]; heldOut: Entry[] } {
  const entries = Object.entries(dictionary)
    .filter(([word]) => /^[a-z]{2,16}$/.test(word))
    .map(([word, text]) => ({
      word,
      phonemes: text
        .replace(/\d| #.*/g, '') // stress marks, and a comment at the end
        .split(' ')
        .map((name) => PHONEMES.indexOf(name)),
    }));
  return {
    training: entries.filter((_, i) => i % HOLD_OUT_EVERY !== 0),
    heldOut: entries.filter((_, i) => i % HOLD_OUT_EVERY === 0),
  };
}

/** Splits `entries` into batches whose words are of one length, so that none needs padding. */
export function toBatches(entries: Entry[]): Entry[][] {
  return groups(entries, ({ word }) => word.length).flatMap(([, group]) =>
    range(0, group.length, BATCH_SIZE).map((start) => group.slice(start, start + BATCH_SIZE)),
  );
}

/** The batches of a whole training run, shuffled anew for each epoch. */
export function shuffledBatches(entries: Entry[], epochs: number, seed: number): Entry[][] {
  const shuffle = shuffler(randomLcg(seed));
  return range(epochs).flatMap(() => shuffle(toBatches(shuffle([...entries]))));
}

/** The insertions, deletions and substitutions that turn `guesses` into the truth, per true phoneme. */
export function phonemeErrorRate(entries: Entry[], guesses: number[][]): number {
  const asText = (phonemes: number[]) => String.fromCharCode(...phonemes);
  const errors = sum(entries, ({ phonemes }, i) => distance(asText(phonemes), asText(guesses[i])));
  return errors / sum(entries, ({ phonemes }) => phonemes.length);
}

/** The {@link phonemeErrorRate} of `model` on `entries`. */
export async function evaluate(model: Pronouncer, entries: Entry[]): Promise<number> {
  const batches = toBatches(entries);
  const guesses: number[][] = [];
  for (const batch of batches) {
    const words = batch.map(({ word }) => word);
    guesses.push(...(await pronounce(model, words)));
  }
  return phonemeErrorRate(batches.flat(), guesses);
}
