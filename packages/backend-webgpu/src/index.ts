/// <reference types="@webgpu/types" preserve="true" />
/** `@sconce/backend-webgpu`: any GPU, in browsers and Node. Values come back only through `await t.read()`. */
import {
  ArgumentError,
  type Backend,
  checkInteger,
  checkOptions,
  DeviceError,
  DTYPES,
  type DType,
  describe,
  type Kernels,
  type Shape,
  type Tensor,
} from '@sconce/core/backend';
import { identify, requestDevice } from './device.js';
import { type Exposed, expose, wrap } from './interop.js';
import { attentionKernels } from './kernels/attention.js';
import { convolutionKernels } from './kernels/convolution.js';
import { crossEntropyKernels } from './kernels/cross-entropy.js';
import { ctcKernels } from './kernels/ctc.js';
import { embeddingKernels } from './kernels/embedding.js';
import { gather, scatter } from './kernels/indexed.js';
import { argReduce, scan, softmaxKernels } from './kernels/lines.js';
import { map } from './kernels/map.js';
import { matmul, matmulKernels } from './kernels/matmul.js';
import { nllKernels } from './kernels/nll.js';
import { normalizationKernels } from './kernels/normalization.js';
import { poolingKernels } from './kernels/pooling.js';
import { reduce, reduceKernels } from './kernels/reduce.js';
import { sort } from './kernels/sort.js';
import { GpuBuffer } from './runtime/memory.js';
import { Runtime } from './runtime/runtime.js';

export type { Exposed };

/** Options of {@link webgpu}. */
export interface WebGpuOptions {
  /** The device to run on. By default one is requested, with the adapter's highest limits. */
  device?: GPUDevice;
  /** The most bytes that tensors may take together, since WebGPU does not tell how many there are. Defaults to 8 GiB. */
  memoryLimit?: number;
  /** The device name. Defaults to `'webgpu'`. */
  name?: string;
}

/** What a backend has done since it started, and the GPU memory that it holds. */
export interface WebGpuStats {
  readonly dispatches: number;
  readonly submits: number;
  /** Reads of tensors. */
  readonly readbacks: number;
  /** Shaders compiled. */
  readonly pipelines: number;
  /** Of tensors that are alive, or dropped and not yet collected. */
  readonly liveBytes: number;
  /** Kept for reuse. */
  readonly pooledBytes: number;
  /** The most that `liveBytes` has been. */
  readonly peakBytes: number;
}

/** The WebGPU backend. Its own members need it to be registered. */
export interface WebGpuBackend extends Backend {
  /** What runs, such as `'WebGPU on nvidia hopper'`. It says so if the adapter is a software one. */
  readonly description: string;
  /** The device that tensors are on. */
  readonly device: GPUDevice;
  stats(): WebGpuStats;
  /** Submits all queued work at once, and resolves when it is done. Errors go to the reads that depend on them. */
  synchronize(): Promise<void>;
  /**
   * A tensor on a buffer of `device`, with no copy. The buffer needs the usages STORAGE, COPY_SRC and COPY_DST, and stays
   * the caller's. Bools and integers under 32 bits take 4 bytes each. `dtype` defaults to `'float32'`.
   */
  wrap(buffer: GPUBuffer, shape: Shape, options?: { dtype?: DType }): Tensor;
  /** The buffer behind a contiguous tensor, with all work on it submitted. It keeps its contents after the tensor is gone. */
  expose(tensor: Tensor): Exposed;
}

const FAMILIES = [
  matmulKernels,
  reduceKernels,
  softmaxKernels,
  nllKernels,
  crossEntropyKernels,
  ctcKernels,
  convolutionKernels,
  poolingKernels,
  normalizationKernels,
  embeddingKernels,
  attentionKernels,
];

function create(name: string, given: GPUDevice | undefined, memoryLimit: number): WebGpuBackend {
  let started: Runtime | undefined;
  let description = 'WebGPU';
  const kernels: Kernels<GpuBuffer> = {};
  const runtime = (): Runtime => {
    if (started) return started;
    throw new DeviceError('webgpu: the backend has not started. Call `await torch.use(backend)` first');
  };
  const contract: Backend<GpuBuffer> = {
    name,
    dtypes: DTYPES.filter((dtype) => dtype !== 'float64'),
    async start() {
      if (started) return;
      const device = given ?? (await requestDevice());
      const adapter = identify(device);
      const made = new Runtime(device, memoryLimit, adapter.isSoftware);
      started = made;
      description = `WebGPU on ${adapter.name}${adapter.isSoftware ? ' (software)' : ''}`;
      for (const family of FAMILIES) Object.assign(kernels, family(made));
    },
    allocate(dtype, length) {
      const buffer = new GpuBuffer(dtype, length);
      runtime().memory.checkBindable(buffer.bytes);
      return buffer;
    },
    free: (buffer) => runtime().memory.free(buffer),
    write: (buffer, data) => runtime().write(buffer, data),
    read: (buffer, offset, length) => runtime().read(buffer, offset, length),
    map: ({ program, inputs, scalars, outputs }) => map(runtime(), program, inputs, scalars, outputs),
    reduce(step) {
      const { op } = step;
      if (op === 'argmax' || op === 'argmin') argReduce(runtime(), op, step);
      else reduce(runtime(), { op }, [step.input], step.output);
    },
    matmul: ({ a, b, output }) => matmul(runtime(), a, b, output),
    gather: (step) => gather(runtime(), step),
    scatter: (step) => scatter(runtime(), step),
    scan: (step) => scan(runtime(), step),
    sort: (step) => sort(runtime(), step),
    kernels,
  };
  return {
    ...(contract as Backend),
    get description() {
      return description;
    },
    get device() {
      return runtime().device;
    },
    stats() {
      const { queue, memory } = runtime();
      const { liveBytes, pooledBytes, peakBytes } = memory;
      return { ...queue.counts, pipelines: queue.pipelines.compiled, liveBytes, pooledBytes, peakBytes };
    },
    synchronize: () => runtime().queue.synchronize(),
    wrap: (buffer, shape, options) => wrap(runtime(), name, buffer, shape, options),
    expose: (tensor) => expose(runtime(), name, tensor),
  };
}

let usual: WebGpuBackend | undefined;

/**
 * The WebGPU backend, for `await torch.use(webgpu())`. With no options it is always the same one. Registering it rejects
 * with a `DeviceError` that says what to install if there is no adapter.
 */
export function webgpu(options?: WebGpuOptions): WebGpuBackend {
  const {
    device,
    memoryLimit = 2 ** 33,
    name = 'webgpu',
  } = checkOptions('webgpu', options, ['device', 'memoryLimit', 'name']);
  if (device !== undefined && typeof device?.createBuffer !== 'function')
    throw new ArgumentError(`webgpu: device must be a GPUDevice, got ${describe(device)}`);
  if (options) return create(name, device, checkInteger('webgpu', 'memoryLimit', memoryLimit, 1));
  usual ??= create(name, device, memoryLimit);
  return usual;
}
