/** Backward passes, hooks and checkpointing. A row that calls `backward` makes its own leaves. */
import type { Tensor } from '@sconce/core';
import { FULL, type Row, row, withOptions } from '../case/case.js';
import { any, indices, longs } from '../case/inputs.js';
import { torch } from '../case/program.js';

const F = torch.nn.functional;
const { checkpoint, checkpointSequential } = torch.utils;
const leaf = (x: Tensor) => x.clone().requiresGrad_();

/** A `grad` that was read is its reader's to free. */
function takeOut(grad: Tensor | undefined): Tensor | undefined {
  const copy = grad?.clone();
  grad?.dispose();
  return copy;
}

/** A row whose `body` runs backward on leaves like two vectors, and gives gradients. */
const pass = (body: (a: Tensor, b: Tensor) => (Tensor | undefined)[]) =>
  row([any(3), any(3)], (a, b) => torch.scope(() => body(leaf(a), leaf(b)).map(takeOut)), { gradients: false });

const passes = [
  pass((a, b) => {
    const loss = a.mul(b).sin().sum();
    loss.backward({ retainGraph: true });
    loss.backward({ inputs: [b] });
    return [a.grad, b.grad];
  }),
  pass((a, b) => {
    const middle = a.mul(b);
    middle
      .sin()
      .sum()
      .backward({ inputs: [middle] });
    return [middle.grad];
  }),
  pass((a, b) => {
    torch.autograd.backward([a.mul(b), a.exp()], { gradTensors: [b.detach(), a.detach()] });
    return [a.grad, b.grad];
  }),
  pass((a, b) => {
    const middle = a.mul(b);
    middle.retainGrad();
    middle.registerHook((grad) => grad.mul(3));
    middle.sin().sum().backward({ retainGraph: true });
    middle.exp().sum().backward();
    return [middle.grad, a.grad];
  }),
  pass((a, b) => {
    const middle = a.mul(b);
    middle.retainGrad();
    middle.registerHook((grad) => grad.neg());
    middle.mul_(2).sin().sum().backward();
    return [middle.grad, a.grad];
  }),
  pass((a, b) => {
    a.registerHook((grad) => grad.tanh());
    b.registerHook((grad) => grad.neg()).remove();
    const found = torch.autograd.grad([a.mul(b).add(a).sum()], [a, b]);
    return [found[0], found[1]];
  }),
  pass((a, b) => {
    const found = torch.autograd.grad([a.sin().sum()], [a, b], { materializeGrads: true });
    return [found[0], found[1]];
  }),
];

const cuts = [
  row([any(3)], (x) => x.sin().detach_().mul(x), { order: 0 }),
  row([any(3)], (x) => torch.inferenceMode(() => x.sin()).mul(x), { order: 0 }),
  row([any(3)], (x) => torch.setGradEnabled(false, () => [x.sin(), torch.setGradEnabled(true, () => x.cos())])),
];

const checkpoints = [
  row([any(3, 4), any(4, 4)], (x, w) => checkpoint((y: Tensor) => y.matmul(w).tanh().matmul(w).softmax(1), x.sin()), {
    dtypes: FULL,
  }),
  row([any(3), any(3)], (x, w) =>
    checkpoint((y: Tensor) => checkpoint((z: Tensor) => z.mul(w).sigmoid_(), y.cos()).mul(y), x),
  ),
  row([any(3, 4), indices(4, 3)], (x, target) => checkpoint(() => F.nllLoss(x.logSoftmax(1), target))),
  // CTC's kernels keep a context for backward.
  row(
    [any(6, 1, 3), longs([[1, 2]])],
    (x, targets) => checkpoint(() => F.ctcLoss(x.logSoftmax(2), targets, [6], [2])),
    { order: 1 },
  ),
  row([any(3)], (x) =>
    checkpointSequential([(y: Tensor) => y.sin(), (y: Tensor) => y.exp(), (y: Tensor) => y.tanh()], 2, x),
  ),
];

export const autograd: Row[] = withOptions({ variants: [] }, [...passes, ...cuts, ...checkpoints]);
