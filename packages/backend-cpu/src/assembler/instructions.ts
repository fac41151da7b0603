/** WebAssembly's instructions as functions, named as in its text format. A number stands for a constant operand. */
import { type Code, IMPORTS, signed, unsigned, type ValueType } from './encoding.js';
import { emit, hoisted, type Value } from './function.js';

/** An operand. */
export type Arg = Value | number;

type Instruction = (...args: Arg[]) => Value;

const simd = (opcode: number): Code => [0xfd, unsigned(opcode)];
const bytesOf = (array: ArrayBufferView): number[] => [...new Uint8Array(array.buffer)];

const constI32 = (value: number): Value => ({ type: 'i32', code: [0x41, signed(BigInt(value | 0))] });
const constI64 = (value: number | bigint): Value => ({
  type: 'i64',
  code: [0x42, signed(BigInt.asIntN(64, BigInt(value)))],
});
const constV128 = (lanes: ArrayBufferView): Value => hoisted({ type: 'v128', code: [simd(12), bytesOf(lanes)] });

/** Instructions that give a `type`. `constant` turns their number operands into values. */
function group<Name extends string>(
  type: ValueType,
  opcodes: Record<Name, number>,
  constant = constI32,
  encode: (opcode: number) => Code = type === 'v128' ? simd : (opcode) => opcode,
): Record<Name, Instruction> {
  const instructions = {} as Record<Name, Instruction>;
  for (const name in opcodes) {
    instructions[name] = (...args) => ({
      type,
      code: [args.map((arg) => (typeof arg === 'number' ? constant(arg) : arg).code), encode(opcodes[name])],
    });
  }
  return instructions;
}

// The alignment hint is always 1 byte: engines ignore it, and any address is allowed.
const access = (opcode: Code, offset: number): Code => [opcode, 0, unsigned(offset)];

const load =
  (type: ValueType, opcode: Code) =>
  (address: Value, offset = 0): Value => ({ type, code: [address.code, access(opcode, offset)] });

const store =
  (opcode: Code) =>
  (address: Value, value: Value, offset = 0): void =>
    emit([address.code, value.code, access(opcode, offset)]);

const lanes = (type: ValueType, extract: number) => ({
  extractLane: (vector: Value, lane: number): Value => ({ type, code: [vector.code, simd(extract), lane] }),
  replaceLane: (vector: Value, lane: number, value: Value): Value => ({
    type: 'v128',
    code: [vector.code, value.code, simd(extract + 1), lane],
  }),
});

const saturating = (opcode: number): Code => [0xfc, opcode];

export const i32 = {
  const: constI32,
  load: load('i32', 0x28),
  store: store(0x36),
  ...group('i32', { eqz: 0x45, eq: 0x46, ne: 0x47, ltS: 0x48, ltU: 0x49, gtU: 0x4b, leU: 0x4d, geU: 0x4f, wrap: 0xa7 }),
  ...group('i32', { add: 0x6a, sub: 0x6b, mul: 0x6c, divU: 0x6e, remU: 0x70, and: 0x71, or: 0x72, shl: 0x74 }),
  /** Takes the value if true, the value if false, and then the condition. */
  ...group('i32', { select: 0x1b }),
};

export const i64 = {
  const: constI64,
  load: load('i64', 0x29),
  load32S: load('i64', 0x34),
  ...group('i32', { eqz: 0x50, eq: 0x51, ltU: 0x54 }, constI64),
  ...group('i64', { sub: 0x7d, divS: 0x7f, remS: 0x81, or: 0x84, shl: 0x86, extendU: 0xad, select: 0x1b }, constI64),
  ...group('i64', { truncSatF64: 6 }, constI64, saturating),
};

export const f32 = group('f32', { convertI64: 0xb4 });

export const f64 = { load: load('f64', 0x2b), ...group('f64', { convertI64: 0xb9 }) };

