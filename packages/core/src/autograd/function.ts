/** Ops whose backward the user writes. */
import { callSynchronous, checkBoolean, describe, listOf } from '../arguments.js';
import { needsRecording } from '../backend/dispatch.js';
import { ArgumentError, AutogradError } from '../errors.js';
import { allocate } from '../tensor/allocate.js';
import { isFloating } from '../tensor/dtype.js';
import { broadcastsTo, formatShape } from '../tensor/layout.js';
import { asUser, protect, temporaries } from '../tensor/scope.js';
import { storageCount } from '../tensor/storage.js';
import { checkTensor, Tensor } from '../tensor/tensor.js';
import { type Edge, Node } from './graph.js';
import { lend } from './hooks.js';
import { withGradMode } from './mode.js';
import { checkWritable, recordWrite } from './writes.js';

/** What one call's `forward` hands to its `backward`. To store more on it, type it as `FunctionCtx & { alpha: number }`. */
export class FunctionCtx {
  /** For each argument of `apply`, whether it is a tensor that wants a gradient. */
  readonly needsInputGrad: readonly boolean[];
  /** @internal What `forward` has asked for. */
  readonly asked = {
    saved: [] as (Tensor | undefined)[],
    dirty: [] as Tensor[],
    constant: [] as Tensor[],
    zeros: true,
  };
  /** @internal Set once `forward` has returned. */
  unpack: (() => Tensor[]) | undefined = undefined;

  /** @internal */
  constructor(needsInputGrad: readonly boolean[]) {
    this.needsInputGrad = needsInputGrad;
  }

  /** What was given to `saveForBackward`. Throws if one has since been modified in place, or freed by a backward. */
  get savedTensors(): Tensor[] {
    if (this.unpack) return this.unpack();
    throw new AutogradError('savedTensors: they can only be read in backward');
  }

  /** Keeps tensors for `backward`. Under `createGraph`, gradients flow on through saved inputs and outputs. */
  saveForBackward(...tensors: (Tensor | undefined | null)[]): void {
    this.asked.saved = tensors.map((tensor) =>
      tensor == null ? undefined : checkTensor('saveForBackward', 'an argument', tensor),
    );
  }

  /** Declares the inputs that `forward` modifies in place. It must also return them. */
  markDirty(...tensors: Tensor[]): void {
    this.asked.dirty = tensors.map((tensor) => checkTensor('markDirty', 'an argument', tensor));
  }

  /** Declares outputs that have no gradient. `backward` still gets an argument for each. */
  markNonDifferentiable(...tensors: Tensor[]): void {
    this.asked.constant = tensors.map((tensor) => checkTensor('markNonDifferentiable', 'an argument', tensor));
  }

  /** With false, `backward` gets undefined for an output that has no gradient, in place of zeros. */
  setMaterializeGrads(value: boolean): void {
    this.asked.zeros = checkBoolean('setMaterializeGrads', 'the value', value);
  }
}

type Gradient = Tensor | undefined | null;

/** The static members of a custom function. */
interface Definition<Args extends unknown[], Result> {
  readonly name: string;
  forward(ctx: never, ...args: Args): Result;
  backward(ctx: never, ...grads: never[]): Gradient | readonly Gradient[];
}

const tensorOrNothing = (value: unknown) => (value instanceof Tensor ? value : undefined);

function checkGradients(
  name: string,
  node: Node,
  isTensor: readonly boolean[],
  result: unknown,
): (Tensor | undefined)[] {
  const caller = `${name}.backward`;
  const grads = listOf(result);
  if (grads.length < isTensor.length || grads.slice(isTensor.length).some((grad) => grad != null)) {
    throw new AutogradError(
      `${caller}: expected ${isTensor.length} gradients, one or undefined for each argument of apply, got ${grads.length}`,
    );
  }
  return node.inputs.map((edge, i) => {
    if (grads[i] == null) return undefined;
    const grad = checkTensor(caller, `gradient ${i}`, grads[i]);
    if (!isTensor[i])
      throw new AutogradError(`${caller}: argument ${i} is not a tensor, so its gradient must be undefined`);
    if (!edge || (grad.storage.device === edge.device && broadcastsTo(edge.shape, grad.shape))) return grad;
    const [wanted, found] = [
      `${formatShape(edge.shape)} on '${edge.device.name}'`,
      `${formatShape(grad.shape)} on '${grad.device}'`,
    ];
    throw new AutogradError(`${caller}: gradient ${i} must have shape ${wanted}, got ${found}`);
  });
}

/** A tensor that `forward` returned, and its position among the node's outputs if it has a gradient. */
type Slot = Pick<Edge, 'shape' | 'dtype' | 'device'> & { readonly position: number | undefined };

/** Made apart from the call, so that the closure holds none of its tensors. */
function backwardOf(
  definition: Definition<never, unknown>,
  ctx: FunctionCtx,
  node: Node,
  isTensor: readonly boolean[],
  slots: readonly (Slot | undefined)[],
) {
  const { name } = definition;
  const call = (grads: readonly (Tensor | undefined)[]) => {
    const given = slots.map((slot) => {
      const grad = slot?.position === undefined ? undefined : grads[slot.position];
      if (grad) return lend(grad);
      return slot && ctx.asked.zeros ? allocate(name, slot.device, slot.dtype, slot.shape).zero_() : undefined;
    });
    return definition.backward(ctx as never, ...(given as never[]));
  };
  return (grads: readonly (Tensor | undefined)[]) =>
    checkGradients(
      name,
      node,
      isTensor,
      asUser(() => callSynchronous(`${name}.backward`, () => call(grads))),
    );
}

