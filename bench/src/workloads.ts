/** The rows of the benchmark: a task and its seeded inputs. */
import { LEARNING_RATE, LETTERS, PHONEMES, SIZES, spell } from '@sconce/example-pronounce/model';
import { range } from 'd3-array';
import { randomLcg, randomNormal } from 'd3-random';
import type { Input, Inputs, PronouncerSizes, Task } from './job.js';

/** One row of the benchmark. */
export interface Workload {
  name: string;
  /** Its sizes, in a few characters. */
  size: string;
  task: Task;
  /** Floating-point operations in a call, for a row that is reported in GFLOP/s. */
  flops?: number;
  /** Makes the inputs, the same ones on every call. */
  inputs(): Inputs;
}

/** Seeded arrays. */
class Draw {
  private readonly uniform = randomLcg(1);
  private readonly gaussian = randomNormal.source(this.uniform)();

  normal(shape: number[], deviation = 1): Input {
    return { shape, data: Float32Array.from({ length: count(shape) }, () => deviation * this.gaussian()) };
  }

  /** Whole numbers, each made by `pick` from a uniform number in [0, 1). */
  whole(shape: number[], pick: (uniform: number) => number): Input {
    return { shape, data: Int32Array.from({ length: count(shape) }, () => pick(this.uniform())) };
  }

  /** Rows that are the logarithms of probabilities. */
  logProbs(shape: number[]): Input {
    const { data } = this.normal(shape);
    const width = shape[shape.length - 1];
    for (const start of range(0, data.length, width)) {
      const row = data.subarray(start, start + width) as Float32Array;
      const logSum = Math.log(row.reduce((sum, x) => sum + Math.exp(x), 0));
      row.set(row.map((x) => x - logSum));
    }
    return { shape, data };
  }

  /** A Linear's state, with the variance of PyTorch's initialization. */
  linear(name: string, inFeatures: number, outFeatures: number, bias = true): Inputs {
    const deviation = (3 * inFeatures) ** -0.5;
    const weight = { [`${name}.weight`]: this.normal([outFeatures, inFeatures], deviation) };
    return bias ? { ...weight, [`${name}.bias`]: this.normal([outFeatures], deviation) } : weight;
  }

  /** The state of a Sequential of Linear layers with ReLU between them. */
  layers(prefix: string, widths: number[]): Inputs {
    return Object.assign({}, ...widths.slice(1).map((width, i) => this.linear(`${prefix}${2 * i}`, widths[i], width)));
  }
}

const count = (shape: number[]) => shape.reduce((product, size) => product * size, 1);

function workload(name: string, size: string, task: Task, inputs: (draw: Draw) => Inputs): Workload {
  return { name, size, task, inputs: () => inputs(new Draw()) };
}

function mlp(name: string, batch: number, widths: number[]): Workload {
  return workload(name, `${batch}, ${widths.join('-')}`, { kind: 'mlp', widths, lr: 1e-3 }, (draw) => ({
    x: draw.normal([batch, widths[0]]),
    target: draw.whole([batch], (u) => u * widths[widths.length - 1]),
    ...draw.layers('', widths),
  }));
}

function cnn(name: string, [batch, depth, height, width]: number[], widths: number[], classes: number): Workload {
  const channels = [depth, ...widths];
  const features = widths[widths.length - 1] * (height >> widths.length) * (width >> widths.length);
  const filters = (draw: Draw, to: number, i: number) => {
    const state = draw.linear(`${3 * i}`, 9 * channels[i], to);
    state[`${3 * i}.weight`].shape = [to, channels[i], 3, 3];
    return state;
  };
  const size = `${batch}, ${depth}x${height}x${width}, ${widths.join('-')}`;
  return workload(name, size, { kind: 'cnn', channels, lr: 1e-3 }, (draw) => ({
    x: draw.normal([batch, depth, height, width]),
    target: draw.whole([batch], (u) => u * classes),
    ...Object.assign({}, ...widths.map((to, i) => filters(draw, to, i))),
    ...draw.linear(`${3 * widths.length + 1}`, features, classes),
  }));
}

function softmin(name: string, shape: number[]): Workload {
  return workload(name, shape.join('x'), { kind: 'softmin' }, (draw) => ({ x: draw.normal(shape) }));
}

function nll(name: string, shape: number[]): Workload {
  return workload(name, shape.join('x'), { kind: 'nll' }, (draw) => ({
    x: draw.normal(shape),
    target: draw.whole([shape[0]], (u) => u * shape[1]),
  }));
}

function kldiv(name: string, shape: number[]): Workload {
  return workload(name, shape.join('x'), { kind: 'kldiv' }, (draw) => ({
    x: draw.logProbs(shape),
    target: { shape, data: draw.logProbs(shape).data.map(Math.exp) },
  }));
}

function ctc(name: string, frames: number, batch: number, classes: number, labels: number): Workload {
  return workload(name, `T${frames} N${batch} C${classes} S${labels}`, { kind: 'ctc' }, (draw) => ({
    x: draw.logProbs([frames, batch, classes]),
    target: draw.whole([batch, labels], (u) => 1 + u * (classes - 1)),
  }));
}

