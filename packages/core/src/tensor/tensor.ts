/** The Tensor handle: a layout over a storage, and a place in the autograd graph. `ops/methods.ts` adds the ops. */
import { checkBoolean, describe } from '../arguments.js';
import { type Edge, leafEdge } from '../autograd/graph.js';
import { addHook, type GradientHook, type HookHandle, type Observers, retainGradient } from '../autograd/hooks.js';
import type { ViewLink } from '../autograd/views.js';
import { ArgumentError, AutogradError, DeviceError, DTypeError, FreedError, ShapeError } from '../errors.js';
import { type DType, elementSize, isFloating } from './dtype.js';
import type { NestedNumbers } from './host.js';
import { checkDim, formatShape, isContiguous, numel, type Shape, sameShape } from './layout.js';
import type { Storage } from './storage.js';

// Where the runtime has no `using`, compilers that lower it look for this registered symbol.
const DISPOSE: typeof Symbol.dispose = Symbol.dispose ?? Symbol.for('Symbol.dispose');

/** A strided, n-dimensional array on a device. Make one with `torch.tensor`, `torch.zeros`, `torch.randn` and so on. */
export class Tensor {
  /** The size of each dimension. */
  readonly shape: Shape;
  /** The type of the elements. */
  readonly dtype: DType;
  /** @internal */
  readonly strides: readonly number[];
  /** @internal */
  readonly offset: number;
  /** @internal */
  readonly storage: Storage;
  /** @internal Why the tensor can no longer be used. */
  freed: string | undefined = undefined;
  /** @internal Whether scopes leave the tensor alone. */
  kept = false;
  /** @internal The last closing scope that found the tensor reachable. */
  mark = 0;
  /** @internal Set on a view: the tensor whose history it follows. */
  link: ViewLink | undefined = undefined;
  /** @internal Where gradients of this tensor flow. It can be out of date on a view; `edge` is not. */
  history: Edge | undefined = undefined;
  /** @internal The tensor itself and its live views, which all need `history`. */
  historyUsers = 1;
  /** @internal The gradient. Reading it here, and not through `grad`, lets the library free it when it is replaced. */
  gradient: Tensor | undefined = undefined;
  /** @internal Whether the user may hold `gradient`. */
  gradientShared = false;
  /** @internal The hooks of a leaf, or that `retainGrad` was called. */
  observers: Observers | undefined = undefined;

  /** @internal */
  constructor(storage: Storage, dtype: DType, shape: Shape, strides: readonly number[], offset: number) {
    if (typeof dtype !== 'string') throw new ArgumentError('Tensor: make tensors with torch.tensor(data)');
    this.shape = shape;
    this.dtype = dtype;
    this.strides = strides;
    this.offset = offset;
    this.storage = storage;
    storage.owners++;
  }

  /** @internal With the layout and dtype, this makes a tensor a backend's `View`. */
  get buffer(): unknown {
    return this.storage.buffer;
  }

  /** @internal Where gradients of this tensor flow, if it requires them. */
  get edge(): Edge | undefined {
    this.link?.refresh(this);
    return this.history;
  }

  /** The name of the device that holds the elements, such as `'cpu'`. */
  get device(): string {
    return this.storage.device.name;
  }

  /** The number of dimensions. */
  get ndim(): number {
    return this.shape.length;
  }

  /** Whether autograd records the ops on this tensor. */
  get requiresGrad(): boolean {
    return this.edge !== undefined;
  }

  set requiresGrad(flag: boolean) {
    this.requiresGrad_(flag);
  }

  /** Whether the tensor was not computed by a recorded op. Only leaves get a `grad`, unless you call `retainGrad`. */
  get isLeaf(): boolean {
    return this.gradFn === undefined;
  }

  /** The recorded op that computed this tensor, if any. */
  get gradFn(): { readonly name: string } | undefined {
    const node = this.edge?.node;
    return node?.leaf ? undefined : node;
  }

  /** The gradient that `backward` has accumulated. An assigned one must match in shape, dtype and device. */
  get grad(): Tensor | undefined {
    this.gradientShared = true;
    return this.gradient;
  }

  set grad(value: Tensor | null | undefined) {
    if (value === this.gradient) return;
    if (value !== undefined && value !== null) checkGradient(this, value);
    this.replaceGradient(value ?? undefined);
    this.gradientShared = true;
  }

