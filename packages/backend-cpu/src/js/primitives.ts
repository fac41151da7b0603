/** The seven primitives in plain JS, on typed arrays. They generate no code, so they run under any CSP. */
import {
  computeType,
  type GatherStep,
  type IndexFault,
  Interpreter,
  isFloating,
  type MapStep,
  type MatmulStep,
  type Program,
  type ReduceStep,
  type ScanStep,
  type ScatterStep,
  type SortStep,
  type StorageArray,
  scalarFunction,
} from '@sconce/core/backend';
import { type ArrayView, accessors, type Elements, forEachElement, forEachRun, literal } from './elements.js';

const WIDTH = 256;
const interpreters = new WeakMap<Program, Interpreter>();

export function map({ program, inputs, scalars, outputs }: MapStep<StorageArray>): void {
  const interpreter = interpreters.get(program) ?? new Interpreter(program, WIDTH);
  interpreters.set(program, interpreter);
  const operands = [...inputs, ...outputs];
  const access = operands.map(accessors);
  let position = 0;
  forEachRun(operands, (starts, steps, length) => {
    for (let done = 0; done < length; done += WIDTH) {
      const count = Math.min(WIDTH, length - done);
      interpreter.inputs.forEach((register, i) => {
        const { load } = access[i];
        for (let j = 0; j < count; j++) (register as Elements)[j] = load(starts[i] + (done + j) * steps[i]);
      });
      interpreter.run(count, scalars, position);
      position += count;
      interpreter.outputs.forEach((register, output) => {
        const i = inputs.length + output;
        const { store } = access[i];
        for (let j = 0; j < count; j++) store(starts[i] + (done + j) * steps[i], (register as Elements)[j]);
      });
    }
  });
}

/** How two elements combine. Floats stay in double precision until they are stored. */
function combiner(op: 'sum' | 'prod' | 'max' | 'min', { dtype }: ArrayView): (a: number, b: number) => number {
  const type = dtype === 'bool' ? 'int32' : computeType(dtype);
  const fn = scalarFunction({ op: op === 'sum' ? 'add' : op === 'prod' ? 'mul' : op, type }, type) as (
    a: unknown,
    b: unknown,
  ) => number;
  if (isFloating(dtype)) return fn;
  return dtype === 'int64' ? (a, b) => BigInt.asIntN(64, BigInt(fn(a, b))) as never : (a, b) => fn(a, b) | 0;
}

/** Carries the rounding error along, since float64 has no wider type to add up in. */
function compensatedSum(
  data: Float64Array,
  from: number,
  runs: readonly number[],
  step: number,
  length: number,
): number {
  let [total, lost] = [0, 0];
  for (const run of runs) {
    for (let i = 0; i < length; i++) {
      const value = data[from + run + i * step];
      const next = total + value;
      lost += Math.abs(total) < Math.abs(value) ? total - (next - value) : value - (next - total);
      total = next;
    }
  }
  return Number.isFinite(total) ? total + lost : total;
}

export function reduce({ op, input, output }: ReduceStep<StorageArray>): void {
  const { load } = accessors(input);
  const { store } = accessors(output);
  const rank = output.shape.length;
  if (op === 'argmax' || op === 'argmin') {
    const [size, step] = [input.shape[rank], input.strides[rank]];
    forEachElement([input, output], rank, ([from, to]) => {
      let best = 0;
      for (let i = 1, top = load(from); i < size && !Number.isNaN(top); i++) {
        const value = load(from + i * step);
        if (op === 'argmax' ? value <= top : value >= top) continue;
        best = i;
        top = value;
      }
      store(to, literal(best, 'int64'));
    });
    return;
  }
  const combine = combiner(op, input);
  const runs: number[] = [];
  let [step, length] = [0, 0];
  const collect = (starts: readonly number[], steps: readonly number[], size: number) => {
    runs.push(starts[0] - input.offset);
    [step, length] = [steps[0], size];
  };
  forEachRun([input], collect, rank);
  forEachElement([input, output], rank, ([from, to]) => {
    if (op === 'sum' && input.dtype === 'float64') {
      store(to, compensatedSum(input.buffer as Float64Array, from, runs, step, length));
      return;
    }
    let total = op === 'sum' || op === 'prod' ? literal(op === 'sum' ? 0 : 1, input.dtype) : load(from);
    for (const run of runs) for (let i = 0; i < length; i++) total = combine(total, load(from + run + i * step));
    store(to, total);
  });
}

