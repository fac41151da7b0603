/** The layers of a transformer: residual blocks of attention, and then a feed-forward block. */
import { checkChoice, checkOptions, describe } from '../../../arguments.js';
import { ArgumentError } from '../../../errors.js';
import { temporaries } from '../../../tensor/scope.js';
import { checkTensor, type Tensor } from '../../../tensor/tensor.js';
import { gelu, relu } from '../../functional/activation.js';
import { builtIn } from '../../module/built-in.js';
import type { Module } from '../../module/module.js';
import { isModule, membersOf } from '../../module/tree.js';
import { defineOptions, type OptionValues } from '../../options/define.js';
import type { kinds } from '../../options/kinds.js';
import { probability } from '../../options/probability.js';
import { MultiheadAttentionImpl } from '../attention.js';
import type { Layer } from '../container.js';
import { DropoutImpl } from '../dropout.js';
import { LinearImpl } from '../linear.js';
import { LayerNormImpl } from '../normalization.js';
import { DECODER_MASKS, type TransformerDecoderMasks, type TransformerEncoderLayerMasks } from './masks.js';

type Activation = 'relu' | 'gelu' | Layer | ((input: Tensor) => Tensor);

/** Returns `value` if it is a module that has a `forward`. */
export function checkCallable<M extends Module>(caller: string, name: string, value: unknown): M {
  if (isModule(value) && typeof (value as Layer).forward === 'function') return value as M;
  throw new ArgumentError(`${caller}: ${name} must be a module with a forward, got ${describe(value)}`);
}

/** The options that the layers and `Transformer` share. */
export const declareBlocks = (is: typeof kinds) =>
  is.placed({
    /** The width of the feed-forward block. Defaults to 2048. */
    dimFeedforward: is.integer(0).default(2048),
    /** The probability of every dropout, in training. Defaults to 0.1. */
    dropout: probability(is).default(0.1),
    /** The activation of the feed-forward block: `'relu'`, `'gelu'`, a function or a module. Defaults to `'relu'`. */
    activation: is
      .custom((caller, name, value): Activation => {
        if (typeof value === 'function') return value as Activation;
        if (isModule(value)) return checkCallable<Layer>(caller, name, value);
        return checkChoice<'relu' | 'gelu'>(caller, name, value, ['relu', 'gelu']);
      })
      .default('relu'),
    /** The `eps` of every LayerNorm. Defaults to 1e-5. */
    layerNormEps: is.number().default(1e-5),
    /** Whether the inputs and the output are `[N, T, dModel]` and not `[T, N, dModel]`. Defaults to false. */
    batchFirst: is.boolean().default(false),
    /** Whether each block normalizes its input, and not the sum of its input and output. Defaults to false. */
    normFirst: is.boolean().default(false),
    /** Whether the projections and norms have biases. Defaults to true. */
    bias: is.boolean().default(true),
  });

const declareLayer = (is: typeof kinds) =>
  Object.assign(declareBlocks(is), {
    /** The size of the last dim of the inputs and the output. */
    dModel: is.integer(1),
    /** The number of heads, which must divide `dModel`. */
    nhead: is.integer(1),
  });

type Values = OptionValues<ReturnType<typeof declareLayer>>;

/** Options of `TransformerEncoderLayer`. Takes `dModel` and `nhead` by position. */
export class TransformerEncoderLayerOptions extends /* @__PURE__ */ defineOptions(
  'TransformerEncoderLayer',
  ['dModel', 'nhead'],
  declareLayer,
) {}

/** Options of `TransformerDecoderLayer`. Takes `dModel` and `nhead` by position. */
export class TransformerDecoderLayerOptions extends /* @__PURE__ */ defineOptions(
  'TransformerDecoderLayer',
  ['dModel', 'nhead'],
  declareLayer,
) {}

/** The feed-forward block of either layer. */
interface FeedForward extends Module {
  linear1: LinearImpl;
  dropout: DropoutImpl;
  linear2: LinearImpl;
}

