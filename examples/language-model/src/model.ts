/** A transformer that predicts the next word, and how to train, score and sample it. It runs on any backend. */
import * as torch from '@sconce/core';
import { nn } from '@sconce/core';
import { type Batches, evaluate, fit } from '@sconce/example-common/fit';

/** The most words that the model sees at once. */
export const CONTEXT = 32;
/** Passes over the text. */
export const EPOCHS = 3;

const WIDTH = 128;
const HEADS = 4;
const LAYERS = 2;

/** A causal transformer. Its adaptive softmax scores the commonest words in full, and the rarer ones more cheaply. */
export class LanguageModel extends nn.Module {
  words;
  positions;
  encoder;
  output;

  constructor(vocabularySize: number, { dropout = 0.1 } = {}) {
    super();
    this.words = new nn.Embedding(vocabularySize, WIDTH);
    this.positions = new nn.Embedding(CONTEXT, WIDTH);
    // The default of 1 would drown out what the layers add.
    for (const { weight } of [this.words, this.positions]) nn.init.normal_(weight, { std: 0.05 });
    const layer = new nn.TransformerEncoderLayer(WIDTH, HEADS, {
      dimFeedforward: 2 * WIDTH,
      dropout,
      activation: 'gelu',
      batchFirst: true,
      normFirst: true,
    });
    this.encoder = new nn.TransformerEncoder(layer, LAYERS, { norm: new nn.LayerNorm([WIDTH]) });
    const cutoffs = [Math.floor(vocabularySize / 20), Math.floor(vocabularySize / 4)];
    this.output = new nn.AdaptiveLogSoftmaxWithLoss(WIDTH, vocabularySize, cutoffs, { divValue: 2 });
  }

  /** For runs of words as `[N, T]`, what the model makes of each word and those before it, as `[N * T, WIDTH]`. */
  features(words: torch.Tensor): torch.Tensor {
    const length = words.shape[1];
    const embedded = this.words.forward(words).add(this.positions.weight.narrow(0, 0, length));
    const mask = nn.Transformer.generateSquareSubsequentMask(length);
    return this.encoder.forward(embedded, { mask, isCausal: true }).flatten(0, 1);
  }

  /** The mean negative log-probability of the `next` word at each position. */
  forward(words: torch.Tensor, next: torch.Tensor): torch.Tensor {
    return this.output.forward(this.features(words), next.flatten()).loss;
  }
}

/** Trains `model`, and yields the loss of each step. */
export function train(model: LanguageModel, batches: Batches, epochs = EPOCHS): AsyncGenerator<number> {
  return fit(model, batches, { epochs, maxLr: 3e-3, maxNorm: 1, lossOf: (words, next) => model.forward(words, next) });
}

/** Among how many equally likely words the model could as well be choosing. */
export async function perplexity(model: LanguageModel, batches: Batches): Promise<number> {
  return Math.exp(await evaluate(model, batches, (words, next) => model.forward(words, next).mul(next.numel())));
}

/** Draws `count` words to follow `prompt`. Word 0, which stands for the rare ones, is never drawn. */
export async function generate(model: LanguageModel, prompt: number[], count: number): Promise<number[]> {
  model.eval();
  const words = [...prompt];
  const drawNext = () => {
    const features = model.features(torch.tensor([words.slice(-CONTEXT)], { dtype: 'int32' }));
    const logProbs = model.output.logProb(features.narrow(0, -1, 1));
    return logProbs
      .index([0, torch.slice(1)])
      .div(0.8)
      .softmax(0)
      .multinomial(1)
      .add(1);
  };
  for (let i = 0; i < count; i++) words.push((await torch.scope(() => torch.noGrad(drawNext)).read()).item());
  return words.slice(prompt.length);
}
