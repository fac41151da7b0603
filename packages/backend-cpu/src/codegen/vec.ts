/**
 * Four lanes of any compute type, as generated code. Every kernel is written in these, so one body serves all dtypes.
 *
 * A 32-bit type takes one register and a 64-bit type two. A bool is a mask as wide as the values that it compared.
 */
import { type ScalarType, scalarValue } from '@sconce/core/backend';
import { type Local, local, target, type Value } from '../assembler/function.js';
import { type Arg, f32x4, f64x2, i32x4, i64x2, v128 } from '../assembler/instructions.js';

/** Lanes in a {@link Vec}. */
export const LANES = 4;

/** A vector, or a number that takes the type of the vector beside it. */
export type Term = Vec | number;

type Instruction = (...args: Arg[]) => Value;
type Name = keyof typeof f32x4 | keyof typeof i32x4;

const SHAPES = { float32: f32x4, float64: f64x2, int32: i32x4, int64: i64x2, bool: i32x4 };

/** Whether a lane of `type` has 64 bits. */
export const isWide = (type: ScalarType): boolean => type === 'float64' || type === 'int64';

/** Each operation emits its code at once, and gives its result in variables of its own. */
export class Vec {
  readonly type: ScalarType;
  readonly parts: readonly Value[];
  /** Whether this is the constant with no bit set. */
  readonly isZero: boolean;

  private constructor(type: ScalarType, parts: readonly Value[], isZero = false) {
    this.type = type;
    this.parts = parts;
    this.isZero = isZero;
  }

  /** Computes `parts` here. */
  static of(type: ScalarType, parts: readonly Value[]): Vec {
    return new Vec(type, parts.map(local));
  }

  /** A constant: one value for all lanes, or one for each. */
  static constant(type: ScalarType, value: number | bigint | readonly number[]): Vec {
    const lanes = typeof value === 'object' ? value : Array<number | bigint>(LANES).fill(value);
    const values = lanes.map((lane) => (type === 'bool' ? -scalarValue(lane, type) : scalarValue(lane, type)));
    const Lanes = {
      float32: Float32Array,
      float64: Float64Array,
      int32: Int32Array,
      int64: BigInt64Array,
      bool: Int32Array,
    }[type];
    const registers = isWide(type) ? [values.slice(0, 2), values.slice(2)] : [values];
    return new Vec(
      type,
      registers.map((register) => v128.const(new Lanes(register as never))),
      Object.is(value, 0),
    );
  }

  /** A scalar of the same type in every lane. */
  static splat(type: ScalarType, scalar: Value): Vec {
    const part = local(SHAPES[type].splat(scalar));
    return new Vec(type, isWide(type) ? [part, part] : [part]);
  }

  get isFloat(): boolean {
    return this.type === 'float32' || this.type === 'float64';
  }

  like(term: Term | bigint): Vec {
    return typeof term === 'object' ? term : Vec.constant(this.type, term);
  }

  /** A copy that a loop can `set`. */
  variable(): Vec {
    return Vec.of(this.type, this.parts);
  }

  /** Assigns to a {@link variable}. */
  set(value: Vec): void {
    for (const [i, part] of this.parts.entries()) (part as Local).set(value.parts[i]);
  }

  /** The same bits as another type of the same width. */
  as(type: ScalarType): Vec {
    return new Vec(type, this.parts);
  }

  /** The same bits as integers. */
  bits(): Vec {
    return this.as(this.parts.length === 2 ? 'int64' : 'int32');
  }

  /** Applies an instruction to each register of this and of `others`. */
  zip(instruction: (...parts: Value[]) => Value, others: readonly Term[], type = this.type): Vec {
    const operands = others
      .map((other) => this.like(other))
      .map((other) => (other.type === 'bool' ? other.maskFor(this) : other));
    return Vec.of(
      type,
      this.parts.map((part, i) => instruction(part, ...operands.map((other) => other.parts[i]))),
    );
  }

  /** Applies the instruction that has this name for the vector's type. */
  op(name: Name, ...others: Term[]): Vec {
    const isMask = name === 'eq' || name === 'ne' || name === 'lt' || name === 'le';
    return this.zip(this.instruction(name), others, isMask ? 'bool' : this.type);
  }

