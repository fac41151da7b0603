/**
 * The frame of matrix products, which matmul and convolution give their own ways to find elements.
 *
 * A workgroup computes one tile of the output, and each of its threads a small patch of that in registers. For each slab
 * of k, the threads together copy the tile's rows of A and columns of B into workgroup memory, reading along whichever
 * dim is adjacent. A patch's rows and columns are interleaved with its neighbours', so threads read different banks.
 * When there are too few tiles to fill the device, k is split between workgroups and their sums are reduced after.
 */
import { computeType, numel, relayout } from '@sconce/core/backend';
import type { GpuView } from '../runtime/memory.js';
import { blank, type Runtime } from '../runtime/runtime.js';
import { operate } from '../wgsl/render.js';
import { entry, repeat, type Shader, TYPES } from '../wgsl/shader.js';
import { reduce } from './reduce.js';

/** How the output is shared out. Without `slabs`, threads share nothing, and `deep` of them can take turns along k. */
export interface Tiling {
  readonly threads: readonly [down: number, across: number];
  readonly patch: readonly [rows: number, columns: number];
  readonly slabs?: boolean;
  readonly deep?: number;
}

/** `batches` products of `[m, k]` by `[k, n]`. */
export interface Sizes {
  readonly batches: number;
  readonly m: number;
  readonly n: number;
  readonly k: number;
}

/**
 * WGSL that finds the elements of A, B, the bias and the output, which are the operands in that order. An element of A
 * or B is at the sum of a place for its row or column and a place for its depth.
 */
export interface Addressing {
  /** Statements that come first. They have `batch`, `m` and `n`. */
  readonly setUp: string;
  /** The type of B's places, if they are so costly that a workgroup should work each out once. */
  readonly tabled?: string;
  /** Whether neighbouring rows of A, and columns of B, are neighbours in memory. */
  readonly adjacent: readonly [a: string, b: string];
  row(i: string): string;
  column(j: string): string;
  /** A counter of depth that stands at `d`, one that is `step` further, and the places in A and B of one. */
  counter(d: string): string;
  advance(counter: string, step: string): string;
  depths(counter: string): [a: string, b: string];
  fetch(place: string): string;
  /** Places where B is fetched as 0, and which must not count even beside an infinity in A. */
  readonly gaps?: { readonly when: string; at(place: string): string };
  bias(i: string, j: string): string;
  outputRow(i: string): string;
  outputColumn(j: string): string;
}

const SLAB = 16;
/** Workgroups that keep a large GPU busy. */
const ENOUGH_GROUPS = 128;
/** The longest sum that one thread adds up where splitting k is affordable. It bounds the rounding error. */
const LONGEST_SUM = 512;
const MOST_PARTIALS = 2 ** 20;

/** On a CPU, workgroup memory is no faster than any other, and a barrier spills every register. */
const SOFTWARE: Tiling = { threads: [4, 4], patch: [8, 8] };
const SOFTWARE_SMALL: Tiling = { threads: [2, 2], patch: [8, 8] };
const SOFTWARE_TINY: Tiling = { threads: [8, 8], patch: [2, 2] };
const TINY: Tiling = { threads: [8, 8], patch: [2, 2], slabs: true };

const edgeOf = ({ threads, patch }: Tiling, side: 0 | 1) => threads[side] * patch[side];

const tilesOf = (tiling: Tiling, { batches, m, n }: Sizes) =>
  batches * Math.ceil(m / edgeOf(tiling, 0)) * Math.ceil(n / edgeOf(tiling, 1));

/** The first of `choices`, which go from large to small, that wastes little and fills a GPU, or else the last that fits. */
export function chooseTiling(runtime: Runtime, { dtype }: GpuView, sizes: Sizes, choices: readonly Tiling[]): Tiling {
  const { m, n } = sizes;
  if (runtime.isSoftware) {
    if (dtype !== 'float32' || Math.min(m, n) < 8) return SOFTWARE_TINY;
    return Math.min(m, n) < 32 ? SOFTWARE_SMALL : SOFTWARE;
  }
  if (dtype === 'int64') return TINY;
  const fitting = choices.filter(
    (tiling) =>
      tiling.threads[0] * tiling.threads[1] <= runtime.mostThreads &&
      m > edgeOf(tiling, 0) / 2 &&
      n > edgeOf(tiling, 1) / 2,
  );
  return fitting.find((tiling) => tilesOf(tiling, sizes) >= ENOUGH_GROUPS) ?? fitting.at(-1) ?? TINY;
}

