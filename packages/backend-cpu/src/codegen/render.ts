/** Renders the IR as vector code. */
import { type Binary, evaluate, type Instruction, type Program, type ScalarValue } from '@sconce/core/backend';
import { repeat, type Value } from '../assembler/function.js';
import { i64, v128 } from '../assembler/instructions.js';
import { cast } from './convert.js';
import type { Params } from './kernel.js';
import * as math from './math.js';
import { Vec } from './vec.js';

/** Integer division traps on a zero divisor, and on the lowest value over -1, so neither reaches it. */
function divideIntegers(op: 'div' | 'rem', a: Vec, b: Vec): Vec {
  const trivial = b.eq(0).or(b.eq(-1));
  const [dividend, divisor] = [cast(a, 'int64'), cast(trivial.select(1, b), 'int64')];
  const divide = op === 'div' ? i64.divS : i64.remS;
  const result = cast(
    Vec.fromLanes('int64', (lane) => divide(dividend.lane(lane), divisor.lane(lane))),
    a.type,
  );
  return op === 'div' ? trivial.select(a.mul(b), result) : result;
}

function integerPower(base: Vec, exponent: Vec): Vec {
  const negative = exponent.lt(0);
  const [result, square, rest] = [base.like(1), base, negative.select(exponent.and(1), exponent)].map((x) =>
    x.variable(),
  );
  repeat(() => {
    result.set(rest.and(1).eq(0).select(result, result.mul(square)));
    square.set(square.mul(square));
    rest.set(rest.shift('shr', 1));
    return rest.ne(0).any();
  });
  return negative.and(base.op('abs').ne(1)).select(0, result);
}

function floatPower(base: Vec, exponent: Vec): Vec {
  const one = base.eq(1).or(base.eq(-1).and(exponent.op('abs').eq(Infinity)));
  return one.select(1, math.perLane('pow', base, exponent));
}

/** One of the IR's operators on two vectors. */
export function binary(op: Exclude<Binary, 'shl' | 'shr'>, a: Vec, b: Vec): Vec {
  switch (op) {
    case 'and':
    case 'or':
    case 'xor':
      return a[op](b);
    case 'eq':
    case 'ne':
      if (a.type !== 'bool') return a[op](b);
      return op === 'ne' ? a.xor(b) : a.xor(b).zip(v128.not, []);
    case 'div':
      return a.isFloat ? a.div(b) : divideIntegers(op, a, b);
    case 'rem':
      return a.isFloat ? math.perLane(op, a, b) : divideIntegers(op, a, b);
    case 'pow':
      return a.isFloat ? floatPower(a, b) : integerPower(a, b);
    case 'min':
    case 'max':
      if (a.type !== 'int64') return a.op(op, b);
      return op === 'min' ? a.lt(b).select(a, b) : a.lt(b).select(b, a);
    default:
      return a.op(op, b);
  }
}

/** Where a program's operands come from. Each is asked for only if the program reads it. */
export interface Bindings {
  input(position: number): Vec;
  readonly scalars: readonly Vec[];
  /** The row-major position of the first lane. */
  readonly position?: Value;
}

/** Emits the code of `program` for four elements, and returns its results. */
export function render(program: Program, bindings: Bindings): Vec[] {
  return evaluate<Vec>(program, (instruction: Instruction, [a, b, c]) => {
    const { op, type, value } = instruction;
    switch (op) {
      case 'input':
        return bindings.input(value);
      case 'scalar':
        return bindings.scalars[value];
      case 'constant':
        return Vec.constant(type, value);
      case 'index':
        return Vec.splat(type, bindings.position as Value).add(Vec.constant(type, [0, 1, 2, 3]));
      case 'cast':
        return cast(a, type);
      case 'select':
        return a.select(b, c);
      case 'not':
        return a.zip(v128.not, []);
      case 'shl':
      case 'shr':
        return a.shift(op, program.instructions[instruction.args[1]].value);
      case 'neg':
      case 'abs':
      case 'sqrt':
      case 'floor':
      case 'ceil':
      case 'round':
      case 'trunc':
        return a.op(op);
      case 'exp':
      case 'expm1':
      case 'log':
      case 'log1p':
      case 'tanh':
      case 'erf':
        return FUNCTIONS[op](a);
      case 'sin':
      case 'cos':
        return math.sinOrCos(op, a);
      default:
        return binary(op, a, b);
    }
  });
}

const FUNCTIONS = {
  exp: math.exp,
  expm1: math.expm1,
  log: math.log,
  log1p: math.log1p,
  tanh: math.tanh,
  erf: math.erf,
};

/** Appends the values of a program's scalars to a launch's arguments. A bigint goes as two words. */
export function pushScalars(args: number[], scalars: readonly ScalarValue[]): void {
  for (const scalar of scalars) {
    if (typeof scalar === 'number') args.push(scalar);
    else args.push(Number(scalar & 0xffffffffn), Number(scalar >> 32n));
  }
}

/** Reads what {@link pushScalars} passed. */
export function readScalars(params: Params, program: Program | undefined): Vec[] {
  return (program?.scalars ?? []).map((type) => {
    if (type !== 'int64') return cast(Vec.splat('float64', params.float()), type);
    const [low, high] = [params.int(), params.int()].map((word) => i64.extendU(word));
    return Vec.splat(type, i64.or(low, i64.shl(high, 32)));
  });
}
