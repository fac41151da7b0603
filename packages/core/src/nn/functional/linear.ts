import { ShapeError } from '../../errors.js';
import { addmm, matmul } from '../../ops/matmul.js';
import { checkSameDType } from '../../ops/nn/floats.js';
import { broadcastsTo, formatShape, numel } from '../../tensor/layout.js';
import { temporaries } from '../../tensor/scope.js';
import { checkSameDevice, checkTensor, Tensor } from '../../tensor/tensor.js';
import { type FunctionalOptions, readOptions } from './options.js';

/** Options of {@link linear}. */
export interface LinearFuncOptions {
  /** Added to the result, to which it must broadcast. Usually `[out]`. Defaults to none. */
  bias?: Tensor | null;
}

function checkParameter(name: string, parameter: Tensor, input: Tensor): void {
  checkSameDevice('linear', input, checkTensor('linear', name, parameter));
  checkSameDType('linear', name, parameter, input);
}

function checkOperands(input: Tensor, weight: Tensor, bias: Tensor | undefined): void {
  checkParameter('weight', weight, checkTensor('linear', 'the input', input));
  if (weight.ndim !== 1 && weight.ndim !== 2) {
    throw new ShapeError(`linear: weight must have shape [out, in] or [in], got ${formatShape(weight.shape)}`);
  }
  const features = weight.shape[weight.ndim - 1];
  if (input.shape[input.ndim - 1] !== features) {
    throw new ShapeError(
      `linear: a weight of shape ${formatShape(weight.shape)} needs an input of shape [..., ${features}], got ${formatShape(input.shape)}`,
    );
  }
  if (bias === undefined) return;
  checkParameter('bias', bias, input);
  if (bias.ndim === 1 && weight.ndim === 2 && bias.shape[0] === weight.shape[0]) return;
  const shape = [...input.shape.slice(0, -1), ...weight.shape.slice(0, -1)];
  if (broadcastsTo(bias.shape, input.ndim === 1 && weight.ndim === 2 ? [1, ...shape] : shape)) return;
  throw new ShapeError(
    `linear: a bias of shape ${formatShape(bias.shape)} does not broadcast to the result's ${formatShape(shape)}`,
  );
}

/**
 * `input @ weight.T + bias`: turns `[..., in]` into `[..., out]` with an `[out, in]` weight, or into `[...]` with an
 * `[in]` one. The bias can take the place of the options. All operands must have one dtype.
 */
export function linear(
  input: Tensor,
  weight: Tensor,
  options?: FunctionalOptions<LinearFuncOptions> | Tensor | null,
): Tensor {
  const bias =
    options instanceof Tensor ? options : (readOptions('linear', options ?? undefined, ['bias']).bias ?? undefined);
  checkOperands(input, weight, bias);
  return temporaries(() => {
    const columns = weight.t();
    if (!bias) return matmul(input, columns);
    if (weight.ndim === 1 || (input.ndim > 2 && bias.ndim > 1)) return matmul(input, columns).add(bias);
    if (input.ndim === 2) return addmm(bias, input, columns);
    const lead = input.shape.slice(0, -1);
    return addmm(bias, input.reshape([numel(lead), weight.shape[1]]), columns).view([...lead, weight.shape[0]]);
  });
}