function throughSlabs(tiling: Tiling, to: Addressing, type: string, multiply: string): [arrays: string, code: string] {
  const { threads, patch } = tiling;
  const count = threads[0] * threads[1];
  const [height, width] = [edgeOf(tiling, 0), edgeOf(tiling, 1)];
  const depths = (d: string) => to.depths(to.counter(`min(${d}, end - 1u)`));
  const column = (j: string) => to.column(`min(left + ${j}, n - 1u)`);
  const [aDepth, bDepth] = to.tabled ? ['a_depths[place.y]', 'b_depths[place.y]'] : depths('done + place.y');
  const tabulate = (done: string) => {
    const [a, b] = depths(`${done} + lane`);
    return to.tabled ? `if (lane < ${SLAB}u) { a_depths[lane] = ${a}; b_depths[lane] = ${b}; }` : '';
  };
  // Each step of a slab is rotated by one more place, so that copying along k also spreads over the banks.
  const at = (edge: number, line: string, d: string) => `${d} * ${edge}u + (${line} + ${d}) % ${edge}u`;
  const copy = (slab: string, edge: number, adjacent: string, value: string) => `
    for (var e = lane; e < ${edge * SLAB}u; e += ${count}u) {
      let place = select(vec2u(e / ${SLAB}u, e % ${SLAB}u), vec2u(e % ${edge}u, e / ${edge}u), ${adjacent});
      ${slab}[${at(edge, 'place.x', 'place.y')}] = select(${type}(), ${value}, done + place.y < end);
    }`;
  const arrays = [`a_slab: array<${type}, ${height * SLAB}>`, `b_slab: array<${type}, ${width * SLAB}>`];
  if (to.tabled) {
    arrays.push(`columns: array<${to.tabled}, ${width}>`);
    arrays.push(`a_depths: array<u32, ${SLAB}>`, `b_depths: array<${to.tabled}, ${SLAB}>`);
  }
  const tables = `
    for (var e = lane; e < ${width}u; e += ${count}u) { columns[e] = ${column('e')}; }
    ${tabulate('begin')}
    workgroupBarrier();`;
  const code = `
    ${to.tabled ? tables : ''}
    for (var done = begin; done < end; done += ${SLAB}u) {
      ${copy('a_slab', height, to.adjacent[0], `load0(${to.row('min(top + place.x, m - 1u)')} + ${aDepth})`)}
      ${copy('b_slab', width, to.adjacent[1], to.fetch(`${to.tabled ? 'columns[place.x]' : column('place.x')} + ${bDepth}`))}
      workgroupBarrier();
      ${tabulate(`done + ${SLAB}u`)}
      for (var d = 0u; d < ${SLAB}u; d++) {
        ${repeat(patch[0], (i) => `let a${i} = a_slab[${at(height, `y + ${i * threads[0]}u`, 'd')}];`)}
        ${repeat(patch[1], (j) => `let b${j} = b_slab[${at(width, `x + ${j * threads[1]}u`, 'd')}];`)}
        ${multiply}
      }
      workgroupBarrier();
    }`;
  return [arrays.map((array) => `var<workgroup> ${array};`).join('\n'), code];
}

function directly({ threads, patch, deep = 1 }: Tiling, to: Addressing, multiply: string): string {
  const [aDepth, bDepth] = to.depths('counter');
  return `
    ${repeat(patch[0], (i) => `let row${i} = ${to.row(`min(top + y + ${i * threads[0]}u, m - 1u)`)};`)}
    ${repeat(patch[1], (j) => `let column${j} = ${to.column(`min(left + x + ${j * threads[1]}u, n - 1u)`)};`)}
    let step = ${to.counter(`${deep}u`)};
    var counter = ${to.counter('begin + z')};
    for (var d = begin + z; d < end; d += ${deep}u) {
      let in_a = ${aDepth};
      let in_b = ${bDepth};
      ${repeat(patch[0], (i) => `let a${i} = load0(row${i} + in_a);`)}
      ${repeat(patch[1], (j) => `let b${j} = ${to.fetch(`column${j} + in_b`)};`)}
      ${multiply}
      counter = ${to.advance('counter', 'step')};
    }`;
}

/** Where a gap may have made a NaN, the thread works out its patch again, term by term. `store` takes a sum. */
function mend({ threads, patch, deep = 1 }: Tiling, to: Addressing, store: (sum: string) => string): string {
  if (!to.gaps) return '';
  const [aDepth, bDepth] = to.depths('counter');
  return `
    if ((${to.gaps.when}) & is_nan(${repeat(patch[0], (i) => repeat(patch[1], (j) => `sum${i}_${j} +`))} 0.0)) {
      for (var column = left + x; column < min(n, left + ${threads[1] * patch[1]}u); column += ${threads[1]}u) {
        let place = part * part_stride + ${to.outputColumn('column')};
        let in_b = ${to.column('column')};
        for (var row = top + y; row < min(m, top + ${threads[0] * patch[0]}u); row += ${threads[0]}u) {
          var sum = 0.0;
          for (var d = begin + z; (d < end) & !is_nan(sum); d += ${deep}u) {
            let counter = ${to.counter('d')};
            let at = in_b + ${bDepth};
            if (!${to.gaps.at('at')}) { sum += load0(${to.row('row')} + ${aDepth}) * ${to.fetch('at')}; }
          }
          ${store('sum')}
        }
      }
    }`;
}

