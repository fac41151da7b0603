/**
 * The nodes and edges of the autograd graph, and the values that they save.
 *
 * Nodes count their owners (tensors and later nodes), so freeing a tensor frees the part of the graph that only it
 * needed. As with storage, a graph that is just dropped is left to the garbage collector.
 */
import type { KernelContext } from '../backend/kernels.js';
import type { Device } from '../backend/registry.js';
import { AutogradError } from '../errors.js';
import type { DType } from '../tensor/dtype.js';
import { formatShape, type Shape } from '../tensor/layout.js';
import type { Tensor } from '../tensor/tensor.js';
import type { Observers } from './hooks.js';
import { isAnomalyEnabled, isGradEnabled } from './mode.js';

/** One differentiable output of a node, and what its gradient has to look like. */
export interface Edge {
  readonly node: Node;
  readonly slot: number;
  readonly shape: Shape;
  readonly dtype: DType;
  readonly device: Device;
}

/**
 * Turns the gradients of a node's differentiable outputs into one for each input. The engine sums away broadcast dims,
 * casts to the input's dtype and frees the temporaries.
 */
export type Backward = (...grads: Tensor[]) => readonly (Tensor | undefined)[];

/** A call being recorded, as an op's derivative sees it. */
export interface Recorded<I, A> {
  readonly inputs: I;
  readonly outputs: readonly Tensor[];
  readonly attrs: A;
  /** For each input, whether it wants a gradient. */
  readonly needs: readonly boolean[];
  /** Keeps an input or output until backward, which gets it from the returned function and in no other way. */
  save(tensor: Tensor): () => Tensor;
  /** What the backend's forward kernel kept, if it is still there. */
  context(): KernelContext | undefined;
}

interface Saved {
  /** A handle of the node's own, with no history. */
  value: Tensor | undefined;
  version: number;
  /** Not counted as an owner: it is one of the node's inputs, or the node itself. */
  readonly edge: Edge | undefined;
}

const unowned: Node[] = [];
let unwinding = false;
let savers: Node[] | undefined;

/** Runs `fn`, and adds to `nodes` each node that saves a value in it, in order. */
export function collectSavers<T>(nodes: Node[], fn: () => T): T {
  const outer = savers;
  savers = nodes;
  try {
    return fn();
  } finally {
    savers = outer;
  }
}

/** The calls that led here, deep enough to get past the library's own. */
function callStack(): string {
  const limit: unknown = Reflect.get(Error, 'stackTraceLimit');
  Reflect.set(Error, 'stackTraceLimit', 32);
  const { stack = '' } = new Error();
  Reflect.set(Error, 'stackTraceLimit', limit);
  return stack.split('\n').slice(3).join('\n');
}

/** A recorded op. */
export class Node {
  readonly name: string;
  /** For each input, where its gradient goes. */
  readonly inputs: readonly (Edge | undefined)[];
  readonly outputs: Edge[] = [];
  backward: Backward | undefined = undefined;
  /** Takes the place of `backward` on a node that can have more outputs than a call can have arguments. */
  backwardOfMany: ((grads: Tensor[]) => readonly (Tensor | undefined)[]) | undefined = undefined;
  /** Whether backward gets zeros for an output that has no gradient. */
  materializes = true;
  /** Set on the node that accumulates into this tensor's `grad`. */
  leaf: Tensor | undefined = undefined;
  context: KernelContext | undefined = undefined;
  observers: Observers | undefined = undefined;
  /** Where the op was called, under anomaly detection. */
  readonly origin = isAnomalyEnabled() ? callStack() : undefined;
  /** Set on a node that can do without its saved values until backward. It refills them. */
  recompute: (() => void) | undefined = undefined;
  /** Is called when the saved values are released. */
  onRelease: (() => void) | undefined = undefined;
  owners = 0;
  private saved: Saved[] | undefined = undefined;

  constructor(name: string, inputs: readonly (Tensor | undefined)[]) {
    this.name = name;
    this.inputs = inputs.map((input) => {
      const edge = input?.edge;
      if (edge) edge.node.owners++;
      return edge;
    });
  }

  /** The edge to a new output slot that is like `tensor`. */
  newEdge({ shape, dtype, storage }: Tensor): Edge {
    const edge = { node: this, slot: this.outputs.length, shape, dtype, device: storage.device };
    this.outputs.push(edge);
    return edge;
  }

