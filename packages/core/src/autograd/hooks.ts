/** What users can attach to a tensor's gradient: hooks, and `retainGrad`. */
import { checkFunction } from '../arguments.js';
import { AutogradError } from '../errors.js';
import { formatShape } from '../tensor/layout.js';
import { asUser, track } from '../tensor/scope.js';
import { checkTensor, isLike, Tensor } from '../tensor/tensor.js';
import { type Edge, hold } from './graph.js';

/** What registering a hook returns. */
export interface HookHandle {
  /** Stops the hook from running. Calling it again does nothing. */
  remove(): void;
}

/** Sees a gradient, and can return a tensor to take its place. Any other result is ignored. */
export type GradientHook = (grad: Tensor) => unknown;

type Hook = { readonly run: GradientHook; readonly slot: number };

/** The hooks of a node, or of a tensor. The lists are replaced and never changed, so a hook can remove itself. */
export class Observers {
  onGradient: readonly Hook[] = [];
  onAccumulated: readonly Hook[] = [];
  /** On a node, the outputs that keep their gradients. On a tensor, itself if it does. */
  retained: readonly Tensor[] = [];
}

function observersOf(owner: { observers: Observers | undefined }): Observers {
  owner.observers ??= new Observers();
  return owner.observers;
}

function edgeToObserve(caller: string, tensor: Tensor): Edge {
  const { edge } = checkTensor(caller, 'the tensor', tensor);
  if (edge) return edge;
  throw new AutogradError(`${caller}: the tensor does not require gradients`);
}

/** Adds a hook. A leaf holds its own, since its node is replaced when it is moved or frozen. */
export function addHook(
  caller: string,
  tensor: Tensor,
  when: 'onGradient' | 'onAccumulated',
  run: GradientHook,
): HookHandle {
  const { node, slot } = edgeToObserve(caller, tensor);
  checkFunction(caller, run);
  if (when === 'onAccumulated' && !node.leaf) throw new AutogradError(`${caller}: the tensor must be a leaf`);
  const observers = observersOf(node.leaf ?? node);
  const hook = { run, slot };
  observers[when] = [...observers[when], hook];
  return {
    remove() {
      observers[when] = observers[when].filter((other) => other !== hook);
    },
  };
}

/** Has the current history of `tensor` fill its `grad`. An in-place op calls this again for the new history. */
export function retainGradient(tensor: Tensor, { node }: Edge = edgeToObserve('retainGrad', tensor)): void {
  if (node.leaf) return;
  observersOf(tensor).retained = [tensor];
  const observers = observersOf(node);
  if (!observers.retained.includes(tensor)) observers.retained = [...observers.retained, tensor];
}

/** A handle on `tensor` and its history that belongs to the user, like any tensor that their own code made. */
export const lend = (tensor: Tensor): Tensor => track(hold(tensor));

const summary = ({ dtype, shape, device }: Tensor) => `${dtype} ${formatShape(shape)} on '${device}'`;

/** Passes a node's gradients through its hooks, and replaces them in `grads`. */
export function runGradientHooks({ onGradient }: Observers, grads: (Tensor | undefined)[]): void {
  for (const { run, slot } of onGradient) {
    const grad = grads[slot];
    const result = grad && asUser(() => run(lend(grad)));
    if (!grad || !(result instanceof Tensor)) continue;
    checkTensor('backward', 'the result of a hook', result);
    if (!isLike(result, grad)) {
      throw new AutogradError(`backward: a hook was given ${summary(grad)}, and returned ${summary(result)}`);
    }
    grads[slot] = track(hold(result));
  }
}
