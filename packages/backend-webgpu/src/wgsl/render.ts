/** Renders the IR as WGSL. */
import {
  evaluate,
  type Operator,
  type Program,
  type ScalarType,
  type ScalarValue,
  scalarValue,
} from '@sconce/core/backend';
import { type Shader, TYPES } from './shader.js';

const single = new Float32Array(1);
const singleBits = new Uint32Array(single.buffer);

/** The words that hold a value of `type`. */
export function wordsOf(value: ScalarValue, type: ScalarType): number[] {
  if (typeof value === 'bigint') return [Number(BigInt.asUintN(32, value)), Number(BigInt.asUintN(32, value >> 32n))];
  if (type !== 'float32') return [value >>> 0];
  single[0] = value;
  return [singleBits[0]];
}

function fromWords([low, high]: readonly string[], type: ScalarType): string {
  if (type === 'int64') return `vec2u(${low}, ${high})`;
  return type === 'bool' ? `(${low} != 0u)` : `bitcast<${TYPES[type]}>(${low})`;
}

/** A constant. A float is hidden from the compiler, which would make `x * 0` into 0. */
export function constant(value: ScalarValue, type: ScalarType): string {
  const words = wordsOf(scalarValue(value, type), type).map((word) => `${word}u`);
  return type === 'float32' ? `float(${words[0]})` : fromWords(words, type);
}

const INFIX: Partial<Record<Operator, string>> = {
  add: '+',
  sub: '-',
  mul: '*',
  div: '/',
  rem: '%',
  eq: '==',
  ne: '!=',
  lt: '<',
  le: '<=',
  and: '&',
  or: '|',
  xor: '^',
};

/**
 * One of the IR's operators on values of `type`. What is not built in comes from the library, as `<op>_<type>`. Unless
 * it has to be `exact`, float arithmetic is the device's own, which may flush subnormals and fuse steps.
 */
export function operate(op: Operator, type: ScalarType, a: string, b?: string, exact = false): string {
  const infix = `(${a} ${type === 'bool' && op === 'xor' ? '!=' : INFIX[op]} ${b})`;
  const args = b === undefined ? a : `${a}, ${b}`;
  if (op === 'not') return type === 'bool' ? `!${a}` : `~${a}`;
  if (type === 'bool' || op === 'and' || op === 'or' || op === 'xor') return infix;
  if (type === 'float32') {
    if (!exact && (op === 'add' || op === 'sub' || op === 'mul' || op === 'div')) return infix;
    if (!exact && op === 'sqrt') return `sqrt(${a})`;
    if (op === 'floor' || op === 'ceil' || op === 'round' || op === 'trunc') return `${op}(unflushed(${a}))`;
  } else if (type === 'int32' && op !== 'div' && op !== 'pow') {
    if (op === 'shl' || op === 'shr') return `bitcast<i32>(bitcast<u32>(${a}) ${op === 'shl' ? '<<' : '>>'} u32(${b}))`;
    return op === 'neg' ? `-${a}` : INFIX[op] ? infix : `${op}(${args})`;
  }
  return `${op}_${TYPES[type]}(${args})`;
}

/** The IR's `cast`. */
export function cast(value: string, from: ScalarType, to: ScalarType): string {
  if (from === to) return value;
  if (to === 'bool') return from === 'float32' ? `(magnitude(${value}) != 0u)` : `any(${value} != ${TYPES[from]}())`;
  if (from === 'bool' || from === 'int32') return to === 'int64' ? `widen(i32(${value}))` : `${TYPES[to]}(${value})`;
  return from === 'int64' && to === 'int32' ? `bitcast<i32>(${value}.x)` : `${TYPES[from]}_to_${TYPES[to]}(${value})`;
}

/** The parameters that carry a program's scalars. */
export function scalarWords(program: Program, scalars: readonly ScalarValue[]): number[] {
  const words: number[] = [];
  for (let i = 0; i < scalars.length; i++) words.push(...wordsOf(scalars[i], program.scalars[i]));
  return words;
}

/**
 * Which instructions of `program` can flush subnormals at no loss: sums with a constant of ordinary size, and the sums and
 * products that only they use. Those are most of a polynomial, whose exact steps would be slow to compile and to run.
 */
function flushable({ instructions, results }: Program): boolean[] {
  const flags = instructions.map((_, i) => !results.includes(i));
  const absorbs = (i: number) =>
    instructions[i].op === 'constant' && Math.abs(Number(instructions[i].value)) > 2 ** -40;
  for (let i = instructions.length - 1; i >= 0; i--) {
    const { op, type, args } = instructions[i];
    const isSum = op === 'add' || op === 'sub';
    flags[i] = type === 'float32' && ((isSum && args.some(absorbs)) || (flags[i] && (isSum || op === 'mul')));
    if (!flags[i]) for (const arg of args) flags[arg] = false;
  }
  return flags;
}

/**
 * The statements of `program`, those to run once before them, and the names of its results.
 * It claims the parameters that {@link scalarWords} gives.
 * `input` is the code for an input's value, and `position` that for the element's row-major position.
 * See {@link operate} for `exact`.
 */
export function render(
  shader: Shader,
  program: Program,
  input: (k: number) => string,
  position = '0u',
  exact = false,
): { setUp: string; code: string; results: string[] } {
  const scalars = program.scalars.map((type, i) => {
    const first = shader.claim(type === 'int64' ? 2 : 1);
    return `let scalar${i} = ${fromWords([`word(${first}u)`, `word(${first + 1}u)`], type)};`;
  });
  const lines: string[] = [];
  const plain = exact ? flushable(program) : [];
  const results = evaluate<string>(program, ({ op, type, value, args }, [a, b, c]) => {
    const from = program.instructions[args[0]]?.type;
    const sources: Partial<Record<Operator, () => string>> = {
      input: () => input(value),
      scalar: () => `scalar${value}`,
      constant: () => constant(value, type),
      index: () => `bitcast<i32>(${position})`,
      cast: () => cast(a, from, type),
      select: () => `select(${c}, ${b}, ${a})`,
    };
    const code = plain[lines.length]
      ? `pin${operate(op, from, a, b)}`
      : (sources[op]?.() ?? operate(op, from, a, b, exact));
    lines.push(`let v${lines.length} = ${code};`);
    return `v${lines.length - 1}`;
  });
  return { setUp: scalars.join('\n'), code: lines.join('\n'), results };
}
