/**
 * The jax-js engine, with each call compiled whole by `jit`, on WebGPU or WebAssembly. The latter has no threads in Node.
 *
 * A jax-js function consumes its arguments, so an array that is used again is passed as `.ref`.
 */
import { createRequire } from 'node:module';
import { blockUntilReady, defaultDevice, init, jit, lax, nn, numpy as np, tree, valueAndGrad } from '@jax-js/jax';
import type { Input, Inputs } from '../../dist/job.js';
import { mapValues, type Runner, readResults, type Started, serve } from '../../dist/serve.js';
import { installDawn, onGpu } from './dawn.js';

type Arrays = Record<string, np.Array>;
type Result = [value: np.Array, grads: Arrays];

const toArray = ({ data, shape }: Input) => np.array(data, { shape });

const queued: Promise<void>[] = [];

/** Starts all the work of the `jit` call that made `value`. It is waited for later, like the other engines' work. */
function enqueue(value: np.Array): void {
  queued.push(value.ref.blockUntilReady().then((held) => held.dispose()));
}

/** jax-js skips work whose result nobody waits for, so each call asks for its result, and on the CPU for `state` too. */
function runner(work: () => Result, state: () => Arrays[] = () => []): Runner {
  let result: Result | undefined;
  return {
    async call() {
      if (result) tree.dispose(result);
      result = work();
      if (onGpu) enqueue(result[0]);
      else await blockUntilReady([result, state()]);
    },
    outputs: () => readResults(...(result as Result), (array) => array.ref.data()),
  };
}

function compiled(arrays: Arrays, fn: (arrays: Arrays) => Result): Runner {
  const run = jit(fn);
  return runner(() => run(tree.ref(arrays)));
}

function forwardAndBackward(arrays: Arrays, loss: (x: np.Array, target: np.Array) => np.Array): Runner {
  return compiled(arrays, ({ x, target }) => {
    const [value, grad] = valueAndGrad(loss)(x, target);
    return [value, { x: grad }];
  });
}

function crossEntropy(scores: np.Array, target: np.Array): np.Array {
  const [batch, classes] = scores.shape;
  // Not `nn.oneHot`, which builds a whole identity matrix.
  const isTarget = np.equal(np.arange(classes), target.reshape([batch, 1]));
  return np.where(isTarget, nn.logSoftmax(scores, 1), 0).sum().div(-batch);
}

/** One Adam update. `step` counts from 1. */
function adam(weights: Arrays, grads: Arrays, [means, squares]: Arrays[], step: np.Array, lr: number): Arrays[] {
  const [beta1, beta2, epsilon] = [0.9, 0.999, 1e-8];
  const [correction1, correction2] = [beta1, beta2].map((beta) => np.subtract(1, np.exp(step.ref.mul(Math.log(beta)))));
  const next: Arrays[] = [{}, {}, {}];
  for (const [name, grad] of Object.entries(grads)) {
    const mean = means[name].mul(beta1).add(grad.ref.mul(1 - beta1));
    const square = squares[name].mul(beta2).add(np.square(grad.ref).mul(1 - beta2));
    const scale = np.sqrt(square.ref.div(correction2.ref)).add(epsilon).mul(correction1.ref);
    next[0][name] = weights[name].sub(mean.ref.mul(lr).div(scale));
    next[1][name] = mean;
    next[2][name] = square;
  }
  return next;
}

const linear = (weights: Arrays, position: number, x: np.Array) =>
  np.matmul(x, weights[`${position}.weight`].transpose()).add(weights[`${position}.bias`]);

function classifierStep(inputs: Inputs, lr: number, scores: (weights: Arrays, x: np.Array) => np.Array): Runner {
  const { x, target, ...weights } = mapValues(inputs, toArray);
  const loss = (weights: Arrays, x: np.Array, target: np.Array) => crossEntropy(scores(weights, x), target);
  const trainingStep = jit(([weights, ...moments]: Arrays[], step: np.Array, x: np.Array, target: np.Array) => {
    const [value, grads] = valueAndGrad(loss)(tree.ref(weights), x, target);
    return { value, grads, next: adam(weights, grads, moments, step, lr) };
  });
  const zeros = () => mapValues(weights, ({ shape }) => np.zeros(shape));
  let state = [weights, zeros(), zeros()];
  let step = 0;
  return runner(
    () => {
      const { value, grads, next } = trainingStep(state, np.array(++step), x.ref, target.ref);
      state = next;
      return [value, grads];
    },
    () => state,
  );
}

async function start(): Promise<Started> {
  const device = onGpu ? 'webgpu' : 'wasm';
  const where = onGpu ? `on ${await installDawn()}` : 'threads: 1';
  await init(device);
  defaultDevice(device);
  return {
    version: `${createRequire(import.meta.url)('../package.json').dependencies['@jax-js/jax']}, ${where}`,
    wait: onGpu ? () => Promise.all(queued.splice(0)) : undefined,
  };
}

await serve(start, {
  matmul({ transposeA, transposeB }, inputs) {
    return compiled(mapValues(inputs, toArray), ({ a, b }) => [
      np.matmul(transposeA ? np.matrixTranspose(a) : a, transposeB ? np.matrixTranspose(b) : b),
      {},
    ]);
  },
  softmin: (_, inputs) => compiled(mapValues(inputs, toArray), ({ x }) => [nn.softmax(x.neg(), 1), {}]),
  mlp: ({ widths, lr }, inputs) =>
    classifierStep(inputs, lr, (weights, x) => {
      let scores = linear(weights, 0, x);
      for (let i = 1; i < widths.length - 1; i++) scores = linear(weights, 2 * i, nn.relu(scores));
      return scores;
    }),
  cnn: ({ channels, lr }, inputs) =>
    classifierStep(inputs, lr, (weights, x) => {
      const features = channels.slice(1).reduce((h, to, i) => {
        const filtered = lax.conv(h, weights[`${3 * i}.weight`], [1, 1], 'SAME');
        return lax.reduceWindow(
          nn.relu(filtered.add(weights[`${3 * i}.bias`].reshape([to, 1, 1]))),
          np.max,
          [2, 2],
          [2, 2],
        );
      }, x);
      return linear(weights, 3 * channels.length - 2, features.reshape([features.shape[0], -1]));
    }),
  nll: (_, inputs) => forwardAndBackward(mapValues(inputs, toArray), crossEntropy),
  kldiv: (_, inputs) =>
    forwardAndBackward(mapValues(inputs, toArray), (x, target) => {
      const [batch] = x.shape;
      return target.ref.mul(np.log(target).sub(x)).sum().div(batch);
    }),
  ctc: 'has none',
  adaptive: 'has none',
  pronounce: 'has no CTC',
});
