/** The side of a JS engine in the protocol that `job.ts` describes. */
import { once } from 'node:events';
import {
  COUNTED,
  type Counts,
  type Inputs,
  type Job,
  type Outputs,
  type Prepared,
  readJob,
  type Task,
  type Timed,
  writeOutputs,
} from './job.js';

/** An engine that is set up. */
export interface Started {
  version: string;
  /** For an engine whose calls only queue their work on a GPU: resolves once all of it is done. */
  wait?(): Promise<unknown>;
  /** Its running totals. */
  counts?(): Counts;
}

/** A task that is ready to run. */
export interface Runner {
  /** Does the work once. When it returns or resolves, the work is finished, or queued if the engine has `wait`. */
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

/** The most calls that are queued on a GPU between waits. */
const MOST_QUEUED = 10;

/**
 * The mean milliseconds a call, over calls that fill `ms`. A sample of many calls counts the collections and evictions
 * that a median of single calls would hide. A synchronous engine's loop never yields. A GPU is waited for after every
 * `queued` calls, and a sample ends only there.
 */
export async function sample(runner: Pick<Runner, 'call'>, { wait }: Started, ms: number, queued: number) {
  const start = performance.now();
  for (let calls = 1; ; calls++) {
    const pending = runner.call();
    if (pending) await pending;
    if (wait) {
      if (calls % queued !== 0) continue;
      await wait();
    }
    const elapsed = performance.now() - start;
    if (elapsed >= ms) return { calls, ms: elapsed / calls };
  }
}

async function time(runner: Runner, engine: Started, { budgetMs, sampleCount }: Job): Promise<Timed> {
  const sampleMs = budgetMs / sampleCount;
  const warmUp = await sample(runner, engine, budgetMs, 1);
  // Slow calls go in shorter runs, which keeps a software adapter near the budget.
  const queued = Math.min(MOST_QUEUED, Math.ceil(sampleMs / warmUp.ms));

  const before = { ...engine.counts?.() } as Counts;
  const samples: number[] = [];
  let totalCalls = 0;
  const end = performance.now() + budgetMs;
  do {
    const { calls, ms } = await sample(runner, engine, sampleMs, queued);
    totalCalls += calls;
    samples.push(ms);
  } while (performance.now() < end);

  const after = engine.counts?.();
  if (!after) return { samples };
  const means = COUNTED.map((name) => [name, (after[name] - before[name]) / totalCalls]);
  return { samples, counts: Object.fromEntries(means) };
}

const answer = (message: Prepared | Timed) => console.log(JSON.stringify(message));

/** Runs the job in the folder that is this process's last argument. `start` sets the engine up. */
export async function serve(start: (threads: number) => Promise<Started>, tasks: Tasks): Promise<void> {
  const folder = process.argv[process.argv.length - 1];
  const { job, inputs } = readJob(folder);
  const prepare = tasks[job.task.kind] as Prepare<Task> | string;
  if (typeof prepare === 'string') return answer({ lacks: prepare });

  const engine = await start(job.threads);
  const runner = await prepare(job.task, inputs);
  for (let i = 0; i < job.checkCalls; i++) await runner.call();
  await engine.wait?.();
  const outputs = await runner.outputs();
  writeOutputs(folder, outputs);
  answer({ outputs: Object.keys(outputs), version: engine.version });

  await once(process.stdin, 'data');
  answer(await time(runner, engine, job));
}
