/** Local response normalization, which damps each element by the squares in the channels around it. */
import { ShapeError } from '../../../errors.js';
import { inFloat32, isAutocastEnabled } from '../../../ops/autocast.js';
import { checkFloating, widen } from '../../../ops/nn/floats.js';
import { avgPoolOp } from '../../../ops/nn/pool.js';
import { PointwiseOp } from '../../../ops/pointwise/op.js';
import { formatShape } from '../../../tensor/layout.js';
import { temporaries } from '../../../tensor/scope.js';
import type { Tensor } from '../../../tensor/tensor.js';
import { checkDivisor } from '../pool/geometry.js';

/** Checked options. */
export interface ResponseOptions {
  readonly size: number;
  readonly alpha: number;
  readonly beta: number;
  readonly k: number;
}

/** `base ** exponent` for a positive base, which is many times faster than the general power on backend-cpu. */
const POSITIVE_POWER = /* @__PURE__ */ new PointwiseOp({
  name: 'positive_pow',
  takes: 'onlyFloat',
  expression: (base, exponent) => base.log().mul(exponent).exp(),
  derivative: (grad, result, base, exponent) => [grad.mul(exponent).mul(result).div(base)],
});

/** For `[N, C, S]`, the sum over the `asked` number of channels, half of them before, divided by `divisor`. */
function channelSums(values: Tensor, asked: number, divisor: number): Tensor {
  const [, C, S] = values.shape;
  const width = Math.min(asked, 2 * C - 1);
  const [sums] = avgPoolOp([values], {
    inputSize: [C, S],
    outputSize: [C + 1 - (width % 2), S],
    sliding: { kernelSize: [width, 1], stride: [1, 1], padding: [width >> 1, 0], dilation: [1, 1], ceilMode: false },
    countIncludePad: true,
    divisorOverride: divisor,
  });
  return width % 2 === 1 ? sums : sums.narrow(1, 0, C);
}

/** `meanSquares` gets the squares of the input as `[N, C, S]`. */
function damp(input: Tensor, { alpha, beta, k }: ResponseOptions, meanSquares: (squares: Tensor) => Tensor): Tensor {
  if (input.numel() === 0) return input.clone();
  return temporaries(() => {
    const x = widen(input);
    const base = meanSquares(x.pow(2).flatten(2)).mul(alpha).add_(k);
    const factors = k > 0 && alpha >= 0 && beta !== 0 ? POSITIVE_POWER.apply([base, -beta]) : base.pow(-beta);
    return x.mul(factors.view(x.shape)).to(input.dtype);
  });
}

/** What LocalResponseNorm computes. */
export function responseNorm(caller: string, input: Tensor, options: ResponseOptions): Tensor {
  const { shape } = checkFloating(caller, 'the input', input);
  if (shape.length < 3)
    throw new ShapeError(`${caller}: the input must have at least 3 dims, got shape ${formatShape(shape)}`);
  if (shape.length > 3 && isAutocastEnabled()) return inFloat32(caller, responseNorm, caller, input, options);
  const size = checkDivisor(caller, 'size', options.size);
  return damp(input, options, (squares) => channelSums(squares, size, size));
}

/** What CrossMapLRN2d computes. As in PyTorch, a window has an odd width, and every window holds channel 0. */
export function crossMapNorm(caller: string, input: Tensor, options: ResponseOptions): Tensor {
  const { shape } = checkFloating(caller, 'the input', input);
  if (shape.length !== 4)
    throw new ShapeError(`${caller}: the input must have shape [N, C, H, W], got ${formatShape(shape)}`);
  const size = checkDivisor(caller, 'size', options.size);
  const reach = Math.ceil(size / 2);
  return damp(input, options, (squares) => {
    const sums = channelSums(squares, 2 * reach - 1, size);
    if (shape[1] > reach) sums.narrow(1, reach, shape[1] - reach).add_(squares.narrow(1, 0, 1).div(size));
    return sums;
  });
}
