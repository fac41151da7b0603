/** The fused ops that a backend can override, with the operands of each. */
import type { Program, ScalarValue } from '../ir/program.js';
import type { DType } from '../tensor/dtype.js';
import type { Shape } from '../tensor/layout.js';
import type { IndexFault, View } from './contract.js';
import type { ActivationOps } from './signatures/activation.js';

import type { AttentionOps } from './signatures/attention.js';
import type { ConvolutionOps } from './signatures/convolution.js';
import type { EmbeddingOps } from './signatures/embedding.js';
import type { LossOps } from './signatures/loss.js';
import type { NormalizationOps } from './signatures/normalization.js';
import type { OptimOps } from './signatures/optim.js';
import type { PoolingOps } from './signatures/pooling.js';
import type { RecurrentOps } from './signatures/recurrent.js';
import type { TensorOps } from './signatures/tensor.js';
import type { VisionOps } from './signatures/vision.js';

/** The shape and dtype of an op's output. */
export interface Spec {
  readonly shape: Shape;
  readonly dtype: DType;
}

/** What a forward kernel keeps for its backward kernel. Core only holds it, and releases it with the graph. */
export interface KernelContext {
  release(): void;
}

/** How a loss combines the losses of its elements. */
export type Reduction = 'none' | 'mean' | 'sum';

/** The attributes of a backward op. `context` is missing unless this backend's forward kernel returned one. */
export type WithContext<A> = A & { readonly context?: KernelContext };

/** Attributes of the softmax family. */
export interface SoftmaxAttrs {
  readonly dim: number;
}

/** Attributes of `nll_loss_forward`. `fault` reports a target outside `[0, C)` that is not `ignoreIndex`. */
export interface NllLossAttrs {
  readonly reduction: Reduction;
  readonly ignoreIndex: number;
  readonly fault: IndexFault;
}

/** Attributes of `_ctc_loss`. */
export interface CtcLossAttrs {
  readonly blank: number;
  /** Whether an infinite loss, and its gradient, become 0. */
  readonly zeroInfinity: boolean;
  /** No target that can be aligned is longer than this. */
  readonly maxTargetLength: number;
  readonly faults: {
    /** For a value outside `[0, T]`. */
    readonly inputLength: IndexFault;
    /** For a value outside `[0, S]`, where S is the size of the last dim of `targets`. */
    readonly targetLength: IndexFault;
    /** For concatenated targets whose lengths do not add up to S. It gets their sum. */
    readonly totalLength: IndexFault;
    /** For a label outside `[0, C)`. Padding is not checked. */
    readonly label: IndexFault;
  };
}

/** Attributes of `adaptive_cluster`: the cluster holds the classes from `first` on. */
export interface ClusterAttrs {
  readonly first: number;
}

/** Attributes of `_fused_sgd_`. On the `first` step the momentum buffer is written and not read. */
export interface SgdAttrs {
  readonly lr: number;
  readonly momentum: number;
  readonly dampening: number;
  readonly weightDecay: number;
  readonly nesterov: boolean;
  readonly maximize: boolean;
  readonly first: boolean;
}

/** Attributes of `_fused_adam_`. `step` counts from 1. */
export interface AdamAttrs {
  readonly lr: number;
  readonly beta1: number;
  readonly beta2: number;
  readonly eps: number;
  readonly weightDecay: number;
  readonly maximize: boolean;
  readonly step: number;
}

/**
 * The inputs and attributes of each fused op, where `T` is a tensor. Inputs can have any strides. The floating-point
 * inputs of one call share a dtype, and indices are int32 or int64.
 */
