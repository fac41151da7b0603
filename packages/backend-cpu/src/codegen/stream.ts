/**
 * Loads and stores along one dimension of a tensor.
 *
 * Note [Reading past the end]: a load from adjacent elements always takes whole vectors, and the extra lanes are ignored.
 * The arena keeps slack after its last block for this. Stores never touch an extra lane.
 */
import { type DType, elementSize } from '@sconce/core/backend';
import { local, type Value, when } from '../assembler/function.js';
import { i32, v128 } from '../assembler/instructions.js';
import { decode, encode } from './convert.js';
import { advance, type Lanes, least } from './loops.js';
import { LANES, Vec } from './vec.js';

/** How far apart the elements are: 0 for one repeated element, 1 for adjacent ones, and 2 for any other stride. */
export type Spacing = 0 | 1 | 2;

/** The class of a stride, in elements. Kernels are generated for each class. */
export function spacingOf(stride: number): Spacing {
  return stride < 2 ? (stride as Spacing) : 2;
}

/** Loads one element from each of four addresses. */
export function loadLanes(dtype: DType, addresses: readonly Value[]): Vec {
  const size = elementSize(dtype);
  const registers = size === 8 ? [addresses.slice(0, 2), addresses.slice(2)] : [addresses];
  const fill = ([first, ...rest]: readonly Value[]) =>
    rest.reduce((vector, address, i) => v128.loadLane(size, address, vector, i + 1), v128.loadSplat(size, first));
  return decode(dtype, registers.map(fill));
}

/** Stores one element to each of four addresses. */
export function storeLanes(dtype: DType, addresses: readonly Value[], value: Vec): void {
  const raw = encode(dtype, value);
  for (const [lane, address] of addresses.entries()) storeLane(elementSize(dtype), address, raw, lane);
}

function storeLane(size: number, address: Value, raw: readonly Value[], lane: number): void {
  v128.storeLane(size, address, raw[size === 8 ? lane >> 1 : 0], size === 8 ? lane & 1 : lane);
}

/** Evenly spaced elements from an address on. */
export class Stream {
  readonly dtype: DType;
  readonly address: Value;
  readonly spacing: Spacing;
  private readonly size: number;
  /** In bytes. */
  private readonly stride: Value | number;

  /** `stride` is in bytes, and only needed for spacing 2. */
  constructor(dtype: DType, address: Value, spacing: Spacing = 1, stride?: Value) {
    this.dtype = dtype;
    this.address = address;
    this.spacing = spacing;
    this.size = elementSize(dtype);
    this.stride = spacing === 2 ? (stride as Value) : spacing * this.size;
  }

  /** The same stream from another address. */
  from(address: Value): Stream {
    return new Stream(this.dtype, local(address), this.spacing, this.stride as Value);
  }

  /** The address of element `i`. */
  at(i: Value | number): Value {
    return this.spacing === 0 ? this.address : advance(this.address, i, this.stride);
  }

  /** Elements `i + skip` and on, where `skip` is a constant. */
  load(i: Value | number, lanes?: Lanes, skip = 0): Vec {
    const { dtype, size } = this;
    const at = local(this.at(i));
    if (this.spacing === 0) {
      const repeated = local(v128.loadSplat(size, at));
      return decode(dtype, size === 8 ? [repeated, repeated] : [repeated]);
    }
    if (this.spacing === 1) {
      return decode(
        dtype,
        (size === 8 ? [0, 16] : [0]).map((offset) => v128.load(at, skip * size + offset)),
      );
    }
    const laneAt = (lane: number) =>
      advance(at, lanes && lane > 0 ? least(lane, i32.sub(lanes, 1)) : skip + lane, this.stride);
    return loadLanes(dtype, [0, 1, 2, 3].map(laneAt));
  }

  /** Stores to elements `i + skip` and on. `lanes` may be a constant. */
  store(i: Value | number, value: Vec, lanes?: Lanes | number, skip = 0): void {
    const { size } = this;
    const raw = encode(this.dtype, value);
    const at = local(this.at(i));
    if (this.spacing === 1 && lanes === undefined) {
      if (size < 4) v128.storeLane(LANES * size, at, raw[0], 0, skip * size);
      else for (const [half, part] of raw.entries()) v128.store(at, part, skip * size + 16 * half);
      return;
    }
    for (let lane = 0; lane < (typeof lanes === 'number' ? lanes : LANES); lane++) {
      const put = () => storeLane(size, advance(at, skip + lane, this.stride), raw, lane);
      if (typeof lanes === 'object' && lane > 0) when(i32.gtU(lanes, lane), put);
      else put();
    }
  }
}

/** A mask of the lanes that hold elements. */
export function laneMask(lanes: Value): Vec {
  return Vec.constant('int32', [0, 1, 2, 3]).lt(Vec.splat('int32', lanes));
}
