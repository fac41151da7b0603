/**
 * How views appear in the graph.
 *
 * Note [Writing through a view]: a write to a view is recorded on its base, as a node that splits the base's gradient
 * into the part that was overwritten and the rest. Every view of that base then finds its own history out of date, and
 * rebuilds it as a strided window on the base's new history.
 */
import { allocate } from '../tensor/allocate.js';
import { indexDType } from '../tensor/dtype.js';
import { type Layout, span } from '../tensor/layout.js';
import { overlappingDim } from '../tensor/overlap.js';
import { track } from '../tensor/scope.js';
import { Tensor } from '../tensor/tensor.js';
import { type Edge, Node } from './graph.js';
import { isGradEnabled } from './mode.js';

/** Ties a view to its base, which is never a view itself. */
export class ViewLink {
  readonly base: Tensor;
  /** False for a view made under `noGrad`, which gradients never pass through. */
  readonly follows: boolean;
  private baseHistory: Edge | undefined;

  constructor(base: Tensor, follows: boolean) {
    this.base = base;
    this.follows = follows;
    this.baseHistory = base.history;
    base.historyUsers++;
  }

  /** Brings the history of `view` up to date with its base's. */
  refresh(view: Tensor): void {
    const { base } = this;
    if (base.storage !== view.storage) view.unlink();
    if (!view.link || base.history === this.baseHistory) return;
    this.baseHistory = base.history;
    if (!base.history || !this.follows) view.setHistory(undefined);
    else {
      const node = new Node('asStrided', [base]);
      const [whole, window] = [layoutOf(base), layoutOf(view)];
      node.backward = (grad) => [stridedGradient(grad, window, whole)];
      node.addOutput(view);
    }
  }

  /**
   * Makes `view` a base if it is all that is left of a freed one. An op that ends by reshaping a temporary then gives a
   * tensor like any other, which can be written to outside the `noGrad` that it was made in.
   */
  dissolveIfAlone(view: Tensor): void {
    if (this.base.freed === undefined || this.base.historyUsers > 1 || !view.isContiguous()) return;
    this.refresh(view);
    view.unlink();
  }
}

/** A copy of a tensor's layout that does not keep the tensor alive. */
export function layoutOf({ shape, strides, offset }: Layout): Layout {
  return { shape, strides, offset };
}

function linkedView(source: Tensor, { shape, strides, offset }: Layout): Tensor {
  const view = track(new Tensor(source.storage, source.dtype, shape, strides, offset));
  const { link } = source;
  view.link = new ViewLink(link?.base ?? source, isGradEnabled() && (link?.follows ?? true));
  return view;
}

/** A view of `source` with another layout. `derivative` turns the view's gradient into the source's. */
export function makeView(name: string, source: Tensor, layout: Layout, derivative: (grad: Tensor) => Tensor): Tensor {
  const { edge } = source;
  const view = linkedView(source, layout);
  if (edge && isGradEnabled()) {
    const node = new Node(name, [source]);
    node.backward = (grad) => [derivative(grad)];
    node.addOutput(view);
  }
  return view;
}

/** Like {@link makeView}, for many views under one node, so that the source's gradient is built only once. */
export function makeViews(
  name: string,
  source: Tensor,
  layouts: readonly Layout[],
  derivative: (grads: Tensor[]) => Tensor,
): Tensor[] {
  const { edge } = source;
  const views = layouts.map((layout) => linkedView(source, layout));
  if (edge && isGradEnabled() && views.length > 0) {
    const node = new Node(name, [source]);
    node.backwardOfMany = (grads) => [derivative(grads)];
    for (const view of views) node.addOutput(view);
  }
  return views;
}

/** Zeros that stand for a whole storage, with a function that looks at them through any of `layouts`. */
export function mirrorStorage(like: Tensor, layouts: readonly Layout[]) {
  const start = Math.min(...layouts.map((layout) => layout.offset));
  const length = Math.max(...layouts.map((layout) => layout.offset + span(layout))) - start;
  const flat = allocate('backward', like.storage.device, like.dtype, [length]).zero_();
  const through = ({ shape, strides, offset }: Layout, tensor = flat) =>
    tensor.asStrided(shape, strides, { storageOffset: offset - start });
  return { flat, through };
}

/** The gradient of a tensor laid out as `whole`, given that of any other `window` on its storage. */
export function stridedGradient(grad: Tensor, window: Layout, whole: Layout): Tensor {
  const { flat, through } = mirrorStorage(grad, [window, whole]);
  const dtype = indexDType(flat.numel());
  const positions = () => flat.newOnes(flat.shape, { dtype }).cumsum(0, { dtype }).sub_(1);
  const addInto = (layout: Layout, values: Tensor) =>
    flat.scatterAdd(0, through(layout, positions()).flatten(), values.flatten());
  const summed = mayOverlap(window) ? addInto(window, grad) : flat;
  if (summed === flat) through(window).copy_(grad);
  const result = through(whole, summed);
  // Elements of `whole` that share a place also share its gradient.
  return mayOverlap(whole) ? result.div(through(whole, addInto(whole, grad.newOnes(whole.shape)))) : result;
}

const mayOverlap = (layout: Layout) => overlappingDim(layout) !== undefined;
