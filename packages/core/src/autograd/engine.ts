/** Reverse-mode differentiation. It walks the graph with a work list, so depth is not limited. */
import { checkBoolean, checkOptions } from '../arguments.js';
import { ArgumentError, AutogradError, ShapeError } from '../errors.js';
import { allocate } from '../tensor/allocate.js';
import { formatShape, numel, sameShape } from '../tensor/layout.js';
import { temporaries, track } from '../tensor/scope.js';
import { checkSameDevice, checkTensor, Tensor } from '../tensor/tensor.js';
import { type Edge, hold, type Node } from './graph.js';
import { isGradEnabled, withModes } from './mode.js';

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
}

/** Options of `autograd.grad`. */
export interface GradOptions extends GraphOptions {
  /** The gradient of each output. Required for those with more than one element. */
  gradOutputs?: Tensor | readonly (Tensor | undefined)[];
  /** Gives undefined for an input that the outputs do not depend on, instead of throwing. Defaults to false. */
  allowUnused?: boolean;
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

/** The nodes that must run for gradients to reach `targets`. */
function leadingTo(targets: readonly Edge[], order: readonly Task[]): Set<Node> {
  const wanted = new Set(targets.map((edge) => edge.node));
  const needed = new Set<Node>();
  for (const { node } of order.toReversed()) {
    if (node.inputs.some((edge) => edge && (wanted.has(edge.node) || needed.has(edge.node)))) needed.add(node);
  }
  return needed;
}

function runNode({ node, grads }: Task, tasks: Map<Node, Task>): void {
  if (node.leaf) {
    accumulate(node.leaf, grads[0] as Tensor);
    return;
  }
  const given = node.outputs.map(
    ({ device, dtype, shape }, i) => grads[i] ?? allocate('backward', device, dtype, shape).zero_(),
  );
  const results = node.backward?.(...given) ?? node.backwardOfMany?.(given) ?? [];
  for (let i = 0; i < node.inputs.length; i++) {
    const edge = node.inputs[i];
    const result = results[i];
    if (edge && result) deliver(tasks.get(edge.node) as Task, edge, result);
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

/** Runs a pass. With `targets` it returns their gradients; without, it accumulates into every leaf. */
function propagate(
  caller: string,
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
  const needed = targets && leadingTo(targets, order);
  const found: (Tensor | undefined)[] = targets?.map(() => undefined) ?? [];

  const visit = (task: Task): void => {
    for (const grad of task.grads) if (grad) track(grad);
    targets?.forEach(({ node, slot }, i) => {
      const grad = task.grads[slot];
      if (node === task.node && grad) found[i] = hold(isExclusive(grad) ? grad : grad.clone());
    });
    if (needed && !needed.has(task.node)) return;
    runNode(task, tasks);
    if (!retainGraph) task.node.releaseSaved();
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

/**
 * Adds the gradient of `output` to the `grad` of every leaf that it was computed from. The values saved along the way
 * are freed, so a second call throws unless the first had `retainGraph`.
 */
export function backward(output: Tensor, options?: BackwardOptions | Tensor): void {
  const given = options instanceof Tensor ? { gradient: options } : options;
  const { gradient, ...graph } = checkOptions('backward', given, ['gradient', 'retainGraph', 'createGraph']);
  propagate('backward', [output], [gradient], graph);
}

const listOf = <T>(value: T | readonly T[]): readonly T[] => (Array.isArray(value) ? value : [value as T]);

/** Returns the gradient of `outputs` with respect to each of `inputs`, and leaves every `grad` as it is. */
export function grad(
  outputs: Tensor | readonly Tensor[],
  inputs: Tensor | readonly Tensor[],
  options?: GradOptions & { allowUnused?: false },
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
    ...graph
  } = checkOptions('grad', options, ['gradOutputs', 'allowUnused', 'retainGraph', 'createGraph']);
  const [roots, gradients] = [listOf(outputs), listOf(gradOutputs)];
  if (gradOutputs && gradients.length !== roots.length) {
    throw new ArgumentError(`grad: got ${gradients.length} gradOutputs for ${roots.length} outputs`);
  }
  const targets = listOf(inputs).map((input, i) => edgeOf('grad', `input ${i}`, input));
  return temporaries(() => {
    const found = propagate('grad', roots, gradients, graph, targets);
    const unused = found.indexOf(undefined);
    if (checkBoolean('grad', 'allowUnused', allowUnused) || unused < 0) return found;
    throw new AutogradError(
      `grad: the outputs do not depend on input ${unused}. Pass { allowUnused: true } if that is meant`,
    );
  });
}
