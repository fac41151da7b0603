/** A wrapper that sees all that core asks of a backend. */
import type { Backend, FusedName, Kernel, KernelResult } from '@sconce/core/backend';

/** What has crossed the wrapper since `reset`. */
export class Ledger {
  /** The buffers and kernel contexts that core holds, each with its origin. */
  readonly held = new Map<unknown, string>();
  reads = 0;
  kernelCalls = 0;
  /** The most elements allocated at once. */
  largest = 0;

  reset(): void {
    this.held.clear();
    this.reads = 0;
    this.kernelCalls = 0;
    this.largest = 0;
  }
}

function noteResult(ledger: Ledger, name: string, { outputs, context }: KernelResult<unknown>): KernelResult<unknown> {
  ledger.kernelCalls++;
  for (const { buffer } of outputs) ledger.held.set(buffer, `an output of ${name}`);
  if (context) {
    // The backward kernel gets this very object back, so it cannot be wrapped.
    const { release } = context;
    ledger.held.set(context, `the context of ${name}`);
    context.release = () => {
      ledger.held.delete(context);
      context.release = release;
      context.release();
    };
  }
  return { outputs, context };
}

/** A started `backend` under another name, with or without its own kernels. What it does by itself is not counted. */
export function watch(backend: Backend, name: string, ledger: Ledger, withKernels: boolean): Backend {
  const kernels = Object.entries(withKernels ? (backend.kernels ?? {}) : {}).map(([op, kernel]) => {
    const watched: Kernel<unknown, FusedName> = (...args) => {
      const result = (kernel as Kernel<unknown, FusedName> | undefined)?.(...args);
      return result && noteResult(ledger, op, result);
    };
    return [op, watched];
  });
  const counted =
    <T>(read: (buffer: unknown, offset: number, length: number) => T): typeof read =>
    (...args) => {
      ledger.reads++;
      return read.apply(backend, args);
    };
  return {
    name,
    dtypes: backend.dtypes,
    allocate(dtype, length) {
      const buffer = backend.allocate(dtype, length);
      ledger.held.set(buffer, `${length} elements of ${dtype}`);
      ledger.largest = Math.max(ledger.largest, length);
      return buffer;
    },
    free(buffer) {
      ledger.held.delete(buffer);
      backend.free(buffer);
    },
    write: (buffer, data) => backend.write(buffer, data),
    read: counted(backend.read),
    readSync: backend.readSync && counted(backend.readSync),
    map: (step) => backend.map(step),
    reduce: (step) => backend.reduce(step),
    matmul: (step) => backend.matmul(step),
    gather: (step) => backend.gather(step),
    scatter: (step) => backend.scatter(step),
    scan: (step) => backend.scan(step),
    sort: (step) => backend.sort(step),
    runPlan: backend.runPlan?.bind(backend),
    kernels: Object.fromEntries(kernels),
  };
}
