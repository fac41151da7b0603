/** Reading and writing along one dim, at the positions that an index tensor gives. */

import { checkChoice, checkNoOptions, checkNumber, checkOptions } from '../arguments.js';
import { DTypeError, ShapeError } from '../errors.js';
import type { Scalar } from '../tensor/dtype.js';
import { formatShape, sameShape } from '../tensor/layout.js';
import { temporaries } from '../tensor/scope.js';
import { Tensor } from '../tensor/tensor.js';
import { inFloat32, isAutocastEnabled } from './autocast.js';
import { gatherOp, rangeFault, scatterInto, scatterOp, spreadIndex, spreadLocator } from './gather-op.js';
import { checkOperands, checkSource, cropTo, lift, liftIndex, shaped, sourcePart } from './gather-operands.js';
import { checkFits } from './scalars.js';

/**
 * Picks elements along `dim`: for dim 0, `result[i][j] = input[index[i][j]][j]`. The result has the shape of `index`,
 * which is no larger than the input in the other dims. An index outside `[0, size)` throws.
 */
export function gather(input: Tensor, dim: number, index: Tensor): Tensor {
  checkNoOptions('gather', arguments, 3);
  const d = checkOperands('gather', input, dim, index);
  return temporaries(() => {
    const positions = liftIndex(index, input);
    const source = cropTo('gather', 'the input', input, positions, d);
    const [picked] = gatherOp([source, positions], { dim: d, fault: rangeFault('gather', 'index', source.shape[d]) });
    return shaped(picked, index.shape);
  });
}

/** Options of `scatter`. */
interface ScatterOptions {
  /** Adds the source to the elements, or multiplies them by it, in place of replacing them. */
  reduce?: 'add' | 'multiply';
}

function modeOf(caller: string, options: ScatterOptions | undefined) {
  const { reduce } = checkOptions(caller, options, ['reduce']);
  return reduce === undefined ? 'set' : checkChoice(caller, 'reduce', reduce, ['add', 'multiply']);
}

/** A caller whose name ends in `_` writes to the input. */
function scattered(
  caller: string,
  op: 'set' | 'add' | 'multiply',
  input: Tensor,
  dim: number,
  index: Tensor,
  source: Tensor | Scalar,
): Tensor {
  const d = checkOperands(caller, input, dim, index);
  return temporaries(() => {
    const positions = liftIndex(index, input);
    const values =
      source instanceof Tensor || caller.startsWith('scatterAdd')
        ? checkSource(caller, input, source as Tensor)
        : input.newFull([], checkFits(caller, source, input.dtype)).expand(positions.shape);
    const inPlace = caller.endsWith('_');
    if (op === 'multiply') return input[inPlace ? 'scatterReduce_' : 'scatterReduce'](d, index, values, 'prod');
    const part = sourcePart(caller, values, index, positions);
    const attrs = { op, dim: d, fault: rangeFault(caller, 'index', input.shape[d] ?? 1) };
    const region = cropTo(caller, 'the input', input, positions, d);
    const operands = [positions, part] as const;
    if (!inPlace && region === input) return scatterOp([input, ...operands], attrs)[0];
    const result = inPlace ? input : input.clone();
    scatterInto(caller, inPlace ? region : cropTo(caller, 'the input', result, positions, d), ...operands, attrs);
    return result;
  });
}

/**
 * A copy with elements replaced along `dim`: for dim 0, `result[index[i][j]][j] = source[i][j]`. `source` is a number,
 * or a tensor of the input's dtype that is at least as large as `index`. Where indices collide, any one of them wins.
 */
export function scatter(
  input: Tensor,
  dim: number,
  index: Tensor,
  source: Tensor | Scalar,
  options?: ScatterOptions,
): Tensor {
  return scattered('scatter', modeOf('scatter', options), input, dim, index, source);
}

/** `scatter` in place. An index that is out of range throws, and leaves the tensor as it was. */
export function scatter_(
  input: Tensor,
  dim: number,
  index: Tensor,
  source: Tensor | Scalar,
  options?: ScatterOptions,
): Tensor {
  return scattered('scatter_', modeOf('scatter_', options), input, dim, index, source);
}

/** Like `scatter`, but it adds the elements of `source`, and all that collide count. */
export function scatterAdd(input: Tensor, dim: number, index: Tensor, source: Tensor): Tensor {
  checkNoOptions('scatterAdd', arguments, 4);
  return scattered('scatterAdd', 'add', input, dim, index, source);
}

