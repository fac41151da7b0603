/**
 * One step of LBFGS, written once for `step` and `stepAsync`: it is a generator that yields whenever it needs the closure
 * called or numbers read. What it makes between two yields is freed, unless it holds it.
 */
import { describe } from '../../arguments.js';
import { ArgumentError } from '../../errors.js';
import { gradientOf, piecesOf } from '../../nn/utils/tensors.js';
import { parametersToVector } from '../../nn/utils/vector.js';
import { cat, stack } from '../../ops/join.js';
import { keep, temporaries } from '../../tensor/scope.js';
import { Tensor } from '../../tensor/tensor.js';
import { tensorsIn } from '../optimizer.js';
import { type Probe, strongWolfe } from './line-search.js';

/** What LBFGS remembers, under PyTorch's keys. Each tensor is a vector over all the parameters. */
export type History = {
  func_evals: number;
  n_iter: number;
  /** The last direction, and the step along it. */
  d?: Tensor;
  t?: number;
  /** The changes of the gradient and of the parameters, and the reciprocals of their products. */
  old_dirs?: Tensor[];
  old_stps?: Tensor[];
  ro?: number[];
  /** The scale of the first guess at the inverse Hessian. */
  H_diag?: number;
  prev_flat_grad?: Tensor;
  prev_loss?: number;
};

/** The options that a step reads. */
export interface Settings {
  readonly lr: number;
  readonly maxIter: number;
  readonly maxEval: number | undefined;
  readonly toleranceGrad: number;
  readonly toleranceChange: number;
  readonly historySize: number;
  readonly lineSearchFn: 'strong_wolfe' | undefined;
}

/** Yields `'evaluate'` to be given the closure's result, and a vector to be given its numbers. */
export type Task<T> = Generator<'evaluate' | Tensor, T, unknown>;

/** The most evaluations in a step, where the option is not set. */
export const defaultMaxEval = (maxIter: number): number => Math.floor((maxIter * 5) / 4);

/** An evaluation. `steepest` is the largest magnitude in the gradient. */
interface Point {
  readonly loss: number;
  readonly gradient: Tensor;
  readonly steepest: number;
}

/** A pair that shows less curvature than this would spoil the estimate of the Hessian. */
const LEAST_CURVATURE = 1e-10;

const largest = (vector: Tensor) => vector.abs().amax();

export class Descent {
  private readonly params: readonly Tensor[];
  private readonly state: History;
  private readonly settings: Settings;
  private readonly held: Set<Tensor>;
  private evaluations = 0;
  /** The closure's first result. */
  private result: unknown;

  constructor(params: readonly Tensor[], state: History, settings: Settings) {
    this.params = params;
    this.state = state;
    this.settings = settings;
    this.held = new Set(tensorsIn(state));
  }

  /** Takes the step, and gives the closure's first result. */
  *run(): Task<unknown> {
    try {
      yield* this.iterate(yield* this.evaluate());
      return this.result;
    } finally {
      this.release();
    }
  }

  private *iterate(first: Point): Task<void> {
    const { state } = this;
    const { lr, maxIter, maxEval, toleranceGrad, toleranceChange, lineSearchFn } = this.settings;
    const budget = maxEval ?? defaultMaxEval(maxIter);
    let point = first;
    for (let iteration = 1; !(point.steepest <= toleranceGrad); iteration++) {
      const { loss, gradient } = point;
      const isFirst = state.d === undefined;
      if (!isFirst) yield* this.learn(gradient);
      const direction = this.hold(this.direction(gradient));
      const [slope, reach, total] = yield* this.read(gradient.dot(direction), largest(direction), gradient.abs().sum());
      let t = isFirst ? Math.min(1, 1 / total) * lr : lr;
      const { old_dirs = [], old_stps = [], ro = [], H_diag = 1 } = state;
      Object.assign(state, {
        d: direction,
        t,
        old_dirs,
        old_stps,
        ro,
        H_diag,
        prev_flat_grad: gradient,
        prev_loss: loss,
      });
      state.n_iter++;
      if (slope > -toleranceChange) return;

      if (lineSearchFn) {
        const origin = this.hold(parametersToVector(this.params));
        const probe = (at: number) => this.probe(origin, direction, at);
        const limits = { probes: budget - this.evaluations, reach };
        const found = yield* strongWolfe(probe, { ...point, t: 0, slope }, t, limits);
        [point, t, state.t] = [found, found.t, found.t];
      }
      this.move(direction, t);
      if (iteration === maxIter) return;
      if (!lineSearchFn) point = yield* this.evaluate();
      const isStuck = reach * Math.abs(t) <= toleranceChange || Math.abs(point.loss - loss) < toleranceChange;
      if (this.evaluations >= budget || isStuck) return;
      this.release(point.gradient);
    }
  }

