/** Multi-head attention with its projections, for the module and as a function. */
import { ArgumentError, DTypeError, ShapeError } from '../../../errors.js';
import { cat } from '../../../ops/join.js';
import { matmul } from '../../../ops/matmul.js';
import { checkFloating } from '../../../ops/nn/floats.js';
import { isFloating } from '../../../tensor/dtype.js';
import { formatShape, type Shape, sameShape } from '../../../tensor/layout.js';
import { temporaries } from '../../../tensor/scope.js';
import { checkSameDevice, checkTensor, type Tensor } from '../../../tensor/tensor.js';
import { defineOptions, type OptionsArguments } from '../../options/define.js';
import { probability } from '../../options/probability.js';
import { dropout } from '../dropout.js';
import { linear } from '../linear.js';
import { scaledDotProductAttention } from './scaled-dot-product.js';

/** Options of one call of multi-head attention, with L queries, S keys, N samples and H heads. */
export interface MultiheadAttentionForwardOptions {
  /** `[N, S]`, or `[S]` unbatched. A bool mask is true at the keys to ignore, and a float one is added to the scores. */
  keyPaddingMask?: Tensor | null;
  /** Whether the weights are returned. They take memory for L times S, which false avoids. Defaults to true. */
  needWeights?: boolean;
  /** `[L, S]` or `[N * H, L, S]`. A bool mask is true where a query may not see a key, and a float one is added. */
  attnMask?: Tensor | null;
  /** Whether the weights are the mean over the heads, `[N, L, S]`, and not `[N, H, L, S]`. Defaults to true. */
  averageAttnWeights?: boolean;
  /** A promise that `attnMask`, which must be given, is the causal mask. It saves work. Defaults to false. */
  isCausal?: boolean;
}

/** The output, in the query's shape, and the weights unless `needWeights` is false. */
export type MultiheadAttentionResult<Weights = Tensor | undefined> = [output: Tensor, weights: Weights];

const POSITIONAL = [
  'embedDimToCheck',
  'numHeads',
  'inProjWeight',
  'inProjBias',
  'biasK',
  'biasV',
  'addZeroAttn',
  'dropoutP',
  'outProjWeight',
  'outProjBias',
] as const;

/** Options of {@link multiHeadAttentionForward}. Takes those from `embedDimToCheck` to `outProjBias` by position. */
export class MultiheadAttentionForwardFuncOptions extends /* @__PURE__ */ defineOptions(
  'multiHeadAttentionForward',
  POSITIONAL,
  (is) => {
    // Not `is.tensor()`, which would keep the operands of a call alive past their scope.
    const optionalTensor = is
      .custom((caller, name, value): Tensor | null => checkTensor(caller, name, value))
      .optional();
    return {
      /** E, the size of the query's last dim. */
      embedDimToCheck: is.integer(1),
      /** H, which must divide E. */
      numHeads: is.integer(1),
      /** `[3 * E, E]`: the projections of the query, key and value. Not read with `useSeparateProjWeight`. */
      inProjWeight: optionalTensor,
      /** `[3 * E]`, or none. */
      inProjBias: optionalTensor,
      /** `[1, 1, E]`: one more projected key, or none. */
      biasK: optionalTensor,
      /** `[1, 1, E]`: the value of `biasK`. */
      biasV: optionalTensor,
      /** Whether one more key and value of zeros are added. Defaults to false. */
      addZeroAttn: is.boolean().default(false),
      /** The probability that a weight is dropped in training. Defaults to 0. */
      dropoutP: probability(is).default(0),
      /** `[E, E]`. */
      outProjWeight: is.custom(checkTensor),
      /** `[E]`, or none. */
      outProjBias: optionalTensor,
      /** Whether dropout applies. Defaults to true. */
      training: is.boolean().default(true),
      /** As in {@link MultiheadAttentionForwardOptions}. */
      keyPaddingMask: optionalTensor,
      /** As in {@link MultiheadAttentionForwardOptions}. */
      needWeights: is.boolean().default(true),
      /** As in {@link MultiheadAttentionForwardOptions}. */
      attnMask: optionalTensor,
      /** Whether the next three take the place of `inProjWeight`. Defaults to false. */
      useSeparateProjWeight: is.boolean().default(false),
      /** `[E, E]`. */
      qProjWeight: optionalTensor,
      /** `[E, kdim]`. */
      kProjWeight: optionalTensor,
      /** `[E, vdim]`. */
      vProjWeight: optionalTensor,
      /** `[N * H, S, E / H]`, to use in place of the projected key. */
      staticK: optionalTensor,
      /** `[N * H, S, E / H]`, to use in place of the projected value. */
      staticV: optionalTensor,
      /** As in {@link MultiheadAttentionForwardOptions}. */
      averageAttnWeights: is.boolean().default(true),
      /** As in {@link MultiheadAttentionForwardOptions}. */
      isCausal: is.boolean().default(false),
    };
  },
) {}

