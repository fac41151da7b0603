/** `@sconce/backend-cpu`: runs anywhere, on WebAssembly SIMD that it generates, or else on plain JS. */
import { ArgumentError, type Backend, checkBoolean, checkInteger, checkOptions } from '@sconce/core/backend';
import { host } from '#host';
import { plainBackend } from './js/backend.js';
import { probe, Runtime } from './runtime.js';
import { simdBackend } from './simd-backend.js';

/** Options of {@link cpu}. */
export interface CpuOptions {
  /**
   * How many threads share large ops, the calling one included, from 1 to 256. Defaults to the number of cores, up to
   * 16. A browser gives more than one only inside a worker of a cross-origin isolated page.
   */
  threads?: number;
  /** Set to false for the plain JS path, which otherwise runs only where WebAssembly SIMD cannot. */
  wasm?: boolean;
  /** The device name. Defaults to `'cpu'`. */
  name?: string;
}

/** The CPU backend. */
export interface CpuBackend extends Backend {
  /** Which path runs, such as `'WebAssembly SIMD, 8 threads'` or `'plain JS'`. */
  readonly description: string;
}

const MAX_THREADS = 256;
const DEFAULT_MAX_THREADS = 16;

function startRuntime(threads: number): Runtime | undefined {
  try {
    // Validating is not enough: a content security policy only stops compiling.
    new WebAssembly.Module(probe(false));
    return new Runtime(threads);
  } catch {
    return undefined;
  }
}

function create(name: string, threads: number, wasm: boolean): CpuBackend {
  const runtime = wasm ? startRuntime(threads) : undefined;
  if (!runtime) return { ...(plainBackend(name) as Backend), description: 'plain JS' };
  return {
    ...(simdBackend(name, runtime) as Backend),
    description: `WebAssembly SIMD${runtime.target.relaxed ? ' with FMA' : ''}, ${threads} thread${threads > 1 ? 's' : ''}`,
    async start() {
      if (!host.startsInBackground) await runtime.pool?.start();
    },
  };
}

const backends = new Map<string, CpuBackend>();

/** The CPU backend, for `await torch.use(cpu())`. Equal options give the same backend, with one memory and one pool. */
export function cpu(options?: CpuOptions): CpuBackend {
  const given = checkOptions('cpu', options, ['threads', 'wasm', 'name']);
  const { name = 'cpu', wasm = true, threads: wanted = Math.min(host.cores, DEFAULT_MAX_THREADS) } = given;
  if (checkInteger('cpu', 'threads', wanted, 1) > MAX_THREADS)
    throw new ArgumentError(`cpu: threads must be at most ${MAX_THREADS}, got ${wanted}`);
  const threads = host.hasThreads ? wanted : 1;
  const key = JSON.stringify([name, threads, checkBoolean('cpu', 'wasm', wasm)]);
  const backend = backends.get(key) ?? create(name, threads, wasm);
  backends.set(key, backend);
  return backend;
}
