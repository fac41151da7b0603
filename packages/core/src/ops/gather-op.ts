/** The gather and scatter primitives as ops. Each is the other's derivative. Callers validate the shapes. */

import { assign, checkWritable } from '../autograd/writes.js';
import type { IndexFault } from '../backend/contract.js';
import { defineOp, needsRecording, type Op } from '../backend/dispatch.js';
import { runCopy } from '../backend/map.js';
import { DTypeError, IndexError } from '../errors.js';
import { allocate } from '../tensor/allocate.js';
import { isHalf } from '../tensor/dtype.js';
import { numel, type Shape } from '../tensor/layout.js';
import { temporaries } from '../tensor/scope.js';
import { checkTensor, type Tensor } from '../tensor/tensor.js';

/** The dim that an index selects along, and the error for one that is out of range. */
export interface IndexAttrs {
  readonly dim: number;
  readonly fault: IndexFault;
}

/** Returns `index` if it is an int64 or int32 tensor. `name` is what the error calls it. */
export function checkIndexTensor(caller: string, name: string, index: Tensor): Tensor {
  const { dtype } = checkTensor(caller, name, index);
  if (dtype === 'int64' || dtype === 'int32') return index;
  throw new DTypeError(
    `${caller}: ${name} must be int64 or int32, got ${dtype}. Make it with { dtype: 'int64' }, or call to('int64')`,
  );
}

/**
 * The usual error for a value outside `[0, bound)`. `locate` turns a position in the index that the backend saw into
 * one in the tensor that the user gave.
 */
export function rangeFault(
  caller: string,
  name: string,
  bound: number,
  locate = (position: number) => position,
): IndexFault {
  return (value, position) =>
    new IndexError(`${caller}: ${name} must be in [0, ${bound}), got ${value} at index ${locate(position)}`);
}

/** No index is valid in an empty dimension, and backends are never shown one. This lets them report the index. */
function failOnAny(index: Tensor, fault: IndexFault): Tensor {
  const source = index.newZeros([1]);
  const first = index.asStrided([1], [1]);
  const [zeros] = gatherOp([source, first.add(first.ge(0))], {
    dim: 0,
    fault: (value, position) => fault(value < 0 ? value : value - 1, position),
  });
  return zeros.view([]);
}

/** Reads `source` at `index`, whose shape may differ from it only in `dim`. Both have at least one dimension. */
export const gatherOp: Op<readonly [source: Tensor, index: Tensor], IndexAttrs> = defineOp({
  name: 'gather',
  infer: ([source, index]) => [{ shape: index.shape, dtype: source.dtype }],
  lower([source, index], { dim, fault }) {
    const output = allocate('gather', source.storage.device, source.dtype, index.shape);
    if (index.numel() === 0) return [output];
    if (source.numel() === 0) return [output.copy_(failOnAny(index, fault))];
    source.storage.device.submit({ kind: 'gather', source, dim, index, output, fault });
    return [output];
  },
  derivative({ inputs, attrs, save }) {
    const { shape } = inputs[0];
    const index = save(inputs[1]);
    return (grad) => scatterOp([grad.newZeros([]).expand(shape), index(), grad], { ...attrs, op: 'add' });
  },
});

/** Scatters into `target` itself. It checks nothing, and is not recorded. */
export function runScatter(
  target: Tensor,
  index: Tensor,
  source: Tensor,
  { op, dim, fault }: IndexAttrs & { op: 'set' | 'add' },
): void {
  if (index.numel() === 0) return;
  if (target.numel() === 0) failOnAny(index, fault);
  else if (op === 'add' && (target.dtype === 'bool' || isHalf(target.dtype))) {
    // A 16-bit sum that is rounded after each add soon stops growing.
    const wide = target.dtype === 'bool' ? 'int32' : 'float32';
    temporaries(() => {
      const sums = target.detach().to(wide);
      runScatter(sums, index, source.detach().to(wide), { op, dim, fault });
      runCopy(sums, target);
    });
  } else target.storage.device.submit({ kind: 'scatter', op, target, dim, index, source, fault });
}

/** A copy of `target` with `source` set or added at `index`. The last two share a shape, as in {@link gatherOp}. */
export const scatterOp: Op<
  readonly [target: Tensor, index: Tensor, source: Tensor],
  IndexAttrs & { op: 'set' | 'add' }
> = defineOp({
  name: 'scatter',
  infer: ([{ shape, dtype }]) => [{ shape, dtype }],
  lower([target, index, source], attrs) {
    const output = target.clone();
    runScatter(output, index, source, attrs);
    return [output];
  },
  derivative({ inputs, attrs, needs, save }) {
    const index = save(inputs[1]);
    const overwritten = (grad: Tensor) => scatterOp([grad, index(), grad.newZeros([]).expand(index().shape)], attrs)[0];
    return (grad) => [
      needs[0] && attrs.op === 'set' ? overwritten(grad) : grad,
      undefined,
      needs[2] ? gatherOp([grad, index()], attrs)[0] : undefined,
    ];
  },
});

/** {@link scatterOp} in place. Where autograd does not record it, it touches only the indexed elements. */
export function scatterInto(
  caller: string,
  target: Tensor,
  index: Tensor,
  source: Tensor,
  attrs: IndexAttrs & { op: 'set' | 'add' },
): void {
  const recorded = needsRecording([target, source]);
  checkWritable(caller, target, recorded);
  temporaries(() => {
    if (recorded) assign(caller, target, scatterOp([target, index, source], attrs)[0]);
    else {
      const apart = (operand: Tensor) => (operand.storage === target.storage ? operand.clone() : operand);
      runScatter(target, apart(index), apart(source), attrs);
      target.storage.version++;
    }
  });
}

/** A vector of indices along `dim`, repeated over the other dims of `shape` with stride 0. Backends copy whole rows for it. */
export function spreadIndex(index: Tensor, shape: Shape, dim: number): Tensor {
  const strides = shape.map((_, d) => (d === dim ? (index.strides[0] ?? 1) : 0));
  return index.asStrided(shape.with(dim, index.numel()), strides);
}

/** Turns a position in the result of {@link spreadIndex} into one in the vector. */
export function spreadLocator({ shape }: Tensor, dim: number): (position: number) => number {
  return (position) => Math.floor(position / numel(shape.slice(dim + 1))) % shape[dim];
}
