import { ShapeError } from '../../errors.js';
import { inLowPrecision, isAutocastEnabled } from '../../ops/autocast.js';
import { addmm, matmul } from '../../ops/matmul.js';
import { bilinearOp } from '../../ops/nn/bilinear.js';
import { checkParameter } from '../../ops/nn/floats.js';
import { broadcastsTo, formatShape, numel, sameShape } from '../../tensor/layout.js';
import { temporaries } from '../../tensor/scope.js';
import { checkTensor, Tensor } from '../../tensor/tensor.js';
import { type FunctionalOptions, readOptions } from './options.js';

/** Options of {@link linear} and {@link bilinear}. */
export interface LinearFuncOptions {
  /** Added to the result, to which it must broadcast. Usually `[out]`. Defaults to none. */
  bias?: Tensor | null;
}

function biasOf(caller: string, options?: FunctionalOptions<LinearFuncOptions> | Tensor | null): Tensor | undefined {
  return options instanceof Tensor ? options : (readOptions(caller, options ?? undefined, ['bias']).bias ?? undefined);
}

function checkOperands(input: Tensor, weight: Tensor, bias: Tensor | undefined): void {
  checkParameter('linear', 'weight', weight, checkTensor('linear', 'the input', input));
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
  checkParameter('linear', 'bias', bias, input);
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
  if (isAutocastEnabled()) return inLowPrecision('linear', linear, input, weight, options);
  const bias = biasOf('linear', options);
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

/**
 * `input1 @ weight[o] @ input2 + bias[o]`: turns `[..., in1]` and `[..., in2]` into `[..., out]`, with an
 * `[out, in1, in2]` weight and an `[out]` bias. The bias can take the place of the options.
 */
export function bilinear(
  input1: Tensor,
  input2: Tensor,
  weight: Tensor,
  options?: FunctionalOptions<LinearFuncOptions> | Tensor | null,
): Tensor {
  const caller = 'bilinear';
  const bias = biasOf(caller, options);
  checkParameter(caller, 'input2', input2, checkTensor(caller, 'input1', input1));
  checkParameter(caller, 'weight', weight, input1);
  if (bias !== undefined) checkParameter(caller, 'bias', bias, input1);
  if (weight.ndim !== 3) {
    throw new ShapeError(`${caller}: weight must have shape [out, in1, in2], got ${formatShape(weight.shape)}`);
  }
  const [[outputs, first, second], lead] = [weight.shape, input1.shape.slice(0, -1)];
  if (input1.shape.at(-1) !== first || !sameShape(input2.shape, [...lead, second])) {
    throw new ShapeError(
      `${caller}: the inputs must be [..., ${first}] and [..., ${second}] with the same leading dims, got ${formatShape(input1.shape)} and ${formatShape(input2.shape)}`,
    );
  }
  if (bias && !sameShape(bias.shape, [outputs])) {
    throw new ShapeError(`${caller}: bias must have shape [${outputs}], got ${formatShape(bias.shape)}`);
  }
  return temporaries(() => {
    const rows = numel(lead);
    const [form] = bilinearOp([input1.reshape([rows, first]), input2.reshape([rows, second]), weight], undefined);
    return (bias ? form.add(bias) : form).view([...lead, outputs]);
  });
}