  /** Whether `retainGrad` makes backward fill the `grad` of this computed tensor. */
  get retainsGrad(): boolean {
    return (this.observers?.retained.length ?? 0) > 0;
  }

  /** The same as `detach()`. Assigning points a leaf at the elements of another tensor, with no copy and no record. */
  get data(): Tensor {
    return this.detach();
  }

  set data(source: Tensor) {
    checkTensor('data', 'the value', source);
    if (!checkTensor('data', 'the tensor', this).isLeaf)
      throw new AutogradError('data: only a leaf can be assigned to');
    if (this.requiresGrad && !isFloating(source.dtype))
      throw new DTypeError(`data: a tensor that requires gradients must stay floating-point, got ${source.dtype}`);
    if (!isLike(this, source)) this.replaceGradient(undefined);
    this.setData(source);
  }

  /** Whether the tensor was freed, by `dispose()` or at the end of a `scope`. */
  get isDisposed(): boolean {
    return this.freed !== undefined;
  }

  /** The number of dimensions. */
  dim(): number {
    return this.shape.length;
  }

  /** The number of elements. */
  numel(): number {
    return numel(this.shape);
  }

  /** The shape, or the size of one dimension. */
  size(): number[];
  size(dim: number): number;
  size(dim?: number): number | number[] {
    return pick('size', this.shape, dim);
  }

  /** The steps in storage, in elements, along every dimension or along one. */
  stride(): number[];
  stride(dim: number): number;
  stride(dim?: number): number | number[] {
    return pick('stride', this.strides, dim);
  }

  /** The position of the first element in its storage. */
  storageOffset(): number {
    return this.offset;
  }

  /** Bytes in one element. */
  elementSize(): number {
    return elementSize(this.dtype);
  }

  /** Whether the elements lie in row-major order with no gaps. */
  isContiguous(): boolean {
    return isContiguous(this);
  }

  /** Whether the dtype is a floating-point one. */
  isFloatingPoint(): boolean {
    return isFloating(this.dtype);
  }

  /** Sets whether autograd records ops on this leaf. Only floating-point tensors can require gradients. */
  requiresGrad_(flag = true): this {
    checkTensor('requiresGrad_', 'the tensor', this);
    if (checkBoolean('requiresGrad_', 'the flag', flag) === this.requiresGrad) return this;
    if (!this.isLeaf) throw new AutogradError('requiresGrad_: only a leaf can stop requiring gradients. Use detach()');
    if (!isFloating(this.dtype)) {
      throw new DTypeError(`requiresGrad_: only floating-point tensors can require gradients, got ${this.dtype}`);
    }
    this.unlink();
    this.setHistory(flag ? leafEdge(this) : undefined);
    return this;
  }

  /** Cuts this tensor off from the graph that computed it, and makes it a leaf. A view throws; use `detach()`. */
  detach_(): this {
    checkTensor('detach_', 'the tensor', this).link?.dissolveIfAlone(this);
    if (this.link) throw new AutogradError('detach_: a view cannot be detached in place. Use detach()');
    if (this.observers) this.observers.retained = [];
    this.setHistory(undefined);
    return this;
  }

  /** Makes backward fill the `grad` of this tensor although it is not a leaf. Throws if it requires no gradients. */
  retainGrad(): void {
    retainGradient(this);
  }

  /**
   * Calls `hook` with the gradient of this tensor each time that one is computed. If it returns a tensor, of the same
   * shape, dtype and device, that becomes the gradient. It must not modify its argument.
   */
  registerHook(hook: GradientHook): HookHandle {
    return addHook('registerHook', this, 'onGradient', hook);
  }

  /** Calls `hook` with this leaf each time that backward has added to its `grad`. */
  registerPostAccumulateGradHook(hook: (leaf: Tensor) => unknown): HookHandle {
    return addHook('registerPostAccumulateGradHook', this, 'onAccumulated', hook);
  }

  /** What `JSON.stringify` writes: the same as `tolist()`, so elsewhere than on a synchronous device use `read()`. */
  toJSON(): NestedNumbers {
    return this.tolist();
  }

  /** Frees the tensor now. Its views, and values saved for backward, stay valid. Calling it is never required. */
  dispose(): void {
    this.free('by dispose()');
  }

  /** Frees the tensor at the end of a `using` block. */
  [DISPOSE](): void {
    this.free('at the end of its `using` block');
  }

