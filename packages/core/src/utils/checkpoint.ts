/**
 * Activation checkpointing.
 *
 * The function is recorded as usual, so gradients reach whatever it uses. Its nodes then drop what they saved. When
 * backward first asks for such a value, the function runs again, and each node takes the values of its twin in that run.
 */
import { callSynchronous, checkInteger, describe, type Synchronous } from '../arguments.js';
import { collectSavers, Node } from '../autograd/graph.js';
import { getAutocastDtype, isGradEnabled, withModes } from '../autograd/mode.js';
import { ArgumentError, AutogradError } from '../errors.js';
import { type Generator, watchGenerators } from '../ops/random/generator.js';
import { formatShape } from '../tensor/layout.js';
import { protect, scopeFor } from '../tensor/scope.js';
import { storageCount } from '../tensor/storage.js';
import { checkTensor, Tensor, watchTensors } from '../tensor/tensor.js';

const FREED = 'at the end of a checkpointed function. Return it from the function, or pass it to torch.keep()';

type Callable = (...args: unknown[]) => unknown;

/** Made apart from the call, so that the closure holds none of its tensors. */
const constantly = (value: unknown) => () => value;

/** One call of `checkpoint`. */
class Segment {
  private readonly fn: Callable;
  /** Saves the arguments as any op would, so that an outer checkpoint can drop them in turn. */
  private readonly holder: Node;
  private readonly args: (() => unknown)[];
  private readonly autocast = getAutocastDtype();
  /** The state that each generator had when the function first drew from it. */
  private readonly generators = new Map<Generator, Uint8Array>();
  /** The older tensors that the function reads and does not write, with their versions. */
  private readonly captured = new Map<Tensor, number>();
  /** The nodes that still need their values, by their position among those that saved any. */
  private readonly waiting = new Map<Node, { position: number; signature: string }>();
  private count = 0;

  constructor(fn: Callable, args: unknown[]) {
    this.fn = fn;
    this.holder = new Node(
      'checkpoint',
      args.filter((arg) => arg instanceof Tensor),
    );
    this.holder.owners++;
    this.args = args.map((arg) => (arg instanceof Tensor ? this.holder.save(arg) : constantly(arg)));
  }

  /** Runs the function for the first time. */
  record(args: unknown[]): unknown {
    const nodes: Node[] = [];
    try {
      const result = scopeFor(FREED, () => this.watched(() => this.call(nodes, args)));
      this.count = nodes.length;
      for (const [position, node] of nodes.entries()) if (node.hasSaved) this.adopt(node, position);
      for (const [tensor, version] of this.captured) {
        // The function may update a buffer, but a write that autograd recorded cannot be made again.
        const isUpdated = tensor.storage.version !== version && tensor.isLeaf;
        if (tensor.isDisposed || isUpdated || args.includes(tensor)) this.captured.delete(tensor);
      }
      protect(this.captured);
      return result;
    } finally {
      if (this.waiting.size === 0) this.finish();
    }
  }

  private adopt(node: Node, position: number): void {
    const { onRelease } = node;
    this.waiting.set(node, { position, signature: node.signature });
    node.dropSaved();
    node.recompute = () => this.recompute();
    node.onRelease = () => {
      onRelease?.();
      if (this.waiting.delete(node) && this.waiting.size === 0) this.finish();
    };
  }

  private recompute(): void {
    for (const [{ storage, dtype, shape }, version] of this.captured) {
      if (storage.version === version) continue;
      throw new AutogradError(
        `backward: a ${dtype} tensor of shape ${formatShape(shape)} that a checkpointed function reads was since modified by an in-place op`,
      );
    }
    const later = new Map([...this.generators.keys()].map((generator) => [generator, generator.getState()]));
    const watcher = watchGenerators(undefined);
    try {
      for (const [generator, state] of this.generators) generator.setState(state);
      withModes(true, this.autocast, () => scopeFor(FREED, () => this.refill()));
    } finally {
      watchGenerators(watcher);
      for (const [generator, state] of later) generator.setState(state);
    }
  }

  private finish(): void {
    this.captured.clear();
    this.holder.release();
  }

  private call(nodes: Node[], args: unknown[]): unknown {
    return collectSavers(nodes, () => callSynchronous<unknown>('checkpoint', () => this.fn(...args)));
  }

  private refill(): void {
    const twins: Node[] = [];
    this.call(
      twins,
      this.args.map((get) => get()),
    );
    for (const { position, signature } of this.waiting.values()) {
      const found = twins[position]?.signature ?? 'nothing';
      if (found === signature && twins.length === this.count) continue;
      const [first, second] = found === signature ? [`${this.count} ops`, twins.length] : [signature, found];
      throw new AutogradError(
        `backward: a checkpointed function must do the same each time. It recorded ${first} at first, and now ${second}`,
      );
    }
    for (const [node, { position }] of this.waiting) if (node.isDropped) node.refillFrom(twins[position]);
  }

  /** Notes the tensors and generators that `fn` uses. */
  private watched(fn: () => unknown): unknown {
    const firstOwn = storageCount();
    const outerTensors = watchTensors((tensor) => {
      outerTensors?.(tensor);
      const { serial, version } = tensor.storage;
      if (serial < firstOwn && !this.captured.has(tensor)) this.captured.set(tensor, version);
    });
    const outerGenerators = watchGenerators((generator) => {
      outerGenerators?.(generator);
      if (!this.generators.has(generator)) this.generators.set(generator, generator.getState());
    });
    try {
      return fn();
    } finally {
      watchTensors(outerTensors);
      watchGenerators(outerGenerators);
    }
  }
}

/**
 * Calls `fn(...args)` without keeping its intermediate values, and calls it again in backward to get them. The second
 * call has the same random numbers and autocast, and backward throws if it does other ops or its inputs have changed.
 *
 * `fn` is synchronous and runs in a `scope`. Its side effects, such as a batch norm's running statistics, happen twice.
 */
export function checkpoint<Args extends unknown[], T>(fn: (...args: Args) => Synchronous<T>, ...args: Args): T {
  if (typeof fn !== 'function') {
    throw new ArgumentError(`checkpoint: expected a function, such as (x) => block.forward(x), got ${describe(fn)}`);
  }
  for (const [i, arg] of args.entries()) if (arg instanceof Tensor) checkTensor('checkpoint', `argument ${i}`, arg);
  if (!isGradEnabled()) return callSynchronous<T>('checkpoint', () => fn(...args));
  return new Segment(fn as Callable, args).record(args) as T;
}

/** A module, or a function, from one tensor to another. */
type Stage = { forward(input: Tensor): Tensor } | ((input: Tensor) => Tensor);

const chain = (stages: Stage[]) => (input: Tensor) =>
  stages.reduce((x, stage) => (typeof stage === 'function' ? stage(x) : stage.forward(x)), input);

/** Runs a `Sequential`, or a list of stages, in `segments` runs of equal length, and checkpoints all but the last. */
export function checkpointSequential(stages: Iterable<object>, segments: number, input: Tensor): Tensor {
  const all = [...stages] as Stage[];
  if (checkInteger('checkpointSequential', 'segments', segments, 1) > all.length)
    throw new ArgumentError(`checkpointSequential: segments must be at most ${all.length}, got ${segments}`);
  const size = Math.floor(all.length / segments);
  let x = input;
  for (let i = 0; i < segments - 1; i++) x = checkpoint(chain(all.splice(0, size)), x);
  return chain(all)(x);
}
