/**
 * The pool of GPU buffers.
 *
 * V8 cannot see GPU memory, so a dropped tensor would never seem worth collecting. Each lease therefore holds an
 * untouched ArrayBuffer as large as its block. A freed buffer passes its lease on, so a loop in a `scope` makes none.
 */
import { type DType, OutOfMemoryError, type View } from '@sconce/core/backend';
import { gpuSize } from './formats.js';
import type { Outcome } from './outcome.js';

/** GPUBufferUsage, which Node has no global for. */
export const USAGE = { mapRead: 1, copySource: 4, copyTarget: 8, uniform: 64, storage: 128 };

/** What every tensor's buffer allows. */
export const TENSOR_USAGE = USAGE.storage | USAGE.copySource | USAGE.copyTarget;

const MiB = 2 ** 20;
const LEAST_BALLAST = 4096;
/** V8 collects well before this much ballast has piled up. Under a lower limit, ballast is heavier than its block. */
const NOTICED = 256 * MiB;
const MOST_BALLAST = 2 ** 30;

let lastId = 0;

/** GPU memory. It is made when a batch first needs it, inside that batch's error scope. */
export class Block {
  readonly id = ++lastId;
  readonly size: number;
  gpu: GPUBuffer | undefined;
  /** The number of the last batch that used it. */
  usedIn = -1;
  /** Set if the batch that made it failed, so that it may be invalid. */
  spoiled = false;
  /** Set if the caller has the GPUBuffer. It is then never pooled or destroyed, and lives as long as anyone refers to it. */
  borrowed: boolean;
  /** For a borrowed block, which several tensors can be on: the last op that wrote to it. */
  origin: Outcome | undefined = undefined;

  constructor(size: number, borrowed?: GPUBuffer) {
    this.size = size;
    this.gpu = borrowed;
    this.borrowed = borrowed !== undefined;
  }
}

/** The right to a block. Only one buffer refers to it, so the block comes back when that is collected. */
interface Lease {
  readonly block: Block;
  readonly ballast?: ArrayBuffer;
}

/** The backend's handle on a tensor's memory. It has none until its first use. */
export class GpuBuffer {
  readonly dtype: DType;
  readonly length: number;
  lease: Lease | undefined = undefined;
  private ownOrigin: Outcome | undefined = undefined;

  constructor(dtype: DType, length: number) {
    this.dtype = dtype;
    this.length = length;
  }

  /** The last op that wrote to it. */
  get origin(): Outcome | undefined {
    return this.lease?.block.borrowed ? this.lease.block.origin : this.ownOrigin;
  }

  set origin(outcome: Outcome | undefined) {
    if (this.lease?.block.borrowed) this.lease.block.origin = outcome;
    else this.ownOrigin = outcome;
  }

  /** In whole words. */
  get bytes(): number {
    return Math.ceil((this.length * gpuSize(this.dtype)) / 4) * 4;
  }
}

/** A tensor of this backend. */
export type GpuView = View<GpuBuffer>;

/** Four sizes for each doubling, so that tensors of similar sizes share blocks. */
export function sizeClass(bytes: number): number {
  const step = Math.max(2 ** (Math.floor(Math.log2(bytes || 1)) - 2), 256);
  return Math.max(Math.ceil(bytes / step), 1) * step;
}

export class Memory {
  liveBytes = 0;
  pooledBytes = 0;
  peakBytes = 0;
  /** Blocks to destroy once the commands that use them are submitted. */
  private readonly retired: Block[] = [];
  /** Free leases by size, oldest first. */
  private readonly pool = new Map<number, Lease[]>();
  private readonly dropped = new FinalizationRegistry<Block>((block) => this.giveBack({ block }));
  private readonly largest: number;
  readonly limit: number;

  /** `largest` is the most bytes that one binding can have, and `limit` the most for all tensors. */
  constructor(largest: number, limit: number) {
    this.largest = largest;
    this.limit = limit;
  }

  /** Throws if a shader could not bind `bytes`. */
  checkBindable(bytes: number, op?: string): void {
    if (bytes <= this.largest) return;
    throw new OutOfMemoryError(
      `webgpu: ${op ? `${op}: ` : ''}a tensor of ${bytes} bytes is more than the ${this.largest} that this device can bind. Split it`,
    );
  }

  /** The block of `buffer`. A new one is not among those that batch number `avoid` uses. */
  blockOf(buffer: GpuBuffer, op: string, avoid?: number): Block {
    buffer.lease ??= this.lease(Math.min(sizeClass(buffer.bytes), this.largest), op, avoid);
    return buffer.lease.block;
  }

  free(buffer: GpuBuffer): void {
    if (buffer.lease && !buffer.lease.block.borrowed) this.giveBack(buffer.lease);
    buffer.lease = undefined;
  }

  /** Hands the block of `buffer` over to the caller. Returns whether it was still the pool's. */
  lend(buffer: GpuBuffer): boolean {
    const lease = buffer.lease as Lease;
    if (lease.block.borrowed) return false;
    lease.block.origin = buffer.origin;
    lease.block.borrowed = true;
    this.dropped.unregister(lease);
    this.liveBytes -= lease.block.size;
    return true;
  }

  /** Gives all free blocks back to the device. */
  empty(): void {
    this.trim(0);
    this.destroyRetired();
  }

  /** Only while no recorded command is waiting to be submitted. */
  destroyRetired(): void {
    for (const block of this.retired.splice(0)) block.gpu?.destroy();
  }

  private lease(size: number, op: string, avoid: number | undefined): Lease {
    if (this.liveBytes + size > this.limit) {
      throw new OutOfMemoryError(
        `webgpu: ${op} would take the tensors past the memoryLimit of ${Math.round(this.limit / MiB)} MiB. Dropped tensors come ` +
          'back only between tasks: run each step in torch.scope, or await a read() now and then',
      );
    }
    this.liveBytes += size;
    this.peakBytes = Math.max(this.peakBytes, this.liveBytes);
    const found = this.take(size, avoid);
    if (found?.ballast) return found;
    if (!found) this.trim(Math.min(this.limit, 1.5 * this.peakBytes + 16 * MiB) - this.liveBytes);
    const lease = {
      block: found?.block ?? new Block(size),
      ballast: new ArrayBuffer(Math.min(Math.max(size, LEAST_BALLAST) * Math.ceil(NOTICED / this.limit), MOST_BALLAST)),
    };
    this.dropped.register(lease, lease.block, lease);
    return lease;
  }

  private take(size: number, avoid: number | undefined): Lease | undefined {
    const leases = this.pool.get(size) ?? [];
    while (leases.length > 0 && leases[0].block.usedIn !== avoid) {
      const lease = (avoid === undefined ? leases.pop() : leases.shift()) as Lease;
      this.pooledBytes -= size;
      if (!lease.block.spoiled) return lease;
      this.retire(lease);
    }
    return undefined;
  }

  private giveBack(lease: Lease): void {
    const { size } = lease.block;
    const leases = this.pool.get(size) ?? [];
    leases.push(lease);
    this.pool.set(size, leases);
    this.liveBytes -= size;
    this.pooledBytes += size;
  }

  private trim(most: number): void {
    for (const [size, leases] of this.pool) {
      for (; this.pooledBytes > most && leases.length > 0; this.pooledBytes -= size)
        this.retire(leases.shift() as Lease);
      if (this.pooledBytes <= most) return;
    }
  }

  private retire(lease: Lease): void {
    this.dropped.unregister(lease);
    this.retired.push(lease.block);
  }
}