function adaptive(name: string, batch: number, features: number, classes: number, cutoffs: number[]): Workload {
  const tails = (draw: Draw) =>
    cutoffs.map((cutoff, i) => {
      const projected = Math.floor(features / 4 ** (i + 1));
      return {
        ...draw.linear(`tail.${i}.0`, features, projected, false),
        ...draw.linear(`tail.${i}.1`, projected, (cutoffs[i + 1] ?? classes) - cutoff, false),
      };
    });
  return workload(name, `${batch}x${features}, ${classes}`, { kind: 'adaptive', classes, cutoffs }, (draw) => ({
    x: draw.normal([batch, features]),
    target: draw.whole([batch], (u) => (classes + 1) ** u - 1), // log-uniform, like the ranks of words
    ...draw.linear('head', features, cutoffs[0] + cutoffs.length, false),
    ...Object.assign({}, ...tails(draw)),
  }));
}

/** The sizes of the example's model. */
export const PRONOUNCER_SIZES: PronouncerSizes = { ...SIZES, letters: LETTERS.length, phonemes: PHONEMES.length };

function pronounce(name: string, batch: number, length: number): Workload {
  const sizes = PRONOUNCER_SIZES;
  const { embedding, window, hidden, framesPerLetter, letters, phonemes } = sizes;
  // Most words have a little fewer phonemes than letters.
  const targetLengths = range(batch).map((i) => length - (i % 3));
  const task: Task = { kind: 'pronounce', sizes, targetLengths, lr: LEARNING_RATE };
  return workload(name, `${batch}, ${length} letters`, task, (draw) => {
    const word = () => [...draw.whole([length], (u) => 1 + u * (letters - 1)).data].map((i) => LETTERS[i]).join('');
    const spelled = range(batch).map(() => spell(word()));
    return {
      letters: { shape: [batch, spelled[0].length], data: Int32Array.from(spelled.flat()) },
      target: draw.whole([targetLengths.reduce((sum, n) => sum + n)], (u) => 1 + u * (phonemes - 1)),
      'embedding.weight': draw.normal([letters, embedding]),
      ...draw.layers('layers.', [window * embedding, hidden, hidden, framesPerLetter * phonemes]),
    };
  });
}

/** `[m, k]` times `[k, n]`. `form` has a letter for each operand: `t` if it is transposed, else `n`. */
function matmul(name: string, [m, k, n]: number[], form = 'nn', batch: number[] = []): Workload {
  const [transposeA, transposeB] = [form[0] === 't', form[1] === 't'];
  const size = batch.map((b) => `${b} of `).join('') + [m, k, n].join('x');
  const row = workload(name, size, { kind: 'matmul', transposeA, transposeB }, (draw) => ({
    a: draw.normal([...batch, ...(transposeA ? [k, m] : [m, k])]),
    b: draw.normal([...batch, ...(transposeB ? [n, k] : [k, n])]),
  }));
  return { ...row, flops: 2 * count([...batch, m, k, n]) };
}

/** The rows of a default run. */
export const WORKLOADS: Workload[] = [
  mlp('tiny-mlp', 64, [16, 32, 32, 10]),
  mlp('mlp', 64, [784, 256, 128, 10]),
  cnn('cnn', [64, 1, 28, 28], [16, 32], 10),
  pronounce('pronounce', 64, 8),
  softmin('softmin', [256, 4096]),
  nll('nll', [256, 4096]),
  kldiv('kldiv', [256, 4096]),
  ctc('ctc', 200, 32, 64, 40),
  adaptive('adaptive', 512, 256, 50_000, [2000, 10_000]),
  matmul('matmul', [1024, 1024, 1024]),
  matmul('matmul-nt', [1024, 1024, 1024], 'nt'),
  matmul('matmul-tn', [1024, 1024, 1024], 'tn'),
  matmul('matmul-batched', [128, 128, 128], 'nn', [64]),
  matmul('matmul-skinny', [32, 2048, 2048]),
  matmul('matmul-odd', [1001, 767, 1013]),
];

/** Rows that a run on WebGPU adds, unless its adapter is a software one. */
export const GPU_WORKLOADS: Workload[] = [matmul('matmul-4096', [4096, 4096, 4096])];

/** Shapes that the kernels are not tuned on: odd sizes, and batches of one. */
export const UNTUNED_WORKLOADS: Workload[] = [
  mlp('mlp-odd', 37, [301, 173, 67, 11]),
  mlp('mlp-1', 1, [784, 256, 128, 10]),
  cnn('cnn-odd', [19, 3, 45, 37], [13, 27, 50], 7),
  cnn('cnn-1', [1, 3, 64, 64], [32, 64, 64], 10),
  pronounce('pronounce-1', 1, 13),
  softmin('softmin-odd', [333, 3001]),
  softmin('softmin-narrow', [100_003, 7]),
  softmin('softmin-1', [1, 50_257]),
  nll('nll-odd', [1021, 997]),
  nll('nll-1', [1, 50_257]),
  kldiv('kldiv-odd', [333, 3001]),
  ctc('ctc-odd', 173, 13, 29, 31),
  ctc('ctc-1', 601, 1, 29, 101),
  adaptive('adaptive-odd', 211, 200, 30_011, [503, 3001, 9001]),
  matmul('matmul-tt', [515, 771, 643], 'tt'),
  matmul('matmul-small-batched', [17, 33, 19], 'nt', [301]),
  matmul('matmul-tall', [20_011, 61, 45]),
  matmul('matmul-deep', [45, 20_011, 61], 'tn'),
  matmul('matmul-1', [1, 1531, 2039], 'nt'),
];
