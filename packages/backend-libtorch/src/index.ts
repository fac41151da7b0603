/** `@sconce/backend-libtorch`: ATen's own kernels, on the CPU or any device that LibTorch has. */
import {
  ArgumentError,
  type Backend,
  checkInteger,
  checkOptions,
  DeviceError,
  DTYPES,
  describe,
} from '@sconce/core/backend';
import { Aten } from './aten.js';
import { deviceFunctions } from './backend.js';
import { loadAddon } from './toolchain/load.js';

/** Options of {@link libtorch}. */
export interface LibTorchOptions {
  /** An ATen device, such as `'cuda:0'` or `'mps'`. Defaults to `'cpu'`. */
  device?: string;
  /** How many threads ATen's CPU kernels use, from 1 to 1024. It applies to the whole process. Defaults to ATen's choice. */
  threads?: number;
}

/** The LibTorch backend. */
export interface LibTorchBackend extends Backend {
  /** What runs, such as `'LibTorch 2.13.0 on cpu, 8 threads'`. It is complete once the backend is registered. */
  readonly description: string;
}

const MAX_THREADS = 1024;
const FUNCTIONS = ['allocate', 'free', 'write', 'read', 'map', 'reduce', 'matmul', 'gather', 'scatter', 'scan', 'sort'];

function notStarted(): never {
  throw new DeviceError('libtorch: the backend has not started. Call `await torch.use(libtorch())` first');
}

function create(device: string, threads: number | undefined): LibTorchBackend {
  let starting: Promise<void> | undefined;
  const begin = async () => {
    const { addon, version } = await loadAddon();
    let aten: Aten;
    try {
      aten = new Aten(addon, device);
    } catch (cause) {
      throw new DeviceError(
        `libtorch: LibTorch ${version} cannot use the device '${device}': ${(cause as Error).message}`,
        { cause },
      );
    }
    const count = addon.threads(threads);
    const description = `LibTorch ${version} on ${device}, ${count} thread${count > 1 ? 's' : ''}`;
    Object.assign(backend, deviceFunctions(aten), { description });
  };
  const backend = {
    ...Object.fromEntries(FUNCTIONS.map((name) => [name, notStarted])),
    name: device === 'cpu' ? 'libtorch' : `libtorch:${device}`,
    dtypes: device.startsWith('mps') ? DTYPES.filter((dtype) => dtype !== 'float64') : DTYPES,
    description: `LibTorch on ${device}`,
    start() {
      starting ??= begin().catch((error) => {
        starting = undefined;
        throw error;
      });
      return starting;
    },
  } as unknown as LibTorchBackend;
  return backend;
}

const backends = new Map<string, LibTorchBackend>();

/**
 * The LibTorch backend, for `await torch.use(libtorch())`. Its device is named `'libtorch'` on the CPU, and otherwise
 * like `'libtorch:cuda:0'`. Equal options give the same backend.
 *
 * Registering it finds LibTorch, and the first time compiles a small addon against it. That rejects with a `DeviceError`
 * that says what to install if either step cannot be done.
 */
export function libtorch(options?: LibTorchOptions): LibTorchBackend {
  const { device = 'cpu', threads } = checkOptions('libtorch', options, ['device', 'threads']);
  if (typeof device !== 'string')
    throw new ArgumentError(`libtorch: device must be a name such as 'cuda:0', got ${describe(device)}`);
  if (threads !== undefined && checkInteger('libtorch', 'threads', threads, 1) > MAX_THREADS) {
    throw new ArgumentError(`libtorch: threads must be at most ${MAX_THREADS}, got ${threads}`);
  }
  const key = `${device} ${threads}`;
  const backend = backends.get(key) ?? create(device, threads);
  backends.set(key, backend);
  return backend;
}
