/**
 * A backend with only the required functions, written to be plainly right. Each primitive loads its operands into
 * arrays, computes, and stores the result. It also tests core: it checks what the contract promises, poisons fresh and
 * freed buffers, and defers index errors to a read as a GPU does.
 */
import {
  arrayClass,
  type Backend,
  DTYPES,
  type DType,
  evaluate,
  type GatherStep,
  isContiguous,
  isFloating,
  type MapStep,
  type MatmulStep,
  numel,
  type ReduceStep,
  type ScalarType,
  type ScalarValue,
  type ScanStep,
  type ScatterStep,
  type SortStep,
  scalarFunction,
  scalarValue,
  type View,
} from '@sconce/core/backend';
import { allocate, type Block, load, overlap, poison, promised, samePlaces, store } from './memory.js';

type Operand = View<Block>;
type Fold = (a: ScalarValue, b: ScalarValue) => ScalarValue;

/** Rounds or wraps a value to the type of its node. */
const NARROW: Record<ScalarType, (value: ScalarValue) => ScalarValue> = {
  float64: (value) => value,
  float32: (value) => Math.fround(value as number),
  int32: (value) => (value as number) | 0,
  int64: (value) => BigInt.asIntN(64, value as bigint),
  bool: (value) => value,
};

const same = (a: readonly unknown[], b: readonly unknown[]) =>
  a.length === b.length && a.every((item, i) => item === b[i]);
const isNan = (value: ScalarValue) => Number.isNaN(value);

/** Floats add and multiply in float64, and integers in int64, which wraps to the same low bits. */
function arithmetic(dtype: DType): Record<'sum' | 'prod', Fold> {
  promised(dtype !== 'bool', 'bools are not added or multiplied');
  if (isFloating(dtype)) return { sum: (a, b) => Number(a) + Number(b), prod: (a, b) => Number(a) * Number(b) };
  if (dtype !== 'int64')
    return { sum: (a, b) => (Number(a) + Number(b)) | 0, prod: (a, b) => Math.imul(Number(a), Number(b)) };
  return { sum: (a, b) => BigInt(a) + BigInt(b), prod: (a, b) => BigInt.asIntN(64, BigInt(a) * BigInt(b)) };
}

/** Adds by halves, so that a long float64 sum stays accurate. */
function foldPairwise(fold: Fold, values: readonly ScalarValue[], from = 0, to = values.length): ScalarValue {
  if (to - from === 1) return values[from];
  const middle = (from + to) >>> 1;
  return fold(foldPairwise(fold, values, from, middle), foldPairwise(fold, values, middle, to));
}

function rows(view: Operand, length = view.shape.at(-1) ?? 1): ScalarValue[][] {
  const values = load(view);
  return Array.from({ length: values.length / length }, (_, i) => values.slice(i * length, (i + 1) * length));
}

/** Stores a result. It inherits any deferred error of the inputs. */
function finish(output: Operand, values: ArrayLike<ScalarValue>, inputs: readonly Operand[], fault?: Error): void {
  store(output, values);
  output.buffer.fault ??= inputs.find(({ buffer }) => buffer.fault)?.buffer.fault ?? fault;
}

function finishContiguous(...[output, values, inputs, fault]: Parameters<typeof finish>): void {
  promised(isContiguous(output), 'this output is contiguous');
  promised(!inputs.some((input) => overlap(input, output)), 'outputs do not overlap inputs');
  finish(output, values, inputs, fault);
}

function map({ program, inputs, scalars, outputs }: MapStep<Block>): void {
  const { shape } = outputs[0];
  const operands = [...inputs, ...outputs];
  promised(
    operands.every((operand) => same(operand.shape, shape)),
    'the operands of a map have one shape',
  );
  promised(
    same(
      operands.map(({ dtype }) => dtype),
      [...program.inputs, ...program.outputs],
    ),
    'operands match their program',
  );
  promised(
    same(
      scalars.map((value) => +(typeof value === 'bigint')),
      program.scalars.map((type) => +(type === 'int64')),
    ),
    'scalars match their program',
  );
  for (const output of outputs) {
    const clashes = (input: Operand) => !samePlaces(input, output) && overlap(input, output);
    promised(!inputs.some(clashes), 'an output of a map is apart from each input, or exactly that input');
  }
  const count = numel(shape);
  const results = evaluate<ScalarValue[]>(program, (instruction, [a, b = a, c = a]) => {
    const { op, type, args, value } = instruction;
    if (op === 'input') return load(inputs[value]);
    const [node, narrow] = [new Array<ScalarValue>(count), NARROW[type]];
    if (op === 'constant' || op === 'scalar')
      return node.fill(narrow(op === 'scalar' ? scalars[value] : scalarValue(value, type)));
    if (op === 'index') return [...node.keys()];
    const apply = scalarFunction(instruction, program.instructions[args[0]].type);
    for (let i = 0; i < count; i++) node[i] = narrow(apply(a[i], b[i], c[i]));
    return node;
  });
  for (const [i, output] of outputs.entries()) finish(output, results[i], inputs);
}

function reduce({ op, input, output }: ReduceStep<Block>): void {
  const rank = output.shape.length;
  const positional = op === 'argmax' || op === 'argmin';
  promised(same(input.shape.slice(0, rank), output.shape), 'a reduction drops trailing dims');
  promised(output.dtype === (positional ? 'int64' : input.dtype), 'a reduction keeps its dtype or gives int64');
  promised(
    !positional || (input.shape.length === rank + 1 && input.dtype !== 'bool'),
    'argmax takes one dim of numbers',
  );
  const beats = (a: ScalarValue, b: ScalarValue) => !isNan(b) && (isNan(a) || (op.endsWith('max') ? a > b : a < b));
  const values = rows(input, numel(input.shape.slice(rank))).map((row) => {
    if (op === 'sum' || op === 'prod') return foldPairwise(arithmetic(input.dtype)[op], row);
    const best = row.reduce<number>((leader, value, i) => (beats(value, row[leader]) ? i : leader), 0);
    return positional ? BigInt(best) : row[best];
  });
  finishContiguous(output, values, [input]);
}

