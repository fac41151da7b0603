/** The rows of the tables, and how a row becomes one case for each dtype and variant. */
import type { nn, Tensor } from '@sconce/core';
import { DTYPES, type DType, isFloating, numel } from '@sconce/core/backend';
import type { Element, Input } from './inputs.js';
import { formatProgram, inputName, type Program, type Ref, serialize, trace, unwrap } from './program.js';
import { hash, Random } from './random.js';

/** Every dtype, with float32 first because a row's variants use its first dtype. */
export const ALL: readonly DType[] = ['float32', ...DTYPES.filter((dtype) => dtype !== 'float32')];
export const FLOATS = ALL.filter(isFloating);
export const INTEGERS = ALL.filter((dtype) => !isFloating(dtype) && dtype !== 'bool');
export const NUMBERS = [...FLOATS, ...INTEGERS];
export const FULL: readonly DType[] = ['float32', 'float64'];

/**
 * How float outputs are compared; `tolerance.ts` has the bounds. `'seeded'` outputs are random, so PyTorch gives only
 * their shapes and dtypes. A number is an absolute bound, for statistics of random samples.
 */
export type Accuracy = 'exact' | 'elementwise' | 'accumulated' | 'seeded' | number;

/** A change to a row's inputs that gives a further case. */
export type Variant = 'empty' | '0-d' | 'non-finite';

/** Names a way in which Sconce differs from PyTorch on purpose. The generator's `REFERENCES` has its formula. */
export type Departure = string;

/** What a row can say beyond its inputs and calls. */
export interface RowOptions {
  /** The title, where the calls make a poor one. */
  readonly name?: string;
  /** Defaults to float32 alone. */
  readonly dtypes?: readonly DType[];
  /** Defaults to `'accumulated'`. */
  readonly accuracy?: Accuracy;
  /** Whether 0 and -0 count as different. */
  readonly signedZeros?: boolean;
  /** Whether gradients are compared. Defaults to true. */
  readonly gradients?: boolean;
  /** The highest derivative that finite differences check. Defaults to 2. */
  readonly order?: 0 | 1 | 2;
  /** Defaults to all three. */
  readonly variants?: readonly Variant[];
  /** Set if the calls depend on their inputs' strides, so that those stay contiguous. */
  readonly contiguous?: boolean;
  /** Set if the calls read values on the host. `'sync'` needs a backend with `readSync`. */
  readonly reads?: 'sync' | 'async';
  /** A number of elements that no buffer allocated by core may reach. */
  readonly allocatesUnder?: number;
  /** The name of the error class that the calls, or a read of their result, must throw. */
  readonly throws?: string;
  readonly departure?: Departure;
}

/** The module that a row tests. */
export interface ModuleInfo {
  /** The slot of the program that holds it. */
  readonly slot: number;
  /** For each key of its state dict, the position of the input that it is loaded from. */
  readonly state: Readonly<Record<string, number>>;
  /** What LibTorch prints for it. */
  readonly printed: string;
}

/** One line of a table. */
export interface Row extends RowOptions {
  readonly inputs: readonly Input[];
  readonly program: Program;
  readonly module?: ModuleInfo;
}

/** A row that calls `body` on `inputs`. The body runs once, on stand-ins, so it cannot branch on a tensor. */
export function row(inputs: readonly Input[], body: (...inputs: Tensor[]) => unknown, options?: RowOptions): Row {
  return { ...options, inputs, program: trace(inputs.length, body) };
}

/** How to make a module, its whole state dict in order, and what LibTorch prints for it. Buffers are `constant`. */
export interface ModuleSpec<M extends nn.Module> {
  build(...inputs: Tensor[]): M;
  readonly state?: Readonly<Record<string, Input>>;
  readonly printed: string;
}

/** A row that builds a module, loads its state and calls `body`. It gets the module checks too. */
export function moduleRow<M extends nn.Module>(
  { build, state = {}, printed }: ModuleSpec<M>,
  inputs: readonly Input[],
  body: (module: M, ...inputs: Tensor[]) => unknown,
  options?: RowOptions,
): Row {
  let slot = 0;
  const built = row([...inputs, ...Object.values(state)], (...tensors) => {
    const module = build(...tensors);
    slot = (unwrap(module) as Ref).slot;
    return body(module, ...tensors);
  });
  const positions = Object.fromEntries(Object.keys(state).map((key, i) => [key, inputs.length + i]));
  return { ...options, ...built, module: { slot, state: positions, printed } };
}

/** Gives `rows` the options that they do not set themselves. */
export function withOptions(options: RowOptions, rows: readonly Row[]): Row[] {
  return rows.map((given) => ({ ...options, ...given }));
}

/** A row in one dtype. */
export interface Case extends Row {
  readonly title: string;
  readonly dtype: DType;
  readonly inputs: readonly (Input & { readonly dtype: DType })[];
  readonly variant?: Variant;
}

/** Past this many input elements a case is there for its size, and gets no variants or finite differences. */
const LARGE = 4096;

/** Whether a row is there for its size. */
export const isLarge = ({ inputs }: Row): boolean => inputs.some(({ shape }) => numel(shape) > LARGE);

