/** Reverse-mode differentiation. It walks the graph with a work list, so depth is not limited. */
import { checkBoolean, checkOptions, listOf } from '../arguments.js';
import { ArgumentError, AutogradError, ShapeError } from '../errors.js';
import { allocate } from '../tensor/allocate.js';
import { formatShape, numel, sameShape } from '../tensor/layout.js';
import { asUser, temporaries, track } from '../tensor/scope.js';
import { checkSameDevice, checkTensor, Tensor } from '../tensor/tensor.js';
import { checkedGradient, explainFailure } from './anomaly.js';
import { type Edge, hold, type Node } from './graph.js';
import { runGradientHooks } from './hooks.js';
import { isAnomalyEnabled, isGradEnabled, withModes } from './mode.js';

/** What happens to the graph during a backward pass. */
export interface GraphOptions {
  /** Keeps the saved values, so that backward can run again. Defaults to `createGraph`. */
  retainGraph?: boolean;
  /** Records the backward pass itself, for derivatives of higher order. Defaults to false. */
  createGraph?: boolean;
}

/** Options of `backward`. */
export interface BackwardOptions extends GraphOptions {
  /** The gradient of the tensor itself. Required unless it has one element. */
  gradient?: Tensor;
  /** Accumulates only into the `grad` of these, which need not be leaves. Defaults to every leaf. */
  inputs?: Tensor | readonly Tensor[];
}

/** Options of `autograd.backward`. */
export interface BackwardOfManyOptions extends BackwardOptions {
  /** The gradient of each output, in place of `gradient`. Required for those with more than one element. */
  gradTensors?: Tensor | readonly (Tensor | undefined)[];
}

/** Options of `autograd.grad`. */
export interface GradOptions extends GraphOptions {
  /** The gradient of each output. Required for those with more than one element. */
  gradOutputs?: Tensor | readonly (Tensor | undefined)[];
  /** Gives undefined for an input that the outputs do not depend on, instead of throwing. Defaults to false. */
  allowUnused?: boolean;
  /** Gives zeros for such an input. Defaults to false. */
  materializeGrads?: boolean;
}

/** A node's state during one pass. The pass owns the handles in `grads`. */
interface Task {
  readonly node: Node;
  /** How many edges into the node have yet to deliver. */
  waiting: number;
  readonly grads: (Tensor | undefined)[];
}

/** Whether nothing else can see the storage of `tensor`, and it uses all of it. */
function isExclusive(tensor: Tensor): boolean {
  return tensor.storage.owners === 1 && tensor.storage.length === numel(tensor.shape) && tensor.isContiguous();
}

function deliver(task: Task, edge: Edge, given: Tensor): void {
  let grad = sameShape(given.shape, edge.shape) ? given : given.sumToSize(edge.shape);
  if (grad.dtype !== edge.dtype) grad = grad.to(edge.dtype);
  const sum = task.grads[edge.slot];
  if (sum && !isGradEnabled() && isExclusive(sum)) sum.add_(grad);
  else {
    task.grads[edge.slot] = hold(sum ? sum.add(grad) : grad);
    sum?.dispose();
  }
}

function accumulate(leaf: Tensor, grad: Tensor): void {
  // Since the forward pass, the leaf may have been freed, frozen or moved.
  if (leaf.freed !== undefined || !leaf.requiresGrad) return;
  if (!sameShape(grad.shape, leaf.shape)) {
    throw new AutogradError(
      `backward: a leaf of shape ${formatShape(grad.shape)} has since been given data of shape ${formatShape(leaf.shape)}`,
    );
  }
  const moved = grad.dtype !== leaf.dtype || grad.storage.device !== leaf.storage.device;
  const own = moved ? grad.to(leaf) : grad;
  const sum = leaf.gradient?.freed === undefined ? leaf.gradient : undefined;
  if (!sum) leaf.replaceGradient(isExclusive(own) ? own : own.clone());
  else if (isGradEnabled()) leaf.replaceGradient(sum.add(own));
  else sum.add_(own);
}

function discover(roots: readonly Edge[]): Map<Node, Task> {
  const tasks = new Map<Node, Task>();
  for (const { node } of roots) tasks.set(node, { node, waiting: 0, grads: [] });
  // Iterating a Map also visits the entries that the loop adds.
  for (const node of tasks.keys()) {
    for (const edge of node.inputs) {
      if (!edge) continue;
      const task = tasks.get(edge.node);
      if (task) task.waiting++;
      else tasks.set(edge.node, { node: edge.node, waiting: 1, grads: [] });
    }
  }
  return tasks;
}

