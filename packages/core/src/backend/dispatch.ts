/** The op record, and the path from a call to a kernel: validate, run, record the graph. */
import { type Backward, Node, type Recorded } from '../autograd/graph.js';
import { isGradEnabled, withModes } from '../autograd/mode.js';
import { AutogradError } from '../errors.js';
import { isFloating } from '../tensor/dtype.js';
import { contiguousStrides, isExpanded, numel, span } from '../tensor/layout.js';
import { temporaries, track } from '../tensor/scope.js';
import { Storage } from '../tensor/storage.js';
import { checkSameDevice, checkTensor, Tensor } from '../tensor/tensor.js';
import type { FusedName, FusedOps, KernelContext, KernelOutput, Spec } from './kernels.js';
import type { Device } from './registry.js';

type Inputs = readonly (Tensor | undefined)[];

/** An output of an op. A `constant` one has no gradient, like every integer output. */
export interface OutputSpec extends Spec {
  readonly constant?: boolean;
}

/** One op, defined whole. `I` is its tensor inputs and `A` its other arguments. */
export interface OpRecord<I extends Inputs, A> {
  /** The ATen name. */
  readonly name: string;
  /** The name that errors use, where it is not `name` in camelCase. */
  readonly caller?: string;
  /** The positions of the inputs that the op writes to. Such an op has no derivative. */
  readonly mutates?: readonly number[];
  /** Validates the call and gives the shape and dtype of each output. The inputs are live and on one device. */
  infer(inputs: I, attrs: A): OutputSpec[];
  /**
   * Computes the outputs from primitives or other ops, where the backend has no kernel of its own. It runs below
   * autograd, and its temporaries are freed.
   */
  lower(inputs: I, attrs: A, outputs: readonly Spec[]): Tensor[];
  /**
   * A function that saves what it needs from the call and returns the backward function. `'lowering'` differentiates
   * `lower` itself, which suits backward ops: they are only recorded under `createGraph`. With `'none'`, backward throws.
   */
  readonly derivative: ((call: Recorded<I, A>) => Backward) | 'lowering' | 'none';
}

/** A callable op. */
export type Op<I extends Inputs, A> = (inputs: I, attrs: A) => Tensor[];

/** An ATen name as users spell it. */
export function callerName(name: string): string {
  return name.replace(/^_/, '').replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase());
}

function checkInputs(caller: string, inputs: Inputs): Device {
  const first = checkTensor(caller, 'the input', inputs[0]);
  for (let i = 1; i < inputs.length; i++) {
    if (inputs[i] !== undefined) checkSameDevice(caller, first, checkTensor(caller, 'an operand', inputs[i]));
  }
  return first.storage.device;
}

/** Whether autograd has to record a call with these inputs. */
export function needsRecording(inputs: Inputs): boolean {
  if (!isGradEnabled()) return false;
  for (let i = 0; i < inputs.length; i++) if (inputs[i]?.edge) return true;
  return false;
}

function hasEmpty(operands: readonly (Spec | undefined)[]): boolean {
  for (let i = 0; i < operands.length; i++) if (operands[i]?.shape.includes(0)) return true;
  return false;
}

function adopt(device: Device, { shape, dtype }: Spec, { buffer, strides }: KernelOutput<unknown>): Tensor {
  const length = strides ? span({ shape, strides, offset: 0 }) : numel(shape);
  return track(new Tensor(new Storage(device, buffer, length), dtype, shape, strides ?? contiguousStrides(shape), 0));
}

/** A lowering may end in a view, but an op's output must be a base that the user can write to. */
function standalone(output: Tensor, inputs: Inputs): Tensor {
  if (isExpanded(output) || inputs.some((input) => input?.storage === output.storage)) return output.clone();
  output.unlink();
  return output;
}

let opCount = 0;

/** Makes an op from its record. */
export function defineOp<I extends Inputs, A = undefined>(record: OpRecord<I, A>): Op<I, A> {
  const id = opCount++;
  const { name, caller = callerName(name), mutates } = record;
  const derivative =
    typeof record.derivative === 'function'
      ? record.derivative
      : () => () => {
          throw new AutogradError(`backward: the derivative of ${caller} is not implemented`);
        };

  return (inputs, attrs) => {
    const device = checkInputs(caller, inputs);
    const specs = record.infer(inputs, attrs);
    const training = needsRecording(inputs) && specs.some(isDifferentiable);
    if (training && record.derivative === 'lowering')
      return withModes(true, undefined, () => temporaries(() => record.lower(inputs, attrs, specs)));

    const kernel = device.kernel(id, name);
    const result = kernel && !hasEmpty(inputs) && !hasEmpty(specs) ? kernel(inputs, attrs, specs, training) : undefined;
    const outputs = result
      ? specs.map((spec, i) => adopt(device, spec, result.outputs[i]))
      : withModes(false, undefined, () =>
          temporaries(() => record.lower(inputs, attrs, specs).map((output) => standalone(output, inputs))),
        );

    if (mutates) for (const position of mutates) if (inputs[position]) inputs[position].storage.version++;
    if (training) attach(caller, inputs, outputs, specs, attrs, result?.context, derivative);
    else result?.context?.release();
    return outputs;
  };
}

/** Makes a fused op: one that backends can override, with the operands that `kernels.ts` lists for its name. */
export function defineFused<Name extends FusedName>(
  record: OpRecord<Readonly<FusedOps<Tensor>[Name][0]>, FusedOps<Tensor>[Name][1]> & { readonly name: Name },
): Op<Readonly<FusedOps<Tensor>[Name][0]>, FusedOps<Tensor>[Name][1]> {
  return defineOp(record);
}

function isDifferentiable(spec: OutputSpec): boolean {
  return isFloating(spec.dtype) && !spec.constant;
}

function attach<I extends Inputs, A>(
  caller: string,
  inputs: I,
  outputs: Tensor[],
  specs: readonly OutputSpec[],
  attrs: A,
  context: KernelContext | undefined,
  derivative: (call: Recorded<I, A>) => Backward,
): void {
  const node = new Node(caller, inputs);
  node.context = context;
  for (let i = 0; i < outputs.length; i++) if (isDifferentiable(specs[i])) node.addOutput(outputs[i]);
  node.backward = derivative({
    inputs,
    outputs,
    attrs,
    needs: node.inputs.map(Boolean),
    save: (tensor) => node.save(tensor),
    context: () => node.savedContext(),
  });
}
