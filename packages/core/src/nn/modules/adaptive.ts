import { describe } from '../../arguments.js';
import { withGradMode } from '../../autograd/mode.js';
import { ArgumentError, ShapeError } from '../../errors.js';
import { gatherOp, rangeFault } from '../../ops/gather-op.js';
import { type AdaptiveResult, adaptiveLogProb, adaptiveLoss, checkAdaptiveInput } from '../../ops/nn/adaptive.js';
import { ADAPTIVE } from '../../ops/nn/adaptive-cluster.js';
import { formatShape } from '../../tensor/layout.js';
import { temporaries } from '../../tensor/scope.js';
import { checkTensor, type Tensor } from '../../tensor/tensor.js';
import { builtIn } from '../module/built-in.js';
import { defineOptions } from '../options/define.js';
import { type Layer, ModuleListImpl, SequentialImpl } from './container.js';
import { LinearImpl } from './linear.js';

const OWNER = 'AdaptiveLogSoftmaxWithLoss';

/** Options of `AdaptiveLogSoftmaxWithLoss`. Takes `inFeatures`, `nClasses` and `cutoffs` by position. */
export class AdaptiveLogSoftmaxWithLossOptions extends /* @__PURE__ */ defineOptions(
  OWNER,
  ['inFeatures', 'nClasses', 'cutoffs'],
  (is) =>
    is.placed({
      /** The size of the input's last dim. */
      inFeatures: is.integer(0),
      /** The number of classes, which should be numbered from the most frequent down. */
      nClasses: is.integer(1),
      /** The first class of each cluster, increasing and between 1 and `nClasses - 1`. Lower classes are in the head. */
      cutoffs: is.list(is.integer()),
      /** How many times narrower each cluster's projection is than the one before. Defaults to 4. */
      divValue: is
        .number()
        .where((value) => value > 0, 'positive')
        .default(4),
      /** Whether the head has a bias. Defaults to false. */
      headBias: is.boolean().default(false),
    }),
) {}

/** Python's `a // b`, which floors the exact quotient and not the rounded one. */
const floorDivide = (a: number, b: number) => Math.round((a - (a % b)) / b);

/**
 * The last layer of a tail, if the fused op can stand in for it: the tail is a Sequential that ends in a Linear with
 * no bias, and neither has hooks or a `forward` of its own.
 */
function fusibleOutput(tail: Layer): LinearImpl | undefined {
  if (!(tail instanceof SequentialImpl) || tail.forward !== SequentialImpl.prototype.forward) return undefined;
  const last = tail.length > 0 ? tail.at(-1) : undefined;
  return last instanceof LinearImpl && last.forward === LinearImpl.prototype.forward && !last.bias ? last : undefined;
}

/** Whether a layer is a Linear, or a Sequential of them, with no hooks and no `forward` of its own. */
function isStock(layer: Layer): boolean {
  if (layer.forward === SequentialImpl.prototype.forward) return [...(layer as SequentialImpl)].every(isStock);
  return layer.forward === LinearImpl.prototype.forward;
}

function asRows(caller: string, input: Tensor): Tensor {
  const { ndim, shape } = checkTensor(caller, 'the input', input);
  if (ndim === 1 || ndim === 2) return ndim === 2 ? input : input.unsqueeze(0);
  throw new ShapeError(`${caller}: the input must have shape [N, F] or [F], got ${formatShape(shape)}`);
}

/**
 * A softmax and loss for many classes, which spends little on the rare ones. Takes `inFeatures, nClasses, cutoffs,
 * { divValue, headBias }`, or its options. No method reads values on the host.
 */
export class AdaptiveLogSoftmaxWithLossImpl extends /* @__PURE__ */ builtIn(AdaptiveLogSoftmaxWithLossOptions) {
  /** Gives the logits of the frequent classes, and then one for each cluster. */
  declare head: LinearImpl;
  /** For each cluster, a projection and then the layer that gives its logits. */
  declare tail: ModuleListImpl<SequentialImpl<readonly [LinearImpl, LinearImpl]>>;
  /** The cutoffs as of the last `reset()`, followed by `nClasses`. */
  declare cutoffs: readonly number[];

  /** The number of classes in the head. */
  get shortlistSize(): number {
    return this.cutoffs[0];
  }

  /** The number of clusters. */
  get nClusters(): number {
    return this.cutoffs.length - 1;
  }

  /** The number of logits that the head gives. */
  get headSize(): number {
    return this.shortlistSize + this.nClusters;
  }

