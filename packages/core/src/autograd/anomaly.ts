/** Anomaly detection: finds the op whose backward first gives NaN, and shows where that op was called. */
import { callSynchronous, checkBoolean, type Synchronous } from '../arguments.js';
import { AutogradError } from '../errors.js';
import { checkNone } from '../ops/check-range.js';
import type { Tensor } from '../tensor/tensor.js';
import type { Node } from './graph.js';
import { isAnomalyEnabled, setAnomalyEnabled } from './mode.js';

/**
 * Turns anomaly detection on or off. While it is on, each op remembers where it was called, and backward throws an
 * `AutogradError` that names the first op to give a NaN gradient. On a device that cannot read synchronously, reading
 * the gradients rejects with it. It makes every op much slower.
 */
export function setDetectAnomaly(mode: boolean): void {
  setAnomalyEnabled(checkBoolean('setDetectAnomaly', 'the mode', mode));
}

/** Runs a synchronous `fn`, forward and backward, with {@link setDetectAnomaly} on, and returns its result. */
export function detectAnomaly<T>(fn: () => Synchronous<T>): T {
  const outer = isAnomalyEnabled();
  setAnomalyEnabled(true);
  try {
    return callSynchronous<T>('detectAnomaly', fn);
  } finally {
    setAnomalyEnabled(outer);
  }
}

function whereCalled({ name, origin }: Node): string {
  if (origin === undefined) return `Run the forward pass with anomaly detection too, to see where ${name} was called`;
  return `${name} was called from:\n${origin}`;
}

/** Returns the gradient that `node` gave for one of its inputs, checked for NaN with no read on the host. */
export function checkedGradient(node: Node, input: number, grad: Tensor): Tensor {
  const fault = () =>
    new AutogradError(`backward: ${node.name} gave NaN in the gradient of its input ${input}. ${whereCalled(node)}`);
  return grad.sub(checkNone(grad.ne(grad).any(), fault));
}

/** Adds to an error from the backward of `node` where its op was called. */
export function explainFailure(node: Node, error: unknown): void {
  if (!(error instanceof Error) || node.origin === undefined || error.message.includes(' was called from:')) return;
  const { message, stack } = error;
  const longer = `${message}. ${whereCalled(node)}`;
  Reflect.set(error, 'message', longer);
  Reflect.set(
    error,
    'stack',
    stack?.replace(message, () => longer),
  );
}
