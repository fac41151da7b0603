/** The Sconce engine, on the backend that its first argument names.
 * With `--scope` each call runs inside `torch.scope`; without it, nothing is ever freed. */
import * as torch from '@sconce/core';
import { nn, optim } from '@sconce/core';
import { Pronouncer } from '@sconce/example-pronounce/model';
import { lossOf } from '@sconce/example-pronounce/train';
import { type BackendName, useBackend } from './backend.js';
import type { Input, Inputs } from './job.js';
import { mapValues, type Runner, readResults, serve } from './serve.js';

const scoped = process.argv.includes('--scope');
const { functional } = nn;

function toTensor({ data, shape }: Input): torch.Tensor {
  return torch.tensor(data, { shape, dtype: data instanceof Int32Array ? 'int64' : 'float32' });
}

function withWeights<M extends nn.Module>(model: M, inputs: Inputs): M {
  model.loadStateDict(Object.fromEntries(model.namedParameters().map(([name]) => [name, toTensor(inputs[name])])));
  return model;
}

/** Runs `work`, whose first result is the value. `grads` names the gradients, given its other results. */
function runner(
  work: () => torch.Tensor[],
  grads: (rest: torch.Tensor[]) => [string, torch.Tensor][] = () => [],
): Runner {
  let results: torch.Tensor[] = [];
  return {
    call() {
      if (scoped) for (const result of results) result.dispose();
      results = scoped ? torch.scope(work) : work();
    },
    outputs: () =>
      readResults(results[0], Object.fromEntries(grads(results.slice(1))), async (t) => (await t.read()).data),
  };
}

function forwardAndBackward(leaves: Record<string, torch.Tensor>, loss: () => torch.Tensor): Runner {
  const tensors = Object.values(leaves).map((leaf) => leaf.requiresGrad_());
  return runner(
    () => {
      const value = loss();
      return [value, ...(torch.autograd.grad(value, tensors) as torch.Tensor[])];
    },
    (grads) => Object.keys(leaves).map((name, i) => [name, grads[i]]),
  );
}

function trainingStep(model: nn.Module, lr: number, loss: () => torch.Tensor): Runner {
  const adam = new optim.Adam(model.parameters(), { lr });
  return runner(
    () => {
      adam.zeroGrad();
      const value = loss();
      value.backward();
      adam.step();
      return [value];
    },
    () => model.namedParameters().map(([name, parameter]) => [name, parameter.grad as torch.Tensor]),
  );
}

function classifierStep(layers: nn.Layer[], inputs: Inputs, lr: number): Runner {
  const model = withWeights(new nn.Sequential(...layers), inputs);
  const [x, target] = [inputs.x, inputs.target].map(toTensor);
  return trainingStep(model, lr, () =>
    functional.nllLoss(torch.logSoftmax(model.forward(x) as torch.Tensor, 1), target),
  );
}

await serve((threads) => useBackend(process.argv[2] as BackendName, threads), {
  matmul({ transposeA, transposeB }, inputs) {
    const { a, b } = mapValues(inputs, toTensor);
    const left = transposeA ? a.transpose(-1, -2) : a;
    const right = transposeB ? b.transpose(-1, -2) : b;
    return runner(() => [left.matmul(right)]);
  },
  softmin(_, inputs) {
    const x = toTensor(inputs.x);
    const softmin = new nn.Softmin(1);
    return runner(() => [softmin.forward(x)]);
  },
  mlp({ widths, lr }, inputs) {
    const layers = widths.slice(1).flatMap((width, i) => [new nn.Linear(widths[i], width), new nn.ReLU()]);
    return classifierStep(layers.slice(0, -1), inputs, lr);
  },
  cnn({ channels, lr }, inputs) {
    const blocks = channels
      .slice(1)
      .flatMap((to, i) => [new nn.Conv2d(channels[i], to, 3, { padding: 1 }), new nn.ReLU(), new nn.MaxPool2d(2)]);
    const [classes, features] = inputs[`${blocks.length + 1}.weight`].shape;
    return classifierStep([...blocks, new nn.Flatten(), new nn.Linear(features, classes)], inputs, lr);
  },
  nll(_, inputs) {
    const { x, target } = mapValues(inputs, toTensor);
    return forwardAndBackward({ x }, () => functional.nllLoss(x.logSoftmax(1), target));
  },
  kldiv(_, inputs) {
    const { x, target } = mapValues(inputs, toTensor);
    return forwardAndBackward({ x }, () => functional.klDiv(x, target, { reduction: 'batchmean' }));
  },
  ctc(_, inputs) {
    const { x, target } = mapValues(inputs, toTensor);
    const [frames, batch] = x.shape;
    const inputLengths = new Array<number>(batch).fill(frames);
    const targetLengths = new Array<number>(batch).fill(target.shape[1]);
    return forwardAndBackward({ x }, () => functional.ctcLoss(x, target, inputLengths, targetLengths));
  },
  adaptive({ classes, cutoffs }, inputs) {
    const [x, target] = [inputs.x, inputs.target].map(toTensor);
    const model = withWeights(new nn.AdaptiveLogSoftmaxWithLoss(x.shape[1], classes, cutoffs), inputs);
    const leaves = { x, ...Object.fromEntries(model.namedParameters()) };
    return forwardAndBackward(leaves, () => model.forward(x, target).loss);
  },
  pronounce({ targetLengths, lr }, inputs) {
    const model = withWeights(new Pronouncer(), inputs);
    const [letters, target] = [inputs.letters, inputs.target].map(toTensor);
    return trainingStep(model, lr, () => lossOf(model, letters, target, targetLengths));
  },
});