/** Registers a layer's modules in PyTorch's order. There is a norm and a dropout for each attention, and one more. */
function build(layer: FeedForward, attentions: Readonly<Record<string, string>>, values: Values): void {
  const { dModel, nhead, dimFeedforward, dropout, layerNormEps, batchFirst, bias, dtype, device } = values;
  const shared = { bias, dtype, device };
  for (const [field, name] of Object.entries(attentions)) {
    const attention = new MultiheadAttentionImpl(dModel, nhead, { dropout, batchFirst, ...shared });
    Reflect.set(layer, field, layer.registerModule(name, attention));
  }
  layer.linear1 = new LinearImpl(dModel, dimFeedforward, shared);
  layer.dropout = new DropoutImpl({ p: dropout });
  layer.linear2 = new LinearImpl(dimFeedforward, dModel, shared);
  const blocks = Array.from({ length: Object.keys(attentions).length + 1 }, (_, i) => i + 1);
  for (const i of blocks) Reflect.set(layer, `norm${i}`, new LayerNormImpl([dModel], { eps: layerNormEps, ...shared }));
  for (const i of blocks) Reflect.set(layer, `dropout${i}`, new DropoutImpl({ p: dropout }));
  if (isModule(values.activation)) Reflect.set(layer, 'activation', values.activation);
}

/** Calls `resetParameters` on each child that has it. */
export function resetChildren(children: Iterable<Module | undefined>): void {
  for (const child of children) (child as Partial<LinearImpl> | undefined)?.resetParameters?.();
}

/** A module is registered, and either kind can be assigned, as the field `activation`. That comes before the option. */
const activationOf = (layer: Module, values: Values) =>
  (layer as { activation?: Activation }).activation ?? values.activation;

function feedForward(layer: FeedForward, x: Tensor, values: Values): Tensor {
  const hidden = layer.linear1.forward(x);
  const chosen = activationOf(layer, values);
  const activate = chosen === 'relu' ? relu : chosen === 'gelu' ? gelu : chosen;
  const activated = typeof activate === 'function' ? activate(hidden) : activate.forward(hidden);
  return layer.linear2.forward(layer.dropout.forward(activated));
}

/** `x` plus what `block` makes of it, with the norm before the block or after the sum. */
function residual(x: Tensor, norm: Layer, dropout: Layer, { normFirst }: Values, block: (x: Tensor) => Tensor): Tensor {
  const sum = x.add(dropout.forward(block(normFirst ? norm.forward(x) : x)));
  return normFirst ? sum : norm.forward(sum);
}

/** Runs `fn` and frees its temporaries, unless a hook or a user's code could be holding on to them. */
function tidily(layer: Module, values: Values, fn: () => Tensor): Tensor {
  const stock = [MultiheadAttentionImpl, LinearImpl, DropoutImpl, LayerNormImpl];
  const isStock = (child: Module) => {
    const { forward } = child as Layer;
    return stock.some(({ prototype }) => prototype.forward === forward);
  };
  const isNamed = typeof activationOf(layer, values) === 'string';
  return isNamed && membersOf(layer).children.every(isStock) ? temporaries(fn) : fn();
}

function attend(
  attention: MultiheadAttentionImpl,
  [query, source]: [Tensor, Tensor],
  attnMask: Tensor | null | undefined,
  keyPaddingMask: Tensor | null | undefined,
  isCausal: boolean | null | undefined,
): Tensor {
  const options = { attnMask, keyPaddingMask, needWeights: false, isCausal: isCausal ?? false };
  return attention.forward(query, source, source, options)[0];
}

/** Self-attention and a feed-forward block. Takes `dModel, nhead, { dimFeedforward, dropout, ... }`, or its options. */
export class TransformerEncoderLayerImpl extends /* @__PURE__ */ builtIn(TransformerEncoderLayerOptions) {
  /** The self-attention. */
  declare selfAttn: MultiheadAttentionImpl;
  /** The feed-forward block's first layer. */
  declare linear1: LinearImpl;
  /** Follows the activation. */
  declare dropout: DropoutImpl;
  /** The feed-forward block's second layer. */
  declare linear2: LinearImpl;
  /** The self-attention's norm. */
  declare norm1: LayerNormImpl;
  /** The feed-forward block's norm. */
  declare norm2: LayerNormImpl;
  /** Follows the self-attention. */
  declare dropout1: DropoutImpl;
  /** Follows the feed-forward block. */
  declare dropout2: DropoutImpl;

