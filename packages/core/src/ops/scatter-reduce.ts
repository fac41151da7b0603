/** Scattering where the elements that collide are combined. */
import { checkBoolean, checkChoice, checkOptions } from '../arguments.js';
import { assign } from '../autograd/writes.js';
import { defineFused, needsRecording } from '../backend/dispatch.js';
import type { ScatterReduceAttrs } from '../backend/signatures/tensor.js';
import { DTypeError } from '../errors.js';
import { temporaries } from '../tensor/scope.js';
import type { Tensor } from '../tensor/tensor.js';
import { checkRange } from './check-range.js';
import { foldByDoubling } from './doubling.js';
import { rangeFault, scatterOp } from './gather-op.js';
import { checkOperands, checkSource, cropTo, liftIndex, shaped, sourcePart } from './gather-operands.js';
import { cat } from './join.js';

const REDUCTIONS = ['sum', 'prod', 'mean', 'amax', 'amin'] as const;
type Reduce = (typeof REDUCTIONS)[number];

const METHODS = { prod: 'mul', amax: 'maximum', amin: 'minimum' } as const;

/** Sorts by index, so that the elements for one place are a run, and folds each run into its last element. */
function combineRuns(
  target: Tensor,
  index: Tensor,
  source: Tensor,
  { dim, reduce, includeSelf }: ScatterReduceAttrs,
): Tensor {
  const combine = (a: Tensor, b: Tensor) => a[METHODS[reduce]](b);
  const [size, count] = [target.shape[dim], index.shape[dim]];
  const { values: places, indices: order } = index.sort(dim);
  const isSameRun = (reach: number) =>
    places.narrow(dim, reach, count - reach).eq(places.narrow(dim, 0, count - reach));
  const folded = foldByDoubling(source.gather(dim, order), dim, (earlier, later, reach) =>
    combine(earlier, later).where(isSameRun(reach), later),
  );
  // The other elements of each run go to a spare place past the end.
  const continues = cat([isSameRun(1), index.newZeros(index.shape.with(dim, 1), { dtype: 'bool' })], dim);
  const totals = includeSelf ? combine(target.gather(dim, places), folded) : folded;
  const roomy = cat([target, target.newZeros(target.shape.with(dim, 1))], dim);
  return roomy.scatter(dim, places.maskedFill(continues, size), totals).narrow(dim, 0, size).contiguous();
}

/** Its derivative is that of the extremes, whose ties share the gradient evenly. */
const combineOp = defineFused({
  name: 'scatter_reduce',
  infer: ([{ shape, dtype }]) => [{ shape, dtype }],
  lower: ([target, index, source], attrs) => [combineRuns(target, index, source, attrs)],
  derivative({ inputs, outputs, attrs: { dim, includeSelf }, save }) {
    const saved = [...inputs, outputs[0]].map(save);
    return (grad) => {
      const [target, index, source, result] = saved.map((restore) => restore());
      const kept = includeSelf
        ? target.eq(result)
        : grad.newOnes(grad.shape, { dtype: 'bool' }).scatter_(dim, index, false);
      const won = source.eq(result.gather(dim, index));
      const share = grad.div(kept.int().scatterAdd(dim, index, won.int()));
      return [share.where(kept, 0), undefined, share.gather(dim, index).where(won, 0)];
    };
  },
});

function reduceInto(
  caller: string,
  target: Tensor,
  index: Tensor,
  source: Tensor,
  dim: number,
  reduce: Reduce,
  includeSelf: boolean,
): Tensor {
  if (index.numel() === 0) return target.add(source.sum({ dtype: source.dtype }));
  const fault = rangeFault(caller, 'index', target.shape[dim]);
  if (reduce !== 'sum' && reduce !== 'mean') {
    const operands = [target, checkRange(index, target.shape[dim], fault), source] as const;
    const attrs = { dim, reduce, includeSelf };
    // A product is differentiated as the multiplications that it is made of.
    return reduce === 'prod' && needsRecording(operands)
      ? combineRuns(...operands, attrs)
      : combineOp(operands, attrs)[0];
  }
  const scatter = (op: 'set' | 'add', into: Tensor, values: Tensor | number) => {
    const spread = typeof values === 'number' ? into.newFull([], values).expand(index.shape) : values;
    return scatterOp([into, index, spread], { op, dim, fault })[0];
  };
  const total = scatter('add', includeSelf ? target : scatter('set', target, 0), source);
  if (reduce === 'sum') return total;
  const counts = scatter('add', target.newFull(target.shape, Number(includeSelf), { dtype: 'int32' }), 1).clampMin_(1);
  return total.isFloatingPoint() ? total.div(counts) : total.floorDivide(counts).to(total.dtype);
}

/** Options of `scatterReduce`. */
interface ScatterReduceOptions {
  /** Whether the input's own element takes part, where any is scattered. Defaults to true. */
  includeSelf?: boolean;
}

function scatterReducer(caller: string) {
  return (
    input: Tensor,
    dim: number,
    index: Tensor,
    source: Tensor,
    reduce: Reduce,
    options?: ScatterReduceOptions,
  ): Tensor => {
    const d = checkOperands(caller, input, dim, index);
    const { includeSelf = true } = checkOptions(caller, options, ['includeSelf']);
    checkBoolean(caller, 'includeSelf', includeSelf);
    if (checkChoice(caller, 'reduce', reduce, REDUCTIONS) === 'mean' && input.dtype === 'bool') {
      throw new DTypeError(`${caller}: 'mean' expects numeric operands, got bool`);
    }
    return temporaries(() => {
      const positions = liftIndex(index, input);
      const values = sourcePart(caller, checkSource(caller, input, source), index, positions);
      // Backward may need the elements that an in-place call overwrites.
      const whole = caller.endsWith('_') ? input.clone() : input;
      const region = cropTo(caller, 'the input', whole, positions, d);
      let result = reduceInto(caller, region, positions, values, d, reduce, includeSelf);
      if (result.numel() === input.numel()) result = shaped(result, input.shape);
      else {
        const part = result;
        result = input.clone();
        cropTo(caller, 'the input', result, positions, d).copy_(part);
      }
      return caller.endsWith('_') ? assign(caller, input, result) : result;
    });
  };
}

/** Like `scatter`, but the elements that land on one place are combined by `reduce`. Tied extremes share the gradient. */
export const scatterReduce = scatterReducer('scatterReduce');

/** `scatterReduce` in place. */
export const scatterReduce_ = scatterReducer('scatterReduce_');
