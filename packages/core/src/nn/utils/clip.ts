/** Gradient clipping. It works in place, unseen by autograd, and reads nothing on the host. */
import { checkBoolean, checkNumber, checkOptions } from '../../arguments.js';
import { withGradMode } from '../../autograd/mode.js';
import { ArgumentError, AutogradError } from '../../errors.js';
import { checkNone } from '../../ops/check-range.js';
import { zeros } from '../../ops/creation.js';
import { stack } from '../../ops/join.js';
import { widen } from '../../ops/nn/floats.js';
import { PointwiseOp } from '../../ops/pointwise/op.js';
import { promoteTypes } from '../../tensor/dtype.js';
import { temporaries } from '../../tensor/scope.js';
import type { Tensor } from '../../tensor/tensor.js';
import { gradientOf, listTensors, type Tensors } from './tensors.js';

/** Options of {@link clipGradNorm_}. */
export interface ClipGradNormOptions {
  /** The order of the norm, which can be `Infinity`. Defaults to 2. */
  normType?: number;
  /** Whether a norm that is NaN or infinite throws. On WebGPU a later read does. Defaults to false. */
  errorIfNonfinite?: boolean;
}

const SHRINKAGE = /* @__PURE__ */ new PointwiseOp({
  name: 'clip_factor',
  takes: 'onlyFloat',
  expression: (norm, limit) => limit.div(norm.add(1e-6)).min(1),
});

/** The gradients that exist, each once. */
function gradientsOf(caller: string, parameters: Tensors): Tensor[] {
  const gradients = new Set(listTensors(caller, parameters).map(gradientOf));
  return [...gradients].filter((grad) => grad !== undefined);
}

function checkLimit(caller: string, name: string, limit: number): void {
  if (checkNumber(caller, name, limit) < 0)
    throw new ArgumentError(`${caller}: ${name} must be at least 0, got ${limit}`);
}

/**
 * Scales the gradients so that their norm, as one vector, is at most `maxNorm`. Gives the norm that they had, as a 0-d
 * tensor. Parameters with no gradient are left out.
 */
export function clipGradNorm_(parameters: Tensors, maxNorm: number, options?: ClipGradNormOptions): Tensor {
  const caller = 'clipGradNorm_';
  const { normType = 2, errorIfNonfinite = false } = checkOptions(caller, options, ['normType', 'errorIfNonfinite']);
  checkLimit(caller, 'maxNorm', maxNorm);
  checkNumber(caller, 'normType', normType);
  checkBoolean(caller, 'errorIfNonfinite', errorIfNonfinite);
  const gradients = gradientsOf(caller, parameters).filter((grad) => grad.numel() > 0);
  if (gradients.length === 0) return zeros([]);
  const clip = () => {
    const { device } = gradients[0];
    // In 16 bits a large norm would overflow, and zero every gradient.
    const norms = gradients.map((grad) => temporaries(() => widen(grad).norm(normType).to({ device })));
    let total = stack(norms).norm(normType);
    if (errorIfNonfinite) {
      const fault = () => new AutogradError(`${caller}: the norm of order ${normType} of the gradients is not finite`);
      total = total.add(checkNone(total.isfinite().logicalNot(), fault));
    }
    const factor = SHRINKAGE.apply([total, maxNorm]);
    for (const grad of gradients) grad.mul_(factor.to({ device: grad.device }));
    return total.to(gradients.map(({ dtype }) => dtype).reduce((a, b) => promoteTypes(a, b)));
  };
  return withGradMode(false, () => temporaries(clip));
}

/** Clamps each element of the gradients to `[-clipValue, clipValue]`. */
export function clipGradValue_(parameters: Tensors, clipValue: number): void {
  checkLimit('clipGradValue_', 'clipValue', clipValue);
  const gradients = gradientsOf('clipGradValue_', parameters);
  withGradMode(false, () => {
    for (const grad of gradients) grad.clamp_({ min: -clipValue, max: clipValue });
  });
}
