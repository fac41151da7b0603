/**
 * What attention's two kernels share. A block of queries meets a block of keys at a time, in scratch memory. The scores
 * have a row for each key, so a vector holds four queries, and softmax never has to combine lanes.
 */
import { buildProgram, type DType, dropoutRowKey, elementSize, keepsWeight } from '@sconce/core/backend';
import { type Local, local, type Value } from '../../assembler/function.js';
import { i32 } from '../../assembler/instructions.js';
import { cast } from '../../codegen/convert.js';
import type { Params } from '../../codegen/kernel.js';
import { advance, forRange, least } from '../../codegen/loops.js';
import { render } from '../../codegen/render.js';
import { loadLanes } from '../../codegen/stream.js';
import { LANES, Vec } from '../../codegen/vec.js';
import { scratchAddress } from '../../runtime.js';
import { Matrix, type Rows } from './matrix.js';

/** Queries, and keys, in a block. */
export const BLOCK = 64;
/** The most bytes in one query, key or value. */
export const WIDEST = 1024;
/** Added to each row in scratch memory, to spread a column over the cache's sets. */
const LINE = 64;

/** All that decides the code. */
export interface Variant {
  readonly dtype: 'float32' | 'float64';
  readonly mask: DType | undefined;
  readonly drops: boolean;
}

/** A tensor of four dims, with strides in bytes. */
export class Operand {
  private readonly address: Value;
  readonly strides: readonly Value[];

  constructor(params: Params) {
    this.address = params.int();
    this.strides = params.ints(4);
  }

  rows(sample: Value, head: Value, first: Value): Rows {
    const address = [sample, head, first].reduce((sum, index, d) => advance(sum, index, this.strides[d]), this.address);
    return { address: local(address), pitch: this.strides[2] };
  }
}

/** A block of queries. */
export interface Queries {
  readonly sample: Value;
  readonly head: Value;
  readonly first: Value;
  readonly count: Value;
}

/** Four queries. */
export interface Group {
  /** Its place in the block. */
  readonly column: Value;
  /** Their scores for a key of the block, from its products with them. */
  score(products: Vec, key: Value): Vec;
  /** Applies dropout to their weights for a key of the block. */
  drop(weights: Vec, key: Value): Vec;
}

const int = (value: Value) => Vec.splat('int32', value);
const integerProgram = (inputs: number, output: DType, body: Parameters<typeof buildProgram>[2]) => {
  const program = buildProgram(
    'dropout',
    { inputs: Array(inputs).fill('int32'), scalars: [], outputs: [output] },
    body,
  );
  return (...values: Vec[]) => render(program, { input: (i) => values[i], scalars: [] })[0];
};

export class Frame {
  readonly heads: Value;
  readonly length: Value;
  /** Of a query, and of a value. */
  readonly widths: readonly Value[];
  readonly scale: Vec;
  readonly query: Operand;
  /** The blocks of keys and values that `forKeys` has read. */
  readonly keys: Matrix;
  readonly values: Matrix;
  private readonly variant: Variant;
  private readonly sources: readonly Operand[];
  private readonly headsPerKey: Value;
  private readonly keyCount: Value;
  private readonly isCausal: Value;
  private readonly dropout: { seed: Vec; threshold: Vec; gain: Vec };
  private readonly free: Local;

  constructor(params: Params, variant: Variant) {
    const float = () => cast(Vec.splat('float64', params.float()), variant.dtype);
    this.variant = variant;
    [this.heads, this.headsPerKey, this.length, this.keyCount, this.isCausal] = params.ints(5);
    this.widths = params.ints(2);
    this.scale = float();
    this.dropout = { seed: int(params.int()), threshold: int(params.int()), gain: float() };
    [this.query, ...this.sources] = [0, 1, 2, 3].map(() => new Operand(params));
    this.free = local(scratchAddress(params));
    [this.keys, this.values] = [this.wide(), this.wide()];
  }

  private reserve(rows: number, bytes: number): Matrix {
    const matrix = new Matrix(this.variant.dtype, local(this.free), bytes + LINE);
    this.free.set(i32.add(this.free, rows * matrix.pitch));
    return matrix;
  }

  /** Scratch memory with a row for each query or key of a block. */
  wide(): Matrix {
    return this.reserve(BLOCK, WIDEST);
  }

  /** Scratch memory with a column for each query of a block. By default it has room for the transpose of a wide one. */
  narrow(rows = WIDEST / elementSize(this.variant.dtype)): Matrix {
    return this.reserve(rows, BLOCK * elementSize(this.variant.dtype));
  }

  /** The block that starts at query `first`, of the head that `pair` numbers among those of all samples. */
  queries(pair: Value, first: Value): Queries {
    const [sample, head] = [local(i32.divU(pair, this.heads)), local(i32.remU(pair, this.heads))];
    return { sample, head, first, count: least(BLOCK, i32.sub(this.length, first)) };
  }

  /** Reads each block of keys and values that these queries can see. */
  forKeys({ sample, head, first, count }: Queries, visit: (firstKey: Value, keys: Value) => void): void {
    const shared = local(i32.divU(head, this.headsPerKey));
    const end = least(this.keyCount, i32.select(i32.add(first, count), this.keyCount, this.isCausal));
    forRange(0, end, BLOCK, (firstKey) => {
      const keys = least(BLOCK, i32.sub(end, firstKey));
      for (const [i, block] of [this.keys, this.values].entries())
        block.read(this.sources[i].rows(sample, shared, firstKey), keys, this.widths[i]);
      visit(firstKey, keys);
    });
  }

  /** Visits the queries of a block, four at a time, for the block of keys from `firstKey` on. */
  forGroups({ sample, head, first, count }: Queries, firstKey: Value, visit: (group: Group) => void): void {
    const { mask, drops } = this.variant;
    const { seed, threshold, gain } = this.dropout;
    const masks = this.sources[2];
    const maskRows = masks.rows(sample, head, first);
    const firstRow = local(advance(first, advance(head, sample, this.heads), this.length));
    forRange(0, count, LANES, (column) => {
      const inBlock = int(column).add(Vec.constant('int32', [0, 1, 2, 3]));
      const lastSeen = inBlock.add(int(i32.sub(i32.select(first, this.keyCount, this.isCausal), firstKey)));
      const starts = [0, 1, 2, 3].map((lane) => {
        const row = advance(maskRows.address, least(i32.add(column, lane), i32.sub(count, 1)), maskRows.pitch);
        return local(advance(row, firstKey, masks.strides[3]));
      });
      const rowKey =
        drops && integerProgram(2, 'int32', ([a, b]) => [dropoutRowKey(a, b)])(seed, inBlock.add(int(firstRow)));
      const keeps = integerProgram(3, 'bool', ([a, b, c]) => [keepsWeight(a, b, c)]);
      visit({
        column,
        score: (products, key) => {
          let scores = products.mul(this.scale);
          if (mask) {
            const given = loadLanes(
              mask,
              starts.map((start) => advance(start, key, masks.strides[3])),
            );
            scores = scores.add(mask === 'bool' ? given.select(scores.like(0), -Infinity) : cast(given, scores.type));
          }
          return int(key).le(lastSeen).select(scores, -Infinity);
        },
        drop: (weights, key) =>
          rowKey ? keeps(rowKey, int(i32.add(firstKey, key)), threshold).select(weights.mul(gain), 0) : weights,
      });
    });
  }
}
