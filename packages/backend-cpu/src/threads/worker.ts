/**
 * The code that runs in workers. It reaches them as source text, so that no bundler has a file to lose.
 *
 * Each function here must therefore use nothing but its parameters and globals, and define no inner function that a
 * bundler could wrap in a helper.
 */

/** A compiled kernel. See `codegen/kernel.ts`. */
export type Run = (args: number, begin: number, end: number, thread: number) => void;

/** Positions in the control array. Those that different threads write to are on different cache lines. */
export const CONTROL = {
  /** The chunks not yet claimed: the first in the high 16 bits, and the end in the low ones. */
  unclaimed: 0,
  kernel: 1,
  codeLength: 2,
  total: 3,
  grain: 4,
  finished: 16,
  failed: 17,
  callerWaits: 18,
  sleepers: 32,
  length: 48,
};

/** What a worker is started with. */
export interface WorkerData {
  readonly memory: WebAssembly.Memory;
  readonly control: Int32Array;
  readonly at: typeof CONTROL;
  /** The code of the current job's kernel. A blocked worker gets no messages, so it compiles its own copy from here. */
  readonly code: Uint8Array;
  readonly args: number;
  readonly thread: number;
  /** How long a worker stays awake after a job, in milliseconds. */
  readonly patience: number;
}

export function instantiate(code: Uint8Array<ArrayBuffer>, memory: WebAssembly.Memory): Run {
  const env = {
    memory,
    sin: Math.sin,
    cos: Math.cos,
    pow: Math.pow,
    rem(a: number, b: number) {
      return a % b;
    },
  };
  return new WebAssembly.Instance(new WebAssembly.Module(code), { env }).exports.run as Run;
}

/** Claims chunks from the back of each job. A claim comes first, since the job cannot change until that chunk is done. */
function serve({ memory, control, at, code, args, thread, patience }: WorkerData, compile: typeof instantiate): void {
  const kernels: Run[] = [];
  for (let idleSince = 0, spins = 0; ; ) {
    const unclaimed = Atomics.load(control, at.unclaimed);
    const chunk = (unclaimed & 0xffff) - 1;
    if (chunk >= unclaimed >>> 16) {
      if (Atomics.compareExchange(control, at.unclaimed, unclaimed, unclaimed - 1) !== unclaimed) continue;
      try {
        const id = control[at.kernel];
        if (!kernels[id]) kernels[id] = compile(code.slice(0, control[at.codeLength]), memory);
        const grain = control[at.grain] >>> 0;
        kernels[id](args, chunk * grain, Math.min((chunk + 1) * grain, control[at.total] >>> 0), thread);
      } catch {
        Atomics.store(control, at.failed, 1);
      }
      Atomics.add(control, at.finished, 1);
      if (Atomics.load(control, at.callerWaits)) Atomics.notify(control, at.finished);
      spins = 0;
    } else if (++spins % 512 === 0) {
      // `unclaimed` returns to 0 only when the caller has done its last chunk.
      if (spins === 512 || unclaimed !== 0) idleSince = performance.now();
      if (performance.now() - idleSince < patience) continue;
      Atomics.add(control, at.sleepers, 1);
      Atomics.wait(control, at.unclaimed, unclaimed);
      Atomics.sub(control, at.sleepers, 1);
      spins = 0;
    }
  }
}

/** The source of a function that takes a {@link WorkerData} and never returns. */
export const WORKER_SOURCE = `(data) => (${serve})(data, ${instantiate})`;
