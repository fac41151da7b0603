/** Loops over strided operands of any rank. The rank is part of a kernel's key; sizes and strides are arguments. */
import { type DType, elementSize, type LoopNest } from '@sconce/core/backend';
import { local, loopWhile, type Value, when } from '../assembler/function.js';
import { i32 } from '../assembler/instructions.js';
import type { Params } from './kernel.js';
import { advance, increment, least } from './loops.js';
import { type Spacing, Stream, spacingOf } from './stream.js';

/** The part of a kernel's key that a nest decides: its rank, and each operand's innermost spacing. */
export function nestKey({ sizes, strides }: LoopNest): number {
  let key = 1;
  for (const operand of strides) key = key * 3 + spacingOf(operand[0]);
  return key * 64 + sizes.length;
}

/** Appends a nest to a launch's arguments. */
export function pushNest(args: number[], { sizes, strides }: LoopNest): void {
  for (const size of sizes) args.push(size);
  for (const operand of strides) for (const stride of operand) args.push(stride);
}

/** A nest inside a kernel. */
export class Nest {
  private readonly dtypes: readonly DType[];
  private readonly spacings: readonly Spacing[];
  private readonly sizes: readonly Value[];
  /** For each operand and dimension, in bytes. */
  private readonly strides: readonly Value[][];

  /** Reads what {@link pushNest} passed. `example` is any nest with the kernel's key. */
  constructor(params: Params, example: LoopNest, dtypes: readonly DType[]) {
    const rank = example.sizes.length;
    this.dtypes = dtypes;
    this.spacings = example.strides.map((operand) => spacingOf(operand[0]));
    this.sizes = params.ints(rank);
    this.strides = dtypes.map((dtype) => params.ints(rank).map((stride) => local(i32.mul(stride, elementSize(dtype)))));
  }

  /**
   * Visits the elements at row-major positions `begin` to `end`, as runs along the innermost dimension. `visit` gets a
   * stream for each operand, the length of the run, which is at most `longest`, and the position of its first element.
   */
  forRuns(
    bases: readonly Value[],
    begin: Value,
    end: Value,
    visit: (streams: Stream[], count: Value, position: Value) => void,
    longest?: number,
  ): void {
    const { sizes, strides } = this;
    const position = local(begin);
    const rest = local(begin);
    const counters = sizes.map((size, d) => {
      if (d === sizes.length - 1) return rest;
      const counter = local(i32.remU(rest, size));
      rest.set(i32.divU(rest, size));
      return counter;
    });
    const carry = (d: number): void => {
      if (d === sizes.length - 1) return;
      when(i32.eq(counters[d], sizes[d]), () => {
        counters[d].set(i32.const(0));
        increment(counters[d + 1], 1);
        carry(d + 1);
      });
    };
    loopWhile(i32.ltU(position, end), () => {
      const available = least(i32.sub(sizes[0], counters[0]), i32.sub(end, position));
      const count = longest ? least(available, longest) : available;
      const streams = bases.map((base, i) => {
        const address = counters.reduce<Value>((sum, counter, d) => advance(sum, counter, strides[i][d]), base);
        return new Stream(this.dtypes[i], local(address), this.spacings[i], strides[i][0]);
      });
      visit(streams, count, position);
      increment(position, count);
      increment(counters[0], count);
      carry(0);
    });
  }
}
