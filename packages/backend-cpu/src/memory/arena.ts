/**
 * WebAssembly memory, used as a cache of tensors.
 *
 * Nothing tells a synchronous loop which tensors it has dropped. So when the arena is over its budget, the least
 * recently used buffer moves out to an ordinary ArrayBuffer that only its handle refers to. The garbage collector takes
 * it if the handle is dead, and otherwise it comes back on its next use. The total can therefore pass 4 GiB.
 *
 * Note [The census]: the budget grows when buffers come back, and data used in random order keeps coming back for ever.
 * So the budget is also capped by how much is known to have been alive at one moment. A census picks a moment when the
 * arena is full, and adds up the buffers from before it that are used or freed after it.
 */
import { arrayClass, type DType, elementSize, OutOfMemoryError, type StorageArray } from '@sconce/core/backend';
import { MAX_PAGES } from '../assembler/encoding.js';
import { ALIGNMENT, type Block, Heap } from './heap.js';

const PAGE = 2 ** 16;
const MiB = 2 ** 20;

/** The budget at the start. Garbage cycles through this much memory, so it is small enough to stay in a CPU's cache. */
const FIRST_BUDGET = 16 * MiB;
/** What a buffer counts as at least, which bounds the number of dead handles that the arena holds. */
const LEAST_WEIGHT = 2048;
/** How much further than the budget an evicted buffer may have drifted, and still be worth making room for. */
const REACH = 128 * MiB;
/** Unused bytes after the last block. See Note [Reading past the end]. */
const SLACK = PAGE;
const CAPACITY = MAX_PAGES * PAGE - PAGE - SLACK;

/** The backend's handle on a tensor's memory. It has no memory until its first use. */
export class CpuBuffer {
  readonly dtype: DType;
  readonly bytes: number;
  /** Set while the buffer is in the arena. */
  block: Block | undefined = undefined;
  /** Set while it is out of the arena. */
  evicted: Uint8Array | undefined = undefined;
  /** The arena's count of garbage when it left. */
  evictedAt = 0;
  /** Whether it has come back before, which shows that it is not short-lived. */
  returned = false;
  /** The last `hold` that asked for it. */
  heldBy = 0;
  older: CpuBuffer = this;
  newer: CpuBuffer = this;

  constructor(dtype: DType, length: number) {
    this.dtype = dtype;
    this.bytes = length * elementSize(dtype);
  }
}

/** The extra line keeps equal buffers from landing on the same cache sets. */
const blockSize = ({ bytes }: CpuBuffer) => (Math.ceil(bytes / ALIGNMENT) + 1) * ALIGNMENT;
const weigh = (buffer: CpuBuffer) => Math.max(buffer.bytes, LEAST_WEIGHT);

export class Arena {
  readonly memory: WebAssembly.Memory;
  private readonly heap: Heap;
  /** The head of the ring of resident buffers: `newer` leads to the least recently used. */
  private readonly ring = new CpuBuffer('uint8', 0);
  private arrays: Partial<Record<DType, StorageArray>> = {};
  private budget = FIRST_BUDGET;
  private resident = 0;
  /** The total weight of the buffers evicted for their first time. */
  private garbage = 0;
  private holds = 0;
  /** The `hold` at which the running census began, what it has found alive, and how much has been evicted since. */
  private census = { since: 0, alive: 0, evicted: 0 };
  /** The most that any census has found. */
  private mostAlive = 0;

  /** The first `reserved` bytes are the caller's. */
  constructor(reserved: number, shared: boolean) {
    this.memory = new WebAssembly.Memory({ initial: Math.ceil((reserved + SLACK) / PAGE), maximum: MAX_PAGES, shared });
    this.heap = new Heap(reserved);
  }

  /** The whole memory as elements of `dtype`. It is valid until the next `hold`. */
  array(dtype: DType): StorageArray {
    this.arrays[dtype] ??= new (arrayClass(dtype))(this.memory.buffer);
    return this.arrays[dtype];
  }

  /** Brings the buffers of these operands into the arena together. Their addresses are valid until the next call. */
  hold(operands: readonly { readonly buffer: CpuBuffer }[]): void {
    const stamp = ++this.holds;
    let missing = false;
    for (let i = 0; i < operands.length; i++) {
      const { buffer } = operands[i];
      this.count(buffer);
      buffer.heldBy = stamp;
      if (!buffer.block) missing = true;
      else {
        unlink(buffer);
        this.append(buffer);
      }
    }
    if (missing && !this.admitAll(operands)) this.repack(operands);
  }

  free(buffer: CpuBuffer): void {
    this.count(buffer);
    if (buffer.block) this.remove(buffer, buffer.block);
    else if (buffer.evicted) this.noteReuse(buffer);
    buffer.evicted = undefined;
  }

  write(buffer: CpuBuffer, data: StorageArray): void {
    this.hold([{ buffer }]);
    this.array(buffer.dtype).set(data as never, (buffer.block as Block).address / data.BYTES_PER_ELEMENT);
  }

