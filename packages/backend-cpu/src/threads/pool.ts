/**
 * Shares the chunks of a job between the calling thread and workers.
 *
 * The caller claims chunks from the front and workers from the back, so each tends to meet the same data from one op to
 * the next. The caller never waits for a worker to start or wake: it does whatever nobody else has claimed.
 */
import { DeviceError } from '@sconce/core/backend';
import { host } from '#host';
import { CONTROL, type Run, WORKER_SOURCE, type WorkerData } from './worker.js';

/** A compiled kernel, with what a worker needs to compile its own. */
export interface Compiled {
  readonly id: number;
  readonly code: Uint8Array;
  readonly run: Run;
}

/** The most chunks in a job. */
export const MAX_CHUNKS = 0x7fff;

const MAX_CODE_BYTES = 2 ** 20;
/** Long enough to bridge the gaps in a training step, since waking a worker takes tens of microseconds. */
const PATIENCE_MS = 2;
const CALLER_SPINS = 50_000;

export class Pool {
  private readonly control = new Int32Array(new SharedArrayBuffer(4 * CONTROL.length));
  private readonly code = new Uint8Array(new SharedArrayBuffer(MAX_CODE_BYTES));
  private readonly memory: WebAssembly.Memory;
  private readonly args: number;
  private readonly threads: number;
  private starting: Promise<unknown> | undefined = undefined;

  /** Jobs have their arguments at the address `args`. `threads` counts the caller. */
  constructor(memory: WebAssembly.Memory, args: number, threads: number) {
    this.memory = memory;
    this.args = args;
    this.threads = threads;
    this.control[CONTROL.kernel] = -1;
  }

  /** Starts the workers, once. One that cannot start just never claims anything. */
  start(): Promise<unknown> {
    const { memory, control, code, args } = this;
    this.starting ??= Promise.allSettled(
      Array.from({ length: this.threads - 1 }, (_, i) => {
        const data: WorkerData = { memory, control, at: CONTROL, code, args, thread: i + 1, patience: PATIENCE_MS };
        return host.spawn(WORKER_SOURCE, data);
      }),
    );
    return this.starting;
  }

  /** Runs items 0 to `total` in chunks of `grain`, and returns when all are done. */
  run(kernel: Compiled, total: number, grain: number): void {
    const { control } = this;
    const chunks = Math.ceil(total / grain);
    this.start();
    if (control[CONTROL.kernel] !== kernel.id) {
      this.code.set(kernel.code);
      control[CONTROL.kernel] = kernel.id;
      control[CONTROL.codeLength] = kernel.code.length;
    }
    control[CONTROL.total] = total;
    control[CONTROL.grain] = grain;
    control[CONTROL.finished] = 0;
    Atomics.store(control, CONTROL.unclaimed, chunks);
    if (Atomics.load(control, CONTROL.sleepers) > 0) Atomics.notify(control, CONTROL.unclaimed, chunks - 1);

    let own = 0;
    try {
      while (this.claim()) kernel.run(this.args, own++ * grain, Math.min(own * grain, total), 0);
    } finally {
      // After a throw, no worker may be left writing to memory that is about to be reused.
      this.awaitFinished(chunks - (Atomics.exchange(control, CONTROL.unclaimed, 0) & 0xffff));
    }
    if (Atomics.exchange(control, CONTROL.failed, 0)) throw new DeviceError('cpu: a kernel failed in a worker thread');
  }

  private claim(): boolean {
    for (;;) {
      const unclaimed = Atomics.load(this.control, CONTROL.unclaimed);
      if (unclaimed >>> 16 >= (unclaimed & 0xffff)) return false;
      if (Atomics.compareExchange(this.control, CONTROL.unclaimed, unclaimed, unclaimed + 0x10000) === unclaimed)
        return true;
    }
  }

  private awaitFinished(count: number): void {
    const { control } = this;
    for (let spins = 0; ; spins++) {
      const finished = Atomics.load(control, CONTROL.finished);
      if (finished === count) return;
      if (spins < CALLER_SPINS) continue;
      Atomics.store(control, CONTROL.callerWaits, 1);
      Atomics.wait(control, CONTROL.finished, finished);
      Atomics.store(control, CONTROL.callerWaits, 0);
    }
  }
}
