/**
 * What the benchmark hands an engine, and how the two talk.
 *
 * Each engine is a child process that gets a folder with `job.json` and one file of raw data for each input. It
 * answers in lines of JSON on stdout:
 *
 * 1. `{ lacks }` if it cannot do the task, and exits. Otherwise it makes `checkCalls` calls, writes the last one's
 *    outputs to the folder as `out.<name>`, and answers `{ outputs }` with their names.
 * 2. It waits for a line on stdin, which comes once those outputs are found right.
 * 3. It warms up, times, and answers `{ samples }`, with `counts` if it keeps any.
 */
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** The sizes of the pronunciation model. */
export interface PronouncerSizes {
  letters: number;
  phonemes: number;
  embedding: number;
  window: number;
  hidden: number;
  framesPerLetter: number;
}

/**
 * One call's work. A forward pass has the output `value`. With a backward pass, `value` is the loss, and `grad.<name>`
 * is the gradient of each differentiated input. Weights are inputs named as in the module's state dict.
 */
export type Task =
  /** `a` times `b`. A transposed operand is stored with its last two dims swapped. */
  | { kind: 'matmul'; transposeA: boolean; transposeB: boolean }
  /** Softmin of `x` over dim 1. */
  | { kind: 'softmin' }
  /** An Adam step of Linear layers with ReLU between them, log-softmax and NLL, on `x` and `target`. */
  | { kind: 'mlp'; widths: number[]; lr: number }
  /** The same step of blocks of 3x3 convolution, ReLU and 2x2 max pooling with these `channels`, and then a Linear. */
  | { kind: 'cnn'; channels: number[]; lr: number }
  /** Log-softmax of `x` and NLL against `target`, and backward. */
  | { kind: 'nll' }
  /** Batch-mean KL divergence of the log-probabilities `x` from `target`, and backward. */
  | { kind: 'kldiv' }
  /** Mean CTC loss of the log-probabilities `x` and `target`, at their full lengths, and backward. */
  | { kind: 'ctc' }
  /** Adaptive softmax of `x` and `target`, and backward to `x` and the weights. */
  | { kind: 'adaptive'; classes: number; cutoffs: number[] }
  /** An Adam step of the pronunciation model on `letters` and `target`. */
  | { kind: 'pronounce'; sizes: PronouncerSizes; targetLengths: number[]; lr: number };

/** A contiguous array. */
export interface Input {
  shape: number[];
  data: Float32Array<ArrayBuffer> | Int32Array<ArrayBuffer>;
}

/** Arrays by name. */
export type Inputs = Record<string, Input>;

/** Results by name. */
export type Outputs = Record<string, Float32Array>;

/** How every engine runs. */
export interface Settings {
  threads: number;
  /** The time to spend on timing one cell, after as long on warming up. */
  budgetMs: number;
}

/** The contents of `job.json`. */
export interface Job<T = Task> extends Settings {
  task: T;
  inputs: Record<string, { shape: number[]; dtype: 'float32' | 'int32' }>;
  /** Calls to make before the outputs are taken. From the second on, they depend on the optimizer too. */
  checkCalls: number;
  /** The timing is split into about this many samples. */
  sampleCount: number;
}

/** An engine's first answer. */
export type Prepared = { lacks: string } | { outputs: string[]; version: string };

/** The kinds of request to a GPU that are counted. */
export const COUNTED = ['dispatches', 'submits', 'readbacks'] as const;

/** How many there were of each. */
export type Counts = Record<(typeof COUNTED)[number], number>;

/** An engine's second answer. */
export interface Timed {
  /** The mean milliseconds a call in each sample. */
  samples: number[];
  /** The means a call, over all the samples. */
  counts?: Counts;
}

const read = (folder: string, name: string) => new Uint8Array(readFileSync(join(folder, name))).buffer;

/** Writes a job and its inputs to `folder`. */
export function writeJob<T>(folder: string, task: T, inputs: Inputs, { threads, budgetMs }: Settings): void {
  const job: Job<T> = { task, inputs: {}, threads, budgetMs, checkCalls: 2, sampleCount: 15 };
  for (const [name, { shape, data }] of Object.entries(inputs)) {
    job.inputs[name] = { shape, dtype: data instanceof Int32Array ? 'int32' : 'float32' };
    writeFileSync(join(folder, `in.${name}`), data);
  }
  writeFileSync(join(folder, 'job.json'), JSON.stringify(job));
}

/** Reads what {@link writeJob} wrote. */
export function readJob(folder: string): { job: Job; inputs: Inputs } {
  const job: Job = JSON.parse(readFileSync(join(folder, 'job.json'), 'utf8'));
  const inputs: Inputs = {};
  for (const [name, { shape, dtype }] of Object.entries(job.inputs)) {
    const bytes = read(folder, `in.${name}`);
    inputs[name] = { shape, data: dtype === 'int32' ? new Int32Array(bytes) : new Float32Array(bytes) };
  }
  return { job, inputs };
}

/** Writes an engine's outputs to `folder`. */
export function writeOutputs(folder: string, outputs: Outputs): void {
  for (const [name, data] of Object.entries(outputs)) writeFileSync(join(folder, `out.${name}`), data);
}

/** Reads the outputs that an engine wrote. */
export function readOutputs(folder: string, names: string[]): Outputs {
  return Object.fromEntries(names.map((name) => [name, new Float32Array(read(folder, `out.${name}`))]));
}
