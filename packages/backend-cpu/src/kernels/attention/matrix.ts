/**
 * Small matrices in a thread's scratch memory. Work on them is rounded up to whole tiles, except along the depth of a
 * product, so whatever lies in the padding reaches only other padding.
 */
import { type DType, elementSize } from '@sconce/core/backend';
import { local, type Value } from '../../assembler/function.js';
import { i32, v128 } from '../../assembler/instructions.js';
import { advance, forRange, forVectors, increment } from '../../codegen/loops.js';
import { Stream } from '../../codegen/stream.js';
import { accumulateTile, TILE_ROWS, tileWidth, transpose } from '../../codegen/tile.js';
import { LANES, Vec } from '../../codegen/vec.js';

/** A float32 or float64 matrix whose rows are contiguous. */
export interface Rows {
  readonly address: Value;
  /** In bytes, from one row to the next. */
  readonly pitch: Value | number;
}

const FOUR = [0, 1, 2, 3];

export class Matrix implements Rows {
  readonly type: 'float32' | 'float64';
  readonly address: Value;
  readonly pitch: number;

  constructor(dtype: DType, address: Value, pitch: number) {
    this.type = dtype === 'float64' ? dtype : 'float32';
    this.address = address;
    this.pitch = pitch;
  }

  private rowOf({ address, pitch }: Rows, row: Value | number): Stream {
    return new Stream(this.type, local(advance(address, row, pitch)));
  }

  row(row: Value | number): Stream {
    return this.rowOf(this, row);
  }

  clear(rows: Value, columns: Value): void {
    forRange(0, rows, 1, (r) => {
      const row = this.row(r);
      forRange(0, columns, LANES, (j) => row.store(j, Vec.constant(this.type, 0)));
    });
  }

  /** Copies a block in. */
  read(source: Rows, rows: Value, columns: Value): void {
    forRange(0, rows, 1, (r) => {
      const [from, to] = [this.rowOf(source, r), this.row(r)];
      forRange(0, columns, LANES, (j) => to.store(j, from.load(j)));
    });
  }

  /** Copies a block out, or adds it to what is there. */
  write(target: Rows, rows: Value, columns: Value, adds = false): void {
    forRange(0, rows, 1, (r) => {
      const [from, to] = [this.row(r), this.rowOf(target, r)];
      forVectors(columns, (j, lanes) => to.store(j, adds ? from.load(j).add(to.load(j)) : from.load(j), lanes));
    });
  }

  /** Becomes the transpose of a block of `source`. `change` gets each vector of a source row, and its column. */
  transposeOf(source: Matrix, rows: Value, columns: Value, change = (values: Vec, _column: Value) => values): void {
    forRange(0, rows, LANES, (r) =>
      forRange(0, columns, LANES, (j) => {
        const lines = FOUR.map((i) => change(source.row(i32.add(r, i)).load(j), j));
        for (const [i, values] of transpose(lines).entries()) this.row(i32.add(j, i)).store(r, values);
      }),
    );
  }

  /**
   * Becomes `a @ b`, or `a.T @ b` with `turned`. With `keep`, the product is added to the old values, as that function
   * changes them.
   */
  product(
    a: Matrix,
    b: Matrix,
    [rows, columns, depth]: readonly Value[],
    { turned = false, keep }: { turned?: boolean; keep?: (old: Vec, column: Value) => Vec } = {},
  ): void {
    const size = elementSize(this.type);
    const width = tileWidth(this.type);
    const [rowStep, depthStep] = turned ? [size, a.pitch] : [a.pitch, size];
    const skips = width > LANES ? [0, LANES] : [0];
    forRange(0, columns, width, (j) =>
      forRange(0, rows, TILE_ROWS, (i) => {
        const corner = new Stream(this.type, local(this.row(i).at(j)));
        const place = (r: number, skip: number) => (r * this.pitch) / size + skip;
        const start = (r: number, skip: number) =>
          keep ? keep(corner.load(0, undefined, place(r, skip)), i32.add(j, skip)) : Vec.constant(this.type, 0);
        const sums = FOUR.map((r) => skips.map((skip) => start(r, skip).variable()));
        const left = local(advance(a.address, i, rowStep));
        accumulateTile(
          sums,
          b.row(0).at(j),
          depth,
          (use) => {
            use((r) => v128.loadSplat(size, left, r * rowStep));
            increment(left, depthStep);
          },
          b.pitch,
        );
        for (const [r, row] of sums.entries())
          for (const [v, sum] of row.entries()) corner.store(0, sum, undefined, place(r, skips[v]));
      }),
    );
  }
}
