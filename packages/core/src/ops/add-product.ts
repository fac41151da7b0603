import { checkNumber, checkOptions } from '../arguments.js';
import { DTypeError, ShapeError } from '../errors.js';
import { broadcastsTo, formatShape } from '../tensor/layout.js';
import { temporaries } from '../tensor/scope.js';
import { checkTensor, type Tensor } from '../tensor/tensor.js';

/** The factors in `beta * input + alpha * product`. */
export interface Factors {
  /** Defaults to 1. With 0 the input is ignored, even where it is NaN. */
  beta?: number;
  /** Defaults to 1. */
  alpha?: number;
}

/** `beta * input + alpha * multiply()`, where `input` broadcasts to the product and has its dtype. */
export function addProduct(
  caller: string,
  input: Tensor,
  options: Factors | undefined,
  multiply: () => Tensor,
): Tensor {
  checkTensor(caller, 'the input', input);
  const given = checkOptions(caller, options, ['beta', 'alpha']);
  const [beta, alpha] = (['beta', 'alpha'] as const).map((name) => {
    const factor = checkNumber(caller, name, given[name] ?? 1);
    return input.isFloatingPoint() ? factor : Math.trunc(factor);
  });
  return temporaries(() => {
    const product = multiply();
    if (!broadcastsTo(input.shape, product.shape)) {
      throw new ShapeError(
        `${caller}: an input of shape ${formatShape(input.shape)} does not broadcast to ${formatShape(product.shape)}`,
      );
    }
    if (input.dtype !== product.dtype) {
      throw new DTypeError(`${caller}: the input must be ${product.dtype} like the factors, got ${input.dtype}`);
    }
    const kept =
      beta === 0 ? input.where(input.newZeros([], { dtype: 'bool' }), 0) : beta === 1 ? input : input.mul(beta);
    return kept.add(product, { alpha }).to(product.dtype);
  });
}
