/**
 * Attention as a fused op. Its decomposition takes a bounded block of queries at a time, and backward computes each block's
 * weights again, so memory is linear in the length of the sequences.
 */
import { isGradEnabled } from '../../autograd/mode.js';
import { defineFused } from '../../backend/dispatch.js';
import type { Spec } from '../../backend/kernels.js';
import type { AttentionAttrs } from '../../backend/signatures/attention.js';
import { computeType, type Expr } from '../../ir/expr.js';
import { isHalf } from '../../tensor/dtype.js';
import { temporaries } from '../../tensor/scope.js';
import type { Tensor } from '../../tensor/tensor.js';
import { matmul } from '../matmul.js';
import { PointwiseOp } from '../pointwise/op.js';
import { positionsLike } from '../positions.js';
import { reducedShape, runReduce } from '../reduce-op.js';
import { dropoutGains } from './attention-dropout.js';
import { widen } from './floats.js';

/** A block has at most this many scores, unless that would leave it fewer queries than multiply well. */
const BLOCK_SCORES = 2 ** 20;
const LEAST_QUERIES = 32;

const CALLER = 'scaledDotProductAttention';

const formula = (name: string, expression: (...operands: Expr[]) => Expr) =>
  new PointwiseOp({ name, takes: 'onlyFloat', expression });
const EXP_GAP = /* @__PURE__ */ formula('exp_gap', (score, top) => score.sub(top).exp());
/** With these two, a row whose scores are all -inf has weights of 0. */
const FINITE_TOP = /* @__PURE__ */ formula('finite_top', (top) => top.eq(-Infinity).select(0, top));
const DIVISOR = /* @__PURE__ */ formula('nonzero_total', (total) => total.eq(0).select(1, total));

/** A start and a length. */
type Range = readonly [number, number];

/** Some queries of some samples, in every head, and the keys that they can see. */
interface Block {
  readonly samples: Range;
  readonly queries: Range;
  readonly keys: Range;
}

const cut = (x: Tensor, dim: number, [start, length]: Range) =>
  x.shape[dim] === 1 || x.shape[dim] === length ? x : x.narrow(dim, start, length);

/** A block's part of a tensor with a row for each query, with one for each key, and of a mask. */
const atQueries = (x: Tensor, block: Block) => cut(cut(x, 0, block.samples), 2, block.queries);
const atKeys = (x: Tensor, block: Block) => cut(cut(x, 0, block.samples), 2, block.keys);
const atScores = (x: Tensor, block: Block) => cut(atQueries(x, block), 3, block.keys);

/** The operands of one call in at least 32 bits, and what forward and backward both compute from them. */
class Attention {
  readonly query: Tensor;
  readonly key: Tensor;
  readonly value: Tensor;
  private readonly mask: Tensor | undefined;
  private readonly attrs: AttentionAttrs;

  constructor(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | undefined, attrs: AttentionAttrs) {
    this.query = widen(query).mul(attrs.scale);
    // Every block multiplies these, and a backend may copy a strided factor each time.
    this.key = widen(key).contiguous();
    this.value = widen(value).contiguous();
    this.mask = mask;
    this.attrs = attrs;
  }

  /** Adds up what `compute` gives for each block, with each piece at the part of its output that `places` picks. */
  overBlocks(
    specs: readonly Spec[],
    places: readonly (typeof atKeys)[],
    compute: (block: Block) => Tensor[],
  ): Tensor[] {
    const blocks = this.blocks();
    if (blocks.length === 1 && blocks[0].keys[1] === this.key.shape[2]) {
      return compute(blocks[0]).map((piece, i) => piece.to(specs[i].dtype).contiguous());
    }
    const outputs = specs.map(({ shape }) => this.query.newZeros(shape));
    for (const block of blocks) {
      temporaries(() => {
        for (const [i, piece] of compute(block).entries()) places[i](outputs[i], block).add_(piece);
      });
    }
    return outputs.map((output, i) => output.to(specs[i].dtype));
  }

  private blocks(): Block[] {
    const [batch, heads, length] = this.query.shape;
    const keys = this.key.shape[2];
    if (heads * keys === 0) return [];
    const height = Math.min(length, Math.max(LEAST_QUERIES, Math.floor(BLOCK_SCORES / (heads * keys))));
    const depth = Math.max(1, Math.floor(BLOCK_SCORES / (heads * height * keys)));
    const blocks: Block[] = [];
    for (let sample = 0; sample < batch; sample += depth) {
      for (let first = 0; first < length; first += height) {
        const end = Math.min(first + height, length);
        blocks.push({
          samples: [sample, Math.min(depth, batch - sample)],
          queries: [first, end - first],
          keys: [0, this.attrs.isCausal ? Math.min(end, keys) : keys],
        });
      }
    }
    return blocks;
  }

  /** `[n, H, l, x]` as `[n, G, H / G * l, x]`, so that one product serves all the heads of a group. */
  private grouped(x: Tensor): Tensor {
    const [samples, heads, rows, columns] = x.shape;
    const groups = this.key.shape[1];
    return groups === heads ? x : x.reshape([samples, groups, (heads / groups) * rows, columns]);
  }

