/** What the kernels on images share: contiguous operands, seen as rows of `[planes, depth, height, width]`. */
import { type DType, elementSize, isContiguous } from '@sconce/core/backend';
import { local, type Value } from '../../assembler/function.js';
import { i32 } from '../../assembler/instructions.js';
import { advance } from '../../codegen/loops.js';
import { Stream } from '../../codegen/stream.js';
import type { CpuView } from '../../runtime.js';
import type { Workspace } from '../workspace.js';

/** `view` as contiguous float32 or float64. */
export const dense = (space: Workspace, view: CpuView) =>
  isContiguous(view) ? space.widened(view) : space.copied(view);

/** The elements of one row of the tensor at `base`. */
export const rowAt = (dtype: DType, base: Value, row: Value, width: Value) =>
  new Stream(dtype, local(advance(base, i32.mul(row, width), elementSize(dtype))));

/** The last three entries of `list`, with `fill` for those that it lacks. */
export function lastThree<T>(list: readonly T[], fill: T): T[] {
  return [list.at(-3) ?? fill, list.at(-2) ?? fill, list.at(-1) ?? fill];
}

/** The plane, depth and height at which a row lies. */
export function locateRow(row: Value, depth: Value, height: Value): [plane: Value, z: Value, y: Value] {
  const slice = local(i32.divU(row, height));
  const plane = local(i32.divU(slice, depth));
  return [plane, local(i32.sub(slice, i32.mul(plane, depth))), local(i32.sub(row, i32.mul(slice, height)))];
}
