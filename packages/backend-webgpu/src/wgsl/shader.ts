/** The frame of every shader: its bindings, its parameters, and loads and stores for each dtype. */
import { computeType, type DType, isHalf, type ScalarType } from '@sconce/core/backend';
import { PARAMETER_BYTES } from '../runtime/pipelines.js';
import type { Launch } from '../runtime/runtime.js';
import { withLibrary } from './library.js';

/** The WGSL type of each compute type. An int64 is its low and high words. */
export const TYPES: Record<ScalarType, string> = {
  float32: 'f32',
  float64: 'f64',
  int32: 'i32',
  int64: 'vec2u',
  bool: 'bool',
};

/** The WGSL type that elements of `dtype` are computed in. */
export const typeOf = (dtype: DType): string => TYPES[computeType(dtype)];

/**
 * The mask and the sign bit that wrap an i32 to each dtype that is computed as one. As parameters, they give these dtypes
 * the same code, which a device compiles once.
 */
export const NARROWING: Partial<Record<DType, readonly [mask: number, sign: number]>> = {
  uint8: [0xff, 0],
  int8: [0xff, 0x80],
  int16: [0xffff, 0x8000],
  int32: [0xffffffff, 0],
};

/** The lines that `code` gives for each number below `count`. */
export const repeat = (count: number, code: (i: number) => string): string =>
  Array.from({ length: count }, (_, i) => code(i)).join('\n');

/** The value of the stored bits `word`. */
export function decode(dtype: DType, word: string): string {
  if (isHalf(dtype)) return `from_${dtype}(${word})`;
  return dtype === 'bool' ? `${word} != 0u` : `bitcast<${typeOf(dtype)}>(${word})`;
}

/** The bits that store `value`. */
export function encode(dtype: DType, value: string): string {
  if (isHalf(dtype)) return `to_${dtype}(${value})`;
  if (dtype === 'int8' || dtype === 'int16') return `bitcast<u32>(extractBits(${value}, 0u, ${dtype.slice(3)}u))`;
  return dtype === 'bool' ? `u32(${value})` : `bitcast<u32>(${value})${dtype === 'uint8' ? ' & 255u' : ''}`;
}

/**
 * Operand `k` gets the functions `load<k>(i)` and, if it is an output, `store<k>(i, value)`, where `i` counts elements
 * from its view's offset. `word(n)` is a parameter, and `report(kind, position, value)` raises a fault.
 */
export class Shader {
  readonly dtypes: readonly DType[];
  /** For each storage binding, `r` if it is only read and `w` otherwise. */
  readonly access: string;
  private readonly bindings: readonly number[];
  private readonly inputs: number;
  private readonly atomics: readonly boolean[];
  private readonly reports: boolean;
  private readonly maybeInPlace: boolean;
  /** For each output with a {@link NARROWING}, the position of that. */
  private readonly narrowings: readonly (number | undefined)[];
  /** The operands' offsets come first, then a zero, the number of the fault record, a flag for in place, and narrowings. */
  private nextWord: number;

  constructor(launch: Launch, bindings: readonly number[]) {
    const dtypes = [...launch.inputs, ...launch.outputs].map(({ dtype }) => dtype);
    const [inputs, reports] = [launch.inputs.length, launch.faults !== undefined];
    const writers = (binding: number) => dtypes.filter((_, k) => k >= inputs && bindings[k] === binding);
    const distinct = [...new Set(bindings)];
    this.dtypes = dtypes;
    this.bindings = bindings;
    this.inputs = inputs;
    this.reports = reports;
    // Two 16-bit floats share a word, and may be stored by different threads.
    this.atomics = distinct.map((binding) => writers(binding).some((dtype) => launch.atomic || isHalf(dtype)));
    this.access = distinct.map((binding) => (writers(binding).length > 0 ? 'w' : 'r')).join('') + (reports ? 'w' : '');
    this.maybeInPlace = launch.maybeInPlace === true;
    this.nextWord = dtypes.length + 3;
    this.narrowings = dtypes.map((dtype, k) => (k >= inputs && NARROWING[dtype] ? this.claim(2) : undefined));
  }

  /** The row of the first loop nest, once every parameter is claimed. */
  get nest(): string {
    return `${Math.ceil(this.nextWord / 4)}u`;
  }

  /** Claims the next `count` parameters, and returns the position of the first. */
  claim(count: number): number {
    this.nextWord += count;
    return this.nextWord - count;
  }

  /** Statements that name the next parameters, as u32s. */
  name(...names: string[]): string {
    return names.map((name) => `let ${name} = word(${this.claim(1)}u);`).join('\n');
  }

  /** Statements that name the next parameters, four at a time, as vec4us. */
  vectors(...names: string[]): string {
    return names.map((name) => `let ${name} = vec4u(${repeat(4, () => `word(${this.claim(1)}u),`)});`).join('\n');
  }