  override reset(): void {
    build(this, { selfAttn: 'self_attn' }, this.options.toObject());
  }

  /** Draws the parameters of every submodule again, in place. */
  resetParameters(): void {
    resetChildren(this.children());
  }

  /** Takes `[S, N, dModel]`, or `[S, dModel]`, and gives the same shape. */
  forward(src: Tensor, options?: TransformerEncoderLayerMasks): Tensor {
    const known = ['srcMask', 'srcKeyPaddingMask', 'isCausal'] as const;
    const { srcMask, srcKeyPaddingMask, isCausal } = checkOptions('TransformerEncoderLayer', options, known);
    checkTensor('TransformerEncoderLayer', 'src', src);
    const values = this.options.toObject();
    return tidily(this, values, () => {
      const attended = residual(src, this.norm1, this.dropout1, values, (x) =>
        attend(this.selfAttn, [x, x], srcMask, srcKeyPaddingMask, isCausal),
      );
      return residual(attended, this.norm2, this.dropout2, values, (x) => feedForward(this, x, values));
    });
  }

  override prettyPrint(): string {
    return 'torch::nn::TransformerEncoderLayerImpl';
  }
}

/**
 * Self-attention, attention to an encoder's output, and a feed-forward block. Takes `dModel, nhead, { dimFeedforward,
 * dropout, ... }`, or its options.
 */
export class TransformerDecoderLayerImpl extends /* @__PURE__ */ builtIn(TransformerDecoderLayerOptions) {
  /** The target's self-attention. */
  declare selfAttn: MultiheadAttentionImpl;
  /** The attention to the memory. */
  declare multiheadAttn: MultiheadAttentionImpl;
  /** Widens the features to `dimFeedforward`. */
  declare linear1: LinearImpl;
  /** Comes between the activation and `linear2`. */
  declare dropout: DropoutImpl;
  /** Narrows the features back to `dModel`. */
  declare linear2: LinearImpl;
  /** The norm of `selfAttn`. */
  declare norm1: LayerNormImpl;
  /** The norm of `multiheadAttn`. */
  declare norm2: LayerNormImpl;
  /** The feed-forward block's norm. */
  declare norm3: LayerNormImpl;
  /** Follows `selfAttn`. */
  declare dropout1: DropoutImpl;
  /** Follows `multiheadAttn`. */
  declare dropout2: DropoutImpl;
  /** Follows the feed-forward block. */
  declare dropout3: DropoutImpl;

  override reset(): void {
    build(this, { selfAttn: 'self_attn', multiheadAttn: 'multihead_attn' }, this.options.toObject());
  }

  /** Draws the parameters of every submodule again, in place. */
  resetParameters(): void {
    resetChildren(this.children());
  }

  /** Takes a `[T, N, dModel]` target and an `[S, N, dModel]` memory, or both without N. Gives the target's shape. */
  forward(tgt: Tensor, memory: Tensor, options?: TransformerDecoderMasks): Tensor {
    const masks = checkOptions('TransformerDecoderLayer', options, DECODER_MASKS);
    checkTensor('TransformerDecoderLayer', 'tgt', tgt);
    checkTensor('TransformerDecoderLayer', 'memory', memory);
    const values = this.options.toObject();
    return tidily(this, values, () => {
      const attended = residual(tgt, this.norm1, this.dropout1, values, (x) =>
        attend(this.selfAttn, [x, x], masks.tgtMask, masks.tgtKeyPaddingMask, masks.tgtIsCausal),
      );
      const informed = residual(attended, this.norm2, this.dropout2, values, (x) =>
        attend(this.multiheadAttn, [x, memory], masks.memoryMask, masks.memoryKeyPaddingMask, masks.memoryIsCausal),
      );
      return residual(informed, this.norm3, this.dropout3, values, (x) => feedForward(this, x, values));
    });
  }

  override prettyPrint(): string {
    return 'torch::nn::TransformerDecoderLayerImpl';
  }
}

export {
  TransformerDecoderLayerImpl as TransformerDecoderLayer,
  TransformerEncoderLayerImpl as TransformerEncoderLayer,
};