function instantiate(given: Row, dtype: DType, variant?: Variant): Case {
  const inputs = given.inputs.map((input) => ({ ...input, dtype: input.dtype ?? dtype }));
  const described = inputs.map(({ dtype, shape, label }, i) => `${inputName(i)}: ${dtype}[${shape}] ${label}`.trim());
  const title = `${given.name ?? formatProgram(given.program)} | ${described.join(', ') || dtype}`;
  return { ...given, title, dtype, inputs, variant };
}

function withNonFinite(input: Input, position: number): Input {
  const count = numel(input.shape);
  const planted = [Infinity, Number.NaN, -Infinity];
  // Spread out, so that some rows and columns stay finite.
  const places = planted.map((_, k) => (position + Math.floor((k * count) / 2.7)) % count);
  const draw: Input['draw'] = (random, index, dtype) =>
    planted[places.indexOf(index)] ?? input.draw(random, index, dtype);
  return { ...input, label: `${input.label} and non-finite`.replace(/^ and /, ''), kind: 'listed', draw };
}

function variantsOf(given: Row, dtype: DType): Case[] {
  const { inputs, variants = ['empty', '0-d', 'non-finite'] } = given;
  if (given.throws || inputs.length === 0 || inputs[0].kind === 'listed' || isLarge(given)) return [];
  const vary = (variant: Variant, change: (input: Input, position: number) => Input, extra?: RowOptions) => {
    const changed = inputs.map((input, i) => (input.kind === 'listed' ? input : change(input, i)));
    return variants.includes(variant) ? [instantiate({ ...given, ...extra, inputs: changed }, dtype, variant)] : [];
  };
  // A module's parameters keep their shapes, and so do the dims of its inputs that could be tied to them.
  const state = Object.values(given.module?.state ?? {});
  const reshaped = (variant: Variant, reshape: (shape: readonly number[]) => number[]) =>
    vary(variant, (input, i) => (state.includes(i) ? input : { ...input, shape: reshape(input.shape) }));
  const emptied = (size?: number) => reshaped('empty', (shape) => shape.map((other) => (other === size ? 0 : other)));
  const [{ shape }] = inputs;
  const isFloat = (input: Input) => isFloating(input.dtype ?? dtype);
  return [
    ...emptied(shape[0]),
    ...emptied(shape.at(-1)),
    ...reshaped('0-d', () => []),
    // Whether a gradient beside a NaN is NaN or 0 depends on how its formula is arranged, so only values count.
    ...vary('non-finite', (input, i) => (isFloat(input) ? withNonFinite(input, i) : input), { gradients: false }),
  ];
}

/** The cases of some rows. Of those with one title, the first stays. */
export function expand(rows: readonly Row[]): Case[] {
  const dtypesOf = (given: Row) => given.dtypes ?? ['float32' as const];
  const cases = new Map<string, Case>();
  for (const made of [
    ...rows.flatMap((given) => dtypesOf(given).map((dtype) => instantiate(given, dtype))),
    ...rows.flatMap((given) => variantsOf(given, dtypesOf(given)[0])),
  ]) {
    const identity = made.title + serialize(made.program);
    if (!cases.has(identity)) cases.set(identity, made);
  }
  return [...cases.values()];
}

/** An input's elements in row-major order. Floats are not yet rounded to their dtype. */
export type Elements = Float64Array | BigInt64Array;

/** Draws the elements of every input. */
export function drawInputs({ title, inputs }: Case): Elements[] {
  return inputs.map(({ shape, dtype, draw }, position) => {
    const random = new Random(`${title} ${position}`);
    const elements = new (dtype === 'int64' ? BigInt64Array : Float64Array)(numel(shape));
    const convert: (element: Element) => Element = dtype === 'int64' ? BigInt : Number;
    for (let i = 0; i < elements.length; i++) elements[i] = convert(draw(random, i, dtype));
    return elements;
  });
}

/** Whether the gradient of an input is compared. */
export function needsGradient({ inputs, gradients = true }: Case, position: number): boolean {
  return gradients && !inputs[position].constant && isFloating(inputs[position].dtype);
}

/** All that the generator needs of a case, but for the elements. */
export function request(given: Case): object {
  const { program, module, accuracy = 'accumulated', departure, throws } = given;
  const inputs = given.inputs.map(({ dtype, shape }, i) => ({ dtype, shape, gradient: needsGradient(given, i) }));
  const loaded = module && { slot: module.slot, state: module.state };
  return { ...program, inputs, module: loaded, accuracy, departure, throws: Boolean(throws) };
}

/** The key of a case's expectation. It changes with anything that could change PyTorch's answer. */
export function fingerprint(given: Case, elements: readonly Elements[]): string {
  const text = serialize(request(given));
  // The bits of a NaN can differ between engines.
  const canonical = elements.map((data) =>
    data instanceof Float64Array ? data.map((x) => (Number.isNaN(x) ? 0.1 : x)) : data,
  );
  const whole = canonical.reduce((state, { buffer }) => hash(new Uint32Array(buffer), state), hash(text, 1));
  return [hash(text), whole].map((word) => word.toString(36)).join('-');
}
