/** Conversions between compute types, and between a compute type and the bytes of a dtype. */
import { computeType, type DType, type ScalarType } from '@sconce/core/backend';
import type { Value } from '../assembler/function.js';
import { f32, f32x4, f64, f64x2, i16x8, i32x4, i64, i64x2, v128 } from '../assembler/instructions.js';
import { Vec } from './vec.js';

const NARROW = { parts: [0] };

const upperHalf = (part: Value) => v128.shuffle(8, part, part, [1, 1]);
const joinLowHalves = (low: Value, high: Value) => v128.shuffle(8, low, high, [0, 2]);

/** The IR's `cast`. */
export function cast(x: Vec, to: ScalarType): Vec {
  if (x.type === to) return x;
  if (to === 'bool') return x.ne(0);
  if (x.type === 'bool') return x.select(Vec.constant(to, 1), 0);
  const [low, high] = x.parts;
  switch (`${x.type} ${to}`) {
    case 'float32 float64':
      return Vec.of(to, [f64x2.promoteLow(low), f64x2.promoteLow(upperHalf(low))]);
    case 'float64 float32':
      return Vec.of(to, [joinLowHalves(f32x4.demote(low), f32x4.demote(high))]);
    case 'int32 float32':
      return Vec.of(to, [f32x4.convertI32(low)]);
    case 'int32 float64':
      return Vec.of(to, [f64x2.convertLowI32(low), f64x2.convertLowI32(upperHalf(low))]);
    case 'float32 int32':
      return Vec.of(to, [i32x4.truncSatF32(low)]);
    case 'float64 int32':
      return Vec.of(to, [joinLowHalves(i32x4.truncSatF64(low), i32x4.truncSatF64(high))]);
    case 'int32 int64':
      return Vec.of(to, [i64x2.extendLowS(low), i64x2.extendHighS(low)]);
    case 'int64 int32':
      return Vec.of(to, [v128.shuffle(4, low, high, [0, 2, 4, 6])]);
  }
  if (x.type === 'int64') return Vec.fromLanes(to, (lane) => (to === 'float32' ? f32 : f64).convertI64(x.lane(lane)));
  const wide = cast(x, 'float64');
  return Vec.fromLanes(to, (lane) => i64.truncSatF64(wide.lane(lane)));
}

function decodeFloat16(bits: Vec): Vec {
  const magnitude = bits.and(0x7fff);
  const shifted = magnitude.shift('shl', 13);
  const special = magnitude.like(0x7bff).lt(magnitude);
  const normal = shifted.add(special.select(shifted.like(0x70000000), 0x38000000)).as('float32');
  const subnormal = cast(magnitude, 'float32').mul(2 ** -24);
  return magnitude.lt(0x400).select(subnormal, normal).or(bits.and(0x8000).shift('shl', 16));
}

/** Drops the low `count` bits, with ties going to even. */
function roundOff(bits: Vec, count: number): Vec {
  const odd = bits.shift('shr', count).and(1);
  return bits.add(odd.add(2 ** (count - 1) - 1)).shift('shr', count);
}

function encodeFloat16(x: Vec): Vec {
  const magnitude = x.op('abs').atMost(65536);
  // A float32 near 0.5 has the spacing of float16's subnormals, so this sum does the rounding.
  const subnormal = magnitude.add(0.5).bits().sub(0x3f000000);
  const finite = magnitude.lt(2 ** -14).select(subnormal, roundOff(magnitude.bits().sub(0x38000000), 13));
  return x.ne(x).select(0x7e00, finite.or(x.bits().shift('shr', 16).and(0x8000)));
}

/** The values of four elements, given their bytes packed from the start of `raw`. */
export function decode(dtype: DType, raw: readonly Value[]): Vec {
  const [packed] = raw;
  const widened = (part: Value) => Vec.of('int32', [part]);
  switch (dtype) {
    case 'bool':
      return decode('uint8', raw).ne(0);
    case 'uint8':
      return widened(i32x4.extendLowU(i16x8.extendLowU(packed)));
    case 'int8':
      return widened(i32x4.extendLowS(i16x8.extendLowS(packed)));
    case 'int16':
      return widened(i32x4.extendLowS(packed));
    case 'float16':
      return decodeFloat16(widened(i32x4.extendLowU(packed)));
    case 'bfloat16':
      return widened(i32x4.extendLowU(packed)).shift('shl', 16).as('float32');
    default:
      return Vec.of(computeType(dtype), raw);
  }
}

/** The reverse of {@link decode}. `x` has the compute type of `dtype`. */
export function encode(dtype: DType, x: Vec): readonly Value[] {
  const lowest = (bytes: number, { parts: [part] }: Vec) =>
    Vec.of('int32', [
      v128.shuffle(
        bytes,
        part,
        part,
        [0, 1, 2, 3].map((lane) => (lane * 4) / bytes),
      ),
    ]).parts;
  switch (dtype) {
    case 'bool':
      return lowest(1, x.maskFor(NARROW).bits().and(1));
    case 'uint8':
    case 'int8':
      return lowest(1, x);
    case 'int16':
      return lowest(2, x);
    case 'float16':
      return lowest(2, encodeFloat16(x));
    case 'bfloat16':
      return lowest(2, x.ne(x).select(0x7fc0, roundOff(x.bits(), 16)));
    default:
      return x.parts;
  }
}