export interface FusedOps<T>
  extends ActivationOps<T>,
    AttentionOps<T>,
    ConvolutionOps<T>,
    EmbeddingOps<T>,
    LossOps<T>,
    NormalizationOps<T>,
    OptimOps<T>,
    PoolingOps<T>,
    RecurrentOps<T>,
    TensorOps<T>,
    VisionOps<T> {
  /** Gives `bias + a @ b` for matrices, where `bias` broadcasts to the result. */
  addmm: [[bias: T, a: T, b: T], undefined];
  /** Gives the 0-d sum of a one-output float program over inputs of one shape, divided by `divisor`. */
  map_sum: [T[], { readonly program: Program; readonly scalars: readonly ScalarValue[]; readonly divisor: number }];

  _softmax: [[input: T], SoftmaxAttrs];
  _log_softmax: [[input: T], SoftmaxAttrs];
  softmin: [[input: T], SoftmaxAttrs];
  _softmax_backward_data: [[grad: T, output: T], SoftmaxAttrs];
  _log_softmax_backward_data: [[grad: T, output: T], SoftmaxAttrs];

  /** Takes `[N, C, ...d]`, `[N, ...d]` and `[C]`. Gives the loss, and the 0-d total weight of the counted targets. */
  nll_loss_forward: [[input: T, target: T, weight: T | undefined], NllLossAttrs];
  /** Gives the gradient of `input`, whose shape is that of the output. */
  nll_loss_backward: [
    [grad: T, target: T, weight: T | undefined, totalWeight: T],
    NllLossAttrs & { readonly classes: number },
  ];
  /** Takes inputs of one shape. */
  kl_div: [[input: T, target: T], { readonly reduction: Reduction; readonly logTarget: boolean }];

  /** Takes `[T, N, C]`, padded `[N, S]` or concatenated `[S]` targets, `[N]` and `[N]`. Gives the `[N]` losses. */
  _ctc_loss: [[logProbs: T, targets: T, inputLengths: T, targetLengths: T], CtcLossAttrs];
  /**
   * Gives the derivative with respect to `logProbs`: minus each class's posterior, times `grad`, and 0 on padding
   * frames. A sample with an infinite loss has NaN on its own frames, or 0 with `zeroInfinity`.
   */
  _ctc_loss_backward: [
    [grad: T, logProbs: T, targets: T, inputLengths: T, targetLengths: T],
    WithContext<CtcLossAttrs>,
  ];

  /**
   * Takes `[N, H]`, `[K, H]` and `[N]`. Gives `[N]`: `logSoftmax(hidden @ weight.T)[target - first]` for rows whose
   * target is in the cluster, and 0 for the others.
   */
  adaptive_cluster: [[hidden: T, weight: T, target: T], ClusterAttrs];
  /** Gives the gradients of `hidden` and `weight`. */
  adaptive_cluster_backward: [[grad: T, hidden: T, weight: T, target: T], WithContext<ClusterAttrs>];

  /** Updates the parameter and its state in place, and has no outputs. */
  _fused_sgd_: [[param: T, grad: T, momentumBuffer: T | undefined], SgdAttrs];
  /** Updates the parameter and its state in place, and has no outputs. `maxExpAvgSq` is given for AMSGrad. */
  _fused_adam_: [[param: T, grad: T, expAvg: T, expAvgSq: T, maxExpAvgSq: T | undefined], AdamAttrs];
}

/** The name of an op that a backend can override. */
export type FusedName = keyof FusedOps<unknown>;

/** One output of a kernel: a new buffer that core takes over. It is contiguous unless it has strides. */
export interface KernelOutput<B> {
  readonly buffer: B;
  readonly strides?: readonly number[];
}

/** What a kernel computed. */
export interface KernelResult<B> {
  readonly outputs: readonly KernelOutput<B>[];
  readonly context?: KernelContext;
}

/**
 * A backend's own implementation of a fused op. No input or output is empty. `training` tells whether a backward call
 * can follow. Returning undefined declines the call, and core then runs the op's decomposition.
 */
export type Kernel<B, Name extends FusedName> = (
  inputs: Readonly<FusedOps<View<B>>[Name][0]>,
  attrs: FusedOps<View<B>>[Name][1],
  outputs: readonly Spec[],
  training: boolean,
) => KernelResult<B> | undefined;

/** A backend's kernels, by ATen name. */
export type Kernels<B> = { readonly [Name in FusedName]?: Kernel<B, Name> };
