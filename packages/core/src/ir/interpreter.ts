/** The definition of the IR: what each operator gives, in plain JS. It generates no code, so it runs under any CSP. */
import type { Operator, ScalarType } from './expr.js';
import { evaluate, type Instruction, type Program, type ScalarValue, scalarValue } from './program.js';

/** The values of one instruction for a run of elements. Storing into it rounds or wraps to the instruction's type. */
export type Register = Float32Array | Float64Array | Int32Array | BigInt64Array | Uint8Array;

const REGISTERS = {
  float32: Float32Array,
  float64: Float64Array,
  int32: Int32Array,
  int64: BigInt64Array,
  bool: Uint8Array,
};

/** `exp(x^2) erfc(x)` for a positive `x`, by Laplace's continued fraction. It takes more terms the smaller `x` is. */
export function scaledErfc(x: number): number {
  let tail = x;
  for (let n = Math.ceil(200 / (x * x)) + 10; n > 0; n--) tail = x + n / 2 / tail;
  return 1 / (Math.sqrt(Math.PI) * tail);
}

/** Near 0 it sums a series whose terms have one sign, so nothing cancels. */
function erf(x: number): number {
  if (!(Math.abs(x) < 1)) return Math.sign(x) * (Math.abs(x) < 6 ? 1 - Math.exp(-x * x) * scaledErfc(Math.abs(x)) : 1);
  let sum = x;
  for (let n = 3, term = x; Math.abs(term) > Math.abs(sum) * 1e-17; n += 2) {
    term *= (2 * x * x) / n;
    sum += term;
  }
  return (2 / Math.sqrt(Math.PI)) * Math.exp(-x * x) * sum;
}

function roundToEven(x: number): number {
  return Math.abs(x % 1) === 0.5 ? 2 * Math.round(x / 2) : Math.round(x);
}

/** C's pow. JS differs in giving NaN for 1 to the NaN, and for 1 or -1 to an infinity. */
function power(a: number, b: number): number {
  return a === 1 || (a === -1 && Math.abs(b) === Infinity) ? 1 : a ** b;
}

function integerPower(base: bigint, exponent: bigint): bigint {
  if (exponent < 0n && base !== 1n && base !== -1n) return 0n;
  let result = 1n;
  for (let rest = BigInt.asUintN(64, exponent), square = base; rest > 0n; rest >>= 1n) {
    if (rest & 1n) result = BigInt.asIntN(64, result * square);
    square = BigInt.asIntN(64, square * square);
  }
  return result;
}

type Table<T> = Partial<Record<Operator, (a: T, b: T, c: T) => T | number>>;

/** These read the same for numbers and bigints. */
const SHARED: Table<number> = {
  neg: (a) => -a,
  not: (a) => ~a,
  add: (a, b) => a + b,
  sub: (a, b) => a - b,
  mul: (a, b) => a * b,
  and: (a, b) => a & b,
  or: (a, b) => a | b,
  xor: (a, b) => a ^ b,
  eq: (a, b) => +(a === b),
  ne: (a, b) => +(a !== b),
  lt: (a, b) => +(a < b),
  le: (a, b) => +(a <= b),
  select: (a, b, c) => (a ? b : c),
};

const FLOAT: Table<number> = {
  ...SHARED,
  abs: Math.abs,
  sqrt: Math.sqrt,
  exp: Math.exp,
  expm1: Math.expm1,
  log: Math.log,
  log1p: Math.log1p,
  tanh: Math.tanh,
  erf,
  sin: Math.sin,
  cos: Math.cos,
  floor: Math.floor,
  ceil: Math.ceil,
  round: roundToEven,
  trunc: Math.trunc,
  div: (a, b) => a / b,
  rem: (a, b) => a % b,
  pow: power,
  min: (a, b) => Math.min(a, b),
  max: (a, b) => Math.max(a, b),
};

const INT32: Table<number> = {
  ...FLOAT,
  mul: Math.imul,
  pow: (a, b) => Number(BigInt.asIntN(32, integerPower(BigInt(a), BigInt(b)))),
  shl: (a, b) => a << b,
  shr: (a, b) => a >>> b,
};

const INT64: Table<bigint> = {
  ...(SHARED as unknown as Table<bigint>),
  abs: (a) => (a < 0n ? -a : a),
  div: (a, b) => (b === 0n ? 0n : a / b),
  rem: (a, b) => (b === 0n ? 0n : a % b),
  pow: integerPower,
  min: (a, b) => (a - b < 0n ? a : b),
  max: (a, b) => (a - b > 0n ? a : b),
};

const TABLES = {
  float32: FLOAT,
  float64: FLOAT,
  int32: INT32,
  int64: INT64,
  bool: { ...SHARED, not: (a: number) => 1 - a },
};

function caster(from: ScalarType, to: ScalarType): (value: ScalarValue) => ScalarValue {
  if (to === 'bool') return (value) => +(Number(value) !== 0);
  if (to === 'float32' || to === 'float64') return Number;
  if (from !== 'float32' && from !== 'float64') return (value) => scalarValue(value, to);
  if (to === 'int32') return (value) => Math.max(-(2 ** 31), Math.min(2 ** 31 - 1, value as number));
  return (value) =>
    value >= 2 ** 63 ? 2n ** 63n - 1n : BigInt(Math.trunc(Math.max(-(2 ** 63), value as number)) || 0);
}

/** A function of one element of each argument. */
export type ScalarFunction = (a: ScalarValue, b: ScalarValue, c: ScalarValue) => ScalarValue;

/**
 * The function that an instruction with arguments applies, given the type of its first argument. Its result still has
 * to be stored in a typed array of the instruction's type, which rounds or wraps it.
 */
export function scalarFunction(
  { op, type }: Pick<Instruction, 'op' | 'type'>,
  argumentType: ScalarType,
): ScalarFunction {
  return op === 'cast' ? caster(argumentType, type) : ((TABLES[argumentType] as Table<never>)[op] as ScalarFunction);
}

/** Runs a program on up to `width` elements at a time: fill `inputs`, call `run`, and read `outputs`. */
export class Interpreter {
  /** A register for each input that the program reads. */
  readonly inputs: (Register | undefined)[] = [];
  readonly outputs: Register[];
  private readonly steps: ((count: number, scalars: readonly ScalarValue[], start: number) => void)[] = [];

  constructor(program: Program, width: number) {
    this.outputs = evaluate<Register>(program, (instruction, args) => {
      const { op, type, value } = instruction;
      const register = new REGISTERS[type](width);
      const out = register as unknown as ScalarValue[];
      if (op === 'input') this.inputs[value] = register;
      else if (op === 'constant') out.fill(scalarValue(value, type));
      else if (op === 'scalar') this.steps.push((count, scalars) => out.fill(scalars[value], 0, count));
      else if (op === 'index') {
        this.steps.push((count, _scalars, start) => {
          for (let i = 0; i < count; i++) out[i] = start + i;
        });
      } else {
        const fn = scalarFunction(instruction, program.instructions[instruction.args[0]].type);
        const [a, b = a, c = a] = args;
        this.steps.push((count) => {
          for (let i = 0; i < count; i++) out[i] = fn(a[i], b[i], c[i]);
        });
      }
      return register;
    });
  }

  /** Computes `count` elements, of which the first has the row-major position `start`. */
  run(count: number, scalars: readonly ScalarValue[], start: number): void {
    for (const step of this.steps) step(count, scalars, start);
  }
}
