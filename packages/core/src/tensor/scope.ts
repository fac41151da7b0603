/** Frames that free the tensors made inside them: the user's `scope`, and the library's own `temporaries`. */
import { callSynchronous, type Synchronous } from '../arguments.js';
import { elementSize } from './dtype.js';
import { checkTensor, Tensor } from './tensor.js';

/**
 * A scope holds its tensors, so one that wraps a whole training loop would grow without end. Past this many bytes it
 * lets go of the oldest, which the backend's safety net then reclaims.
 */
const SCOPE_BUDGET = 2 ** 28;
const HANDLE_BYTES = 1024;

const FREED_BY_SCOPE = 'at the end of its scope. Return it from the scope, or pass it to torch.keep()';

const weigh = (tensor: Tensor) =>
  HANDLE_BYTES + Math.min(tensor.numel(), tensor.storage.length) * elementSize(tensor.dtype);

class Frame {
  tensors: Tensor[] = [];
  /** Objects whose tensors outlive the frame. */
  roots: Set<object> | undefined = undefined;
  bytes = 0;
  readonly parent: Frame | undefined;
  readonly isScope: boolean;

  constructor(parent: Frame | undefined, isScope: boolean) {
    this.parent = parent;
    this.isScope = isScope;
  }

  add(tensor: Tensor): void {
    if (this.isScope) {
      if (this.bytes > SCOPE_BUDGET) this.trim();
      this.bytes += weigh(tensor);
    }
    this.tensors.push(tensor);
  }

  private trim(): void {
    const live = this.tensors.filter((tensor) => tensor.freed === undefined && !tensor.kept);
    this.bytes = live.reduce((sum, tensor) => sum + weigh(tensor), 0);
    let dropped = 0;
    while (this.bytes > SCOPE_BUDGET / 2) this.bytes -= weigh(live[dropped++]);
    this.tensors = live.slice(dropped);
  }
}

let current: Frame | undefined;
let lastMark = 0;

/** Gives a new tensor to the innermost frame, if there is one. */
export function track(tensor: Tensor): Tensor {
  current?.add(tensor);
  return tensor;
}

/** Makes the tensors reachable from `root` when the open scopes end outlive them. Modules call it for their fields. */
export function protect(root: object): void {
  if (!current) return;
  current.roots ??= new Set();
  current.roots.add(root);
}

function markReachable(pending: unknown[], mark: number): void {
  let seen: Set<object> | undefined;
  while (pending.length > 0) {
    const value = pending.pop();
    if (value instanceof Tensor) value.mark = mark;
    else if (typeof value === 'object' && value !== null && !ArrayBuffer.isView(value) && !seen?.has(value)) {
      seen ??= new Set();
      seen.add(value);
      if (value instanceof Map) for (const [key, item] of value) pending.push(key, item);
      else if (value instanceof Set || Array.isArray(value)) for (const item of value) pending.push(item);
      // Descriptors, so that no getter runs.
      else for (const key of Reflect.ownKeys(value)) pending.push(Reflect.getOwnPropertyDescriptor(value, key)?.value);
    }
  }
}

function close(frame: Frame, result: unknown, reason: string): void {
  current = frame.parent;
  const mark = ++lastMark;
  if (result instanceof Tensor) result.mark = mark;
  else if (Array.isArray(result) && !frame.isScope) {
    for (const item of result) {
      if (item instanceof Tensor) item.mark = mark;
      else if (typeof item === 'object') markReachable([item], mark);
    }
  } else if (typeof result === 'object') markReachable([result], mark);
  if (frame.roots) {
    markReachable([...frame.roots], mark);
    for (const root of frame.roots) protect(root);
  }
  for (const tensor of frame.tensors) {
    if (tensor.kept) continue;
    if (tensor.mark === mark) current?.add(tensor);
    else tensor.free(reason);
  }
  if (result instanceof Tensor) result.link?.dissolveIfAlone(result);
}

function within<T>(isScope: boolean, fn: () => T, reason = FREED_BY_SCOPE): T {
  const frame = new Frame(current, isScope);
  current = frame;
  let result: T | undefined;
  try {
    result = fn();
    return result;
  } finally {
    close(frame, result, reason);
  }
}

/**
 * Runs library code and frees every tensor that it made and did not return. The result is a tensor, or any arrays
 * and objects that hold them.
 */
export function temporaries<T>(fn: () => T): T {
  return within(false, fn);
}

/**
 * Runs `fn` and then frees the tensors that it made. This is optional, and faster than leaving them to be collected.
 *
 * These survive, with their autograd graphs: what `fn` returns (also inside arrays, Maps, Sets and objects), what it
 * passes to {@link keep}, parameters, buffers, gradients, optimizer state, and tensors in the public fields of modules.
 * Using any other throws a `FreedError`. `fn` must be synchronous.
 */
export function scope<T>(fn: () => Synchronous<T>): T {
  return within(true, () => callSynchronous<T>('scope', fn));
}

/** A {@link scope} that the library opens around a user's function. `reason` says when a tensor was freed. */
export function scopeFor<T>(reason: string, fn: () => T): T {
  return within(true, fn, reason);
}

/** Calls back into the user's code from the library's. What it makes goes to the user's scope, if one is open. */
export function asUser<T>(fn: () => T): T {
  const library = current;
  while (current && !current.isScope) current = current.parent;
  try {
    return fn();
  } finally {
    current = library;
  }
}

/** Lets `tensor` outlive every open {@link scope}, and returns it. */
export function keep<T extends Tensor>(tensor: T): T {
  checkTensor('keep', 'the argument', tensor).kept = true;
  return tensor;
}
