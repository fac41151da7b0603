/** In-place writes: when they are allowed, and how they change history. See Note [Writing through a view]. */
import { runCopy } from '../backend/map.js';
import { ArgumentError, AutogradError } from '../errors.js';
import { isFloating } from '../tensor/dtype.js';
import { isExpanded } from '../tensor/layout.js';
import type { Tensor } from '../tensor/tensor.js';
import { Node } from './graph.js';
import { isGradEnabled } from './mode.js';
import { layoutOf, mirrorStorage } from './views.js';

/** Throws if `target` cannot be written in place. `recorded` tells whether autograd will record the write. */
export function checkWritable(caller: string, target: Tensor, recorded: boolean): void {
  if (isExpanded(target)) {
    throw new ArgumentError(`${caller}: several elements of the target share one memory location. clone() it first`);
  }
  target.link?.refresh(target);
  const base = target.link?.base ?? target;
  if (target.link?.follows === false && (recorded || (base.history && isGradEnabled()))) {
    throw new AutogradError(
      `${caller}: a view made inside noGrad cannot be modified outside it. Do both inside noGrad`,
    );
  }
  if (recorded && base.history?.node.leaf) {
    const what = base === target ? 'a leaf' : 'a view of a leaf';
    throw new AutogradError(
      `${caller}: ${what} that requires gradients cannot be modified in place. Do it inside noGrad`,
    );
  }
}

/** Records that the elements of `target` now come from `source`, or from constants. */
export function recordWrite(caller: string, target: Tensor, source: Tensor | undefined): void {
  const base = target.link?.base ?? target;
  const node = new Node(caller, [base, source]);
  const [needsBase, needsSource] = node.inputs;
  if (base === target) node.backward = (grad) => [needsBase && grad.newZeros(grad.shape), grad];
  else {
    const [whole, window] = [layoutOf(base), layoutOf(target)];
    node.backward = (grad) => {
      const { through } = mirrorStorage(grad, [window, whole]);
      through(whole).copy_(grad);
      const written = needsSource && through(window).clone();
      through(window).zero_();
      return [through(whole), written];
    };
  }
  node.addOutput(base);
}

/** Has `write` replace every element of `target`, with constants or with those of `source`, and returns `target`. */
export function overwrite(caller: string, target: Tensor, write: () => void, source?: Tensor): Tensor {
  const recorded = isGradEnabled() && isFloating(target.dtype) && (target.edge ?? source?.edge) !== undefined;
  checkWritable(caller, target, recorded);
  write();
  if (recorded) recordWrite(caller, target, source);
  target.storage.version++;
  return target;
}

/** Stores a new tensor, which broadcasts, as the result of an in-place op on `target`. */
export function assign(caller: string, target: Tensor, result: Tensor): Tensor {
  return overwrite(caller, target, () => runCopy(result, target), result);
}
