/** WebAssembly's binary format: numbers, and the module around a kernel's one function. */

/** Bytes, nested as they were built. */
export type Code = number | readonly Code[];

/** The type of a WebAssembly value. */
export type ValueType = 'i32' | 'i64' | 'f32' | 'f64' | 'v128';

const TYPE_CODES = { i32: 0x7f, i64: 0x7e, f32: 0x7d, f64: 0x7c, v128: 0x7b };

/** The functions that a kernel can call, in index order, with how many float64 arguments each takes. */
export const IMPORTS = { sin: 1, cos: 1, pow: 2, rem: 2 };

/** The largest memory, in pages of 64 KiB. */
export const MAX_PAGES = 65536;

/** Unsigned LEB128. */
export function unsigned(value: number): Code {
  return value < 0x80 ? value : [(value & 0x7f) | 0x80, unsigned(value >>> 7)];
}

/** Signed LEB128. */
export function signed(value: bigint): Code {
  const low = Number(value & 0x7fn);
  return value >= -64n && value < 64n ? low : [low | 0x80, signed(value >> 7n)];
}

function flatten(code: Code, bytes: number[] = []): number[] {
  if (typeof code === 'number') bytes.push(code);
  else for (let i = 0; i < code.length; i++) flatten(code[i], bytes);
  return bytes;
}

const list = (items: readonly Code[]): Code => [unsigned(items.length), items];
const sized = (code: Code): Code => list(flatten(code));
const text = (name: string): Code => list([...name].map((letter) => letter.charCodeAt(0)));
const section = (id: number, items: readonly Code[]): Code => [id, sized(list(items))];
const signature = (params: ValueType[], results: ValueType[]): Code => [
  0x60,
  [params, results].map((types) => list(types.map((type) => TYPE_CODES[type]))),
];

/** A module that imports `env.memory` and {@link IMPORTS}, and exports `run`, a function of `params` i32s. */
export function encodeModule(
  params: number,
  locals: readonly ValueType[],
  body: Code,
  shared: boolean,
): Uint8Array<ArrayBuffer> {
  // The type of an import has the index of its argument count.
  const types = [
    signature(Array(params).fill('i32'), []),
    signature(['f64'], ['f64']),
    signature(['f64', 'f64'], ['f64']),
  ];
  const functions = Object.entries(IMPORTS).map(([name, arity]) => [text('env'), text(name), 0x00, arity]);
  const memory = [text('env'), text('memory'), 0x02, shared ? 0x03 : 0x01, 0, unsigned(MAX_PAGES)];
  return new Uint8Array(
    flatten([
      [0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0],
      section(1, types),
      section(2, [...functions, memory]),
      section(3, [0]),
      section(7, [[text('run'), 0x00, functions.length]]),
      section(10, [sized([list(locals.map((type) => [1, TYPE_CODES[type]])), body, 0x0b])]),
    ]),
  );
}
