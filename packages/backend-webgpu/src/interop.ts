/** Tensors to and from the caller's own `GPUBuffer`s. */
import {
  ArgumentError,
  checkDType,
  checkOptions,
  checkShape,
  type DType,
  DTypeError,
  describe,
  isContiguous,
  numel,
  type Shape,
  type Tensor,
  tensorOn,
  viewOf,
} from '@sconce/core/backend';
import { gpuSize } from './runtime/formats.js';
import { Block, GpuBuffer, type GpuView, TENSOR_USAGE } from './runtime/memory.js';
import type { Runtime } from './runtime/runtime.js';

/** Where a tensor's elements lie. */
export interface Exposed {
  readonly buffer: GPUBuffer;
  /** In bytes. */
  readonly offset: number;
  /** In bytes. */
  readonly size: number;
}

/** Tensors on one GPUBuffer must share a binding. */
const blocks = new WeakMap<GPUBuffer, Block>();

export function wrap(
  runtime: Runtime,
  name: string,
  gpu: GPUBuffer,
  shape: Shape,
  options?: { dtype?: DType },
): Tensor {
  const dtype = checkDType('wrap', checkOptions('wrap', options, ['dtype']).dtype ?? 'float32');
  if (dtype === 'float64') throw new DTypeError(`wrap: device '${name}' has no float64`);
  const sizes = checkShape('wrap', shape);
  const buffer = new GpuBuffer(dtype, numel(sizes));
  if (typeof gpu?.size !== 'number' || (gpu.usage & TENSOR_USAGE) !== TENSOR_USAGE) {
    throw new ArgumentError(
      `wrap: expected a GPUBuffer with the usages STORAGE, COPY_SRC and COPY_DST, got ${describe(gpu)}`,
    );
  }
  if (gpu.size < buffer.bytes)
    throw new ArgumentError(`wrap: the tensor needs ${buffer.bytes} bytes, but the buffer has ${gpu.size}`);
  runtime.memory.checkBindable(gpu.size);
  const block = blocks.get(gpu) ?? new Block(gpu.size - (gpu.size % 4), gpu);
  blocks.set(gpu, block);
  buffer.lease = { block };
  return tensorOn('wrap', name, buffer, dtype, sizes);
}

export function expose(runtime: Runtime, name: string, tensor: Tensor): Exposed {
  const view = viewOf('expose', name, tensor) as GpuView;
  if (!isContiguous(view)) throw new ArgumentError('expose: the tensor must be contiguous. Call contiguous() first');
  const block = runtime.memory.blockOf(view.buffer, 'expose');
  runtime.queue.flush();
  block.gpu ??= runtime.device.createBuffer({ size: block.size, usage: TENSOR_USAGE });
  if (runtime.memory.lend(view.buffer)) runtime.queue.pipelines.forgetBindGroups();
  blocks.set(block.gpu, block);
  const size = gpuSize(view.dtype);
  return { buffer: block.gpu, offset: view.offset * size, size: numel(view.shape) * size };
}
