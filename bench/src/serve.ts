/** The side of a JS engine in the protocol that `job.ts` describes. */
import { once } from 'node:events';
import {
  type Inputs,
  type Job,
  type Outputs,
  type Prepared,
  readJob,
  type Task,
  type Timed,
  writeOutputs,
} from './job.js';

/** A task that is ready to run. */
export interface Runner {
  /** Does the work once. The work is finished when it returns, or when its promise resolves. */
  call(): void | Promise<void>;
  /** The results of the last call. */
  outputs(): Promise<Outputs>;
}

type Prepare<T> = (task: T, inputs: Inputs) => Runner | Promise<Runner>;

/** For each kind of task, how an engine prepares it, or a few words on what the engine lacks. */
export type Tasks = { [T in Task as T['kind']]: Prepare<T> | string };

/** Maps the values of a record. */
export function mapValues<T, U>(record: Record<string, T>, fn: (value: T) => U): Record<string, U> {
  return Object.fromEntries(Object.entries(record).map(([name, value]) => [name, fn(value)]));
}

/** A loss and its gradients as outputs, each read by `read`. */
export async function readResults<T>(
  value: T,
  grads: Record<string, T>,
  read: (array: T) => Promise<unknown>,
): Promise<Outputs> {
  const outputs: Outputs = { value: (await read(value)) as Float32Array };
  for (const [name, grad] of Object.entries(grads)) outputs[`grad.${name}`] = (await read(grad)) as Float32Array;
  return outputs;
}

/**
 * The mean milliseconds a call, over calls that fill `ms`. A sample of many calls counts the collections and evictions
 * that a median of single calls would hide. A synchronous engine's loop never yields.
 */
async function sample(runner: Runner, ms: number): Promise<number> {
  const start = performance.now();
  for (let calls = 1; ; calls++) {
    const pending = runner.call();
    if (pending) await pending;
    const elapsed = performance.now() - start;
    if (elapsed >= ms) return elapsed / calls;
  }
}

async function time(runner: Runner, { budgetMs, sampleCount }: Job): Promise<number[]> {
  await sample(runner, budgetMs);
  const samples: number[] = [];
  const end = performance.now() + budgetMs;
  do samples.push(await sample(runner, budgetMs / sampleCount));
  while (performance.now() < end);
  return samples;
}

const answer = (message: Prepared | Timed) => console.log(JSON.stringify(message));

/** Runs the job in the folder that is this process's last argument. `start` sets the engine up and gives its version. */
export async function serve(start: (threads: number) => Promise<string>, tasks: Tasks): Promise<void> {
  const folder = process.argv[process.argv.length - 1];
  const { job, inputs } = readJob(folder);
  const prepare = tasks[job.task.kind] as Prepare<Task> | string;
  if (typeof prepare === 'string') return answer({ lacks: prepare });

  const version = await start(job.threads);
  const runner = await prepare(job.task, inputs);
  for (let i = 0; i < job.checkCalls; i++) await runner.call();
  const outputs = await runner.outputs();
  writeOutputs(folder, outputs);
  answer({ outputs: Object.keys(outputs), version });

  await once(process.stdin, 'data');
  answer({ samples: await time(runner, job) });
}
