/**
 * Loop nests as parameters. Even the rank is one, so a shader serves every layout.
 *
 * Parameters come in rows of four words. A dim starts a row, and is its size and then each operand's stride.
 */
import type { LoopNest } from '@sconce/core/backend';
import { repeat } from './shader.js';

const rowsOfDim = (operands: number) => (operands >> 2) + 1;

/** The rows that `nest` takes. */
export const nestRows = ({ sizes, strides }: LoopNest): number => sizes.length * rowsOfDim(strides.length);

/** Adds `nest` to `words`. Its outermost size is given as the largest there is, which ends every walk. */
export function appendNest(words: number[], { sizes, strides }: LoopNest): void {
  for (let d = 0; d < sizes.length; d++) {
    while (words.length % 4 !== 0) words.push(0);
    words.push(d === sizes.length - 1 ? 0xffffffff : sizes[d]);
    for (const operand of strides) words.push(operand[d]);
  }
}

/** WGSL for the stride of operand `k` in the innermost dim of the nest at row `nest`. */
export const innerStride = (nest: string, k: number): string =>
  `parameters[${nest} + ${(k + 1) >> 2}u][${(k + 1) % 4}]`;

/** WGSL for `positions(nest, i)`, which gives where element `i` lies in each of `count` operands, for the nest at row `nest`. */
export function nestFunctions(count: number): string {
  const rows = rowsOfDim(count);
  return `
    fn positions(nest: u32, i: u32) -> array<u32, ${count}> {
      ${repeat(rows, (row) => `var at${row} = vec4u();`)}
      var rest = i;
      for (var dim = nest; rest != 0u; dim += ${rows}u) {
        ${repeat(rows, (row) => `let row${row} = parameters[dim + ${row}u];`)}
        let next = rest / row0.x;
        ${repeat(rows, (row) => `at${row} += (rest - next * row0.x) * row${row};`)}
        rest = next;
      }
      return array(${Array.from({ length: count }, (_, k) => `at${(k + 1) >> 2}[${(k + 1) % 4}]`).join(', ')});
    }`;
}