  /** Multiplies the matrix of each query head by that of its group. */
  times(byHead: Tensor, byGroup: Tensor): Tensor {
    const product = matmul(this.grouped(byHead), byGroup);
    return product.shape[1] === byHead.shape[1] ? product : product.view(byHead.shape.with(3, byGroup.shape[3]));
  }

  /** `a.T @ b` for each query head, summed over each group. */
  sumOverQueries(a: Tensor, b: Tensor): Tensor {
    return matmul(this.grouped(a).transpose(2, 3), this.grouped(b));
  }

  scores(block: Block): Tensor {
    let scores = this.times(atQueries(this.query, block), atKeys(this.key, block).transpose(2, 3));
    const mask = this.mask && atScores(this.mask, block);
    if (mask) scores = mask.dtype === 'bool' ? scores.where(mask, -Infinity) : scores.add_(mask);
    if (!this.attrs.isCausal) return scores;
    const rows = positionsLike(scores, block.queries[1], block.queries[0]).unsqueeze(1);
    return scores.where(positionsLike(scores, block.keys[1]).le(rows), -Infinity);
  }

  /** What dropout multiplies each of a block's `weights` by. */
  gains({ samples, queries }: Block, weights: Tensor): Tensor | undefined {
    const { dropout } = this.attrs;
    const [, heads, queryCount] = this.query.shape;
    const first = samples[0] * heads * queryCount + queries[0];
    return dropout && dropoutGains([weights], { ...dropout, first, queryCount })[0];
  }
}

const rowSums = (x: Tensor) => x.sum(3, { keepdim: true });
const divisorOf = (weights: Tensor) => DIVISOR.apply([rowSums(weights)]);

const attentionBackward = /* @__PURE__ */ defineFused({
  name: 'flash_attention_backward',
  caller: CALLER,
  infer: ([, query, key, value, mask], { ofMask }) =>
    [query, key, value, ...(ofMask && mask ? [mask] : [])].map(({ shape, dtype }) => ({ shape, dtype })),
  lower([grad, query, key, value, mask, output, logsumexp], attrs, specs) {
    const call = new Attention(query, key, value, mask, attrs);
    return call.overBlocks(specs, [atQueries, atKeys, atKeys, atScores], (block) => {
      const weights = EXP_GAP.apply([call.scores(block), atQueries(logsumexp, block).unsqueeze(3)]);
      // The weights already sum to about 1. Dividing makes that exact where a huge mask has rounded the logsumexp, and
      // lets higher derivatives treat the logsumexp as a constant.
      const divisor = divisorOf(weights);
      const share = widen(atQueries(grad, block)).div(divisor);
      const gains = call.gains(block, weights);
      const ofWeights = call.times(share, atKeys(call.value, block).transpose(2, 3));
      if (gains) ofWeights.mul_(gains);
      // The weighted mean of each row. The output gives it for less work, unless it was rounded to 16 bits.
      const mean = isHalf(output.dtype)
        ? rowSums(ofWeights.mul(weights)).div(divisor)
        : rowSums(share.mul(atQueries(output, block)));
      const ofScores = (isGradEnabled() ? ofWeights.sub(mean) : ofWeights.sub_(mean)).mul_(weights);
      return [
        call.times(ofScores, atKeys(call.key, block)).mul_(attrs.scale),
        call.sumOverQueries(ofScores, atQueries(call.query, block)),
        call.sumOverQueries(gains ? gains.mul(weights) : weights, share),
        ...(attrs.ofMask && mask ? [ofScores.sumToSize(atScores(mask, block).shape)] : []),
      ];
    });
  },
  derivative: 'lowering',
});

/** `flash_attention`, whose signature gives the shapes. It checks none of them. */
export const attentionOp = /* @__PURE__ */ defineFused({
  name: 'flash_attention',
  caller: CALLER,
  infer: ([{ shape, dtype }, , value]) => [
    { shape: shape.with(3, value.shape[3]), dtype },
    { shape: shape.slice(0, 3), dtype: computeType(dtype), constant: true },
  ],
  lower([query, key, value, mask], attrs, specs) {
    const call = new Attention(query, key, value, mask, attrs);
    return call.overBlocks(specs, [atQueries, atQueries], (block) => {
      const scores = call.scores(block);
      const top = FINITE_TOP.apply([runReduce('max', scores, [3], reducedShape(scores.shape, [3], true))]);
      const weights = EXP_GAP.applyTo(scores, [scores, top]);
      const divisor = divisorOf(weights);
      const gains = call.gains(block, weights);
      const output = call.times(gains ? weights.mul_(gains) : weights, atKeys(call.value, block)).div_(divisor);
      return [output, divisor.log_().add_(top).squeeze(3)];
    });
  },
  derivative({ inputs, outputs, attrs, needs, save, context }) {
    const [query, key, value, output, logsumexp] = [...(inputs.slice(0, 3) as Tensor[]), ...outputs].map(save);
    const mask = inputs[3] && save(inputs[3]);
    return (grad) =>
      attentionBackward([grad, query(), key(), value(), mask?.(), output(), logsumexp()], {
        ...attrs,
        ofMask: needs[3],
        context: context(),
      });
  },
});
