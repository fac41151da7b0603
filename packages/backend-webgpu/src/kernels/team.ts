/**
 * The frame of kernels that fold along a line. A line belongs to a team: one thread where lines are many or short, and
 * a whole workgroup otherwise. The same code serves both, with `member` counting the team's threads.
 */
import type { ScalarType } from '@sconce/core/backend';
import type { Runtime } from '../runtime/runtime.js';
import { constant, operate } from '../wgsl/render.js';
import { entry, TYPES } from '../wgsl/shader.js';
import { THREADS } from './map.js';

export type FoldOp = 'sum' | 'prod' | 'max' | 'min';

/** Elements that a thread combines before they join its total, so that rounding errors do not pile up. */
const BLOCK = 32;

/** The most elements that one thread should fold. */
export const LONGEST_FOLD = BLOCK * BLOCK;

/** The threads that share each of `lines` lines. `adjacent` tells whether a line's elements are neighbours in memory. */
export function teamSize(runtime: Runtime, lines: number, length: number, adjacent: boolean): number {
  if (runtime.isSoftware) return length > LONGEST_FOLD || (lines < 8 && length > 256) ? THREADS : 1;
  if (length <= 32 || (!adjacent && lines >= 4096 && length <= LONGEST_FOLD)) return 1;
  return length < 1024 ? THREADS : runtime.mostThreads;
}

/** The workgroups for `lines` teams. */
export const groupsFor = (lines: number, size: number): number => (size > 1 ? lines : Math.ceil(lines / THREADS));

/** Two values combined. */
export const combine = (op: FoldOp, type: ScalarType, a: string, b: string): string =>
  operate(op === 'sum' ? 'add' : op === 'prod' ? 'mul' : op, type, a, b);

/** The value that changes nothing. */
export function neutral(op: FoldOp, type: ScalarType): string {
  if (op === 'sum' || op === 'prod') return constant(op === 'sum' ? 0 : 1, type);
  if (type === 'float32') return constant(op === 'min' ? Infinity : -Infinity, type);
  const highest = type === 'int64' ? 2n ** 63n - 1n : 2n ** 31n - 1n;
  return constant(op === 'min' ? highest : ~highest, type);
}

export class Team {
  readonly size: number;
  private readonly subgroups: boolean;
  private readonly arrays: string[] = [];

  constructor(runtime: Runtime, size: number) {
    this.size = size;
    this.subgroups = runtime.hasSubgroups;
  }

  /** The name of a new workgroup array with a value for each member. */
  share(type: ScalarType): string {
    this.arrays.push(`var<workgroup> shared${this.arrays.length}: array<${TYPES[type]}, ${this.size}>;`);
    return `shared${this.arrays.length - 1}`;
  }

  /** A loop over this member's elements `j` of `length`. */
  each(body: string): string {
    return `for (var j = member; j < length; j += ${this.size}u) { ${body} }`;
  }

  /** Declares `name` as the combination of `value` over every `j` of `length`, the same in every member. `prepare` runs first. */
  fold(name: string, op: FoldOp, type: ScalarType, value: string, prepare = '', length = 'length'): string {
    const { size } = this;
    return `
      var ${name} = ${neutral(op, type)};
      for (var start = member; start < ${length}; start += ${size * BLOCK}u) {
        var part = ${neutral(op, type)};
        for (var j = start; j < min(${length}, start + ${size * BLOCK}u); j += ${size}u) { ${prepare} part = ${combine(op, type, 'part', value)}; }
        ${name} = ${combine(op, type, name, 'part')};
      }
      ${size > 1 ? this.join(name, op, type) : ''}`;
  }

  private join(name: string, op: FoldOp, type: ScalarType): string {
    const shared = this.share(type);
    const tree = (count: string) => `
      for (var half = ${count} / 2u; half > 0u; half /= 2u) {
        workgroupBarrier();
        if (member < half) { ${shared}[member] = ${combine(op, type, `${shared}[member]`, `${shared}[member + half]`)}; }
      }
      workgroupBarrier();
      ${name} = ${shared}[0];`;
    if (!this.subgroups || type === 'int64') return `${shared}[member] = ${name}; ${tree(`${this.size}u`)}`;
    const builtIn = { sum: 'subgroupAdd', prod: 'subgroupMul', max: 'subgroupMax', min: 'subgroupMin' }[op];
    const dropsNaN = type === 'float32' && (op === 'max' || op === 'min');
    return `
      ${name} = ${dropsNaN ? `select(${builtIn}(${name}), nan(), subgroupAny(is_nan(${name})))` : `${builtIn}(${name})`};
      if (member % subgroup_width == 0u) { ${shared}[member / subgroup_width] = ${name}; }
      workgroupBarrier();
      ${name} = ${shared}[0];
      for (var other = 1u; other < ${this.size}u / subgroup_width; other++) { ${name} = ${combine(op, type, name, `${shared}[other]`)}; }`;
  }

  /** The entry point. `names` must declare `lines`, and `body` has `line` and `member`. */
  entry(names: string, body: string): string {
    const [line, member] = this.size > 1 ? ['group', 'lane'] : ['thread', '0u'];
    return (
      this.arrays.join('\n') +
      entry(
        Math.max(this.size, THREADS),
        `${names}
      let line = ${line};
      let member = ${member};
      if (line >= lines) { return; }
      ${body}`,
      )
    );
  }
}