/** Apart from the integers' loop, which keeps large products quick. */
function floatDot(left: number[], row: number, right: number[], column: number, n: number, k: number): number {
  let total = 0;
  for (let j = 0; j < k; j++) total += left[row + j] * right[column + j * n];
  return total;
}

function matmul({ a, b, output }: MatmulStep<Block>): void {
  const batch = output.shape.slice(0, -2);
  const [m, n] = output.shape.slice(-2);
  const k = a.shape[a.shape.length - 1];
  promised(same(a.shape, [...batch, m, k]) && same(b.shape, [...batch, k, n]), 'the shapes of a matmul agree');
  promised(a.dtype === b.dtype && a.dtype === output.dtype, 'a matmul has one dtype');
  const { sum, prod } = arithmetic(a.dtype);
  const [left, right] = [load(a), load(b)];
  const values = Array.from({ length: numel(output.shape) }, (_, i) => {
    const row = Math.floor(i / n) * k;
    const column = Math.floor(i / (m * n)) * k * n + (i % n);
    if (isFloating(a.dtype)) return floatDot(left as number[], row, right as number[], column, n, k);
    let total = prod(left[row], right[column]);
    for (let j = 1; j < k; j++) total = sum(total, prod(left[row + j], right[column + j * n]));
    return total;
  });
  finishContiguous(output, values, [a, b]);
}

/** The row-major position in `indexed` that each index picks. After a bad index there are none, but a fault. */
function resolve({ dim, index, fault }: GatherStep<Block> | ScatterStep<Block>, indexed: Operand, other: Operand) {
  const size = indexed.shape[dim];
  promised(index.dtype === 'int32' || index.dtype === 'int64', 'an index is int32 or int64');
  promised(
    same(index.shape, other.shape) && same(index.shape.with(dim, size), indexed.shape),
    'shapes differ only in dim',
  );
  promised(indexed.dtype === other.dtype, 'gather and scatter keep their dtype');
  const inner = numel(indexed.shape.slice(dim + 1));
  const values = load(index).map(Number);
  const bad = values.findIndex((value) => value < 0 || value >= size);
  if (bad >= 0) return { picked: [], error: fault(values[bad], bad) };
  return {
    picked: values.map((value, i) => (Math.floor(i / (inner * index.shape[dim])) * size + value) * inner + (i % inner)),
  };
}

function gather(step: GatherStep<Block>): void {
  const { source, index, output } = step;
  const { picked, error } = resolve(step, source, output);
  const values = load(source);
  finishContiguous(output, error ? load(output) : picked.map((position) => values[position]), [source, index], error);
}

function scatter(step: ScatterStep<Block>): void {
  const { op, target, index, source } = step;
  promised(!overlap(target, source) && !overlap(target, index), 'outputs do not overlap inputs');
  const { picked, error } = resolve(step, target, source);
  const [values, updates] = [load(target), load(source)];
  const combine: Fold = op === 'add' ? arithmetic(target.dtype).sum : (_, update) => update;
  for (const [i, position] of picked.entries()) values[position] = combine(values[position], updates[i]);
  finish(target, values, [source, index], error);
}

function scan({ op, input, output }: ScanStep<Block>): void {
  promised(same(input.shape, output.shape) && input.dtype === output.dtype, 'a scan keeps its shape and dtype');
  const fold = arithmetic(input.dtype)[op];
  const values = rows(input);
  for (const row of values) for (let i = 1; i < row.length; i++) row[i] = fold(row[i - 1], row[i]);
  finishContiguous(output, values.flat(), [input]);
}

function sort({ input, descending, indices }: SortStep<Block>): void {
  promised(same(input.shape, indices.shape) && indices.dtype === 'int64', 'a sort gives int64 indices of its shape');
  const order = (a: ScalarValue, b: ScalarValue) => +isNan(a) - +isNan(b) || +(a > b) - +(a < b);
  const sorted = rows(input).flatMap((row) =>
    [...row.keys()].sort((i, j) => (descending ? -1 : 1) * order(row[i], row[j])),
  );
  finishContiguous(indices, sorted.map(BigInt), [input]);
}

/** A slow, strict backend with no optional function. Its device is `'minimal'`, and by default it has every dtype. */
export function minimalBackend({
  name = 'minimal',
  dtypes = DTYPES,
}: {
  name?: string;
  dtypes?: readonly DType[];
} = {}): Backend {
  const backend: Backend<Block> = {
    name,
    dtypes,
    allocate(dtype, length) {
      promised(dtypes.includes(dtype), 'only declared dtypes are used');
      return allocate(dtype, length);
    },
    free(buffer) {
      promised(!buffer.freed, 'a buffer is freed once');
      buffer.freed = true;
      poison(buffer);
    },
    write(buffer, data) {
      promised(!buffer.freed && data.length === buffer.data.length, 'a write fills a live buffer');
      promised(data instanceof arrayClass(buffer.dtype), 'a write has the dtype of its buffer');
      buffer.data.set(data as never);
    },
    async read(buffer, offset, length) {
      promised(!buffer.freed && offset >= 0 && offset + length <= buffer.data.length, 'a read is inside a live buffer');
      if (buffer.fault) throw buffer.fault;
      return buffer.data.slice(offset, offset + length);
    },
    ...{ map, reduce, matmul, gather, scatter, scan, sort },
  };
  return backend as Backend;
}
