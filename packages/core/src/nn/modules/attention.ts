import { checkBoolean, checkOptions } from '../../arguments.js';
import { ArgumentError } from '../../errors.js';
import { empty } from '../../ops/creation.js';
import type { Shape } from '../../tensor/layout.js';
import { checkTensor, type Tensor } from '../../tensor/tensor.js';
import {
  attendMultihead,
  type MultiheadAttentionForwardOptions,
  type MultiheadAttentionResult,
} from '../functional/attention/multi-head.js';
import { xavierNormal_, xavierUniform_, zeros_ } from '../init.js';
import { builtIn } from '../module/built-in.js';
import { defineOptions } from '../options/define.js';
import { probability } from '../options/probability.js';
import { LinearImpl } from './linear.js';

const OWNER = 'MultiheadAttention';
const FORWARD_OPTIONS = ['keyPaddingMask', 'needWeights', 'attnMask', 'averageAttnWeights', 'isCausal'] as const;

/** Options of `MultiheadAttention`. Takes `embedDim` and `numHeads` by position. */
export class MultiheadAttentionOptions extends /* @__PURE__ */ defineOptions(OWNER, ['embedDim', 'numHeads'], (is) =>
  is.placed({
    /** The size of the last dim of the query and the output. */
    embedDim: is.integer(1),
    /** The number of heads, which must divide `embedDim`. */
    numHeads: is.integer(1),
    /** The probability that a weight is dropped in training. Defaults to 0. */
    dropout: probability(is).default(0),
    /** Whether the projections have biases. Defaults to true. */
    bias: is.boolean().default(true),
    /** Whether a learned key and value follow those of every sequence. Defaults to false. */
    addBiasKv: is.boolean().default(false),
    /** Whether a key and value of zeros follow those of every sequence. Defaults to false. */
    addZeroAttn: is.boolean().default(false),
    /** The size of the key's last dim. Defaults to `embedDim`. */
    kdim: is.integer(0).optional(),
    /** The size of the value's last dim. Defaults to `embedDim`. */
    vdim: is.integer(0).optional(),
    /** Whether the inputs and the output are `[N, L, ...]` and not `[L, N, ...]`. Defaults to false. */
    batchFirst: is.boolean().default(false),
  }),
) {}

const optionalMask = (name: string, mask: Tensor | null | undefined) =>
  mask === undefined || mask === null ? undefined : checkTensor(OWNER, name, mask);

/** Attention in several heads, between learned projections. Takes `embedDim, numHeads, { dropout, ... }`, or its options. */
export class MultiheadAttentionImpl extends /* @__PURE__ */ builtIn(MultiheadAttentionOptions) {
  /** `[3 * embedDim, embedDim]`, or undefined if `kdim` or `vdim` differs from `embedDim`. */
  declare inProjWeight: Tensor | undefined;
  /** `[embedDim, embedDim]`, where there is no `inProjWeight`. */
  declare qProjWeight: Tensor | undefined;
  /** `[embedDim, kdim]`, where there is no `inProjWeight`. */
  declare kProjWeight: Tensor | undefined;
  /** `[embedDim, vdim]`, where there is no `inProjWeight`. */
  declare vProjWeight: Tensor | undefined;
  /** `[3 * embedDim]`, or undefined if `bias` is off. */
  declare inProjBias: Tensor | undefined;
  /** `[1, 1, embedDim]`, or undefined if `addBiasKv` is off. */
  declare biasK: Tensor | undefined;
  /** `[1, 1, embedDim]`, or undefined if `addBiasKv` is off. */
  declare biasV: Tensor | undefined;
  /** Holds the parameters of the output's projection. As in PyTorch, its `forward` is not called. */
  declare outProj: LinearImpl;
  /** `embedDim` as of the last `reset()`. */
  declare embedDim: number;
  /** `embedDim / numHeads`. */
  declare headDim: number;