type Declared = (typeof MultiheadAttentionForwardFuncOptions)['declaration'];
type Optional = 'staticK' | 'staticV';
type Values = ReturnType<MultiheadAttentionForwardFuncOptions['toObject']>;

/** Everything about a call but its three inputs. The kinds of the values are checked, and their shapes are not yet. */
export type MultiheadCall = Omit<Values, Optional> &
  Partial<Pick<Values, Optional>> & { readonly caller: string; readonly batchFirst: boolean };

function checkShapeIn(caller: string, name: string, tensor: unknown, ...shapes: Shape[]): Tensor {
  const checked = checkTensor(caller, name, tensor);
  if (shapes.some((shape) => sameShape(shape, checked.shape))) return checked;
  const wanted = shapes.map(formatShape).join(' or ');
  throw new ShapeError(`${caller}: ${name} must have shape ${wanted}, got ${formatShape(checked.shape)}`);
}

function checkInputs(query: Tensor, key: Tensor, value: Tensor, call: MultiheadCall): void {
  const { caller, batchFirst, embedDimToCheck: width, numHeads } = call;
  if (width % numHeads !== 0) throw new ArgumentError(`${caller}: numHeads must divide ${width}, got ${numHeads}`);
  const { ndim, shape } = checkFloating(caller, 'query', query);
  checkSameDevice(caller, query, checkFloating(caller, 'key', key));
  checkSameDevice(caller, query, checkFloating(caller, 'value', value));
  const batchDim = batchFirst ? 0 : 1;
  if (
    (ndim === 2 || (ndim === 3 && key.shape[batchDim] === shape[batchDim])) &&
    shape[ndim - 1] === width &&
    key.ndim === ndim &&
    sameShape(key.shape.slice(0, -1), value.shape.slice(0, -1))
  )
    return;
  const [queries, keys] = batchFirst ? ['N, L', 'N, S'] : ['L, N', 'S, N'];
  throw new ShapeError(
    `${caller}: query, key and value must have shapes [${queries}, ${width}], [${keys}, kdim] and [${keys}, vdim], or ` +
      `those without N, got ${[query, key, value].map((input) => formatShape(input.shape)).join(', ')}`,
  );
}

/** The query, key and value projected, as `[N, H, length, E / H]`. Those that are one tensor share a product. */
function project(inputs: readonly Tensor[], call: MultiheadCall): Tensor[] {
  const { caller, embedDimToCheck: width, numHeads, useSeparateProjWeight: isSeparate } = call;
  const [query, key, value] = inputs;
  const counts = isSeparate || key !== value ? [1, 1, 1] : query === key ? [3] : [1, 2];
  const byProduct = (whole: Tensor) => (counts.length === 1 ? [whole] : whole.split(counts.map((n) => n * width)));
  const weights = isSeparate
    ? (['qProjWeight', 'kProjWeight', 'vProjWeight'] as const).map((name, i) =>
        checkShapeIn(caller, name, call[name], [width, inputs[i].size(-1)]),
      )
    : byProduct(checkShapeIn(caller, 'inProjWeight', call.inProjWeight, [3 * width, width]));
  if (!isSeparate && (key.size(-1) !== width || value.size(-1) !== width)) {
    throw new ShapeError(
      `${caller}: key and value must have ${width} features, got ${key.size(-1)} and ${value.size(-1)}`,
    );
  }
  const biases = call.inProjBias && byProduct(checkShapeIn(caller, 'inProjBias', call.inProjBias, [3 * width]));
  const order = call.batchFirst && query.ndim === 3 ? [0, 2, 1, 3] : [1, 2, 0, 3];
  return counts.flatMap((count, i) => {
    const { ndim, shape } = inputs[i];
    const sizes = [shape[0], ndim === 3 ? shape[1] : 1, count * numHeads, width / numHeads];
    const heads = linear(inputs[i], weights[i], biases?.[i]).view(sizes);
    // Splitting before the dims are reordered lets the gradients join in the projection's own layout.
    return (count === 1 ? [heads] : heads.chunk(count, 2)).map((part) => part.permute(order));
  });
}

/** The projected keys or values, or the static ones that take their place. */
function replaced(projected: Tensor, name: Optional, call: MultiheadCall): Tensor {
  const given = call[name];
  if (!given) return projected;
  const [batch, heads, , width] = projected.shape;
  return checkShapeIn(call.caller, name, given, [batch * heads, given.shape[1] ?? 0, width]).unflatten(0, [
    batch,
    heads,
  ]);
}

/** The keys or values, followed by the learned row and the row of zeros if there are such. */
function extended(rows: Tensor, name: 'biasK' | 'biasV', call: MultiheadCall): Tensor {
  const [batch, heads, , width] = rows.shape;
  const [shape, size] = [[batch, heads, 1, width], heads * width];
  const learned = call[name] && checkShapeIn(call.caller, name, call[name], [1, 1, size], [1, size], [size]);
  const parts = [rows];
  if (learned) parts.push(learned.to(rows.dtype).view([heads, 1, width]).expand(shape));
  if (call.addZeroAttn) parts.push(rows.newZeros(shape));
  return parts.length === 1 ? rows : cat(parts, 2);
}

