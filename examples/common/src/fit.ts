/** The training loop of the examples that read from a DataLoader. It runs on any backend. */
import * as torch from '@sconce/core';
import { nn, optim } from '@sconce/core';

/** The batches of one epoch, each with inputs and their targets, as a `DataLoader` gives them. */
export type Batches = AsyncIterable<torch.Tensor[]> & { readonly length: number };

/** How to train. */
export interface Recipe {
  epochs: number;
  /** The highest learning rate, which the schedule rises to and then falls from. */
  maxLr: number;
  /** The largest norm that the gradients can have together. Defaults to no limit. */
  maxNorm?: number;
  lossOf(inputs: torch.Tensor, targets: torch.Tensor): torch.Tensor;
}

/** Trains `model` with AdamW on a one-cycle schedule, and yields the loss of each step. */
export async function* fit(model: nn.Module, batches: Batches, recipe: Recipe): AsyncGenerator<number> {
  const { epochs, maxLr, maxNorm, lossOf } = recipe;
  const parameters = model.parameters();
  const optimizer = new optim.AdamW(parameters);
  const schedule = new optim.OneCycleLR(optimizer, maxLr, { totalSteps: epochs * batches.length });
  model.train();
  for (let epoch = 0; epoch < epochs; epoch++) {
    for await (const [inputs, targets] of batches) {
      const loss = torch.scope(() => {
        optimizer.zeroGrad();
        const loss = lossOf(inputs, targets);
        loss.backward();
        if (maxNorm) nn.utils.clipGradNorm_(parameters, maxNorm);
        optimizer.step();
        return loss;
      });
      schedule.step();
      yield (await loss.read()).item();
    }
  }
}

/** The mean over all targets of a score that `sumOf` adds up for each batch, with `model` in evaluation mode. */
export async function evaluate(model: nn.Module, batches: Batches, sumOf: Recipe['lossOf']): Promise<number> {
  model.eval();
  let [sum, count] = [0, 0];
  for await (const [inputs, targets] of batches) {
    const score = torch.scope(() => torch.noGrad(() => sumOf(inputs, targets)));
    sum += (await score.read()).item();
    count += targets.numel();
  }
  return sum / count;
}
