/** The lengths that CTC's loss and decoders take, in all their forms. */
import { describe } from '../../arguments.js';
import type { IndexFault } from '../../backend/contract.js';
import { ArgumentError, DTypeError, IndexError, ShapeError } from '../../errors.js';
import { category } from '../../tensor/dtype.js';
import { formatShape } from '../../tensor/layout.js';
import { checkTensor, type Tensor } from '../../tensor/tensor.js';
import { checkFloating } from './floats.js';

/** One length for each sample: an integer tensor, an array, or a number where there is one sample. */
export type Lengths = Tensor | ArrayLike<number> | ArrayLike<bigint> | number;

/** The error for a length outside `[0, most]`. */
export function lengthFault(caller: string, name: string, most: number): IndexFault {
  return (value, position) =>
    new IndexError(`${caller}: ${name} must be in [0, ${most}], got ${value} at index ${position}`);
}

/** The sizes `[T, N, C]` of log-probabilities, where N is 1 for an unbatched `[T, C]`. */
export function frameSizes(caller: string, logProbs: Tensor): readonly number[] {
  const { shape } = checkFloating(caller, 'logProbs', logProbs);
  if (shape.length === 3) return shape;
  if (shape.length === 2) return [shape[0], 1, shape[1]];
  throw new ShapeError(`${caller}: logProbs must have shape [T, N, C] or [T, C], got ${formatShape(shape)}`);
}

function checkCount(caller: string, name: string, count: number, batch: number): void {
  if (count === batch) return;
  throw new ShapeError(`${caller}: ${name} must have one length for each of the ${batch} samples, got ${count}`);
}

/** Checks a tensor of lengths, but not its values. */
export function checkLengthTensor(caller: string, name: string, lengths: Tensor, batch: number): Tensor {
  if (category(checkTensor(caller, name, lengths).dtype) !== 1) {
    throw new DTypeError(
      `${caller}: ${name} must have an integer dtype, got ${lengths.dtype}. Make it with { dtype: 'int64' }, or pass an array`,
    );
  }
  checkCount(caller, name, lengths.numel(), batch);
  return lengths;
}

/** A copy of lengths that are on the host, after checking that there are `batch` of them in `[0, most]`. */
export function hostLengths(
  caller: string,
  name: string,
  lengths: Exclude<Lengths, Tensor>,
  batch: number,
  most: number,
): Int32Array {
  const list = typeof lengths === 'number' ? [lengths] : lengths;
  if (!Array.isArray(list) && !ArrayBuffer.isView(list)) {
    throw new ArgumentError(`${caller}: ${name} must be a tensor or an array of integers, got ${describe(list)}`);
  }
  checkCount(caller, name, list.length, batch);
  const checked = new Int32Array(batch);
  for (let i = 0; i < batch; i++) {
    const length = typeof list[i] === 'bigint' ? Number(list[i]) : list[i];
    if (!Number.isInteger(length)) {
      throw new ArgumentError(`${caller}: ${name} must hold integers, got ${describe(length)} at index ${i}`);
    }
    if (length < 0 || length > most) throw lengthFault(caller, name, most)(length, i);
    checked[i] = length;
  }
  return checked;
}
