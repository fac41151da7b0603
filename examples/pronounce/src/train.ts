/** The training loop. Like the model, it runs on any backend. */
import * as torch from '@sconce/core';
import { nn, optim } from '@sconce/core';
import { type Entry, LEARNING_RATE, type Pronouncer, spell } from './model.js';

/** A batch as plain arrays: the spelled words, all their phonemes in a row, and how many each word has. */
export interface Batch {
  letters: number[][];
  targets: number[];
  targetLengths: number[];
}

/** Turns words of one length into a {@link Batch}. */
export function encode(batch: Entry[]): Batch {
  return {
    letters: batch.map(({ word }) => spell(word)),
    targets: ([] as number[]).concat(...batch.map(({ phonemes }) => phonemes)),
    targetLengths: batch.map(({ phonemes }) => phonemes.length),
  };
}

/** The CTC loss of `model` on an encoded batch. */
export function lossOf(
  model: Pronouncer,
  letters: torch.Tensor,
  targets: torch.Tensor,
  targetLengths: number[],
): torch.Tensor {
  const logProbs = model.forward(letters);
  const frameCounts = targetLengths.map(() => logProbs.shape[0]);
  // A few words, such as "fyi", have more phonemes than frames. Their loss is infinite, and counts as zero.
  return nn.functional.ctcLoss(logProbs, targets, frameCounts, targetLengths, { zeroInfinity: true });
}

/** Takes one Adam step on each batch, and yields its loss. */
export async function* train(model: Pronouncer, batches: Batch[], lr = LEARNING_RATE): AsyncGenerator<number> {
  const adam = new optim.Adam(model.parameters(), { lr });
  for (const [step, { letters, targets, targetLengths }] of batches.entries()) {
    adam.paramGroups[0].lr = lr * (1 - step / batches.length);

    const loss = torch.scope(() => {
      adam.zeroGrad();
      const loss = lossOf(
        model,
        torch.tensor(letters, { dtype: 'int32' }),
        torch.tensor(targets, { dtype: 'int32' }),
        targetLengths,
      );
      loss.backward();
      adam.step();
      return loss;
    });
    yield (await loss.read()).item();
  }
}
