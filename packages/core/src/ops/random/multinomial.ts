/** Drawing categories by their weights. */
import { checkBoolean, checkInteger, checkOptions } from '../../arguments.js';
import { ArgumentError, DTypeError, ShapeError } from '../../errors.js';
import { isHalf } from '../../tensor/dtype.js';
import { formatShape } from '../../tensor/layout.js';
import { temporaries } from '../../tensor/scope.js';
import { checkTensor, type Tensor } from '../../tensor/tensor.js';
import { checkNone } from '../check-range.js';
import { searchsorted } from '../search.js';
import { findGenerator, type RandomOptions } from './generator.js';

/** Options of `multinomial`. */
interface MultinomialOptions extends RandomOptions {
  /** Whether a category can be drawn again. Defaults to false. */
  replacement?: boolean;
}

/**
 * Draws `numSamples` int64 positions from a vector of weights, or from each row of a matrix. The weights need not add up
 * to 1. A weight that is negative or not finite throws, and so does a row of zeros.
 */
export function multinomial(input: Tensor, numSamples: number, options?: MultinomialOptions): Tensor {
  const caller = 'multinomial';
  const given = checkOptions(caller, options, ['replacement', 'generator']);
  const generator = findGenerator(caller, given);
  const replacement = checkBoolean(caller, 'replacement', given.replacement ?? false);
  const { shape, dtype } = checkTensor(caller, 'the input', input);
  if (!input.isFloatingPoint()) throw new DTypeError(`${caller}: the weights must be floating-point, got ${dtype}`);
  if (shape.length < 1 || shape.length > 2 || shape.at(-1) === 0) {
    throw new ShapeError(`${caller}: expected a vector or rows of weights, got shape ${formatShape(shape)}`);
  }
  if (checkInteger(caller, 'numSamples', numSamples, 1) > input.size(-1) && !replacement) {
    throw new ArgumentError(`${caller}: cannot draw ${numSamples} of ${input.size(-1)} categories without replacement`);
  }
  return temporaries(() => {
    const raw = input.detach().to(isHalf(dtype) ? 'float32' : dtype);
    const [least, most] = [raw.amin(-1, { keepdim: true }), raw.amax(-1, { keepdim: true })];
    const zeros = checkNone(
      least.ge(0).logicalAnd_(most.gt(0)).logicalAnd_(most.lt(Infinity)).logicalNot_(),
      (row) =>
        new ArgumentError(`${caller}: the weights must be finite, at least 0 and not all 0, which fails in row ${row}`),
    );
    const weights = raw.div(most.add_(zeros));
    if (!replacement || numSamples === 1) {
      // A race between exponential clocks, each of which runs at the rate of its weight.
      const speeds = weights.div_(weights.newEmpty(shape).exponential_({ generator }));
      return numSamples === 1 ? speeds.argmax(-1, { keepdim: true }) : speeds.topk(numSamples).indices;
    }
    // A parallel sum can rise by a rounding across a zero weight, which must never be drawn.
    const ends = weights.cumsum(-1).mul_(weights.gt(0)).cummax(-1).values;
    const shares = weights.newEmpty(shape.with(-1, numSamples)).uniform_({ generator }).neg_().add_(1);
    return searchsorted(ends, shares.mul_(ends.narrow(-1, -1, 1)));
  });
}
