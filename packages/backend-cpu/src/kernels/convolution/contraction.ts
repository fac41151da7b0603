/**
 * A matmul whose rows, depth and batch each span several strided dims. On overlapping views of a padded image, that is a
 * convolution or either of its gradients, with no unfolded copy. Kernels reach the elements through tables of offsets,
 * which each task writes to its scratch memory.
 */
import { coalesce, type DType, type LoopNest } from '@sconce/core/backend';
import { local, type Value } from '../../assembler/function.js';
import { i32 } from '../../assembler/instructions.js';
import type { Params } from '../../codegen/kernel.js';
import { advance, forRange } from '../../codegen/loops.js';
import { Nest, pushNest } from '../../codegen/nest.js';
import { Stream } from '../../codegen/stream.js';
import { Vec } from '../../codegen/vec.js';
import { addressOf, type CpuView, type Runtime } from '../../runtime.js';

/** A size, and the stride in elements of each operand that varies along it. Strides can be negative. */
export interface Dim {
  readonly size: number;
  readonly a?: number;
  readonly b?: number;
  readonly out?: number;
  readonly bias?: number;
}

/** The operands' views give only their first elements. They are all float32, or all float64. */
export interface Operands {
  readonly a: CpuView;
  readonly b: CpuView;
  readonly out: CpuView;
  readonly bias?: CpuView;
}

/** `out[batch, rows, column] = bias[batch, column] + the sum over depth of a[batch, rows, depth] * b[batch, depth, column]`. */
export interface Contraction extends Operands {
  readonly batch: readonly Dim[];
  readonly rows: readonly Dim[];
  readonly depth: readonly Dim[];
  readonly column: Dim;
}

/** The strides that a table can list. `lane` counts the elements before a vector in its run. */
export type Field = keyof Operands | 'lane';

export const ALL_OPERANDS = ['a', 'b', 'out', 'bias'] as const;

/** The most dims in one role. */
export const RANK = 5;

export const sizeOf = (dims: readonly Dim[]): number => dims.reduce((product, { size }) => product * size, 1);

/** Holds the operands, and gives the arguments that every kernel here starts with. No bias is at address 0. */
export function holdOperands(runtime: Runtime, { a, b, out, bias }: Operands): number[] {
  runtime.arena.hold(bias ? [a, b, out, bias] : [a, b, out]);
  return [addressOf(a), addressOf(b), addressOf(out), bias ? addressOf(bias) : 0];
}

/** `dims`, merged where they can be and with the innermost first. */
export function nestOf(dims: readonly (Dim & { readonly lane?: number })[], fields: readonly Field[]): LoopNest {
  return coalesce(
    dims.map(({ size }) => size),
    fields.map((field) => dims.map((dim) => dim[field] ?? 0)),
  );
}

/** Appends a nest at full rank, so that one kernel serves every rank. */
export function pushOffsets(args: number[], nest: LoopNest): void {
  while (nest.sizes.length < RANK) {
    nest.sizes.push(1);
    for (const operand of nest.strides) operand.push(0);
  }
  pushNest(args, nest);
}

/** A table of byte offsets. */
export class Table {
  readonly address: Value;

  constructor(address: Value) {
    this.address = address;
  }

  /** Entry `i + skip`, where `skip` is a constant. */
  get(i: Value | number, skip = 0): Value {
    return i32.load(advance(this.address, i, 4), 4 * skip);
  }

  /** Whether entries `i` to `i + 3` are those of adjacent elements. */
  adjacent(i: Value, size: number): Value {
    const wanted = Vec.splat('int32', this.get(i)).add(Vec.constant('int32', [0, size, 2 * size, 3 * size]));
    return i32.eqz(new Stream('int32', this.address).load(i).ne(wanted).any());
  }
}

/** Entries after a table's last, which repeat it so that a whole tile can be read. */
const REPEATS = 3;

/** What {@link pushOffsets} passed, inside a kernel. */
export class Offsets {
  private readonly nest: Nest;
  private readonly zeros: Value[];

  constructor(params: Params, dtype: DType, fields: readonly Field[]) {
    const example = { sizes: Array<number>(RANK).fill(2), strides: fields.map(() => [2]) };
    this.nest = new Nest(
      params,
      example,
      fields.map((field) => (field === 'lane' ? 'uint8' : dtype)),
    );
    this.zeros = fields.map(() => i32.const(0));
  }

  /** Each of `bases`, moved to the position `index`. */
  locate(bases: readonly Value[], index: Value): Value[] {
    const found = bases.map(local);
    this.nest.forRuns(bases, index, i32.add(index, 1), (streams) => {
      for (const [k, stream] of streams.entries()) found[k].set(stream.address);
    });
    return found;
  }

  /** Lists `count` positions from `first` on, in one table for each field. */
  fill(tables: readonly Table[], first: Value, count: Value): void {
    this.nest.forRuns(this.zeros, first, local(i32.add(first, count)), (streams, length, position) => {
      const start = local(i32.sub(position, first));
      forRange(0, length, 1, (i) => {
        for (const [k, { address }] of tables.entries())
          i32.store(advance(address, i32.add(start, i), 4), streams[k].at(i));
      });
    });
    for (const table of tables) {
      const last = local(table.get(i32.sub(count, 1)));
      for (let i = 0; i < REPEATS; i++) i32.store(advance(table.address, count, 4), last, 4 * i);
    }
  }
}

/** Lays tables of these lengths out from `address` on, and gives the address after them too. */
export function placeTables(address: Value, lengths: readonly number[]): [tables: Table[], end: Value] {
  let bytes = 0;
  const tables = lengths.map((length) => {
    const table = new Table(local(i32.add(address, bytes)));
    bytes += 4 * length + 64;
    return table;
  });
  return [tables, local(i32.add(address, bytes))];
}
