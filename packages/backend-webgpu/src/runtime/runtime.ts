/** What a kernel launch needs: memory for its operands, bindings for them, a pipeline, and a place in the queue. */
import {
  contiguousStrides,
  DeviceError,
  type DType,
  type IndexFault,
  type LoopNest,
  numel,
  type Shape,
  type StorageArray,
} from '@sconce/core/backend';
import { appendNest } from '../wgsl/nest.js';
import { NARROWING, Shader } from '../wgsl/shader.js';
import { fromWords, gpuSize, toWords } from './formats.js';
import { Block, GpuBuffer, type GpuView, Memory, TENSOR_USAGE } from './memory.js';
import type { Outcome } from './outcome.js';
import type { Pipeline } from './pipelines.js';
import { Queue } from './queue.js';

/** One dispatch of a kernel. Its operands are numbered: the inputs, and then the outputs. */
export interface Launch {
  /** The name that errors use. */
  readonly op: string;
  /** With the operands' dtypes, these two must decide all of the code. */
  readonly family: object;
  readonly variant?: string | number;
  readonly inputs: readonly GpuView[];
  readonly outputs: readonly GpuView[];
  /** Set if the kernel writes every element of its outputs, so that their old contents do not matter. */
  readonly overwrites?: boolean;
  /** Set if the kernel updates its outputs with atomic operations. */
  readonly atomic?: boolean;
  /** Set to have one shader whether or not the first input is in the first output's buffer. They share a dtype. */
  readonly maybeInPlace?: boolean;
  /** The errors that the kernel can report, by number. */
  readonly faults?: readonly IndexFault[];
  /** 32-bit words, which the shader reads in this order. */
  readonly parameters: readonly number[];
  /** They follow the parameters, from `shader.nest` on. */
  readonly nests?: readonly LoopNest[];
  readonly groups: number;
  generate(shader: Shader): string;
}

/** A contiguous view of a new buffer. */
export function blank(dtype: DType, shape: Shape): GpuView {
  return { buffer: new GpuBuffer(dtype, numel(shape)), dtype, shape, strides: contiguousStrides(shape), offset: 0 };
}

/** Shaders count elements in 32 bits, with room to round up. */
const MOST_ELEMENTS = 2 ** 31;

export class Runtime {
  readonly device: GPUDevice;
  readonly memory: Memory;
  readonly queue: Queue;
  readonly hasSubgroups: boolean;
  /** Whether the device is a CPU, which has few threads and pays dearly for barriers. */
  readonly isSoftware: boolean;
  /** The most threads in a workgroup that kernels use. */
  readonly mostThreads: number;
  private readonly mostBindings: number;
  /** Never written to, so it holds zeros. It also fills a binding that a shader will not read. */
  private readonly nothing = new GpuBuffer('int64', 1);
  private readonly unread = new Block(this.nothing.bytes);
  private readonly pipelines = new WeakMap<object, Map<string, Pipeline>>();

  constructor(device: GPUDevice, memoryLimit: number, isSoftware: boolean) {
    const { limits } = device;
    this.device = device;
    this.memory = new Memory(
      Math.floor(Math.min(limits.maxStorageBufferBindingSize, limits.maxBufferSize) / 8) * 8,
      memoryLimit,
    );
    this.queue = new Queue(device, this.memory);
    this.hasSubgroups = device.features.has('subgroups');
    this.isSoftware = isSoftware;
    this.mostThreads = limits.maxComputeInvocationsPerWorkgroup >= 256 ? 256 : 64;
    this.mostBindings = limits.maxStorageBuffersPerShaderStage;
    this.unread.gpu = device.createBuffer({ size: this.unread.size, usage: TENSOR_USAGE });
    this.nothing.lease = { block: this.unread };
  }

  /** A 0-d zero. In place of a missing input, it lets one shader serve calls with and without that. */
  zero(dtype: DType): GpuView {
    return { buffer: this.nothing, dtype, shape: [], strides: [], offset: 0 };
  }