/** A mask as what is added to the scores of `query`, in its dtype. */
function additive(caller: string, name: string, mask: Tensor, query: Tensor): Tensor {
  checkSameDevice(caller, query, mask);
  if (mask.dtype === 'bool') return query.newZeros([]).where(mask.logicalNot(), -Infinity);
  if (isFloating(mask.dtype)) return mask.to(query.dtype);
  throw new DTypeError(`${caller}: ${name} must be bool or floating-point, got ${mask.dtype}`);
}

/** Both masks as one that broadcasts to the scores of the projected `query` with `keys` keys. */
function mergeMasks(query: Tensor, keys: number, isBatched: boolean, call: MultiheadCall): Tensor | undefined {
  const { caller, attnMask, keyPaddingMask } = call;
  const [batch, heads, length] = query.shape;
  let mask: Tensor | undefined;
  if (attnMask) {
    checkShapeIn(caller, 'attnMask', attnMask, [length, keys], [batch * heads, length, keys]);
    mask = additive(caller, 'attnMask', attnMask.ndim === 3 ? attnMask.unflatten(0, [batch, heads]) : attnMask, query);
  }
  if (!keyPaddingMask) return mask;
  checkShapeIn(caller, 'keyPaddingMask', keyPaddingMask, isBatched ? [batch, keys] : [keys]);
  const padding = additive(caller, 'keyPaddingMask', keyPaddingMask.reshape([batch, 1, 1, keys]), query);
  return mask ? mask.add(padding) : padding;
}

function checkCall({ caller, biasK, biasV, staticK, staticV, isCausal, attnMask }: MultiheadCall): void {
  if (!biasK !== !biasV) throw new ArgumentError(`${caller}: biasK and biasV must be given together`);
  if (biasK && (staticK || staticV))
    throw new ArgumentError(`${caller}: biasK and biasV cannot be added to staticK or staticV`);
  if (isCausal && !attnMask) {
    throw new ArgumentError(
      `${caller}: isCausal only says that attnMask is causal, so give that too. Transformer.generateSquareSubsequentMask makes it`,
    );
  }
}

/** Multi-head attention on inputs of either layout. */
export function attendMultihead(
  query: Tensor,
  key: Tensor,
  value: Tensor,
  call: MultiheadCall,
): MultiheadAttentionResult {
  checkInputs(query, key, value, call);
  checkCall(call);
  const isBatched = query.ndim === 3;
  const dropoutP = call.training ? call.dropoutP : 0;
  const isCausal = call.isCausal && !call.keyPaddingMask && !call.needWeights;
  const [output, weights] = temporaries(() => {
    const [q, projectedKey, projectedValue] = project([query, key, value], call);
    const ownKeys = replaced(projectedKey, 'staticK', call);
    const k = extended(ownKeys, 'biasK', call);
    const v = extended(replaced(projectedValue, 'staticV', call), 'biasV', call);
    let mask = isCausal ? undefined : mergeMasks(q, ownKeys.shape[2], isBatched, call);
    if (mask && k !== ownKeys)
      mask = cat([mask, mask.newZeros(mask.shape.with(-1, k.shape[2] - ownKeys.shape[2]))], -1);
    const finish = (heads: Tensor) => {
      const joined = heads.permute(call.batchFirst && isBatched ? [0, 2, 1, 3] : [2, 0, 1, 3]).reshape(query.shape);
      return linear(joined, call.outProjWeight, call.outProjBias);
    };
    if (!call.needWeights) return [finish(scaledDotProductAttention(q, k, v, { attnMask: mask, dropoutP, isCausal }))];

    const scores = matmul(q.mul(1 / Math.sqrt(q.shape[3])), k.transpose(2, 3));
    const shares = (mask ? scores.add(mask) : scores).softmax(3);
    const kept = dropoutP > 0 ? dropout(shares, { p: dropoutP, training: true }) : shares;
    const shown = call.averageAttnWeights ? kept.mean(1) : kept;
    return [finish(matmul(kept, v)), isBatched ? shown : shown.squeeze(0)];
  });
  return [output, weights];
}

/**
 * What `MultiheadAttention` computes, with its parameters and options as arguments. `query` is `[L, N, E]`, `key`
 * `[S, N, kdim]` and `value` `[S, N, vdim]`, or all three have no N. The rest come by position as in Python, followed by an
 * object of the optional ones, or all in one {@link MultiheadAttentionForwardFuncOptions} or plain object.
 */
export function multiHeadAttentionForward(
  query: Tensor,
  key: Tensor,
  value: Tensor,
  ...options: OptionsArguments<Declared, typeof POSITIONAL>
): MultiheadAttentionResult {
  const values = new MultiheadAttentionForwardFuncOptions(...options).toObject();
  return attendMultihead(query, key, value, { ...values, caller: 'multiHeadAttentionForward', batchFirst: false });
}
