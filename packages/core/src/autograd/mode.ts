/** Whether autograd is recording. */
import { callSynchronous, type Synchronous } from '../arguments.js';

let enabled = true;

/** Whether ops on tensors that require gradients are being recorded. */
export function isGradEnabled(): boolean {
  return enabled;
}

/** Runs library code with recording on or off. */
export function withGradMode<T>(mode: boolean, fn: () => T): T {
  const outer = enabled;
  enabled = mode;
  try {
    return fn();
  } finally {
    enabled = outer;
  }
}

/** Runs a synchronous `fn` without recording ops for autograd, and returns its result. */
export function noGrad<T>(fn: () => Synchronous<T>): T {
  return withGradMode(false, () => callSynchronous<T>('noGrad', fn));
}

/** Runs a synchronous `fn` with recording on, also inside {@link noGrad}, and returns its result. */
export function enableGrad<T>(fn: () => Synchronous<T>): T {
  return withGradMode(true, () => callSynchronous<T>('enableGrad', fn));
}
