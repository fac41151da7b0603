/** What every kernel launch needs: the arena, compiled kernels, and the choice between one thread and the pool. */
import {
  contiguousStrides,
  DeviceError,
  type DType,
  elementSize,
  numel,
  type Shape,
  type View,
} from '@sconce/core/backend';
import { assemble, local, type Target, type Value } from './assembler/function.js';
import { f32x4, i32, i32x4 } from './assembler/instructions.js';
import { assembleKernel, type Params } from './codegen/kernel.js';
import { Arena, CpuBuffer } from './memory/arena.js';
import type { Block } from './memory/heap.js';
import { type Compiled, MAX_CHUNKS, Pool } from './threads/pool.js';
import { instantiate } from './threads/worker.js';

/** A tensor of this backend. */
export type CpuView = View<CpuBuffer>;

/** Memory starts with a word that kernels set to report a bad index, then the arguments, then each thread's scratch. */
export const FAULT_ADDRESS = 0;
const ARGS_ADDRESS = 64;
const SCRATCH_ADDRESS = 2 ** 16;

/** The size of each thread's scratch memory. */
export const SCRATCH_BYTES = 2 ** 20;

/** Work is estimated in nanoseconds on one core. A job below this is not worth sharing. */
export const SHARED_WORK = 12_000;
/** Even on one thread a job runs in chunks, since an engine switches to a kernel's optimized code only between calls. */
const LONGEST_CHUNK = 200_000;

/** Kernels count in 32 bits, and step a little past the end. Only a view that repeats its elements can be longer. */
const LONGEST_LOOP = 2 ** 32 - 2 ** 16;

/** Throws if a kernel cannot count to `length`. */
export function checkLoop(length: number): void {
  if (length <= LONGEST_LOOP) return;
  throw new DeviceError(
    `cpu: one op can go through at most ${LONGEST_LOOP} elements, got ${length}. Split the tensors into smaller ones`,
  );
}

/** The address of the running thread's scratch memory. */
export function scratchAddress({ thread }: Params): Value {
  return local(i32.add(SCRATCH_ADDRESS, i32.mul(thread, SCRATCH_BYTES)));
}

/** The address of a view's first element. Its buffer must be held. */
export function addressOf({ buffer, offset, dtype }: CpuView): number {
  return (buffer.block as Block).address + offset * elementSize(dtype);
}

/** The position of a view's first element in `arena.array(dtype)`. Its buffer must be held. */
export function startOf(view: CpuView): number {
  return addressOf(view) / elementSize(view.dtype);
}

/** A contiguous view of a new buffer. */
export function blank(dtype: DType, shape: Shape): CpuView {
  return { buffer: new CpuBuffer(dtype, numel(shape)), dtype, shape, strides: contiguousStrides(shape), offset: 0 };
}

/** A module that uses SIMD, and relaxed SIMD if asked, to see whether the engine takes it. */
export function probe(relaxed: boolean): Uint8Array<ArrayBuffer> {
  return assemble({ sharedMemory: false, relaxed }, 1, (word) => {
    const x = local(f32x4.convertI32(i32x4.splat(word)));
    if (relaxed) local(f32x4.relaxedMadd(x, x, x));
  });
}

export class Runtime {
  readonly arena: Arena;
  readonly threads: number;
  readonly pool: Pool | undefined;
  readonly target: Target;
  private readonly kernels = new WeakMap<object, Map<number | string, Compiled>>();
  private compiled = 0;

  constructor(threads: number) {
    this.threads = threads;
    this.target = { sharedMemory: threads > 1, relaxed: WebAssembly.validate(probe(true)) };
    this.arena = new Arena(SCRATCH_ADDRESS + threads * SCRATCH_BYTES, threads > 1);
    this.pool = threads > 1 ? new Pool(this.arena.memory, ARGS_ADDRESS, threads) : undefined;
  }

  /** The kernel that `generate` emits, compiled on first use. `family` and `key` must decide all of its code. */
  kernel(family: object, key: number | string, generate: (params: Params) => void): Compiled {
    let variants = this.kernels.get(family);
    if (!variants) {
      variants = new Map();
      this.kernels.set(family, variants);
    }
    let kernel = variants.get(key);
    if (!kernel) {
      const code = assembleKernel(this.target, generate);
      kernel = { id: this.compiled++, code, run: instantiate(code, this.arena.memory) };
      variants.set(key, kernel);
    }
    return kernel;
  }

  /**
   * Runs items 0 to `total` of a kernel, which together take about `work` nanoseconds. Chunks are multiples of `unit`
   * items. With a `work` of 0 the job stays on this thread, in order.
   */
  launch(kernel: Compiled, args: readonly number[], total: number, work: number, unit = 1): void {
    checkLoop(total);
    const slots = this.arena.array('float64') as Float64Array;
    for (let i = 0; i < args.length; i++) slots[ARGS_ADDRESS / 8 + i] = args[i];
    if (work < SHARED_WORK || total <= unit) {
      kernel.run(ARGS_ADDRESS, 0, total, 0);
      return;
    }
    const { pool, threads } = this;
    const shares = Math.min(Math.floor((2 * work) / SHARED_WORK), threads * (work < 8 * threads * SHARED_WORK ? 1 : 4));
    const chunks = Math.min(Math.max(shares, work / LONGEST_CHUNK), MAX_CHUNKS);
    const grain = Math.ceil(total / chunks / unit) * unit;
    if (pool) pool.run(kernel, total, grain);
    else
      for (let begin = 0; begin < total; begin += grain)
        kernel.run(ARGS_ADDRESS, begin, Math.min(begin + grain, total), 0);
  }

  /** Frees the buffers of views that {@link blank} made. */
  free(...views: readonly CpuView[]): void {
    for (const view of views) this.arena.free(view.buffer);
  }
}
