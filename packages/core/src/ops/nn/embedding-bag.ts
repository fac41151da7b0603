/** Sums, means and maxima of bags of a table's rows, as fused ops. The bags' bounds never come to the host. */
import { defineFused } from '../../backend/dispatch.js';
import type { EmbeddingBagAttrs } from '../../backend/signatures/embedding.js';
import { temporaries } from '../../tensor/scope.js';
import type { Tensor } from '../../tensor/tensor.js';
import { checkNone } from '../check-range.js';
import { scatterOp } from '../gather-op.js';
import { cat } from '../join.js';
import { positionsLike } from '../positions.js';
import { embeddingBackward, lookUp, sumByRow } from './embedding.js';
import { widen } from './floats.js';

const bagCount = (offsets: Tensor, { includeLastOffset }: EmbeddingBagAttrs) => offsets.shape[0] - +includeLastOffset;

/** Checks the offsets, and finds each index's bag. There must be a bag. */
function assignBags(indices: Tensor, offsets: Tensor, attrs: EmbeddingBagAttrs) {
  const [[length], [count], bags] = [indices.shape, offsets.shape, bagCount(offsets, attrs)];
  const previous = cat([offsets.newZeros([1]), offsets.narrow(0, 0, count - 1)]);
  const limits = positionsLike(offsets, count).sign().mul(length);
  const checked = checkNone(offsets.lt(previous).logicalOr(offsets.gt(limits)), (position) =>
    attrs.offsetFault(0, position),
  );
  const starts = checked.add_(offsets.clamp({ min: 0, max: length }));
  const opened = starts.newZeros([length + 1]).indexAdd_(0, starts, starts.newOnes([count]));
  const runs = opened.cumsum(0, { dtype: 'int32' }).sub_(1).narrow(0, 0, length);
  const absent = indices.eq(attrs.paddingIdx).logicalOr(runs.eq(bags));
  /** An index that is absent belongs to a spare bag after the last. */
  const owners = runs.maskedFill(absent, bags);
  const total = (values: Tensor) => sumByRow(values, owners, [bags + 1, values.shape[1]], attrs).narrow(0, 0, bags);
  return { starts, runs, absent, owners, total, sizes: () => total(owners.newOnes([length, 1])) };
}

type Bags = ReturnType<typeof assignBags>;

/** A running maximum within each bag, whose reach doubles with each pass. A bag's last place then has its result. */
function maxima(rows: Tensor, indices: Tensor, bags: Bags, count: number, attrs: EmbeddingBagAttrs): Tensor[] {
  const [length, width] = rows.shape;
  const winners = indices.to('int32').maskedFill(bags.absent, -1).unsqueeze(1).expand(rows.shape).clone();
  const runs = bags.runs.unsqueeze(1);
  for (let reach = 1; reach < attrs.maxBagLength; reach *= 2) {
    temporaries(() => {
      const [early, late] = [0, reach].map((start) => (values: Tensor) => values.narrow(0, start, length - reach));
      const beaten = late(winners)
        .ge(0)
        .logicalAnd(late(rows).gt(early(rows)));
      const taken = early(runs).eq(late(runs)).logicalAnd(early(winners).ge(0)).logicalAnd(beaten.logicalNot());
      for (const values of [rows, winners]) late(values).copy_(early(values).where(taken, late(values)));
    });
  }
  const ends = cat([bags.starts, bags.starts.newFull([1], length)]).narrow(0, 1, count);
  const isEmpty = bags.sizes().eq(0);
  const atEnds = (values: Tensor) =>
    lookUp(cat([values.newZeros([1, width]), values]), ends, attrs).maskedFill_(isEmpty, 0);
  return [atEnds(rows), atEnds(winners).to('int64')];
}

/** For each index, the gradient of its bag, and zeros if it is absent. */
function spreadGradient(grad: Tensor, bags: Bags, attrs: EmbeddingBagAttrs): Tensor {
  return lookUp(cat([grad, grad.newZeros([1, grad.shape[1]])]), bags.owners, attrs);
}

const tableGradient = /* @__PURE__ */ defineFused({
  name: '_embedding_bag_backward',
  infer: ([{ shape, dtype }], { rows }) => [{ shape: [rows, shape[1]], dtype }],
  lower([given, indices, offsets, factors, winners], attrs, [{ shape, dtype }]) {
    if (given.numel() === 0 || indices.numel() === 0) return [given.newZeros(shape)];
    const [grad, bags] = [widen(given), assignBags(indices, offsets, attrs)];
    if (winners) {
      const operands = [grad.newZeros([]).expand(shape), winners, grad.maskedFill(bags.sizes().eq(0), 0)] as const;
      return [scatterOp(operands, { op: 'add', dim: 0, fault: attrs.fault })[0].to(dtype)];
    }
    const each = spreadGradient(attrs.mode === 'mean' ? grad.div(bags.sizes().clamp({ min: 1 })) : grad, bags, attrs);
    return [embeddingBackward([factors ? each.mul(factors.unsqueeze(1)) : each, indices], attrs)[0].to(dtype)];
  },
  derivative: 'lowering',
});

const factorGradient = /* @__PURE__ */ defineFused({
  name: '_embedding_bag_per_sample_weights_backward',
  infer: ([{ dtype }, , { shape }]) => [{ shape, dtype }],
  lower([grad, weight, indices, offsets], attrs, [{ shape, dtype }]) {
    if (grad.numel() === 0) return [grad.newZeros(shape)];
    const bags = assignBags(indices, offsets, attrs);
    const products = spreadGradient(widen(grad), bags, attrs).mul(lookUp(weight, indices, attrs));
    return [products.sum(1).maskedFill(bags.absent, 0).to(dtype)];
  },
  derivative: 'lowering',
});

/** The bags, and for `'max'` the rows that won. The caller validates the shapes and dtypes. */
export const embeddingBagOp = /* @__PURE__ */ defineFused({
  name: '_embedding_bag',
  infer([weight, , offsets], attrs) {
    const output = { shape: [bagCount(offsets, attrs), weight.shape[1]], dtype: weight.dtype };
    return attrs.mode === 'max' ? [output, { ...output, dtype: 'int64' }] : [output];
  },
  lower([weight, indices, offsets, factors], attrs, specs) {
    const [{ shape, dtype }] = specs;
    if (shape.includes(0)) return specs.map((spec) => weight.newZeros(shape, { dtype: spec.dtype }));
    const [bags, rows] = [assignBags(indices, offsets, attrs), lookUp(weight, indices, attrs)];
    if (attrs.mode === 'max') return maxima(rows, indices, bags, shape[0], attrs);
    const sums = bags.total(factors ? widen(rows).mul_(factors.unsqueeze(1)) : widen(rows));
    return [(attrs.mode === 'mean' ? sums.div_(bags.sizes().clamp({ min: 1 })) : sums).to(dtype)];
  },
  derivative({ inputs, outputs, attrs, needs, save, context }) {
    const [rows] = inputs[0].shape;
    const [indices, offsets] = [save(inputs[1]), save(inputs[2])];
    const [factors, winners] = [inputs[3], outputs.at(1)].map((tensor) => tensor && save(tensor));
    const weight = needs[3] && save(inputs[0]);
    return (grad) => {
      const given = { ...attrs, rows, context: context() };
      return [
        needs[0] ? tableGradient([grad, indices(), offsets(), factors?.(), winners?.()], given)[0] : undefined,
        undefined,
        undefined,
        weight ? factorGradient([grad, weight(), indices(), offsets()], given)[0] : undefined,
      ];
    };
  },
});
