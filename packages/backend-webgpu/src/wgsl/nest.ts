/** Loop nests as parameters. Even the rank is one, so a shader serves every layout. */
import type { LoopNest } from '@sconce/core/backend';

/** The rank, and then for each dim its size and each operand's stride. It goes after a shader's other parameters. */
export function nestWords({ sizes, strides }: LoopNest): number[] {
  const words = [sizes.length];
  for (let d = 0; d < sizes.length; d++) {
    words.push(sizes[d]);
    for (const operand of strides) words.push(operand[d]);
  }
  return words;
}

/**
 * WGSL for `positions(nest, i)`, which gives where element `i` lies in each of `count` operands, for the nest whose
 * words start at parameter `nest`. `after(nest)` is the parameter that follows those words.
 */
export function nestFunctions(count: number): string {
  const add = (counter: string) =>
    Array.from({ length: count }, (_, k) => `at[${k}] += ${counter} * word(dim + ${k + 1}u);`).join(' ');
  return `
    fn after(nest: u32) -> u32 { return nest + 1u + word(nest) * ${count + 1}u; }
    fn positions(nest: u32, i: u32) -> array<u32, ${count}> {
      var at: array<u32, ${count}>;
      var rest = i;
      var dim = nest + 1u;
      for (; dim + ${count + 1}u < after(nest); dim += ${count + 1}u) {
        let next = rest / word(dim);
        let counter = rest - next * word(dim);
        ${add('counter')}
        rest = next;
      }
      ${add('rest')}
      return at;
    }`;
}