  /** Adds the last step to the history. */
  private *learn(gradient: Tensor): Task<void> {
    const state = this.state as Required<History>;
    const [change, step] = [this.hold(gradient.sub(state.prev_flat_grad)), this.hold(state.d.mul(state.t))];
    const [curvature, square] = yield* this.read(change.dot(step), change.dot(change));
    if (!(curvature > LEAST_CURVATURE)) return;
    const recent = <T>(list: T[], item: T) => [...list, item].slice(-this.settings.historySize);
    state.old_dirs = recent(state.old_dirs, change);
    state.old_stps = recent(state.old_stps, step);
    state.ro = recent(state.ro, 1 / curvature);
    state.H_diag = curvature / square;
  }

  /** Minus the gradient, times the estimate of the inverse Hessian: the two-loop recursion. */
  private direction(gradient: Tensor): Tensor {
    const { old_dirs: changes = [], old_stps: steps = [], ro = [], H_diag = 1 } = this.state;
    const vector = gradient.neg();
    const shares: Tensor[] = [];
    for (let i = ro.length - 1; i >= 0; i--) {
      shares[i] = steps[i].dot(vector).mul_(ro[i]);
      temporaries(() => vector.sub_(changes[i].mul(shares[i])));
    }
    vector.mul_(H_diag);
    for (let i = 0; i < ro.length; i++) {
      temporaries(() => vector.add_(steps[i].mul(shares[i].sub(changes[i].dot(vector), { alpha: ro[i] }))));
    }
    return vector;
  }

  private move(direction: Tensor, t: number): void {
    for (const [i, piece] of piecesOf(direction, this.params).entries()) this.params[i].add_(piece, { alpha: t });
  }

  /** Evaluates at a step of `t`, and puts the parameters back at `origin`, also if the closure throws. */
  private *probe(origin: Tensor, direction: Tensor, t: number): Task<Point & Probe> {
    try {
      this.move(direction, t);
      const point = yield* this.evaluate();
      const [slope] = yield* this.read(point.gradient.dot(direction));
      return { ...point, t, slope };
    } finally {
      for (const [i, piece] of piecesOf(origin, this.params).entries()) this.params[i].copy_(piece);
    }
  }

  private *evaluate(): Task<Point> {
    const result = yield 'evaluate';
    if (typeof result !== 'number' && !(result instanceof Tensor && result.numel() === 1)) {
      throw new ArgumentError(`LBFGS: the closure must return the loss, as one element, got ${describe(result)}`);
    }
    if (this.evaluations++ === 0) this.result = result;
    this.state.func_evals++;
    const gradient = this.hold(
      cat(this.params.map((param) => (gradientOf(param) ?? param.newZeros(param.shape)).flatten())),
    );
    const [loss] = typeof result === 'number' ? [result] : yield* this.read(result.reshape([]));
    const [steepest] = gradient.numel() === 0 ? [0] : yield* this.read(largest(gradient));
    return { loss, gradient, steepest };
  }

  private *read(...scalars: Tensor[]): Task<number[]> {
    return (yield stack(scalars)) as number[];
  }

  private hold(tensor: Tensor): Tensor {
    this.held.add(keep(tensor));
    return tensor;
  }

  /** Frees what is held, but for the state and `needed`. */
  private release(needed?: Tensor): void {
    const live = new Set([...tensorsIn(this.state), needed]);
    for (const tensor of this.held) {
      if (live.has(tensor)) continue;
      this.held.delete(tensor);
      tensor.dispose();
    }
  }
}