  launch(launch: Launch): void {
    const { op, inputs, outputs, faults } = launch;
    const operands = inputs.concat(outputs);
    for (const { buffer, shape } of operands) {
      this.memory.checkBindable(buffer.bytes, op);
      if (numel(shape) > MOST_ELEMENTS)
        throw new DeviceError(`webgpu: ${op} cannot go through more than 2^31 elements`);
    }
    const places = operands.map(({ buffer }) => this.memory.blockOf(buffer, op));
    const inPlace = launch.maybeInPlace === true && places[0] === places[inputs.length];
    if (inPlace) places[0] = this.unread;
    const words = operands.map((operand) => operand.offset);
    const outcome = this.queue.begin(op);
    const merged = this.fitBindings(op, operands, inputs.length, places, words, faults ? 1 : 0);
    this.noteEffects(outcome, launch);

    // A buffer that is written to can be bound only once. Others are shared only if bindings are short, since that takes
    // a shader of its own.
    const short = places.length + (faults ? 1 : 0) > this.mostBindings;
    const blocks: Block[] = [];
    const bindings = places.map((block) =>
      blocks.includes(block) && (short || places.includes(block, inputs.length))
        ? blocks.indexOf(block)
        : blocks.push(block) - 1,
    );
    if (faults) blocks.push(this.queue.records);
    words.push(0, faults ? this.queue.check(outcome, faults) : 0, Number(inPlace));
    for (const { dtype } of outputs) if (NARROWING[dtype]) words.push(...NARROWING[dtype]);
    words.push(...launch.parameters);
    if (launch.nests) for (const nest of launch.nests) appendNest(words, nest);
    this.queue.dispatch(this.pipelineOf(launch, operands, bindings), blocks, words, launch.groups);
    if (merged) this.memory.free(merged);
  }

  private noteEffects(outcome: Outcome, { inputs, outputs, overwrites }: Launch): void {
    for (const { buffer } of inputs) outcome.dependOn(buffer.origin);
    for (const { buffer, shape } of outputs)
      if (!overwrites || numel(shape) < buffer.length) outcome.dependOn(buffer.origin);
    for (const { buffer } of outputs) buffer.origin = outcome;
  }

  /** Where there are more buffers than bindings, the smallest inputs are copied into one, which this returns. */
  private fitBindings(
    op: string,
    operands: readonly GpuView[],
    inputs: number,
    places: Block[],
    offsets: number[],
    reserved: number,
  ): GpuBuffer | undefined {
    if (places.length + reserved <= this.mostBindings) return undefined;
    const excess = new Set(places).size + reserved - this.mostBindings;
    if (excess <= 0) return undefined;
    const written = places.slice(inputs);
    const moved = [...new Set(places)]
      .filter((block) => block !== this.unread && !written.includes(block))
      .sort((a, b) => a.size - b.size)
      .slice(0, excess + 1);
    const merged = new GpuBuffer(
      'int32',
      moved.reduce((sum, { size }) => sum + Math.ceil(size / 8) * 2, 0),
    );
    this.memory.checkBindable(merged.bytes, op);
    const target = this.memory.blockOf(merged, op);
    let at = 0;
    for (const block of moved) {
      this.queue.copy(block, 0, target, at, block.size);
      for (const [i, { dtype }] of operands.entries()) {
        if (places[i] !== block) continue;
        places[i] = target;
        offsets[i] += at / gpuSize(dtype);
      }
      at += Math.ceil(block.size / 8) * 8;
    }
    return merged;
  }

  private pipelineOf(launch: Launch, operands: readonly GpuView[], bindings: readonly number[]): Pipeline {
    let variants = this.pipelines.get(launch.family);
    if (!variants) {
      variants = new Map();
      this.pipelines.set(launch.family, variants);
    }
    let key = `${launch.variant}`;
    for (let i = 0; i < operands.length; i++) key += operands[i].dtype + bindings[i];
    let pipeline = variants.get(key);
    if (!pipeline) {
      const shader = new Shader(launch, bindings);
      pipeline = { label: launch.op, code: shader.finish(launch.generate(shader)), access: shader.access };
      variants.set(key, pipeline);
    }
    return pipeline;
  }

  write(buffer: GpuBuffer, data: StorageArray): void {
    const { queue } = this;
    if (buffer.lease?.block.usedIn === queue.number) queue.flush();
    const outcome = queue.begin('write');
    queue.write(this.memory.blockOf(buffer, 'write', queue.number), toWords(buffer.dtype, data));
    buffer.origin = outcome;
  }

  async read(buffer: GpuBuffer, offset: number, length: number): Promise<StorageArray> {
    const { dtype, origin } = buffer;
    const block = this.memory.blockOf(buffer, 'read');
    const outcome = this.queue.begin(origin?.op ?? 'read', true);
    outcome.dependOn(origin);
    const [first, end] = [offset * gpuSize(dtype), (offset + length) * gpuSize(dtype)];
    const start = first - (first % 4);
    return this.queue.read(outcome, block, start, Math.ceil(end / 4) * 4 - start, (words, at) =>
      fromWords(dtype, words, at + first - start, length),
    );
  }

  /** Frees the buffers of views that {@link blank} made. */
  free(...views: readonly GpuView[]): void {
    for (const { buffer } of views) this.memory.free(buffer);
  }
}