  /** Makes this node the history of `tensor`. */
  addOutput(tensor: Tensor): void {
    tensor.setHistory(this.newEdge(tensor));
  }

  /** Keeps the elements of an input or output. The returned function throws if they were changed or released since. */
  save(tensor: Tensor): () => Tensor {
    const saved: Saved = { value: tensor.alias(), version: tensor.storage.version, edge: tensor.edge };
    if (!this.saved) savers?.push(this);
    this.saved ??= [];
    this.saved.push(saved);
    return () => this.unpack(saved);
  }

  /** What the backend's forward kernel kept, if it is still there. */
  savedContext(): KernelContext | undefined {
    if (this.isDropped) this.recompute?.();
    return this.context;
  }

  /** Whether the node has saved values that were not released. */
  get hasSaved(): boolean {
    return this.saved !== undefined;
  }

  /** Whether the saved values wait to be computed again. */
  get isDropped(): boolean {
    return this.saved !== undefined && this.saved[0].value === undefined;
  }

  /** The op and what it has saved, as text that is equal for equal calls. */
  get signature(): string {
    const values = this.saved?.map(({ value }) => value && `${value.dtype} ${formatShape(value.shape)}`) ?? [];
    return `${this.name}(${values.join(', ')})`;
  }

  /** Frees what the node kept for backward, and leaves it ready for `refillFrom`. */
  dropSaved(): void {
    this.context?.release();
    this.context = undefined;
    if (!this.saved) return;
    for (const saved of this.saved) {
      saved.value?.dispose();
      saved.value = undefined;
    }
  }

  /** Takes what `twin`, the node of an equal call, kept for backward. */
  refillFrom(twin: Node): void {
    twin.saved?.forEach((theirs, i) => {
      Object.assign((this.saved as Saved[])[i], { value: theirs.value, version: theirs.version });
      theirs.value = undefined;
    });
    this.context = twin.context;
    twin.context = undefined;
  }

  private unpack(saved: Saved): Tensor {
    if (!saved.value) this.recompute?.();
    const { value, version, edge } = saved;
    if (!value) {
      throw new AutogradError(
        `backward: an earlier backward freed the values that ${this.name} saved. Pass { retainGraph: true } to it`,
      );
    }
    if (value.storage.version !== version) {
      throw new AutogradError(
        `backward: a ${value.dtype} tensor of shape ${formatShape(value.shape)} that ${this.name} needs was modified ` +
          `by an in-place op: it is at version ${value.storage.version}, and was saved at version ${version}`,
      );
    }
    if (!edge || !isGradEnabled()) return value;
    const connected = value.detach();
    connected.setHistory(edge);
    return connected;
  }

  /** Gives the node its own copies of the values that it saved from the storage of `target`, before a write to it. */
  rescueFrom(target: Tensor): void {
    for (const saved of this.saved ?? []) {
      if (saved.value?.storage !== target.storage) continue;
      const copy = saved.value.clone();
      copy.kept = true;
      saved.value.dispose();
      saved.value = copy;
      saved.version = copy.storage.version;
    }
  }

  /** Frees what the node kept for backward. */
  releaseSaved(): void {
    this.dropSaved();
    this.saved = undefined;
    this.recompute = undefined;
    this.onRelease?.();
  }

  /** Drops one owner. A chain of any length unwinds without recursion. */
  release(): void {
    if (--this.owners > 0) return;
    unowned.push(this);
    // An `onRelease` can release more nodes, which the loop that is running then takes.
    if (unwinding) return;
    unwinding = true;
    try {
      for (let node = unowned.pop(); node; node = unowned.pop()) {
        node.releaseSaved();
        for (const edge of node.inputs) if (edge && --edge.node.owners === 0) unowned.push(edge.node);
      }
    } finally {
      unwinding = false;
    }
  }
}

/** A handle on `tensor` and its history that no frame tracks, so its maker frees it. */
export function hold(tensor: Tensor): Tensor {
  const held = tensor.alias();
  held.setHistory(tensor.edge);
  return held;
}

/** The edge through which gradients reach the `grad` of `tensor`. */
export function leafEdge(tensor: Tensor): Edge {
  const node = new Node('accumulateGrad', []);
  node.leaf = tensor;
  return node.newEdge(tensor);
}