  /** The array of words that holds operand `k`, and the position in it of element `i`. */
  locate(k: number, i: string): [array: string, element: string] {
    return [`buffer${this.bindings[k]}`, `(offset${k} + ${i})`];
  }

  private accessors(k: number): string {
    const dtype = this.dtypes[k];
    const [array, element] = this.locate(k, 'i');
    const atomic = this.atomics[this.bindings[k]];
    const from = (binding: number, at: string) =>
      this.atomics[binding] ? `atomicLoad(&buffer${binding}[${at}])` : `buffer${binding}[${at}]`;
    const either = k === 0 && this.maybeInPlace;
    const get = (at: string) => (either ? `either(${at})` : from(this.bindings[k], at));
    const narrowing = this.narrowings[k];
    const encoded =
      narrowing === undefined
        ? encode(dtype, 'value')
        : `((bitcast<u32>(value) & word(${narrowing}u)) ^ word(${narrowing + 1}u)) - word(${narrowing + 1}u)`;
    const set = (at: string, bits: string) =>
      atomic ? `atomicStore(&${array}[${at}], ${bits});` : `${array}[${at}] = ${bits};`;
    let [load, store] = [decode(dtype, get('at')), set('at', encoded)];
    if (dtype === 'int64') {
      load = `vec2u(${get('2u * at')}, ${get('2u * at + 1u')})`;
      store = set('2u * at', 'value.x') + set('2u * at + 1u', 'value.y');
    } else if (isHalf(dtype)) {
      load = decode(dtype, `extractBits(${get('at / 2u')}, at % 2u * 16u, 16u)`);
      store = `atomicAnd(&${array}[at / 2u], 0xffff0000u >> (at % 2u * 16u));
        atomicOr(&${array}[at / 2u], ${encoded} << (at % 2u * 16u));`;
    }
    const loader = `fn load${k}(i: u32) -> ${typeOf(dtype)} { let at = ${element}; return ${load}; }`;
    if (either) {
      return `${loader}
        fn either(at: u32) -> u32 {
          if (word(${this.dtypes.length + 2}u) != 0u) { return ${from(this.bindings[this.inputs], 'at')}; }
          return ${from(this.bindings[0], 'at')};
        }`;
    }
    return k < this.inputs
      ? loader
      : `${loader}\nfn store${k}(i: u32, value: ${typeOf(dtype)}) { let at = ${element}; ${store} }`;
  }

  /** The whole shader around a kernel's own code. */
  finish(body: string): string {
    const count = this.dtypes.length;
    const buffers = [...this.access].map((mode, binding) => {
      const element = (this.atomics[binding] ?? true) ? 'atomic<u32>' : 'u32';
      return `@group(0) @binding(${binding + 1}) var<storage, ${mode === 'r' ? 'read' : 'read_write'}> buffer${binding}: array<${element}>;`;
    });
    const records = `buffer${this.access.length - 1}`;
    const report = `
      fn report(kind: u32, position: u32, value: vec2u) {
        let at = 4u * word(${count + 1}u);
        if (atomicOr(&${records}[at], 0x100u) != 0u) { return; }
        atomicOr(&${records}[at], kind + 1u);
        atomicStore(&${records}[at + 1u], position);
        atomicStore(&${records}[at + 2u], value.x);
        atomicStore(&${records}[at + 3u], value.y);
      }`;
    const code = `${/\bsubgroup[A-Z_]/.test(body) ? 'enable subgroups;' : ''}
      @group(0) @binding(0) var<uniform> parameters: array<vec4u, ${PARAMETER_BYTES / 16}>;
      ${buffers.join('\n')}
      fn word(n: u32) -> u32 { return parameters[n >> 2u][n & 3u]; }
      // The compiler cannot know that this is 0. It spells infinities, and keeps arithmetic from being rearranged.
      fn zero() -> u32 { return hidden_zero; }
      var<private> hidden_zero: u32;
      ${this.dtypes.map((_, k) => `var<private> offset${k}: u32;`).join('\n')}
      fn prepare() { hidden_zero = word(${count}u); ${this.dtypes.map((_, k) => `offset${k} = word(${k}u);`).join(' ')} }
      ${this.dtypes.map((_, k) => this.accessors(k)).join('\n')}
      ${this.reports ? report : ''}
      ${body}`;
    return withLibrary(code.replace(/\bword\((\d+)u\)/g, (_, n) => `parameters[${n >> 2}][${n % 4}]`));
  }
}

/** An entry point. `body` has `group`, the workgroup's number, `lane`, the thread's in it, and `thread`, its overall one. */
export function entry(threads: number, body: string): string {
  return `
    @compute @workgroup_size(${threads})
    fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u, @builtin(local_invocation_index) lane: u32
      ${body.includes('subgroup_width') ? ', @builtin(subgroup_size) subgroup_width: u32' : ''}) {
      prepare();
      let group = id.y * grid.x + id.x;
      let thread = group * ${threads}u + lane;
      ${body}
    }`;
}
