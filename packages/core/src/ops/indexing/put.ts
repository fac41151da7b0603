/** Writing by index lists and masks. */
import { checkBoolean, checkOptions } from '../../arguments.js';
import { checkWritable } from '../../autograd/writes.js';
import { needsRecording } from '../../backend/dispatch.js';
import { DTypeError, ShapeError } from '../../errors.js';
import type { Scalar } from '../../tensor/dtype.js';
import { broadcastsTo, formatShape, type Shape, viewStrides } from '../../tensor/layout.js';
import { temporaries } from '../../tensor/scope.js';
import { checkSameDevice, checkTensor, Tensor } from '../../tensor/tensor.js';
import { checkRange } from '../check-range.js';
import { scatterInto } from '../gather-op.js';
import { checkFits } from '../scalars.js';
import { plan } from './advanced.js';
import { applyBasic, type Index, isMask, type Selection } from './basic.js';
import { countOnDevice, countSync } from './masks.js';

const CALLER = 'indexPut_';

const ones = (count: number): number[] => Array(count).fill(1);

/** `value` with as many dims as `shape`, which it must broadcast to. As in Python, it can have extra leading dims of size 1. */
function align(value: Tensor, shape: Shape): Tensor {
  const extra = Math.max(value.ndim - shape.length, 0);
  const sizes = value.shape.slice(extra);
  if (broadcastsTo(value.shape, [...ones(extra), ...shape])) {
    return value.view([...ones(shape.length - sizes.length), ...sizes]);
  }
  throw new ShapeError(
    `${CALLER}: a value of shape ${formatShape(value.shape)} does not broadcast to the selected ${formatShape(shape)}`,
  );
}

function putSelected(selection: Selection, counts: readonly number[], value: Tensor, accumulate: boolean): void {
  const { arranged, merged, index, attrs, shape } = plan(CALLER, selection, counts);
  const source = align(value, shape).expand(shape).reshape(index.shape);
  const target = arranged.reshape(merged);
  scatterInto(CALLER, target, index, source, { ...attrs, op: accumulate ? 'add' : 'set' });
  if (!viewStrides(arranged, merged)) arranged.copy_(target.view(arranged.shape));
}

/** Writes under a lone mask. The value's shape tells how many elements have to be true, so nothing is read back. */
function putMasked({ base, selectors: [selector] }: Selection, value: Tensor, accumulate: boolean): void {
  const { tensor: mask, dim } = selector;
  const trailing = base.ndim - dim - mask.ndim;
  const rows = value.shape[value.ndim - 1 - trailing] ?? 1;
  const aligned = align(value, base.shape.toSpliced(dim, mask.ndim, rows));
  if (rows === 1) {
    const filler = aligned.view(aligned.shape.toSpliced(dim, 1, ...ones(mask.ndim)));
    const flags = mask.view([...mask.shape, ...ones(trailing)]);
    base.copy_((accumulate ? base.add(filler) : filler).where(flags, base));
    return;
  }
  const mismatch = (excess: number) =>
    new ShapeError(`${CALLER}: the mask selects ${rows + excess} elements, but the value has ${rows}`);
  const zero = checkRange(countOnDevice(mask).sub(rows), 1, mismatch);
  putSelected({ base, selectors: [{ ...selector, tensor: mask.logicalOr(zero) }] }, [rows], value, accumulate);
}

function resolveValue(target: Tensor, value: Tensor | Scalar, strict: boolean): Tensor {
  if (!(value instanceof Tensor)) return target.newFull([], checkFits(CALLER, value, target.dtype));
  checkSameDevice(CALLER, target, checkTensor(CALLER, 'the value', value));
  if (strict && value.ndim > 0 && value.dtype !== target.dtype) {
    throw new DTypeError(`${CALLER}: the value must be ${target.dtype} like the target, got ${value.dtype}`);
  }
  return value.storage === target.storage ? value.clone() : value.to(target.dtype);
}

/**
 * Python's `target[...] = value`, with the index list of `index`. `value` is a number, or a tensor that broadcasts to
 * what is selected; with tensors in the list, one that is not 0-d must have the target's dtype. `accumulate` adds it,
 * and then repeated indices all count.
 *
 * It reads nothing back, unless the list has a mask beside another tensor. That needs synchronous reads.
 */
export function indexPut_(
  target: Tensor,
  indices: readonly Index[],
  value: Tensor | Scalar,
  options?: { accumulate?: boolean },
): Tensor {
  const { accumulate = false } = checkOptions(CALLER, options, ['accumulate']);
  checkBoolean(CALLER, 'accumulate', accumulate);
  temporaries(() => {
    const selection = applyBasic(CALLER, target, indices);
    const { base, selectors } = selection;
    const source = resolveValue(target, value, selectors.length > 0);
    checkWritable(CALLER, base, needsRecording([base, source]));
    const masks = selectors.filter(({ tensor }) => isMask(tensor));
    if (selectors.length === 0) base[accumulate ? 'add_' : 'copy_'](align(source, base.shape));
    else if (selectors.length === 1 && masks.length === 1) putMasked(selection, source, accumulate);
    else {
      const counts = masks.map(({ tensor }) =>
        countSync(CALLER, tensor, 'nonzeroAsync() to turn the mask into indices'),
      );
      putSelected(selection, counts, source, accumulate);
    }
  });
  return target;
}

/** A copy that `indexPut_` has written to. */
export function indexPut(...[input, ...args]: Parameters<typeof indexPut_>): Tensor {
  return temporaries(() => indexPut_(checkTensor('indexPut', 'the input', input).clone(), ...args));
}