const unpacker = (getters: readonly ((() => Tensor) | undefined)[]) => () => {
  return temporaries(() => getters.map((get) => get && lend(get()))) as Tensor[];
};

/** Lets the tensors that were stored on `ctx` outlive the open scopes, until the result is called. */
function protectUntilReleased(ctx: FunctionCtx): () => void {
  const root = [ctx];
  protect(root);
  return () => root.pop();
}

/** One recorded call. It ties the results of `forward` to a new node, and gives what `apply` returns. */
function record(
  definition: Definition<never, unknown>,
  ctx: FunctionCtx,
  args: readonly unknown[],
  results: readonly unknown[],
  firstOwn: number,
): unknown[] {
  const { name } = definition;
  const { saved, dirty, constant } = ctx.asked;
  const inputs = args.map(tensorOrNothing);
  for (const result of results) if (result instanceof Tensor) checkTensor(`${name}.forward`, 'an output', result);
  for (const tensor of saved) if (tensor) checkTensor(`${name}.forward`, 'a saved tensor', tensor);
  for (const tensor of dirty) {
    if (!inputs.includes(tensor) || !results.includes(tensor))
      throw new AutogradError(`${name}.forward: a tensor given to markDirty must be an input, and be returned`);
    checkWritable(name, tensor, true);
  }

  const node = new Node(name, inputs);
  node.materializes = false;
  node.owners++;
  /** For each result, the handle whose history is this node. */
  const handles = new Map<unknown, Tensor>();
  const slots = results.map((): Slot | undefined => undefined);
  const outputs = results.map((result, i) => {
    if (!(result instanceof Tensor)) return result;
    const isDirty = dirty.includes(result) && !handles.has(result);
    // Writing to an output that shared an older tensor's elements would change that tensor behind autograd's back.
    const isShared = result.storage.serial < firstOwn || result.requiresGrad;
    const handle = isDirty ? result.detach() : isShared ? withGradMode(false, () => result.clone()) : result;
    handle.unlink();
    if (isFloating(result.dtype) && !constant.includes(result)) node.addOutput(handle);
    slots[i] = {
      position: handle.history?.slot,
      shape: result.shape,
      dtype: result.dtype,
      device: result.storage.device,
    };
    if (isDirty || !inputs.includes(result)) handles.set(result, handles.get(result) ?? handle);
    if (isDirty && isFloating(result.dtype)) recordWrite(name, result, handle);
    return isDirty ? result : handle;
  });

  const getters = saved.map(
    (tensor) => tensor && node.save(handles.get(tensor) ?? (inputs.includes(tensor) ? tensor : tensor.detach())),
  );
  ctx.unpack = unpacker(getters);
  saved.length = dirty.length = constant.length = 0;
  node.backwardOfMany = backwardOf(definition, ctx, node, inputs.map(Boolean), slots);
  node.onRelease = protectUntilReleased(ctx);
  node.release();
  return outputs;
}

/**
 * The base class of an op with a backward of your own. A subclass has two static methods, and is called through `apply`.
 *
 * - `forward(ctx, ...args)` runs without autograd, and returns a tensor or an array. Only tensors that are themselves
 *   arguments or items of that array take part in the graph.
 * - `backward(ctx, ...grads)` gets a gradient for each output, and returns one, or undefined, for each argument. It can be
 *   differentiated in turn if it computes from those gradients and from saved inputs and outputs.
 */
// biome-ignore lint/complexity/noStaticOnlyClass: PyTorch's custom functions are such classes.
export abstract class CustomFunction {
  /** Runs `forward`, and records the call for autograd. */
  static apply<Args extends unknown[], Result>(this: Definition<Args, Result>, ...args: Args): Result {
    // biome-ignore lint/complexity/noThisInStatic: it is the subclass.
    return applyFunction(this, args);
  }
}

function applyFunction<Args extends unknown[], Result>(definition: Definition<Args, Result>, args: Args): Result {
  if (typeof definition?.forward !== 'function' || typeof definition.backward !== 'function') {
    throw new ArgumentError('apply: call it as MyFunction.apply(...), on a class with a static forward and backward');
  }
  const { name } = definition;
  const inputs = args.map((arg, i) => (arg instanceof Tensor ? checkTensor(name, `argument ${i}`, arg) : undefined));
  const recorded = needsRecording(inputs);
  const ctx = new FunctionCtx(inputs.map((input) => recorded && input?.edge !== undefined));
  const firstOwn = storageCount();
  const forward = () => definition.forward(ctx as never, ...args) as never;
  const result = withGradMode(false, () => callSynchronous<Result>(`${name}.forward`, forward));
  const results = listOf(result);
  if (!recorded) {
    for (const output of results) if (output instanceof Tensor && output.storage.serial >= firstOwn) output.unlink();
    return result;
  }
  if (!results.some((output) => output instanceof Tensor))
    throw new AutogradError(`${name}.forward: expected a tensor or an array with tensors, got ${describe(result)}`);
  const outputs = temporaries(() => record(definition, ctx, args, results, firstOwn));
  return (Array.isArray(result) ? outputs : outputs[0]) as Result;
}