/** The tasks in an order where each comes after all that deliver to it. A leaf comes as early as it can. */
function schedule(tasks: Map<Node, Task>): Task[] {
  const order: Task[] = [];
  const ready: Task[] = [];
  for (const task of tasks.values()) if (task.waiting === 0) ready.push(task);
  for (let task = ready.pop(); task; task = ready.pop()) {
    order.push(task);
    for (const edge of task.node.inputs) {
      const next = edge && tasks.get(edge.node);
      if (next && --next.waiting === 0) (next.node.leaf ? order : ready).push(next);
    }
  }
  return order;
}

/** The nodes that must run for gradients to reach those `wanted`. */
function leadingTo(wanted: ReadonlySet<Node>, order: readonly Task[]): Set<Node> {
  const needed = new Set<Node>();
  for (const { node } of order.toReversed()) {
    if (node.inputs.some((edge) => edge && (wanted.has(edge.node) || needed.has(edge.node)))) needed.add(node);
  }
  return needed;
}

/** Shows a node's gradients to its hooks, which may replace them, and to the outputs that keep theirs. */
function observe({ node, grads }: Task): void {
  const observers = (node.leaf ?? node).observers;
  if (!observers) return;
  runGradientHooks(observers, grads);
  for (const tensor of observers.retained) {
    const { edge } = tensor;
    const grad = edge?.node === node && grads[edge.slot];
    // A second handle makes `accumulate` copy the gradient, which the node still needs.
    if (grad) accumulate(tensor, track(hold(grad)));
  }
}

function runLeaf(leaf: Tensor, grad: Tensor): void {
  accumulate(leaf, grad);
  if (!leaf.observers || leaf.isDisposed || !leaf.requiresGrad) return;
  for (const { run } of leaf.observers.onAccumulated) asUser(() => run(leaf));
}

function runNode({ node, grads }: Task, tasks: Map<Node, Task>): void {
  const given = node.materializes
    ? node.outputs.map(({ device, dtype, shape }, i) => grads[i] ?? allocate('backward', device, dtype, shape).zero_())
    : (grads as Tensor[]);
  try {
    const results = node.backward?.(...given) ?? node.backwardOfMany?.(given) ?? [];
    for (let i = 0; i < node.inputs.length; i++) {
      const edge = node.inputs[i];
      const result = results[i];
      if (!edge || !result) continue;
      deliver(tasks.get(edge.node) as Task, edge, isAnomalyEnabled() ? checkedGradient(node, i, result) : result);
    }
  } catch (error) {
    explainFailure(node, error);
    throw error;
  }
}

function seed(caller: string, output: Tensor, gradient: Tensor | undefined): Tensor {
  if (gradient === undefined) {
    if (output.numel() === 1) return output.newOnes(output.shape);
    throw new AutogradError(
      `${caller}: an output of shape ${formatShape(output.shape)} needs its gradient given. Only a scalar has a default`,
    );
  }
  checkSameDevice(caller, output, checkTensor(caller, 'the gradient', gradient));
  if (sameShape(gradient.shape, output.shape)) return gradient;
  throw new ShapeError(
    `${caller}: the gradient must have shape ${formatShape(output.shape)}, got ${formatShape(gradient.shape)}`,
  );
}

function edgeOf(caller: string, name: string, tensor: Tensor): Edge {
  const { edge } = checkTensor(caller, name, tensor);
  if (edge) return edge;
  throw new AutogradError(`${caller}: ${name} does not require gradients, nor was it computed from a tensor that does`);
}

/** Runs a pass as far as `targets`, or to every leaf. It either returns their gradients, or accumulates them. */
function propagate(
  caller: 'backward' | 'grad',
  outputs: readonly Tensor[],
  gradients: readonly (Tensor | undefined)[],
  { createGraph = false, retainGraph = createGraph }: GraphOptions,
  targets?: readonly Edge[],
): (Tensor | undefined)[] {
  checkBoolean(caller, 'createGraph', createGraph);
  checkBoolean(caller, 'retainGraph', retainGraph);
  const roots = outputs.map((output) => edgeOf(caller, 'the output', output));
  const tasks = discover(roots);
  const order = schedule(tasks);
  const wanted = targets && new Set(targets.map((edge) => edge.node));
  const needed = wanted && leadingTo(wanted, order);
  const returned = caller === 'grad' ? targets : undefined;
  const found: (Tensor | undefined)[] = returned?.map(() => undefined) ?? [];

  // As in PyTorch, a gradient that passes through untouched is a view of the one that was given.
  const isGiven = (grad: Tensor) => grad.isContiguous() && gradients.some((given) => given?.storage === grad.storage);

  const visit = (task: Task): void => {
    const { node, grads } = task;
    for (const grad of grads) if (grad) track(grad);
    const isNeeded = !needed || needed.has(node);
    if (!isNeeded && !wanted?.has(node)) return;
    observe(task);
    returned?.forEach((edge, i) => {
      const grad = grads[edge.slot];
      if (edge.node === node && grad) found[i] = hold(isExclusive(grad) || isGiven(grad) ? grad : grad.clone());
    });
    if (node.leaf && !returned) runLeaf(node.leaf, grads[0] as Tensor);
    if (node.leaf || !isNeeded) return;
    runNode(task, tasks);
    if (!retainGraph) node.releaseSaved();
    else if (node.recompute) node.dropSaved();
  };

  let done = 0;
  try {
    withModes(createGraph, undefined, () => {
      temporaries(() => {
        for (const [i, edge] of roots.entries())
          deliver(tasks.get(edge.node) as Task, edge, seed(caller, outputs[i], gradients[i]));
      });
      while (done < order.length) {
        const task = order[done++];
        if (task.grads.length > 0) temporaries(() => visit(task));
        task.grads.length = 0;
      }
    });
  } finally {
    for (const task of order.slice(done)) for (const grad of task.grads) grad?.dispose();
    for (const grad of found) if (grad) track(grad);
  }
  return found;
}