  override reset(): void {
    const { inFeatures, nClasses, cutoffs, divValue, headBias, ...placement } = this.options.toObject();
    const bounds = [...cutoffs, nClasses];
    if (cutoffs.length === 0 || bounds.some((bound, i) => bound <= (bounds[i - 1] ?? 0))) {
      throw new ArgumentError(
        `${OWNER}: cutoffs must be one or more increasing integers in [1, ${nClasses - 1}], got ${describe(cutoffs)}`,
      );
    }
    const layer = (from: number, to: number, bias = false) => new LinearImpl(from, to, { bias, ...placement });
    this.cutoffs = bounds;
    this.head = layer(inFeatures, this.headSize, headBias);
    this.tail = new ModuleListImpl(
      cutoffs.map((first, i) => {
        const width = floorDivide(inFeatures, divValue ** (i + 1));
        return new SequentialImpl(layer(inFeatures, width), layer(width, bounds[i + 1] - first));
      }),
    );
  }

  /** Draws the weights of the head and of every cluster again, in place. */
  resetParameters(): void {
    for (const module of this.modules({ includeSelf: false })) (module as Partial<LinearImpl>).resetParameters?.();
  }

  /**
   * Takes `[N, inFeatures]` with `[N]` targets, or `[inFeatures]` with a 0-d one. Gives the log-probability of each
   * target and their mean loss. A target that is no class throws an `IndexError`. A cluster that no target hits gets
   * zero gradients.
   *
   * The logits of all classes are only computed if a tail has hooks on its output, or no longer ends in a plain Linear.
   */
  forward(input: Tensor, target: Tensor): AdaptiveResult {
    return this.tidily(() => {
      if (checkAdaptiveInput(input, target)) return this.batchLoss(input, target);
      const { output, loss } = this.batchLoss(input.unsqueeze(0), target.unsqueeze(0));
      return { output: output.squeeze(0), loss };
    });
  }

  /** The log-probability of every class: `[N, nClasses]`, or `[nClasses]` for one row. */
  logProb(input: Tensor): Tensor {
    return this.tidily(() => this.allClasses('logProb', input));
  }

  /** The most likely class, as int64: `[N]`, or 0-d for one row. */
  predict(input: Tensor): Tensor {
    return withGradMode(false, () => this.tidily(() => this.allClasses('predict', input).argmax(-1)));
  }

  override prettyPrint(): string {
    return `torch::nn::${OWNER}`;
  }

  /** Runs `fn` and frees its temporaries, unless a hook or a user's layer could be holding on to them. */
  private tidily<T>(fn: () => T): T {
    return isStock(this.head) && [...this.tail].every(isStock) ? temporaries(fn) : fn();
  }

  private allClasses(caller: string, input: Tensor): Tensor {
    const rows = asRows(caller, input);
    const head = this.head.forward(rows);
    const tails = this.checkedTails().map((tail, i) => this.checkClasses(i, tail.forward(rows), 1));
    const result = adaptiveLogProb(head, tails, this.shortlistSize);
    return rows === input ? result : result.squeeze(0);
  }

  private batchLoss(rows: Tensor, target: Tensor): AdaptiveResult {
    const tails = this.checkedTails();
    const outputs = tails.map(fusibleOutput);
    if (outputs.includes(undefined)) {
      const logProb = this.allClasses(ADAPTIVE, rows);
      const fault = rangeFault(ADAPTIVE, 'target', logProb.size(1));
      return temporaries(() => {
        const output = gatherOp([logProb, target.unsqueeze(1)], { dim: 1, fault })[0].squeeze(1);
        return { output, loss: output.mean().neg() };
      });
    }
    const head = this.head.forward(rows);
    const clusters = tails.map((tail, i) => ({
      hidden: [...tail].slice(0, -1).reduce((value, layer) => layer.forward(value), rows),
      weight: this.checkClasses(i, (outputs[i] as LinearImpl).weight, 0),
    }));
    return adaptiveLoss(head, clusters, target, this.shortlistSize);
  }

  private checkedTails(): SequentialImpl<readonly [LinearImpl, LinearImpl]>[] {
    const [tails, count] = [[...this.tail], this.nClusters];
    if (tails.length === count) return tails;
    throw new ArgumentError(`${OWNER}: tail must have a module for each of ${count} clusters, got ${tails.length}`);
  }

  /** Returns a matrix of cluster `i`, after checking that it has the cluster's classes along `dim`. */
  private checkClasses(i: number, matrix: Tensor, dim: number): Tensor {
    const { cutoffs } = this;
    const classes = cutoffs[i + 1] - cutoffs[i];
    if (checkTensor(OWNER, 'the output of a tail', matrix).ndim === 2 && matrix.shape[dim] === classes) return matrix;
    const found = `${dim === 0 ? 'a weight of ' : ''}shape ${formatShape(matrix.shape)}`;
    throw new ShapeError(`${OWNER}: tail ${i} must give logits for ${classes} classes, got ${found}`);
  }
}

export { AdaptiveLogSoftmaxWithLossImpl as AdaptiveLogSoftmaxWithLoss };