  private instruction(name: Name): Instruction {
    return (SHAPES[this.type] as unknown as Record<Name, Instruction>)[name];
  }

  /** One lane, as a scalar. */
  lane(index: number): Value {
    const perPart = LANES / this.parts.length;
    return SHAPES[this.type].extractLane(this.parts[Math.floor(index / perPart)], index % perPart);
  }

  /** A vector of the scalars that `fn` gives for each lane, for what has no vector instruction. */
  static fromLanes(type: ScalarType, fn: (lane: number) => Value): Vec {
    const { splat, replaceLane } = SHAPES[type];
    const scalars = Array.from({ length: LANES }, (_, lane) => local(fn(lane)));
    const registers = isWide(type) ? [scalars.slice(0, 2), scalars.slice(2)] : [scalars];
    return Vec.of(
      type,
      registers.map((register) =>
        register.slice(1).reduce<Value>((vector, scalar, i) => replaceLane(vector, i + 1, scalar), splat(register[0])),
      ),
    );
  }

  /** This mask at the width of `other`. */
  maskFor(other: { readonly parts: readonly unknown[] }): Vec {
    const [low, high] = this.parts;
    if (this.parts.length === other.parts.length) return this;
    if (high) return Vec.of('bool', [v128.shuffle(4, low, high, [0, 2, 4, 6])]);
    return Vec.of('bool', [i64x2.extendLowS(low), i64x2.extendHighS(low)]);
  }

  /** `ifTrue` where this mask is set, and `ifFalse` elsewhere. One of them must be a vector. */
  select(ifTrue: Term, ifFalse: Term): Vec {
    const typed = (typeof ifTrue === 'number' ? ifFalse : ifTrue) as Vec;
    const [a, b] = [typed.like(ifTrue), typed.like(ifFalse)];
    if (b.isZero) return a.zip(v128.and, [this]);
    return a.isZero ? b.zip(v128.andnot, [this]) : a.zip(v128.bitselect, [b, this]);
  }

  /** Whether any lane of this mask is set, as an i32. */
  any(): Value {
    return v128.anyTrue(this.parts.reduce((a, b) => v128.or(a, b)));
  }

  /** Combines all lanes, and gives the result in each. */
  across(combine: (a: Vec, b: Vec) => Vec): Vec {
    const [low, high] = this.parts;
    const pairs = combine(
      this,
      high ? new Vec(this.type, [high, low]) : this.zip((part) => v128.shuffle(4, part, part, [2, 3, 0, 1]), []),
    );
    return combine(
      pairs,
      pairs.zip((part) => (high ? v128.shuffle(8, part, part, [1, 0]) : v128.shuffle(4, part, part, [1, 0, 3, 2])), []),
    );
  }

  /** `this * factor + addend`, in one rounding where the engine can. */
  madd(factor: Term, addend: Term): Vec {
    return this.isFloat && target().relaxed ? this.op('relaxedMadd', factor, addend) : this.mul(factor).add(addend);
  }

  /** The larger of each pair, and this one where either is NaN. One instruction, where `max` is several. */
  atLeast(other: Term): Vec {
    return this.op('pmax', other);
  }

  /** The smaller of each pair, and this one where either is NaN. */
  atMost(other: Term): Vec {
    return this.op('pmin', other);
  }

  /** Shifts integers left, or logically right, by a constant. */
  shift(name: 'shl' | 'shr', count: number): Vec {
    return this.zip((part) => this.instruction(name)(part, count), []);
  }

  add(other: Term): Vec {
    return this.op('add', other);
  }

  sub(other: Term): Vec {
    return this.op('sub', other);
  }

  mul(other: Term): Vec {
    return this.op('mul', other);
  }

  div(other: Term): Vec {
    return this.op('div', other);
  }

  eq(other: Term): Vec {
    return this.op('eq', other);
  }

  ne(other: Term): Vec {
    return this.op('ne', other);
  }

  lt(other: Term): Vec {
    return this.op('lt', other);
  }

  le(other: Term): Vec {
    return this.op('le', other);
  }

  and(other: Term): Vec {
    return this.zip(v128.and, [other]);
  }

  or(other: Term): Vec {
    return this.zip(v128.or, [other]);
  }

  xor(other: Term): Vec {
    return this.zip(v128.xor, [other]);
  }
}