  override reset(): void {
    const values = this.options.toObject();
    const { embedDim, numHeads, bias, addBiasKv, kdim = embedDim, vdim = embedDim, dtype, device } = values;
    if (embedDim % numHeads !== 0) {
      throw new ArgumentError(`${OWNER}: numHeads must divide embedDim, which is ${embedDim}, got ${numHeads}`);
    }
    const add = (name: string, isWanted: boolean, shape: Shape) =>
      this.registerParameter(name, isWanted ? empty(shape, { dtype, device }) : undefined);
    const isSeparate = kdim !== embedDim || vdim !== embedDim;
    this.embedDim = embedDim;
    this.headDim = embedDim / numHeads;
    this.inProjWeight = add('in_proj_weight', !isSeparate, [3 * embedDim, embedDim]);
    this.qProjWeight = add('q_proj_weight', isSeparate, [embedDim, embedDim]);
    this.kProjWeight = add('k_proj_weight', isSeparate, [embedDim, kdim]);
    this.vProjWeight = add('v_proj_weight', isSeparate, [embedDim, vdim]);
    this.inProjBias = add('in_proj_bias', bias, [3 * embedDim]);
    this.biasK = add('bias_k', addBiasKv, [1, 1, embedDim]);
    this.biasV = add('bias_v', addBiasKv, [1, 1, embedDim]);
    this.outProj = this.registerModule('out_proj', new LinearImpl(embedDim, embedDim, { bias, dtype, device }));
    this.drawOwnParameters();
  }

  /** Draws the parameters again, in place: the output's weight as in Linear, the others by Xavier, and biases of 0. */
  resetParameters(): void {
    this.outProj.resetParameters();
    this.drawOwnParameters();
  }

  /**
   * Takes a `[L, N, embedDim]` query, a `[S, N, kdim]` key and a `[S, N, vdim]` value, or all three without N. Gives the
   * output, in the query's shape, and the weights. A query that can see no key gives NaN if the weights are wanted, as in
   * PyTorch, and otherwise attends to nothing.
   */
  forward(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    options?: MultiheadAttentionForwardOptions & { needWeights?: true },
  ): MultiheadAttentionResult<Tensor>;
  forward(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    options?: MultiheadAttentionForwardOptions,
  ): MultiheadAttentionResult;
  forward(query: Tensor, key: Tensor, value: Tensor, options?: MultiheadAttentionForwardOptions) {
    const given = checkOptions(OWNER, options, FORWARD_OPTIONS);
    const { dropout, addZeroAttn, batchFirst } = this.options.toObject();
    const { embedDim, inProjWeight, outProj } = this;
    return attendMultihead(query, key, value, {
      caller: OWNER,
      batchFirst,
      embedDimToCheck: embedDim,
      numHeads: embedDim / this.headDim,
      inProjWeight,
      inProjBias: this.inProjBias,
      biasK: this.biasK,
      biasV: this.biasV,
      addZeroAttn,
      dropoutP: dropout,
      outProjWeight: outProj.weight,
      outProjBias: outProj.bias,
      training: this.isTraining(),
      keyPaddingMask: optionalMask('keyPaddingMask', given.keyPaddingMask),
      needWeights: checkBoolean(OWNER, 'needWeights', given.needWeights ?? true),
      attnMask: optionalMask('attnMask', given.attnMask),
      useSeparateProjWeight: !inProjWeight,
      qProjWeight: this.qProjWeight,
      kProjWeight: this.kProjWeight,
      vProjWeight: this.vProjWeight,
      averageAttnWeights: checkBoolean(OWNER, 'averageAttnWeights', given.averageAttnWeights ?? true),
      isCausal: checkBoolean(OWNER, 'isCausal', given.isCausal ?? false),
    });
  }

  override prettyPrint(): string {
    return `torch::nn::${OWNER}`;
  }

  private drawOwnParameters(): void {
    const { inProjWeight, qProjWeight, kProjWeight, vProjWeight } = this;
    for (const weight of [inProjWeight, qProjWeight, kProjWeight, vProjWeight]) if (weight) xavierUniform_(weight);
    for (const bias of [this.inProjBias, this.outProj.bias]) if (bias) zeros_(bias);
    for (const row of [this.biasK, this.biasV]) if (row) xavierNormal_(row);
  }
}

export { MultiheadAttentionImpl as MultiheadAttention };
