import { checkBoolean, checkOptions } from '../../arguments.js';
import type { Tensor } from '../../tensor/tensor.js';

/** Options of `zeroGrad`. */
export interface ZeroGradOptions {
  /** Whether gradients become undefined, which is the default. If false, those that exist are filled with zeros. */
  setToNone?: boolean;
}

/** Resets the gradients of `parameters`, for modules and optimizers alike. */
export function resetGradients(parameters: Iterable<Tensor>, options: ZeroGradOptions | undefined): void {
  const { setToNone = true } = checkOptions('zeroGrad', options, ['setToNone']);
  checkBoolean('zeroGrad', 'setToNone', setToNone);
  for (const parameter of parameters) {
    const { gradient } = parameter;
    if (!gradient) continue;
    if (setToNone || gradient.isDisposed) parameter.replaceGradient(undefined);
    else if (gradient.requiresGrad) parameter.replaceGradient(gradient.newZeros(gradient.shape));
    else gradient.zero_();
  }
}