  /** A copy of some elements. An evicted buffer is read where it is. */
  read(buffer: CpuBuffer, offset: number, length: number): StorageArray {
    if (buffer.evicted)
      return new (arrayClass(buffer.dtype))(buffer.evicted.buffer, offset * elementSize(buffer.dtype), length).slice();
    this.hold([{ buffer }]);
    const start = (buffer.block as Block).address / elementSize(buffer.dtype) + offset;
    return this.array(buffer.dtype).slice(start, start + length);
  }

  private admitAll(operands: readonly { readonly buffer: CpuBuffer }[]): boolean {
    for (const { buffer } of operands) if (!buffer.block && !this.admit(buffer)) return false;
    return true;
  }

  /** The operands that are in the arena may split its free space, so they all leave and come back side by side. */
  private repack(operands: readonly { readonly buffer: CpuBuffer }[]): void {
    const needed = [...new Set(operands.map(({ buffer }) => buffer))].reduce(
      (sum, buffer) => sum + blockSize(buffer),
      0,
    );
    if (needed < CAPACITY) {
      while (this.ring.newer !== this.ring) this.evict(this.ring.newer);
      if (this.admitAll(operands)) return;
    }
    throw new OutOfMemoryError(
      `cpu: the operands and results of one op take ${(needed / 2 ** 30).toFixed(2)} GiB, which does not fit in ` +
        "WebAssembly's memory of at most 4 GiB. Split the tensors into smaller ones",
    );
  }

  private admit(buffer: CpuBuffer): boolean {
    const size = blockSize(buffer);
    if (size > CAPACITY) return false;
    if (buffer.evicted) this.noteReuse(buffer);
    const weight = weigh(buffer);
    while (this.resident + weight > this.budget && this.evictOldest());
    let block = this.heap.allocate(size);
    while (!block) {
      if (!this.grow(size) && !this.evictOldest()) return false;
      block = this.heap.allocate(size);
    }
    buffer.block = block;
    this.resident += weight;
    this.append(buffer);
    if (buffer.evicted) this.array('uint8').set(buffer.evicted as never, block.address);
    buffer.evicted = undefined;
    return true;
  }

  /**
   * An evicted buffer turned out to be alive, so the budget grows by its size. It does not if far more garbage has gone
   * by since: keeping a dataset in for a whole epoch would keep that epoch's garbage in too.
   */
  private noteReuse(buffer: CpuBuffer): void {
    buffer.returned = true;
    if (this.garbage - buffer.evictedAt > REACH + this.budget / 2) return;
    this.budget = Math.min(this.budget + weigh(buffer), REACH + 2 * this.mostAlive);
  }

  /** Adds a buffer to the census, on its first use since that began. See Note [The census]. */
  private count(buffer: CpuBuffer): void {
    const { census } = this;
    if (buffer.heldBy >= census.since || buffer.heldBy === 0) return;
    census.alive += weigh(buffer);
    this.mostAlive = Math.max(this.mostAlive, census.alive);
  }

  private grow(size: number): boolean {
    const needed = this.heap.endFor(size);
    if (needed > CAPACITY) return false;
    // Growing is slow, and pages cost nothing until they are touched.
    const end = Math.min(Math.ceil((needed * 1.25 + 4 * MiB) / PAGE) * PAGE, CAPACITY);
    try {
      this.memory.grow(Math.ceil((end + SLACK - this.memory.buffer.byteLength) / PAGE));
    } catch {
      return false;
    }
    this.arrays = {};
    this.heap.extend(end);
    return true;
  }

  private evictOldest(): boolean {
    const oldest = this.ring.newer;
    if (oldest === this.ring || oldest.heldBy === this.holds) return false;
    this.evict(oldest);
    return true;
  }

  private evict(buffer: CpuBuffer): void {
    const block = buffer.block as Block;
    try {
      buffer.evicted = this.array('uint8').slice(block.address, block.address + buffer.bytes) as Uint8Array;
    } catch (cause) {
      throw new OutOfMemoryError(`cpu: the process has no memory left for a tensor of ${buffer.bytes} bytes`, {
        cause,
      });
    }
    if (!buffer.returned) this.garbage += weigh(buffer);
    buffer.evictedAt = this.garbage;
    this.census.evicted += weigh(buffer);
    if (this.census.evicted > REACH + 2 * this.budget) this.census = { since: this.holds, alive: 0, evicted: 0 };
    this.remove(buffer, block);
  }

  private remove(buffer: CpuBuffer, block: Block): void {
    this.heap.free(block);
    this.resident -= weigh(buffer);
    buffer.block = undefined;
    unlink(buffer);
    // A live handle must not keep its old neighbours, and their evicted bytes, from being collected.
    buffer.older = buffer;
    buffer.newer = buffer;
  }

  private append(buffer: CpuBuffer): void {
    const { ring } = this;
    buffer.older = ring.older;
    buffer.newer = ring;
    ring.older.newer = buffer;
    ring.older = buffer;
  }
}

function unlink({ older, newer }: CpuBuffer): void {
  older.newer = newer;
  newer.older = older;
}