/** A dense copy of the matrix at `at`, whose rows run along dim `along` of the view. */
function pack(view: ArrayView, at: number, along: number, across: number): Elements {
  const { load } = accessors(view);
  const [length, count] = [view.shape[along], view.shape[across]];
  const packed = new (view.dtype === 'int64' ? BigInt64Array : Float64Array)(length * count) as unknown as Elements;
  for (let i = 0; i < count; i++) {
    for (let j = 0; j < length; j++)
      packed[i * length + j] = load(at + i * view.strides[across] + j * view.strides[along]);
  }
  return packed;
}

function floatDot(a: Elements, i: number, b: Elements, j: number, length: number): number {
  let [even, odd, k] = [0, 0, 0];
  for (; k + 1 < length; k += 2) {
    even += a[i + k] * b[j + k];
    odd += a[i + k + 1] * b[j + k + 1];
  }
  return even + odd + (k < length ? a[i + k] * b[j + k] : 0);
}

function integerDot(view: ArrayView): typeof floatDot {
  const [add, multiply] = [combiner('sum', view), combiner('prod', view)];
  return (a, i, b, j, length) => {
    let total = literal(0, view.dtype);
    for (let k = 0; k < length; k++) total = add(total, multiply(a[i + k], b[j + k]));
    return total;
  };
}

export function matmul({ a, b, output }: MatmulStep<StorageArray>): void {
  const rank = output.shape.length - 2;
  const [m, n] = output.shape.slice(rank);
  const k = b.shape[rank];
  const dot = isFloating(a.dtype) ? floatDot : integerDot(a);
  const { store } = accessors(output);
  forEachElement([a, b, output], rank, (at) => {
    const [rows, columns] = [pack(a, at[0], rank + 1, rank), pack(b, at[1], rank, rank + 1)];
    for (let i = 0; i < m; i++)
      for (let j = 0; j < n; j++) store(at[2] + i * n + j, dot(rows, i * k, columns, j * k, k));
  });
}

/** Calls `visit` with the position in `indexed` that each index selects, and the matching one in `other`. */
function forEachIndexed(
  indexed: ArrayView,
  dim: number,
  index: ArrayView,
  other: ArrayView,
  fault: IndexFault,
  visit: (selected: number, matching: number) => void,
): void {
  const rank = index.shape.length;
  forEachElement([index], rank, (at, position) => {
    const value = Number(index.buffer[at[0]]);
    if (value < 0 || value >= indexed.shape[dim]) throw fault(value, position);
  });
  const rest = { shape: index.shape, strides: indexed.strides.with(dim, 0), offset: indexed.offset };
  forEachElement([index, rest, other], rank, (at) =>
    visit(at[1] + Number(index.buffer[at[0]]) * indexed.strides[dim], at[2]),
  );
}

export function gather({ source, dim, index, output, fault }: GatherStep<StorageArray>): void {
  forEachIndexed(source, dim, index, output, fault, (from, to) => {
    (output.buffer as Elements)[to] = (source.buffer as Elements)[from];
  });
}

export function scatter({ op, target, dim, index, source, fault }: ScatterStep<StorageArray>): void {
  const { load, store } = accessors(target);
  const value = accessors(source).load;
  forEachIndexed(target, dim, index, source, fault, (to, from) =>
    store(to, op === 'add' ? load(to) + value(from) : value(from)),
  );
}

export function scan({ op, input, output }: ScanStep<StorageArray>): void {
  const last = input.shape.length - 1;
  const { load } = accessors(input);
  const { store } = accessors(output);
  const combine = combiner(op, input);
  forEachElement([input, output], last, ([from, to]) => {
    let total = literal(op === 'sum' ? 0 : 1, input.dtype);
    for (let i = 0; i < input.shape[last]; i++) {
      total = combine(total, load(from + i * input.strides[last]));
      store(to + i, total);
    }
  });
}

export function sort({ input, descending, indices }: SortStep<StorageArray>): void {
  const last = input.shape.length - 1;
  const { load } = accessors(input);
  const length = input.shape[last];
  const direction = descending ? -1 : 1;
  forEachElement([input, indices], last, ([from, to]) => {
    const keys = Array.from({ length }, (_, i) => load(from + i * input.strides[last]));
    const order = [...keys.keys()].sort((i, j) => {
      const [a, b] = [keys[i], keys[j]];
      return direction * (a < b ? -1 : a > b ? 1 : Number(Number.isNaN(a)) - Number(Number.isNaN(b)));
    });
    for (let i = 0; i < length; i++) indices.buffer[to + i] = BigInt(order[i]);
  });
}
