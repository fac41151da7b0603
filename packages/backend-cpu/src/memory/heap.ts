/** An allocator of address ranges. It merges free neighbours, and reuses the latest freed range first, while it is warm. */

/** A range of addresses. Blocks tile the heap in a list, and the free ones are also in a bin by size. */
export class Block {
  address: number;
  size: number;
  below: Block | undefined = undefined;
  above: Block | undefined = undefined;
  /** Its place in its bin, or -1 while in use. */
  slot = -1;

  constructor(address: number, size: number) {
    this.address = address;
    this.size = size;
  }
}

/** Sizes are multiples of a cache line. */
export const ALIGNMENT = 64;

/** Four bins for each doubling. */
function binOf(size: number): number {
  const lines = size / ALIGNMENT;
  const magnitude = 31 - Math.clz32(lines);
  return magnitude < 2 ? lines : 4 * magnitude - 8 + (lines >>> (magnitude - 2));
}

/** How many blocks of the request's own bin, where some are too small, are tried before a larger bin. */
const TRIES = 4;

export class Heap {
  private readonly bins: Block[][] = Array.from({ length: binOf(2 ** 32) + 1 }, () => []);
  private top: Block;

  /** An empty heap from `start` on. */
  constructor(start: number) {
    this.top = new Block(start, 0);
  }

  /** The address after the last block. */
  get end(): number {
    return this.top.address + this.top.size;
  }

  /** The end that would make room for `size` bytes. */
  endFor(size: number): number {
    return (this.top.slot < 0 ? this.end : this.top.address) + size;
  }

  /** Adds the addresses up to `end`. */
  extend(end: number): void {
    const added = new Block(this.end, end - this.end);
    added.below = this.top;
    this.top.above = added;
    this.top = added;
    this.free(added);
  }

  /** A block of exactly `size` bytes, if a free one is large enough. */
  allocate(size: number): Block | undefined {
    const { bins } = this;
    for (let bin = binOf(size); bin < bins.length; bin++) {
      const blocks = bins[bin];
      for (let i = blocks.length - 1; i >= 0 && i >= blocks.length - TRIES; i--) {
        if (blocks[i].size >= size) return this.take(blocks[i], size);
      }
    }
    return this.top.slot >= 0 && this.top.size >= size ? this.take(this.top, size) : undefined;
  }

  free(block: Block): void {
    const { below, above } = block;
    if (above && above.slot >= 0) this.absorb(block, this.unlist(above));
    this.list(below && below.slot >= 0 ? this.absorb(this.unlist(below), block) : block);
  }

  private take(block: Block, size: number): Block {
    this.unlist(block);
    if (block.size === size) return block;
    const rest = new Block(block.address + size, block.size - size);
    block.size = size;
    this.link(rest, block.above);
    this.link(block, rest);
    this.list(rest);
    return block;
  }

  private absorb(lower: Block, upper: Block): Block {
    lower.size += upper.size;
    this.link(lower, upper.above);
    return lower;
  }

  private link(lower: Block, upper: Block | undefined): void {
    lower.above = upper;
    if (upper) upper.below = lower;
    else this.top = lower;
  }

  private list(block: Block): void {
    block.slot = this.bins[binOf(block.size)].push(block) - 1;
  }

  private unlist(block: Block): Block {
    const blocks = this.bins[binOf(block.size)];
    const last = blocks.pop() as Block;
    if (last !== block) {
      blocks[block.slot] = last;
      last.slot = block.slot;
    }
    block.slot = -1;
    return block;
  }
}