function gradientsFor(caller: string, name: string, outputs: readonly Tensor[], given: GradOptions['gradOutputs']) {
  const gradients = listOf(given);
  if (given === undefined || gradients.length === outputs.length) return gradients;
  throw new ArgumentError(`${caller}: got ${gradients.length} ${name} for ${outputs.length} outputs`);
}

function accumulateFrom(
  outputs: readonly Tensor[],
  gradients: readonly (Tensor | undefined)[],
  options: BackwardOptions,
): void {
  const inputs = options.inputs === undefined ? undefined : listOf(options.inputs);
  if (inputs?.length === 0) throw new ArgumentError('backward: inputs must not be empty');
  const targets = inputs?.map((input, i) => edgeOf('backward', `input ${i}`, input));
  for (const input of inputs ?? []) input.retainGrad();
  propagate('backward', outputs, gradients, options, targets);
}

const BACKWARD_OPTIONS = ['gradient', 'inputs', 'retainGraph', 'createGraph'] as const;

/**
 * Adds the gradient of `output` to the `grad` of every leaf that it was computed from. The values saved along the way
 * are freed, so a second call throws unless the first had `retainGraph`.
 */
export function backward(output: Tensor, options?: BackwardOptions | Tensor): void {
  const given = options instanceof Tensor ? { gradient: options } : checkOptions('backward', options, BACKWARD_OPTIONS);
  accumulateFrom([output], [given.gradient], given);
}

/** Like a tensor's `backward`, for one output or for several in one pass. */
export function backwardOfMany(outputs: Tensor | readonly Tensor[], options?: BackwardOfManyOptions | Tensor): void {
  const given: BackwardOfManyOptions =
    options instanceof Tensor
      ? { gradient: options }
      : checkOptions('backward', options, [...BACKWARD_OPTIONS, 'gradTensors']);
  if (given.gradient && given.gradTensors) throw new ArgumentError('backward: give gradient or gradTensors, not both');
  const roots = listOf(outputs);
  accumulateFrom(roots, gradientsFor('backward', 'gradients', roots, given.gradTensors ?? given.gradient), given);
}

/** Returns the gradient of `outputs` with respect to each of `inputs`, and leaves every `grad` as it is. */
export function grad(
  outputs: Tensor | readonly Tensor[],
  inputs: Tensor | readonly Tensor[],
  options?: GradOptions & ({ allowUnused?: false } | { materializeGrads: true }),
): Tensor[];
export function grad(
  outputs: Tensor | readonly Tensor[],
  inputs: Tensor | readonly Tensor[],
  options: GradOptions,
): (Tensor | undefined)[];
export function grad(
  outputs: Tensor | readonly Tensor[],
  inputs: Tensor | readonly Tensor[],
  options?: GradOptions,
): (Tensor | undefined)[] {
  const {
    gradOutputs,
    allowUnused = false,
    materializeGrads = false,
    ...graph
  } = checkOptions('grad', options, ['gradOutputs', 'allowUnused', 'materializeGrads', 'retainGraph', 'createGraph']);
  const roots = listOf(outputs);
  const gradients = gradientsFor('grad', 'gradOutputs', roots, gradOutputs);
  checkBoolean('grad', 'allowUnused', allowUnused);
  checkBoolean('grad', 'materializeGrads', materializeGrads);
  const targets = listOf(inputs).map((input, i) => edgeOf('grad', `input ${i}`, input));
  return temporaries(() => {
    const found = propagate('grad', roots, gradients, graph, targets);
    if (materializeGrads) return listOf(inputs).map((input, i) => found[i] ?? input.newZeros(input.shape));
    const unused = found.indexOf(undefined);
    if (allowUnused || unused < 0) return found;
    throw new AutogradError(
      `grad: the outputs do not depend on input ${unused}. Pass { allowUnused: true } if that is meant`,
    );
  });
}
