/** Compares gradients with finite differences. Both Jacobians are built on the device, and read once at the end. */
import {
  callSynchronous,
  checkBoolean,
  checkFunction,
  checkNumber,
  checkOptions,
  describe,
  listOf,
} from '../arguments.js';
import { runCopy } from '../backend/map.js';
import { ArgumentError, AutogradError, DTypeError } from '../errors.js';
import { stack } from '../ops/join.js';
import { Generator } from '../ops/random/generator.js';
import { readSync } from '../ops/read.js';
import { isHalf } from '../tensor/dtype.js';
import type { HostTensor } from '../tensor/host.js';
import { scope, temporaries } from '../tensor/scope.js';
import { checkTensor, Tensor } from '../tensor/tensor.js';
import { grad } from './engine.js';
import { withGradMode } from './mode.js';
import { checkWritable } from './writes.js';

/** Options of {@link gradcheck}. The second of each default applies if an input is float32. */
export interface GradcheckOptions {
  /** The step of the finite differences. Defaults to 1e-6, or 1e-3. */
  eps?: number;
  /** The absolute tolerance. Defaults to 1e-5, or 1e-2. */
  atol?: number;
  /** The tolerance relative to the finite difference. Defaults to 1e-3, or 1e-2. */
  rtol?: number;
  /** With false, a mismatch gives false instead of throwing. Defaults to true. */
  raiseException?: boolean;
}

/** Options of {@link gradgradcheck}. */
export interface GradgradcheckOptions extends GradcheckOptions {
  /** A gradient for each output that requires one. Defaults to fixed random values. */
  gradOutputs?: Tensor | readonly Tensor[];
}

/** The arguments of a checked function: a list, or the tensor itself if that is all. */
export type CheckedInputs = Tensor | readonly Tensor[];

/** Returns a tensor, or an array or object of them. */
export type CheckedFunction = (...args: Tensor[]) => unknown;

type Checked = (...args: unknown[]) => unknown;

/** The derivatives of one output by one input. */
interface Jacobians {
  readonly names: [output: number, input: number];
  /** `[2, output elements, input elements]`: from backward, and then from finite differences. */
  readonly values: Tensor;
}

const KEYS = ['eps', 'atol', 'rtol', 'raiseException'] as const;
const isTracked = (value: unknown): value is Tensor => value instanceof Tensor && value.requiresGrad;

function outputsOf(caller: string, fn: Checked, args: readonly unknown[]): Tensor[] {
  const result = withGradMode(true, () => callSynchronous<unknown>(caller, () => fn(...args)));
  const items = result instanceof Tensor ? [result] : Object.values(result ?? {});
  const outputs = items.filter((item) => item instanceof Tensor && item.isFloatingPoint()) as Tensor[];
  if (outputs.length > 0) return outputs;
  throw new ArgumentError(`${caller}: the function must return floating-point tensors, got ${describe(result)}`);
}

function oneHot(like: Tensor, position: number, value: number): Tensor {
  const flat = like.newZeros([like.numel()]);
  flat.narrow(0, position, 1).fill_(value);
  return flat.view(like.shape);
}

const eachElement = <T>(tensor: Tensor, fn: (position: number) => T): T[] =>
  Array.from({ length: tensor.numel() }, (_, position) => scope(() => fn(position) as never));

/** For each element of `input`, the derivative of each output. The input is changed in place, and then restored. */
function differences(evaluate: () => Tensor[], input: Tensor, eps: number): Tensor[][] {
  const original = input.detach().clone();
  const at = (position: number, step: number) => {
    runCopy(original.add(oneHot(input, position, step)), input);
    return evaluate().map((output) => output.detach().flatten().clone());
  };
  try {
    return eachElement(input, (position) => {
      const [above, below] = [at(position, eps), at(position, -eps)];
      return above.map((output, o) => output.sub(below[o]).div(2 * eps));
    });
  } finally {
    runCopy(original, input);
  }
}

/** For each element of `output`, the gradient of each input. */
function gradients(output: Tensor, inputs: Tensor[]): Tensor[][] {
  return eachElement(output, (position) => {
    const options = { gradOutputs: oneHot(output, position, 1), retainGraph: true, materializeGrads: true } as const;
    const found = output.requiresGrad ? grad(output, inputs, options) : inputs.map((x) => x.newZeros(x.shape));
    return found.map((gradient) => gradient.flatten());
  });
}

function jacobians(caller: string, fn: Checked, args: readonly unknown[], eps: number): Jacobians[] {
  const inputs = args.filter(isTracked).filter((input) => input.numel() > 0);
  const evaluate = () => outputsOf(caller, fn, args);
  const numerical = inputs.map((input) => differences(evaluate, input, eps));
  const outputs = evaluate();
  // As in PyTorch, outputs that have no gradient are left out, unless all are like that.
  const skips = (output: Tensor) => output.numel() === 0 || (!output.requiresGrad && outputs.some(isTracked));
  return outputs.flatMap((output, o) => {
    if (skips(output)) return [];
    const analytical = gradients(output, inputs);
    return inputs.map((input, i): Jacobians => {
      const pair = [
        stack(analytical.map((row) => row[i])),
        stack(
          numerical[i].map((column) => column[o]),
          1,
        ),
      ];
      return { names: [o, args.indexOf(input)], values: stack(pair.map((matrix) => matrix.to(input))) };
    });
  });
}