/** The entry point of a product. `address` claims the parameters that follow those of {@link Split.plan}. */
export function generateProduct(shader: Shader, tiling: Tiling, address: (shader: Shader) => Addressing): string {
  const { threads, patch, deep = 1 } = tiling;
  const type = computeType(shader.dtypes[0]);
  const [height, width] = [edgeOf(tiling, 0), edgeOf(tiling, 1)];
  const eachPair = (code: (i: number, j: number) => string) =>
    repeat(patch[0], (i) => repeat(patch[1], (j) => code(i, j)));
  const names = shader.name('groups', 'batches', 'm', 'n', 'k', 'stretch', 'part_stride');
  const to = address(shader);
  const multiply = eachPair((i, j) => {
    const product = operate('mul', type, `a${i}`, `b${j}`);
    return `sum${i}_${j} = ${type === 'float32' ? `fma(a${i}, b${j}, sum${i}_${j})` : operate('add', type, `sum${i}_${j}`, product)};`;
  });
  const [arrays, sweep] = tiling.slabs
    ? throughSlabs(tiling, to, TYPES[type], multiply)
    : ['', directly(tiling, to, multiply)];
  // A split product gets its bias in its first part.
  const bias = `select(${TYPES[type]}(), ${to.bias('row', 'column')}, part == 0u)`;
  const store = (sum: string) => `store3(place + ${to.outputRow('row')}, ${operate('add', type, sum, bias)});`;
  const storeColumn = (j: number) => `{
    let column = left + x + ${j * threads[1]}u;
    let place = part * part_stride + ${to.outputColumn('column')};
    ${repeat(
      patch[0],
      (i) => `{
      let row = top + y + ${i * threads[0]}u;
      if ((row < m) & (column < n)) { ${store(`sum${i}_${j}`)} }
    }`,
    )}
  }`;
  return (
    arrays +
    entry(
      threads[0] * threads[1] * deep,
      `${names}
      if (group >= groups) { return; }
      let across = (n + ${width - 1}u) / ${width}u;
      let tiles = across * ((m + ${height - 1}u) / ${height}u);
      let batch = group / tiles % batches;
      let top = group % tiles / across * ${height}u;
      let left = group % across * ${width}u;
      let x = lane % ${threads[1]}u;
      let y = lane / ${threads[1]}u % ${threads[0]}u;
      let z = lane / ${threads[0] * threads[1]}u;
      let begin = group / tiles / batches * stretch;
      let end = min(k, begin + stretch);
      let part = group / tiles / batches * ${deep}u + z;
      ${to.setUp}
      ${eachPair((i, j) => `var sum${i}_${j}: ${TYPES[type]};`)}
      ${sweep}
      ${repeat(patch[1], storeColumn)}
      ${mend(tiling, to, store)}`,
    )
  );
}

/** How k is cut for a contiguous output. Launches store to `target`, and {@link finish} adds up the parts. */
export class Split {
  readonly target: GpuView;
  private readonly runtime: Runtime;
  private readonly tiling: Tiling;
  private readonly output: GpuView;
  private readonly stretch: number;
  private readonly stretches: number;

  /** No launch has a greater k than `sizes`. That can be 0, which gives just the bias. */
  constructor(runtime: Runtime, tiling: Tiling, sizes: Sizes, output: GpuView) {
    const { deep = 1 } = tiling;
    const k = Math.max(sizes.k, 1);
    const turns = k / deep;
    const toFill = runtime.isSoftware ? 1 : Math.min(ENOUGH_GROUPS / tilesOf(tiling, sizes), turns / 128);
    const toRound = Math.min(turns / LONGEST_SUM, MOST_PARTIALS / numel(output.shape) / deep);
    const wanted = Math.max(Math.floor(toFill), Math.floor(toRound), Math.ceil(turns / 2 ** 15));
    this.runtime = runtime;
    this.tiling = tiling;
    this.output = output;
    this.stretch = Math.ceil(k / wanted / SLAB) * SLAB;
    this.stretches = Math.ceil(k / this.stretch);
    const parts = this.stretches * deep;
    this.target = parts > 1 ? blank(computeType(output.dtype), [parts, ...output.shape]) : output;
  }

  /** The workgroups of a launch, and its first parameters. */
  plan(sizes: Sizes): { groups: number; parameters: number[] } {
    const { batches, m, n, k } = sizes;
    const groups = tilesOf(this.tiling, sizes) * this.stretches;
    return { groups, parameters: [groups, batches, m, n, k, this.stretch, numel(this.output.shape)] };
  }

  finish(): void {
    const { runtime, target, output } = this;
    if (target === output) return;
    const parts = relayout(target, [...output.shape, target.shape[0]], [...output.strides, target.strides[0]]);
    reduce(runtime, { op: 'sum' }, [parts], output);
    runtime.free(target);
  }
}