/** Calls one of the imported functions on float64s. */
export function call(name: keyof typeof IMPORTS, ...args: Value[]): Value {
  return { type: 'f64', code: [args.map((arg) => arg.code), 0x10, Object.keys(IMPORTS).indexOf(name)] };
}

/** The instructions that depend on a lane's width come in the order 1, 2, 4 and 8 bytes. */
const sized = (first: number, bytes: number) => simd(first + Math.log2(bytes));

export const v128 = {
  const: constV128,
  load: load('v128', simd(0)),
  store: store(simd(11)),
  ...group('v128', { not: 77, and: 78, andnot: 79, or: 80, xor: 81, bitselect: 82 }),
  ...group('i32', { anyTrue: 83 }, constI32, simd),
  /** Loads `bytes` bytes into every lane of that width. */
  loadSplat: (bytes: number, address: Value, offset = 0): Value => load('v128', sized(7, bytes))(address, offset),
  /** Loads `bytes` bytes into one lane of that width. */
  loadLane: (bytes: number, address: Value, vector: Value, lane: number, offset = 0): Value => ({
    type: 'v128',
    code: [address.code, vector.code, access(sized(84, bytes), offset), lane],
  }),
  /** Stores one lane of `bytes` bytes. */
  storeLane: (bytes: number, address: Value, vector: Value, lane: number, offset = 0): void =>
    emit([address.code, vector.code, access(sized(88, bytes), offset), lane]),
  /** Picks lanes of `bytes` bytes from `a` followed by `b`. The picks repeat to fill the vector. */
  shuffle: (bytes: number, a: Value, b: Value, picks: readonly number[]): Value => ({
    type: 'v128',
    code: [
      a.code,
      b.code,
      simd(13),
      Array.from({ length: 16 }, (_, i) => picks[Math.floor(i / bytes) % picks.length] * bytes + (i % bytes)),
    ],
  }),
};

export const i16x8 = group('v128', { extendLowS: 135, extendLowU: 137 });

export const i32x4 = {
  ...lanes('i32', 27),
  ...group('v128', { splat: 17, eq: 55, ne: 56, lt: 57, le: 61, abs: 160, neg: 161, extendLowS: 167, extendLowU: 169 }),
  ...group('v128', {
    shl: 171,
    shr: 173,
    add: 174,
    sub: 177,
    mul: 181,
    min: 182,
    max: 184,
    truncSatF32: 248,
    truncSatF64: 252,
  }),
};

export const i64x2 = {
  ...lanes('i64', 29),
  ...group('v128', { splat: 18, abs: 192, neg: 193, extendLowS: 199, extendHighS: 200, shl: 203, shr: 205 }),
  ...group('v128', { add: 206, sub: 209, mul: 213, eq: 214, ne: 215, lt: 216, le: 218 }),
};

export const f32x4 = {
  ...lanes('f32', 31),
  ...group('v128', {
    splat: 19,
    eq: 65,
    ne: 66,
    lt: 67,
    le: 69,
    demote: 94,
    ceil: 103,
    floor: 104,
    trunc: 105,
    round: 106,
  }),
  ...group('v128', { abs: 224, neg: 225, sqrt: 227, add: 228, sub: 229, mul: 230, div: 231, min: 232, max: 233 }),
  ...group('v128', { pmin: 234, pmax: 235, convertI32: 250, relaxedMadd: 0x105 }),
};

export const f64x2 = {
  ...lanes('f64', 33),
  ...group('v128', {
    splat: 20,
    eq: 71,
    ne: 72,
    lt: 73,
    le: 75,
    promoteLow: 95,
    ceil: 116,
    floor: 117,
    trunc: 122,
    round: 148,
  }),
  ...group('v128', { abs: 236, neg: 237, sqrt: 239, add: 240, sub: 241, mul: 242, div: 243, min: 244, max: 245 }),
  ...group('v128', { pmin: 246, pmax: 247, convertLowI32: 254, relaxedMadd: 0x107 }),
};