/** `scatterAdd` in place. */
export function scatterAdd_(input: Tensor, dim: number, index: Tensor, source: Tensor): Tensor {
  checkNoOptions('scatterAdd_', arguments, 4);
  return scattered('scatterAdd_', 'add', input, dim, index, source);
}

/** The operands of a gather or scatter that moves whole slices of `input`. */
function slicesAt(caller: string, input: Tensor, dim: number, index: Tensor) {
  const d = checkOperands(caller, input, dim, index);
  if (index.ndim > 1) throw new ShapeError(`${caller}: index must be a vector, got shape ${formatShape(index.shape)}`);
  const whole = lift(input);
  const positions = spreadIndex(index, whole.shape, d);
  const fault = rangeFault(caller, 'index', whole.shape[d], spreadLocator(positions, d));
  return { whole, positions, attrs: { dim: d, fault } };
}

/** The slices along `dim` that the vector `index` names, in its order. An index outside `[0, size)` throws. */
export function indexSelect(input: Tensor, dim: number, index: Tensor): Tensor {
  checkNoOptions('indexSelect', arguments, 3);
  return temporaries(() => {
    const { whole, positions, attrs } = slicesAt('indexSelect', input, dim, index);
    if (input.ndim === 0 && index.numel() !== 1) {
      throw new ShapeError(`indexSelect: a 0-d input takes exactly one index, got ${index.numel()}`);
    }
    const [picked] = gatherOp([whole, positions], attrs);
    return input.ndim === 0 ? picked.view([]) : picked;
  });
}

/** Options of `indexAdd`. */
interface IndexAddOptions {
  /** What `source` is multiplied by. Defaults to 1. */
  alpha?: number | boolean;
}

function writeSlices(
  caller: string,
  op: 'set' | 'add',
  input: Tensor,
  dim: number,
  index: Tensor,
  source: Tensor,
  options?: IndexAddOptions,
): Tensor {
  const { alpha: factor = 1 } = checkOptions(caller, options, ['alpha']);
  const alpha = typeof factor === 'boolean' ? Number(factor) : checkNumber(caller, 'alpha', factor);
  return temporaries(() => {
    const { whole, positions, attrs } = slicesAt(caller, input, dim, index);
    const slices = lift(checkSource(caller, input, source));
    if (!sameShape(slices.shape, positions.shape)) {
      throw new ShapeError(
        `${caller}: the source must have shape ${formatShape(positions.shape)}, got ${formatShape(source.shape)}`,
      );
    }
    if (!input.isFloatingPoint() && !Number.isInteger(alpha)) {
      throw new DTypeError(`${caller}: alpha must be whole for ${input.dtype} operands, got ${alpha}`);
    }
    const values = alpha === 1 ? slices : slices.mul(alpha).to(input.dtype);
    const writing = { ...attrs, op };
    if (!caller.endsWith('_')) return shaped(scatterOp([whole, positions, values], writing)[0], input.shape);
    scatterInto(caller, whole, positions, values, writing);
    return input;
  });
}

/** A copy where slice `i` of `source` along `dim`, times `alpha`, is added to slice `index[i]`. */
export function indexAdd(input: Tensor, dim: number, index: Tensor, source: Tensor, options?: IndexAddOptions): Tensor {
  return writeSlices('indexAdd', 'add', input, dim, index, source, options);
}

/** `indexAdd` in place. */
export function indexAdd_(
  input: Tensor,
  dim: number,
  index: Tensor,
  source: Tensor,
  options?: IndexAddOptions,
): Tensor {
  return writeSlices('indexAdd_', 'add', input, dim, index, source, options);
}

/** A copy where slice `i` of `source` along `dim` replaces slice `index[i]`. Where indices collide, any one of them wins. */
export function indexCopy(input: Tensor, dim: number, index: Tensor, source: Tensor): Tensor {
  checkNoOptions('indexCopy', arguments, 4);
  if (isAutocastEnabled() && input?.dtype !== source?.dtype)
    return inFloat32('indexCopy', indexCopy, input, dim, index, source);
  return writeSlices('indexCopy', 'set', input, dim, index, source);
}

/** `indexCopy` in place. */
export function indexCopy_(input: Tensor, dim: number, index: Tensor, source: Tensor): Tensor {
  checkNoOptions('indexCopy_', arguments, 4);
  return writeSlices('indexCopy_', 'set', input, dim, index, source);
}