  /** Throws where JS would turn a tensor into a number, as in `a + b`. Template strings print it. */
  [Symbol.toPrimitive](hint: string): string {
    if (hint === 'string') return this.toString();
    throw new ArgumentError('A tensor is not a number. Use its methods, such as a.add(b), or read it with item()');
  }

  /** @internal A second handle on the same elements, with no history. No scope tracks it, so its maker frees it. */
  alias(): Tensor {
    return new Tensor(this.storage, this.dtype, this.shape, this.strides, this.offset);
  }

  /** @internal */
  free(reason: string): void {
    if (this.freed !== undefined) return;
    this.freed = reason;
    this.storage.release();
    if (this.gradient) this.replaceGradient(undefined);
    this.unlink();
    this.dropHistoryUser();
  }

  /** @internal */
  dropHistoryUser(): void {
    if (--this.historyUsers === 0) this.setHistory(undefined);
  }

  /** @internal Makes a view a base in its own right. It still shares the storage. */
  unlink(): void {
    this.link?.base.dropHistoryUser();
    this.link = undefined;
  }

  /** @internal */
  setHistory(edge: Edge | undefined): void {
    if (edge) edge.node.owners++;
    this.history?.node.release();
    this.history = edge;
    if (this.observers?.retained.length && edge) retainGradient(this, edge);
  }

  /** @internal Takes ownership of `gradient`, and frees the old one unless the user may hold it. */
  replaceGradient(gradient: Tensor | undefined): void {
    if (!this.gradientShared) this.gradient?.free('when its gradient was reset');
    if (gradient) gradient.kept = true;
    this.gradient = gradient;
    this.gradientShared = false;
  }

  /** @internal Points this leaf at the elements of `source`, as `Module.to` needs. The gradient is left as it is. */
  setData(source: Tensor): void {
    const { storage, dtype, shape, strides, offset } = source;
    const needsEdge = this.requiresGrad && !isLike(this, source);
    storage.owners++;
    this.storage.release();
    this.unlink();
    Object.assign(this, { storage, dtype, shape, strides, offset });
    if (needsEdge) this.setHistory(leafEdge(this));
  }
}

/** Whether two tensors have one shape, dtype and device. */
export function isLike(a: Tensor, b: Tensor): boolean {
  return a.dtype === b.dtype && a.storage.device === b.storage.device && sameShape(a.shape, b.shape);
}

function pick(caller: string, values: readonly number[], dim: number | undefined): number | number[] {
  if (dim === undefined) return values.slice();
  if (values.length === 0) throw new ShapeError(`${caller}: a 0-d tensor has no dim ${describe(dim)}`);
  return values[checkDim(caller, dim, values.length)];
}

function checkGradient(owner: Tensor, gradient: Tensor): void {
  checkTensor('grad', 'the gradient', gradient);
  if (gradient === owner) throw new AutogradError('grad: a tensor cannot be its own gradient');
  if (!sameShape(gradient.shape, owner.shape)) {
    throw new ShapeError(`grad: expected shape ${formatShape(owner.shape)}, got ${formatShape(gradient.shape)}`);
  }
  if (gradient.dtype !== owner.dtype) throw new DTypeError(`grad: expected ${owner.dtype}, got ${gradient.dtype}`);
  checkSameDevice('grad', owner, gradient);
}

let watcher: ((tensor: Tensor) => void) | undefined;

/** Has `next` see every tensor that an op is given, until it is replaced. Returns the watcher that it replaces. */
export function watchTensors(next: typeof watcher): typeof watcher {
  const previous = watcher;
  watcher = next;
  return previous;
}

/** Returns `value` if it is a tensor that has not been freed. `name` is what the error calls the argument. */
export function checkTensor(caller: string, name: string, value: unknown): Tensor {
  if (!(value instanceof Tensor))
    throw new ArgumentError(`${caller}: ${name} must be a tensor, got ${describe(value)}`);
  if (value.freed !== undefined) throw new FreedError(`${caller}: ${name} was freed ${value.freed}`);
  watcher?.(value);
  return value;
}

/** Throws unless both tensors are on one device. */
export function checkSameDevice(caller: string, a: Tensor, b: Tensor): void {
  if (a.storage.device === b.storage.device) return;
  const found = a.device === b.device ? `two backends registered as '${a.device}'` : `'${a.device}' and '${b.device}'`;
  throw new DeviceError(`${caller}: expected tensors on one device, got ${found}. Move them with to(device)`);
}
