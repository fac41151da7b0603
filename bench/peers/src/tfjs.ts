/** The TensorFlow.js engine, on WebGPU or on its WebAssembly backend, which has no threads in Node. */
import * as tf from '@tensorflow/tfjs';
import { getThreadsCount, setThreadsCount } from '@tensorflow/tfjs-backend-wasm';
import type { Input, Inputs } from '../../dist/job.js';
import { mapValues, type Runner, readResults, type Started, serve } from '../../dist/serve.js';
import { installDawn, onGpu } from './dawn.js';

interface Result {
  value: tf.Tensor;
  grads: tf.NamedTensorMap;
}

const toTensor = ({ data, shape }: Input) => tf.tensor(data, shape);
const read = (tensor: tf.Tensor) => tensor.data();

function runner(work: () => Result, readGrad: (grad: tf.Tensor) => tf.Tensor = (grad) => grad): Runner {
  let result: Result | undefined;
  return {
    call() {
      tf.dispose({ ...result });
      result = tf.tidy(() => ({ ...work() }));
    },
    outputs: () => readResults((result as Result).value, mapValues((result as Result).grads, readGrad), read),
  };
}

const forward = (work: () => tf.Tensor) => runner(() => ({ value: work(), grads: {} }));

function forwardAndBackward(x: tf.Tensor, loss: (x: tf.Tensor) => tf.Tensor): Runner {
  const valueAndGrad = tf.valueAndGrad(loss);
  return runner(() => {
    const { value, grad } = valueAndGrad(x);
    return { value, grads: { x: grad } };
  });
}

/**
 * In WebAssembly, only a plain product of two matrices reaches XNNPACK, so transposing first is many times faster than
 * the flags.
 */
function product(a: tf.Tensor, b: tf.Tensor, transposeA = false, transposeB = false): tf.Tensor {
  if (onGpu || a.rank > 2) return tf.matMul(a, b, transposeA, transposeB);
  return tf.matMul(transposeA ? a.transpose() : a, transposeB ? b.transpose() : b);
}

/** `x` times `weight`, with gradients by {@link product}, since those of `tf.matMul` use the flags. */
function project(x: tf.Tensor, weight: tf.Tensor, xNeedsGrad: boolean): tf.Tensor {
  const op = tf.customGrad((...args) => {
    const save = args[args.length - 1] as tf.GradSaveFunc;
    save([x, weight]);
    return {
      value: product(x, weight),
      gradFunc: (grad, [x, weight]) => [
        product(x, grad, true),
        ...(xNeedsGrad ? [product(grad, weight, false, true)] : []),
      ],
    };
  });
  return xNeedsGrad ? op(weight, x) : op(weight);
}

function crossEntropy(scores: tf.Tensor, oneHot: tf.Tensor): tf.Scalar {
  return tf.logSoftmax(scores).mul(oneHot).sum().div(-scores.shape[0]);
}

/** The weight and bias at a position of a Sequential. TensorFlow.js keeps a weight's dims in reverse. */
function layerOf(inputs: Inputs, position: number): tf.Tensor[] {
  return [`${position}.weight`, `${position}.bias`].map((name) =>
    tf.variable(toTensor(inputs[name]).transpose(), true, name),
  );
}

function classifierStep(scores: () => tf.Tensor, target: Input, classes: number, lr: number): Runner {
  const oneHot = tf.oneHot(toTensor(target), classes).toFloat();
  const adam = tf.train.adam(lr, 0.9, 0.999, 1e-8);
  return runner(() => {
    const result = adam.computeGradients(() => crossEntropy(scores(), oneHot));
    adam.applyGradients(Object.entries(result.grads).map(([name, tensor]) => ({ name, tensor })));
    return result;
  }, tf.transpose);
}

async function startWasm(threads: number): Promise<Started> {
  setThreadsCount(threads);
  if (!(await tf.setBackend('wasm'))) throw new Error('The WebAssembly backend of TensorFlow.js did not start');
  return { version: `${tf.version.tfjs}, threads: ${getThreadsCount()}` };
}

async function startWebGpu(): Promise<Started> {
  const adapter = await installDawn();
  // The backend registers itself only if WebGPU is there when it loads.
  const { WebGPUBackend } = await import('@tensorflow/tfjs-backend-webgpu');
  await tf.setBackend('webgpu');
  const backend = tf.backend();
  if (!(backend instanceof WebGPUBackend)) throw new Error('The WebGPU backend of TensorFlow.js did not start');
  return {
    version: `${tf.version.tfjs}, on ${adapter}`,
    wait() {
      // It holds dispatches back until it has a batch of them.
      backend.ensureCommandEncoderReady();
      backend.endComputePassEncoder();
      backend.submitQueue();
      return backend.queue.onSubmittedWorkDone();
    },
  };
}

tf.enableProdMode();
await serve(onGpu ? startWebGpu : startWasm, {
  matmul({ transposeA, transposeB }, inputs) {
    const { a, b } = mapValues(inputs, toTensor);
    return forward(() => product(a, b, transposeA, transposeB));
  },
  softmin(_, inputs) {
    const x = toTensor(inputs.x);
    return forward(() => tf.softmax(x.neg()));
  },
  mlp({ widths, lr }, inputs) {
    const layers = widths.slice(1).map((_, i) => layerOf(inputs, 2 * i));
    const x = toTensor(inputs.x);
    const scores = () =>
      layers.reduce((h, [weight, bias], i) => project(i > 0 ? h.relu() : h, weight, i > 0).add(bias), x);
    return classifierStep(scores, inputs.target, widths[widths.length - 1], lr);
  },
  // The WebAssembly backend has no kernel for a filter's gradient.
  cnn: !onGpu
    ? 'cannot train'
    : ({ channels, lr }, inputs) => {
        const blocks = channels.slice(1).map((_, i) => layerOf(inputs, 3 * i));
        const [weight, bias] = layerOf(inputs, 3 * blocks.length + 1);
        // Reversing every dim turns PyTorch's filters into this library's, for images whose height and width are swapped.
        const x = toTensor(inputs.x).transpose([0, 3, 2, 1]) as tf.Tensor4D;
        const block = (h: tf.Tensor4D, [filter, shift]: tf.Tensor[]) =>
          tf.maxPool(
            tf
              .conv2d(h, filter as tf.Tensor4D, 1, 'same')
              .add<tf.Tensor4D>(shift)
              .relu<tf.Tensor4D>(),
            2,
            2,
            'valid',
          );
        const features = () => blocks.reduce(block, x).transpose([0, 3, 2, 1]).reshape([x.shape[0], -1]);
        return classifierStep(() => project(features(), weight, true).add(bias), inputs.target, bias.size, lr);
      },
  nll(_, inputs) {
    const oneHot = tf.oneHot(toTensor(inputs.target), inputs.x.shape[1]).toFloat();
    return forwardAndBackward(toTensor(inputs.x), (x) => crossEntropy(x, oneHot));
  },
  kldiv(_, inputs) {
    const { x, target } = mapValues(inputs, toTensor);
    return forwardAndBackward(x, (x) => target.mul(target.log().sub(x)).sum().div(x.shape[0]));
  },
  ctc: 'has none',
  adaptive: 'has none',
  pronounce: 'has no CTC',
});
