/** `scaledDotProductAttention`: its checks, and how any batch dims become the fused op's two. */
import { checkBoolean, checkNumber, checkOptions } from '../../../arguments.js';
import { ArgumentError, DTypeError, ShapeError } from '../../../errors.js';
import { inLowPrecision, isAutocastEnabled } from '../../../ops/autocast.js';
import { attentionOp } from '../../../ops/nn/attention.js';
import { drawDropout } from '../../../ops/nn/attention-dropout.js';
import { checkFloating, checkSameDType } from '../../../ops/nn/floats.js';
import { broadcastShapes, broadcastsTo, formatShape, numel, type Shape, sameShape } from '../../../tensor/layout.js';
import { temporaries } from '../../../tensor/scope.js';
import { checkSameDevice, checkTensor, type Tensor } from '../../../tensor/tensor.js';

const CALLER = 'scaledDotProductAttention';

/** Options of {@link scaledDotProductAttention}. */
export interface ScaledDotProductAttentionFuncOptions {
  /**
   * Broadcasts to the `[..., L, S]` scores. A bool mask is true where a query may see a key. A float one, in float32 or
   * the query's dtype, is added to the scores. Defaults to none.
   */
  attnMask?: Tensor | null;
  /** The probability that a weight is dropped. It applies in every call, so pass 0 to evaluate. Defaults to 0. */
  dropoutP?: number;
  /** Whether query `i` sees only the keys up to `i`, within what any mask allows. Defaults to false. */
  isCausal?: boolean;
  /** What the dot products are multiplied by. Defaults to `1 / sqrt(E)`. */
  scale?: number | null;
  /** Whether the key and value can have fewer heads, in dim -3, each shared by a group of queries. Defaults to false. */
  enableGqa?: boolean;
}

const OPTIONS = ['attnMask', 'dropoutP', 'isCausal', 'scale', 'enableGqa'] as const;

const listShapes = (...tensors: Tensor[]) => tensors.map(({ shape }) => formatShape(shape)).join(', ');

/** Checks the three operands, and gives the dims before the last two of the result. */
function leadingDims(query: Tensor, key: Tensor, value: Tensor, grouped: boolean): Shape {
  checkFloating(CALLER, 'query', query);
  checkSameDevice(CALLER, query, checkTensor(CALLER, 'key', key));
  checkSameDevice(CALLER, query, checkTensor(CALLER, 'value', value));
  checkSameDType(CALLER, 'key', key, query);
  checkSameDType(CALLER, 'value', value, query);
  if (
    Math.min(query.ndim, key.ndim, value.ndim) < (grouped ? 3 : 2) ||
    query.shape.at(-1) !== key.shape.at(-1) ||
    key.shape.at(-2) !== value.shape.at(-2)
  ) {
    const [heads, groups] = grouped ? ['H, ', 'G, '] : ['', ''];
    throw new ShapeError(
      `${CALLER}: query, key and value must have shapes [..., ${heads}L, E], [..., ${groups}S, E] and ` +
        `[..., ${groups}S, V], got ${listShapes(query, key, value)}`,
    );
  }
  let lead: Shape = query.shape.slice(0, -2);
  for (const { shape } of [key, value]) {
    const own = shape.slice(0, -2);
    if (grouped) {
      const [heads, groups] = [query.size(-3), own[own.length - 1]];
      if (heads !== groups && heads % groups !== 0) {
        throw new ShapeError(`${CALLER}: the key's and value's heads must divide the query's ${heads}, got ${groups}`);
      }
      own[own.length - 1] = heads;
    }
    lead = broadcastShapes(CALLER, lead, own);
  }
  return lead;
}

function checkMask(mask: Tensor, query: Tensor, scores: Shape): void {
  checkSameDevice(CALLER, query, checkTensor(CALLER, 'attnMask', mask));
  if (mask.dtype !== 'bool' && mask.dtype !== 'float32' && mask.dtype !== query.dtype) {
    throw new DTypeError(`${CALLER}: attnMask must be bool, float32 or the query's dtype, got ${mask.dtype}`);
  }
  if (broadcastsTo(mask.shape, scores)) return;
  throw new ShapeError(
    `${CALLER}: attnMask must broadcast to the scores' ${formatShape(scores)}, got ${formatShape(mask.shape)}`,
  );
}

const headsOf = ({ shape }: Tensor) => shape.at(-3) ?? 1;

/** `x` with all of `batch` in one dim, and then `heads` heads, among which its own are each repeated. */
function inFourDims(x: Tensor, batch: Shape, heads: number): Tensor {
  const matrix = [x.shape.at(-2) ?? 1, x.shape.at(-1) ?? 1];
  const shape = [numel(batch), heads, ...matrix];
  const own = headsOf(x);
  if (own !== heads && own !== 1) {
    const repeated = x.unsqueeze(-3).expand([...batch, own, heads / own, ...matrix]);
    return repeated.reshape(shape);
  }
  if (batch.length <= 1) return sameShape(x.shape, shape) ? x : x.expand(shape);
  return x.expand([...batch, heads, ...matrix]).reshape(shape);
}

/** A mask in four dims. It is repeated only if it varies over some of the batch dims. */
function maskInFourDims(mask: Tensor, batch: Shape): Tensor {
  const own = mask.shape.slice(0, -3);
  return inFourDims(mask, numel(own) === 1 ? own : batch, headsOf(mask));
}

/**
 * `softmax(scale * query @ key.T + mask) @ value`: turns `[..., L, E]`, `[..., S, E]` and `[..., S, V]` into
 * `[..., L, V]`. The leading dims broadcast, and the three must have one floating-point dtype. A query that can see no
 * key gives 0. Memory grows linearly with L and S, in backward too.
 */
export function scaledDotProductAttention(
  query: Tensor,
  key: Tensor,
  value: Tensor,
  options?: ScaledDotProductAttentionFuncOptions,
): Tensor {
  if (isAutocastEnabled()) return inLowPrecision(CALLER, scaledDotProductAttention, query, key, value, options);
  const { attnMask, dropoutP = 0, isCausal = false, scale, enableGqa = false } = checkOptions(CALLER, options, OPTIONS);
  const lead = leadingDims(query, key, value, checkBoolean(CALLER, 'enableGqa', enableGqa));
  const mask = attnMask ?? undefined;
  if (mask !== undefined) checkMask(mask, query, [...lead, query.size(-2), key.size(-2)]);
  if (checkNumber(CALLER, 'dropoutP', dropoutP) < 0 || dropoutP > 1) {
    throw new ArgumentError(`${CALLER}: dropoutP must be in [0, 1], got ${dropoutP}`);
  }
  const attrs = {
    scale: checkNumber(CALLER, 'scale', scale ?? 1 / Math.sqrt(query.size(-1))),
    isCausal: checkBoolean(CALLER, 'isCausal', isCausal),
    dropout: dropoutP > 0 ? drawDropout(dropoutP) : undefined,
  };
  const [batch, heads] = [lead.slice(0, -1), lead.at(-1) ?? 1];
  const groups = headsOf(key) === headsOf(value) ? headsOf(key) : heads;
  return temporaries(() => {
    const [output] = attentionOp(
      [
        inFourDims(query, batch, heads),
        inFourDims(key, batch, groups),
        inFourDims(value, batch, groups),
        mask && maskInFourDims(mask, batch),
      ],
      attrs,
    );
    return lead.length === 2 ? output : output.reshape([...lead, ...output.shape.slice(2)]).contiguous();
  });
}
