/** The modes that ops run in: recording for autograd, anomaly detection and autocast. */
import { callSynchronous, checkBoolean, type Synchronous } from '../arguments.js';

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

/** Runs a synchronous `fn` with recording on or off, as `mode` says, and returns its result. */
export function setGradEnabled<T>(mode: boolean, fn: () => Synchronous<T>): T {
  return withGradMode(checkBoolean('setGradEnabled', 'the mode', mode), () => callSynchronous<T>('setGradEnabled', fn));
}

/** The same as {@link noGrad}, which already has no cost to save. Its results can be used in autograd later. */
export function inferenceMode<T>(fn: () => Synchronous<T>): T {
  return withGradMode(false, () => callSynchronous<T>('inferenceMode', fn));
}

let anomalies = false;

/** Whether anomaly detection is on. */
export function isAnomalyEnabled(): boolean {
  return anomalies;
}

export function setAnomalyEnabled(mode: boolean): void {
  anomalies = mode;
}

/** A dtype that `autocast` can compute in. */
export type AutocastDType = 'float16' | 'bfloat16';

let lowered: AutocastDType | undefined;

/** The dtype of the innermost `autocast`, or undefined where it is off. */
export function getAutocastDtype(): AutocastDType | undefined {
  return lowered;
}

/** Whether the code runs inside an `autocast` that is on. */
export function isAutocastEnabled(): boolean {
  return lowered !== undefined;
}

/** Runs library code with recording on or off, and with autocast set to `dtype` or off. */
export function withModes<T>(grad: boolean, dtype: AutocastDType | undefined, fn: () => T): T {
  const outerGrad = enabled;
  const outerDType = lowered;
  enabled = grad;
  lowered = dtype;
  try {
    return fn();
  } finally {
    enabled = outerGrad;
    lowered = outerDType;
  }
}
