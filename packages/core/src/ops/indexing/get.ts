/** Reading by index lists and masks. */
import { checkBoolean, checkNoOptions, checkOptions } from '../../arguments.js';
import { DTypeError } from '../../errors.js';
import { broadcastShapes, contiguousStrides } from '../../tensor/layout.js';
import { temporaries } from '../../tensor/scope.js';
import { checkSameDevice, checkTensor, type Tensor } from '../../tensor/tensor.js';
import { gatherOp } from '../gather-op.js';
import { PointwiseOp } from '../pointwise/op.js';
import { finishAsync, finishSync, type Measured } from '../sized.js';
import { plan } from './advanced.js';
import { applyBasic, type Index, isMask, type Selection } from './basic.js';
import { afterCounting, countOnDevice, countSync, truePositions } from './masks.js';

const masksOf = ({ selectors }: Selection) => selectors.map(({ tensor }) => tensor).filter(isMask);

function take(caller: string, selection: Selection, counts: readonly number[]): Tensor {
  // Always a new handle, so that disposing of the result never frees the input.
  if (selection.selectors.length === 0) return selection.base.view(selection.base.shape);
  const { arranged, merged, index, attrs, shape } = plan(caller, selection, counts);
  return gatherOp([arranged.reshape(merged), index], attrs)[0].view(shape);
}

function takeSync(caller: string, select: (caller: string) => Selection): Tensor {
  return temporaries(() => {
    const selection = select(caller);
    const counts = masksOf(selection).map((mask) => countSync(caller, mask));
    return take(caller, selection, counts);
  });
}

async function takeAsync(caller: string, select: (caller: string) => Selection): Promise<Tensor> {
  return temporaries(() => {
    const given = select(caller);
    if (masksOf(given).length === 0) return take(caller, given, []);
    const selectors = given.selectors.map((selector) => ({ ...selector, tensor: selector.tensor.clone() }));
    const selection = { base: given.base.clone(), selectors };
    const snapshots = [selection.base, ...selectors.map(({ tensor }) => tensor)];
    return afterCounting(snapshots, masksOf(selection), (counts) => take(caller, selection, counts));
  });
}

/**
 * Python's `input[...]`, as in `x.index([0, ':', torch.slice(1, 5), null])`. Without tensors in the list the result is a
 * view, and with them a copy. Negative positions count from the end, and one that is out of range throws. A mask needs
 * a device that can read synchronously; elsewhere use `indexAsync`.
 */
export function index(input: Tensor, indices: readonly Index[]): Tensor {
  checkNoOptions('index', arguments, 2);
  return takeSync('index', (caller) => applyBasic(caller, input, indices));
}

/** Like `index`, on any device. It selects from the elements as they are at the call. */
export function indexAsync(input: Tensor, indices: readonly Index[]): Promise<Tensor> {
  checkNoOptions('indexAsync', arguments, 2);
  return takeAsync('indexAsync', (caller) => applyBasic(caller, input, indices));
}

function underMask(caller: string, input: Tensor, mask: Tensor): Selection {
  checkSameDevice(caller, checkTensor(caller, 'the input', input), checkTensor(caller, 'the mask', mask));
  if (!isMask(mask)) throw new DTypeError(`${caller}: the mask must be bool, got ${mask.dtype}`);
  const shape = broadcastShapes(caller, input.shape, mask.shape);
  return applyBasic(caller, input.expand(shape), [mask.expand(shape)]);
}

/** A vector of the elements where the bool `mask` is true. The two broadcast. It needs synchronous reads. */
export function maskedSelect(input: Tensor, mask: Tensor): Tensor {
  checkNoOptions('maskedSelect', arguments, 2);
  return takeSync('maskedSelect', (caller) => underMask(caller, input, mask));
}

/** Like `maskedSelect`, on any device. It selects from the elements as they are at the call. */
export function maskedSelectAsync(input: Tensor, mask: Tensor): Promise<Tensor> {
  checkNoOptions('maskedSelectAsync', arguments, 2);
  return takeAsync('maskedSelectAsync', (caller) => underMask(caller, input, mask));
}

const UNRAVEL = new PointwiseOp({
  name: 'unravel_index',
  takes: 'number',
  expression: (position, stride, size) => position.div(stride).with('rem', size),
});

function coordinates(caller: string, mask: Tensor, count: number): Tensor {
  const positions = truePositions(caller, mask, count).unsqueeze(1);
  const [strides, sizes] = [contiguousStrides(mask.shape), mask.shape].map((values) => positions.newTensor(values));
  return UNRAVEL.apply([positions, strides, sizes]).to('int64');
}

function locating(caller: string, input: Tensor, options?: { asTuple?: boolean }): Measured<Tensor | Tensor[]> {
  const asTuple = checkBoolean(caller, 'asTuple', checkOptions(caller, options, ['asTuple']).asTuple ?? false);
  const flags = checkTensor(caller, 'the input', input).to('bool');
  return {
    size: countOnDevice(flags),
    state: [asTuple && flags.ndim === 0 ? flags.view([1]) : flags],
    finish: (count, mask) => (asTuple ? coordinates(caller, mask, count).unbind(1) : coordinates(caller, mask, count)),
  };
}

/**
 * The coordinates of the non-zero elements, as int64 `[count, ndim]` in row-major order, or with `asTuple` as a vector
 * for each dim. It needs synchronous reads.
 */
export function nonzero(input: Tensor, options: { asTuple: true }): Tensor[];
export function nonzero(input: Tensor, options?: { asTuple?: false }): Tensor;
export function nonzero(input: Tensor, options?: { asTuple?: boolean }): Tensor | Tensor[] {
  return finishSync('nonzero', () => locating('nonzero', input, options));
}

/** Like `nonzero`, on any device. It looks at the elements as they are at the call. */
export function nonzeroAsync(input: Tensor, options: { asTuple: true }): Promise<Tensor[]>;
export function nonzeroAsync(input: Tensor, options?: { asTuple?: false }): Promise<Tensor>;
export function nonzeroAsync(input: Tensor, options?: { asTuple?: boolean }): Promise<Tensor | Tensor[]> {
  return finishAsync(() => locating('nonzeroAsync', input, options));
}
