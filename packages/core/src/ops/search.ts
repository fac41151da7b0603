/** Finding values in sorted sequences. */
import { checkBoolean, checkChoice, checkOptions } from '../arguments.js';
import { defineFused } from '../backend/dispatch.js';
import { ArgumentError, ShapeError } from '../errors.js';
import { indexDType } from '../tensor/dtype.js';
import { formatShape, sameShape } from '../tensor/layout.js';
import { commonDType } from '../tensor/promotion.js';
import { temporaries } from '../tensor/scope.js';
import { checkSameDevice, checkTensor, type Tensor } from '../tensor/tensor.js';

const searchOp = defineFused({
  name: 'searchsorted',
  infer: ([, values]) => [{ shape: values.shape, dtype: 'int64' }],
  // Every value halves its range in step. `found` counts the elements that are known to come before it.
  lower([sequence, values], { right }) {
    const length = sequence.size(-1);
    let found = values.newZeros(values.shape, { dtype: indexDType(length) });
    for (let range = length; range > 0; range = Math.floor(range / 2)) {
      const step = Math.ceil(range / 2);
      const before = found;
      found = temporaries(() => {
        const probe = sequence.narrow(-1, step - 1, length - step + 1).gather(-1, before);
        return before.where(right ? probe.gt(values) : probe.ge(values), before.add(step));
      });
      before.dispose();
    }
    return [found.long()];
  },
  derivative: 'none',
});

/** Options of `bucketize`. */
interface BucketOptions {
  /** Whether a value goes after the elements that equal it, and not before them. Defaults to false. */
  right?: boolean;
  /** Whether the result is int32, and not int64. Defaults to false. */
  outInt32?: boolean;
}

/** Options of `searchsorted`. */
interface SearchOptions extends BucketOptions {
  /** Another way to give `right`. */
  side?: 'left' | 'right';
  /** The positions that sort the sequence, if it is not in order itself. */
  sorter?: Tensor;
}

function search(caller: string, sequence: Tensor, sought: Tensor | number, options: SearchOptions): Tensor {
  const { right = false, side = right ? 'right' : 'left', outInt32 = false, sorter } = options;
  checkChoice(caller, 'side', side, ['left', 'right']);
  if (checkBoolean(caller, 'right', right) && side === 'left') {
    throw new ArgumentError(`${caller}: side 'left' contradicts right: true`);
  }
  checkBoolean(caller, 'outInt32', outInt32);
  const { shape } = checkTensor(caller, 'the sequence', sequence);
  return temporaries(() => {
    const values =
      typeof sought === 'number' ? constantFor(sequence, sought) : checkTensor(caller, 'the values', sought);
    checkSameDevice(caller, sequence, values);
    if (shape.length !== 1 && (shape.length === 0 || !sameShape(shape.slice(0, -1), values.shape.slice(0, -1)))) {
      throw new ShapeError(
        `${caller}: the sequence must be a vector or differ from the values only in its last size, got shapes ${formatShape(shape)} and ${formatShape(values.shape)}`,
      );
    }
    if (sorter !== undefined && !sameShape(checkTensor(caller, 'sorter', sorter).shape, shape)) {
      throw new ShapeError(`${caller}: sorter must have shape ${formatShape(shape)}, got ${formatShape(sorter.shape)}`);
    }
    const common = commonDType([sequence, values]);
    const dtype = common === 'bool' ? 'int32' : common;
    const sorted = sorter ? sequence.detach().gather(-1, sorter) : sequence.detach();
    const rows = shape.length === 1 ? values.detach().flatten() : values.detach();
    const [found] = searchOp([sorted.to(dtype), rows.to(dtype)], { right: side === 'right' });
    return found.view(values.shape).to(outInt32 ? 'int32' : 'int64');
  });
}

/** A number as a 0-d tensor, in the dtype that it promotes to beside `like`. */
const constantFor = (like: Tensor, value: number) => like.newFull([], value, { dtype: commonDType([like, value]) });

/**
 * For each value, the position in the last dim of `sortedSequence` where it would go to keep the order. The sequence is
 * a vector, or has the shape of the values but for that dim.
 */
export function searchsorted(sortedSequence: Tensor, values: Tensor | number, options?: SearchOptions): Tensor {
  const given = checkOptions('searchsorted', options, ['right', 'side', 'outInt32', 'sorter']);
  return search('searchsorted', sortedSequence, values, given);
}

/** For each element, how many of the rising vector of `boundaries` lie below it. */
export function bucketize(input: Tensor | number, boundaries: Tensor, options?: BucketOptions): Tensor {
  if (checkTensor('bucketize', 'boundaries', boundaries).ndim !== 1) {
    throw new ShapeError(`bucketize: boundaries must be a vector, got shape ${formatShape(boundaries.shape)}`);
  }
  return search('bucketize', boundaries, input, checkOptions('bucketize', options, ['right', 'outInt32']));
}

/** Options of `isin`. */
interface IsinOptions {
  /** Whether to ask for the elements that are missing. Defaults to false. */
  invert?: boolean;
  /** Accepted as in PyTorch. It changes nothing. */
  assumeUnique?: boolean;
}

/** True for each of `elements` that is among `testElements`. One of the two may be a number. */
export function isin(elements: Tensor | number, testElements: Tensor | number, options?: IsinOptions): Tensor {
  const invert = checkBoolean(
    'isin',
    'invert',
    checkOptions('isin', options, ['invert', 'assumeUnique']).invert ?? false,
  );
  const [given, other] = typeof elements === 'number' ? [testElements, elements] : [elements, testElements];
  const first = checkTensor('isin', 'an operand', given);
  if (typeof other !== 'number') checkSameDevice('isin', first, checkTensor('isin', 'an operand', other));
  return temporaries(() => {
    const find = () => {
      if (typeof other === 'number') return given === elements ? first.eq(other) : first.eq(other).any();
      if (other.numel() === 0) return first.newZeros(first.shape, { dtype: 'bool' });
      // NaN equals nothing, and would spoil the order.
      const pool = other.detach().flatten().sort().values;
      const at = searchsorted(pool.isFloatingPoint() ? pool.maskedFill(pool.isnan(), Infinity) : pool, first);
      return pool.take(at.clampMax_(pool.numel() - 1)).eq(first);
    };
    return invert ? find().logicalNot_() : find();
  });
}
