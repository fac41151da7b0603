/**
 * The calling convention of every kernel: `run(args, begin, end, thread)` does items `begin` to `end` of a job, whose
 * arguments are float64s in memory. Any thread can run any part.
 */
import { assemble, type Local, local, type Target, type Value } from '../assembler/function.js';
import { f64, i32, i64 } from '../assembler/instructions.js';

/** The parameters of the kernel being generated. Arguments are read in the order that the launch lists them. */
export interface Params {
  readonly begin: Value;
  readonly end: Value;
  /** 0 on the calling thread, and from 1 on in workers. */
  readonly thread: Value;
  /** The next argument, as an i32: a size, an address or a stride. */
  int(): Local;
  /** The next `count` arguments, as i32s. */
  ints(count: number): Local[];
  /** The next argument, as an f64. */
  float(): Value;
}

/** Assembles the kernel whose body `generate` emits. */
export function assembleKernel(target: Target, generate: (params: Params) => void): Uint8Array<ArrayBuffer> {
  return assemble(target, 4, (args, begin, end, thread) => {
    let count = 0;
    const next = () => f64.load(args, 8 * count++);
    const int = () => local(i32.wrap(i64.truncSatF64(next())));
    generate({ begin, end, thread, int, ints: (length) => Array.from({ length }, int), float: () => local(next()) });
  });
}
