/** Questions about whole tensors. */
import { checkBoolean, checkNoOptions, checkNumber, checkOptions } from '../arguments.js';
import { ArgumentError, DTypeError } from '../errors.js';
import { sameShape } from '../tensor/layout.js';
import { temporaries } from '../tensor/scope.js';
import { checkSameDevice, checkTensor, type Tensor } from '../tensor/tensor.js';
import { PointwiseOp } from './pointwise/op.js';
import { read, readSync } from './read.js';
import { type Dims, type ReduceOptions, resolveReduction, runReduce } from './reduce-op.js';

function quantifier(caller: 'any' | 'all') {
  return (input: Tensor, dim?: Dims | ReduceOptions, options?: ReduceOptions): Tensor => {
    const { dims, shape } = resolveReduction(caller, input, dim, options, ['keepdim']);
    const dtype = input.dtype === 'uint8' ? 'uint8' : 'bool';
    return temporaries(() => {
      // Unlike the other reductions of PyTorch, these two take an empty list to mean no dim.
      if (Array.isArray(dim) && dim.length === 0) return input.ne(0).to(dtype);
      if (input.numel() === 0) return input.newFull(shape, caller === 'all', { dtype });
      return runReduce(caller === 'any' ? 'max' : 'min', input.to('bool'), dims, shape).to(dtype);
    });
  };
}

/** Whether any element is non-zero, over `dim` or over everything. It gives bool, or uint8 for uint8. */
export const any = quantifier('any');

/** Whether every element is non-zero, over `dim` or over everything. It gives bool, or uint8 for uint8. */
export const all = quantifier('all');

/** Reads the 0-d bool that `compute` gives. */
function answer(caller: string, compute: () => Tensor): boolean {
  return temporaries(() => readSync(caller, compute(), `${caller}Async()`).item() === 1);
}

async function answerAsync(compute: () => Tensor): Promise<boolean> {
  return (await temporaries(() => read(compute()))).item() === 1;
}

function checkPair(caller: string, input: Tensor, other: Tensor): void {
  checkSameDevice(caller, checkTensor(caller, 'the input', input), checkTensor(caller, 'the other operand', other));
}

function sameElements(caller: string, input: Tensor, other: Tensor): Tensor {
  checkPair(caller, input, other);
  return sameShape(input.shape, other.shape) ? all(input.eq(other)) : input.newZeros([], { dtype: 'bool' });
}

/** Whether both have the same shape and values. NaN equals nothing. It needs a device that can read synchronously. */
export function equal(input: Tensor, other: Tensor): boolean {
  checkNoOptions('equal', arguments, 2);
  return answer('equal', () => sameElements('equal', input, other));
}

/** Like `equal`, on any device. */
export function equalAsync(input: Tensor, other: Tensor): Promise<boolean> {
  checkNoOptions('equalAsync', arguments, 2);
  return answerAsync(() => sameElements('equalAsync', input, other));
}

/** How far apart two elements may be: `abs(input - other) <= atol + rtol * abs(other)`. */
interface Tolerance {
  /** Defaults to 1e-5. */
  rtol?: number;
  /** Defaults to 1e-8. */
  atol?: number;
  /** Whether two NaNs are close. Defaults to false. */
  equalNan?: boolean;
}

const CLOSE = new PointwiseOp({
  name: 'isclose',
  takes: 'float',
  predicate: true,
  expression(a, b, rtol, atol, equalNan) {
    const gap = a.sub(b).abs();
    const near = gap.lt(Infinity).and(gap.le(b.abs().mul(rtol).add(atol)));
    return a.eq(b).or(near).or(equalNan.ne(0).and(a.isNaN()).and(b.isNaN()));
  },
});

function closeElements(caller: string, input: Tensor, other: Tensor, options: Tolerance | undefined): Tensor {
  checkPair(caller, input, other);
  const { rtol = 1e-5, atol = 1e-8, equalNan = false } = checkOptions(caller, options, ['rtol', 'atol', 'equalNan']);
  if (checkNumber(caller, 'rtol', rtol) < 0 || checkNumber(caller, 'atol', atol) < 0) {
    throw new ArgumentError(`${caller}: rtol and atol must be at least 0, got ${rtol} and ${atol}`);
  }
  if (input.dtype !== other.dtype) {
    throw new DTypeError(`${caller}: both operands must have one dtype, got ${input.dtype} and ${other.dtype}`);
  }
  const operands = [input, other, rtol, atol, checkBoolean(caller, 'equalNan', equalNan)];
  const dtype = input.dtype === 'float64' ? 'float64' : 'float32';
  CLOSE.bind(caller, operands, dtype);
  return CLOSE.apply(operands, dtype);
}

/** True where two tensors of one dtype, which broadcast, are close. */
export function isclose(input: Tensor, other: Tensor, options?: Tolerance): Tensor {
  return closeElements('isclose', input, other, options);
}

/** Whether two tensors of one dtype, which broadcast, are close everywhere. It needs a device that can read synchronously. */
export function allclose(input: Tensor, other: Tensor, options?: Tolerance): boolean {
  return answer('allclose', () => all(closeElements('allclose', input, other, options)));
}

/** Like `allclose`, on any device. */
export function allcloseAsync(input: Tensor, other: Tensor, options?: Tolerance): Promise<boolean> {
  return answerAsync(() => all(closeElements('allcloseAsync', input, other, options)));
}
