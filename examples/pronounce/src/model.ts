/** A network that reads the letters around each letter of a word and says how it sounds. It runs on any backend. */
import * as torch from '@sconce/core';
import { nn } from '@sconce/core';

/** The model's sizes. */
export const SIZES = {
  /** The width of a letter's embedding. */
  embedding: 16,
  /** How many letters the model sees at once. Odd, so that one is in the middle. */
  window: 9,
  /** The width of both hidden layers. */
  hidden: 128,
  /** The most phonemes that a letter can make: "x" is K S. */
  framesPerLetter: 2,
};
/** Words in a batch. */
export const BATCH_SIZE = 64;
/** Adam's learning rate at the first step. It falls linearly to zero. */
export const LEARNING_RATE = 8e-3;
/** Passes over the training words. */
export const EPOCHS = 2;

/** The input classes. The space pads a word on both sides. */
export const LETTERS = ' abcdefghijklmnopqrstuvwxyz';
/** The output classes: CTC's blank, then ARPAbet's 39 phonemes. */
export const PHONEMES =
  '- AA AE AH AO AW AY B CH D DH EH ER EY F G HH IH IY JH K L M N NG OW OY P R S SH T TH UH UW V W Y Z ZH'.split(' ');

/** A word in lower case, and its sound as indices into {@link PHONEMES}. */
export interface Entry {
  word: string;
  phonemes: number[];
}

const MARGIN = ' '.repeat((SIZES.window - 1) / 2);

/** A word as indices into {@link LETTERS}, padded so that each of its letters has a whole window. */
export const spell = (word: string): number[] =>
  (MARGIN + word + MARGIN).split('').map((letter) => LETTERS.indexOf(letter));

/** Maps letters to frames of phoneme probabilities. CTC works out which frame goes with which phoneme. */
export class Pronouncer extends nn.Module {
  embedding;
  layers;

  constructor({ embedding, hidden }: { embedding: number; hidden: number } = SIZES) {
    super();
    this.embedding = new nn.Embedding(LETTERS.length, embedding);
    this.layers = new nn.Sequential(
      new nn.Linear(SIZES.window * embedding, hidden),
      new nn.ReLU(),
      new nn.Linear(hidden, hidden),
      new nn.ReLU(),
      new nn.Linear(hidden, SIZES.framesPerLetter * PHONEMES.length),
    );
  }

  /** Takes spelled words as `[words, padded letters]`, and gives log-probabilities as `[frames, words, phonemes]`. */
  forward(letters: torch.Tensor): torch.Tensor {
    const windows = this.embedding.forward(letters.unfold(1, SIZES.window, 1)).flatten(2);
    const scores = this.layers.forward(windows).reshape([letters.shape[0], -1, PHONEMES.length]);
    return scores.logSoftmax(2).transpose(0, 1);
  }
}

/** The phonemes that `model` hears in each of `words`, which must be in lower case and of one length. */
export function pronounce(model: Pronouncer, words: string[]): Promise<number[][]> {
  const logProbs = torch.noGrad(() => model.forward(torch.tensor(words.map(spell), { dtype: 'int32' })));
  return torch.ctc.greedyDecode(logProbs);
}
