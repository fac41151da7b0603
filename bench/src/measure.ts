/** Runs the engines on a workload, one at a time: the benchmark's side of the protocol that `job.ts` describes. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { median } from 'd3-array';
import { findDifference } from './compare.js';
import { type Outputs, type Prepared, readOutputs, type Settings, type Timed, writeJob } from './job.js';
import type { Workload } from './workloads.js';

/** One engine's result on one workload. */
export type Cell =
  /** `matches` is the engine that it was checked against. The first to run has none. */
  | ({ status: 'timed'; ms: number; version: string; matches?: string } & Timed)
  | { status: 'untimed'; version: string }
  | { status: 'lacks' | 'differs' | 'failed'; reason: string };

/** Calls `fn` with a new folder, which is removed afterwards. */
export async function inTemporaryFolder<T>(fn: (folder: string) => Promise<T>): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), 'sconce-bench-'));
  try {
    return await fn(folder);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** Starts an engine on the job in `folder`. */
export function start([program, ...args]: string[], folder: string) {
  const child = spawn(program, [...args, folder]);
  const closed = once(child, 'close');
  const stderr = text(child.stderr);
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  return {
    /** The engine's next answer. Other lines, such as a library's greeting, are skipped. */
    async answer<T>(): Promise<T> {
      for (let line = await lines.next(); !line.done; line = await lines.next()) {
        if (line.value.startsWith('{"')) return JSON.parse(line.value);
      }
      const [code, signal] = await closed;
      throw new Error(`it ended with ${signal ?? `status ${code}`}\n${(await stderr).slice(-2000).trimEnd()}`);
    },
    proceed: (line = '') => child.stdin.write(`${line}\n`),
    async stop(): Promise<void> {
      child.kill();
      await closed;
    },
  };
}

/**
 * Checks and times `workload` on each engine, given as its name and command. A wrong result is not timed, and nor are
 * the engines named in `untimed`.
 */
export function measure(
  workload: Workload,
  commands: Map<string, string[]>,
  settings: Settings,
  untimed: string[] = [],
): Promise<Record<string, Cell>> {
  let reference: { name: string; outputs: Outputs } | undefined;

  async function measureOne(name: string, command: string[], folder: string): Promise<Cell> {
    const engine = start(command, folder);
    try {
      const prepared = await engine.answer<Prepared>();
      if ('lacks' in prepared) return { status: 'lacks', reason: prepared.lacks };
      const outputs = readOutputs(folder, prepared.outputs);
      const matches = reference?.name;
      if (reference) {
        const difference = findDifference(workload.task.kind, outputs, reference.outputs);
        if (difference) return { status: 'differs', reason: `against ${matches}, ${difference}` };
      } else reference = { name, outputs };
      if (untimed.includes(name)) return { status: 'untimed', version: prepared.version };

      engine.proceed();
      const timed = await engine.answer<Timed>();
      return { status: 'timed', ms: median(timed.samples) as number, ...timed, version: prepared.version, matches };
    } catch (error) {
      return { status: 'failed', reason: (error as Error).message };
    } finally {
      await engine.stop();
    }
  }

  return inTemporaryFolder(async (folder) => {
    writeJob(folder, workload.task, workload.inputs(), settings);
    const cells: Record<string, Cell> = {};
    for (const [name, command] of commands) cells[name] = await measureOne(name, command, folder);
    return cells;
  });
}