/** Computes the Jacobians, and gives them with the function that judges their values. */
function prepare(caller: string, fn: unknown, inputs: unknown, options: GradcheckOptions) {
  checkFunction(caller, fn);
  const args = listOf(inputs);
  for (const [i, arg] of args.entries()) if (arg instanceof Tensor) checkTensor(caller, `input ${i}`, arg);
  const tracked = args.filter(isTracked);
  if (tracked.length === 0) throw new ArgumentError(`${caller}: at least one input must require gradients`);
  for (const input of tracked) {
    if (isHalf(input.dtype))
      throw new DTypeError(`${caller}: finite differences need float64 or float32, got ${input.dtype}`);
    withGradMode(false, () => checkWritable(caller, input, false));
  }
  const coarse = tracked.some(({ dtype }) => dtype === 'float32');
  const eps = checkNumber(caller, 'eps', options.eps ?? (coarse ? 1e-3 : 1e-6));
  const atol = checkNumber(caller, 'atol', options.atol ?? (coarse ? 1e-2 : 1e-5));
  const rtol = checkNumber(caller, 'rtol', options.rtol ?? (coarse ? 1e-2 : 1e-3));
  const raises = checkBoolean(caller, 'raiseException', options.raiseException ?? true);
  if (eps <= 0) throw new ArgumentError(`${caller}: eps must be positive, got ${eps}`);

  const found = scope(() => jacobians(caller, fn as Checked, args, eps));
  const judge = (read: HostTensor[]): boolean =>
    read.every(({ data, shape: [, rows, columns] }, k) => {
      const [analytical, numerical] = [
        data.subarray(0, rows * columns),
        data.subarray(rows * columns),
      ] as Float64Array[];
      const at = numerical.findIndex((value, n) => !(Math.abs(analytical[n] - value) <= atol + rtol * Math.abs(value)));
      if (at < 0 || !raises) return at < 0;
      const [output, input] = found[k].names;
      throw new AutogradError(
        `${caller}: the derivative of output ${output}, element ${Math.floor(at / columns)}, by input ${input}, ` +
          `element ${at % columns}, is ${analytical[at]} from backward and ${numerical[at]} from finite differences`,
      );
    });
  return { values: found.map(({ values }) => values), judge };
}

/** The same for the function that maps inputs and output gradients to input gradients. */
function prepareSecond(caller: string, fn: Checked, inputs: unknown, options: GradgradcheckOptions | undefined) {
  checkFunction(caller, fn);
  const given = checkOptions(caller, options, [...KEYS, 'gradOutputs']);
  const args = listOf(inputs);
  const tracked = () => outputsOf(caller, fn, args).filter(isTracked);
  const generator = new Generator(0);
  const draw = (output: Tensor) => output.newZeros(output.shape).normal_({ generator });
  const seeds = given.gradOutputs ? listOf(given.gradOutputs) : scope(() => tracked().map(draw));
  const gradOutputs = seeds.map((seed) => checkTensor(caller, 'gradOutputs', seed).detach().clone().requiresGrad_());
  const first = () =>
    grad(tracked(), args.filter(isTracked), { gradOutputs, createGraph: true, materializeGrads: true });
  return prepare(caller, first, [...args, ...gradOutputs], given);
}

function judgeNow(caller: string, run: () => ReturnType<typeof prepare>): boolean {
  return temporaries(() => {
    const { values, judge } = run();
    return judge(values.map((tensor) => readSync(caller, tensor, `${caller}Async()`)));
  });
}

async function judgeLater(run: () => ReturnType<typeof prepare>): Promise<boolean> {
  const { reads, judge } = temporaries(() => {
    const { values, judge } = run();
    return { reads: Promise.all(values.map((tensor) => tensor.read())), judge };
  });
  return judge(await reads);
}

/**
 * Checks the gradients of `fn` against finite differences, for each input that requires them. Returns true, or throws an
 * `AutogradError` that gives the first mismatch. Use small float64 inputs: `fn` runs twice for each of their elements.
 * It needs a device that can read synchronously; elsewhere use {@link gradcheckAsync}.
 */
export function gradcheck(fn: CheckedFunction, inputs: CheckedInputs, options?: GradcheckOptions): boolean {
  return judgeNow('gradcheck', () => prepare('gradcheck', fn, inputs, checkOptions('gradcheck', options, KEYS)));
}

/** Like {@link gradcheck}, on any device. */
export function gradcheckAsync(
  fn: CheckedFunction,
  inputs: CheckedInputs,
  options?: GradcheckOptions,
): Promise<boolean> {
  return judgeLater(() => prepare('gradcheck', fn, inputs, checkOptions('gradcheck', options, KEYS)));
}

/** Like {@link gradcheck}, for the gradients of the gradients. Its errors count `gradOutputs` as further inputs. */
export function gradgradcheck(fn: CheckedFunction, inputs: CheckedInputs, options?: GradgradcheckOptions): boolean {
  return judgeNow('gradgradcheck', () => prepareSecond('gradgradcheck', fn as Checked, inputs, options));
}

/** Like {@link gradgradcheck}, on any device. */
export function gradgradcheckAsync(
  fn: CheckedFunction,
  inputs: CheckedInputs,
  options?: GradgradcheckOptions,
): Promise<boolean> {
  return judgeLater(() => prepareSecond('gradgradcheck', fn as Checked, inputs, options));
}
