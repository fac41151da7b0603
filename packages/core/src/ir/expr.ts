/**
 * Scalar expressions: what a pointwise op computes for one element. `interpreter.ts` defines each operator.
 *
 * Arithmetic happens in five types. Narrower dtypes widen on load and round or wrap on store.
 */
import { type DType, isHalf } from '../tensor/dtype.js';

/** The type of a value inside an expression. */
export type ScalarType = 'float32' | 'float64' | 'int32' | 'int64' | 'bool';

/** The type that elements of `dtype` are computed in. */
export function computeType(dtype: DType): ScalarType {
  if (isHalf(dtype)) return 'float32';
  return dtype === 'uint8' || dtype === 'int8' || dtype === 'int16' ? 'int32' : dtype;
}

/**
 * Operators with no argument. `input` and `scalar` read the operand that `value` numbers, `constant` is `value`, and
 * `index` is the element's row-major position as an int32.
 */
export type Source = 'input' | 'scalar' | 'constant' | 'index';

/** Operators that take one float. `round` sends ties to even. */
export type FloatUnary =
  'sqrt' | 'exp' | 'expm1' | 'log' | 'log1p' | 'tanh' | 'erf' | 'sin' | 'cos' | 'floor' | 'ceil' | 'round' | 'trunc';

/**
 * Operators that take one value. `not` is bitwise on integers. A `cast` from float to integer truncates and saturates,
 * with 0 for NaN; one between integers wraps; one to bool tests for non-zero.
 */
export type Unary = FloatUnary | 'neg' | 'abs' | 'not' | 'cast';

/**
 * Operators that take two values of one type. Integers wrap. Integer `div` truncates, `rem` has the sign of the
 * dividend, and both give 0 for a zero divisor. `min` and `max` propagate NaN. `shl` and `shr` are logical shifts of an
 * int32 by a constant. Of these, bools take only `and`, `or`, `xor`, `eq` and `ne`.
 */
export type Binary = 'add' | 'sub' | 'mul' | 'div' | 'rem' | 'pow' | 'min' | 'max' | Bitwise | Comparison;
type Bitwise = 'and' | 'or' | 'xor' | 'shl' | 'shr';
type Comparison = 'eq' | 'ne' | 'lt' | 'le';

/** Every operator. `select` takes a bool, the value if true and the value if false. */
export type Operator = Source | Unary | Binary | 'select';

/** An expression, or a number that takes the type of the expression beside it. */
export type Term = Expr | number;

/** Bools add and compare as 0 and 1. */
const BOOL_OPERATORS: Partial<Record<Binary, Binary>> = { add: 'or', max: 'or', mul: 'and', min: 'and' };

/** A node of an expression, with methods that build larger ones. */
export class Expr {
  readonly op: Operator;
  readonly type: ScalarType;
  readonly args: readonly Expr[];
  readonly value: number;

  constructor(op: Operator, type: ScalarType, args: readonly Expr[] = [], value = 0) {
    this.op = op;
    this.type = type;
    this.args = args;
    this.value = value;
  }

  /** Whether the value is a float. */
  get isFloat(): boolean {
    return this.type === 'float32' || this.type === 'float64';
  }

  /** `term` as an expression: a number becomes a constant of this one's type. */
  like(term: Term): Expr {
    return typeof term === 'number' ? new Expr('constant', this.type, [], term) : term;
  }

  /** Applies an operator that takes one value and keeps its type. */
  apply(op: Exclude<Unary, 'cast'>): Expr {
    return new Expr(op, this.type, [this]);
  }

  /** Applies an operator that takes two values of one type. */
  with(op: Binary, term: Term): Expr {
    const other = this.like(term);
    if (other.type !== this.type) throw new TypeError(`${op} mixes ${this.type} and ${other.type}`);
    if (this.type === 'bool' && (op === 'lt' || op === 'le')) return this.cast('int32').with(op, other.cast('int32'));
    if (op === 'eq' || op === 'ne' || op === 'lt' || op === 'le') return new Expr(op, 'bool', [this, other]);
    return new Expr((this.type === 'bool' && BOOL_OPERATORS[op]) || op, this.type, [this, other]);
  }

  cast(type: ScalarType): Expr {
    return type === this.type ? this : new Expr('cast', type, [this]);
  }

  /** `ifTrue` where this bool holds, and `ifFalse` elsewhere. One of them must be an expression. */
  select(ifTrue: Term, ifFalse: Term): Expr {
    const typed = (typeof ifTrue === 'number' ? ifFalse : ifTrue) as Expr;
    return new Expr('select', typed.type, [this, typed.like(ifTrue), typed.like(ifFalse)]);
  }

  add(other: Term): Expr {
    return this.with('add', other);
  }

  sub(other: Term): Expr {
    return this.with('sub', other);
  }

  mul(other: Term): Expr {
    return this.with('mul', other);
  }

  div(other: Term): Expr {
    return this.with('div', other);
  }

  min(other: Term): Expr {
    return this.with('min', other);
  }

  max(other: Term): Expr {
    return this.with('max', other);
  }

  and(other: Term): Expr {
    return this.with('and', other);
  }

  or(other: Term): Expr {
    return this.with('or', other);
  }

  xor(other: Term): Expr {
    return this.with('xor', other);
  }

  eq(other: Term): Expr {
    return this.with('eq', other);
  }

  ne(other: Term): Expr {
    return this.with('ne', other);
  }

  lt(other: Term): Expr {
    return this.with('lt', other);
  }

  le(other: Term): Expr {
    return this.with('le', other);
  }

  gt(other: Term): Expr {
    return this.like(other).lt(this);
  }

  ge(other: Term): Expr {
    return this.like(other).le(this);
  }

  neg(): Expr {
    return this.apply('neg');
  }

  abs(): Expr {
    return this.apply('abs');
  }

  not(): Expr {
    return this.apply('not');
  }

  sqrt(): Expr {
    return this.apply('sqrt');
  }

  exp(): Expr {
    return this.apply('exp');
  }

  log(): Expr {
    return this.apply('log');
  }

  isNaN(): Expr {
    return this.ne(this);
  }
}

/** The row-major position of the element being computed. */
export const elementIndex = (): Expr => new Expr('index', 'int32');

/** Every node that `roots` depend on, each once and after its arguments. */
export function linearize(roots: readonly Expr[]): Expr[] {
  const order = new Set<Expr>();
  const visit = (node: Expr): void => {
    if (order.has(node)) return;
    node.args.forEach(visit);
    order.add(node);
  };
  roots.forEach(visit);
  return [...order];
}
