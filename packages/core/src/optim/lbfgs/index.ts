import { callSynchronous, checkNumber, describe, type Synchronous } from '../../arguments.js';
import { withGradMode } from '../../autograd/mode.js';
import { ArgumentError, DeviceError } from '../../errors.js';
import { defineOptions } from '../../nn/options/define.js';
import { withoutAutocast } from '../../ops/autocast.js';
import { temporaries } from '../../tensor/scope.js';
import { Tensor } from '../../tensor/tensor.js';
import type { ParamGroupInit, Params } from '../groups.js';
import { Optimizer } from '../optimizer.js';
import { type OptimizerStateDict, type ParamState, readTensor, type StateKeys } from '../state-dict.js';
import { Descent, defaultMaxEval, type History, type Task } from './descent.js';

/** Options of `LBFGS`. Takes `lr` by position. */
export class LBFGSOptions extends /* @__PURE__ */ defineOptions('LBFGS', ['lr'], (is) => ({
  /** The length of a step, or with a line search of its first try. Defaults to 1. */
  lr: is.number(0).default(1),
  /** The most iterations in one `step`. Defaults to 20. */
  maxIter: is.integer(1).default(20),
  /** The number of evaluations after which a `step` stops. Defaults to 1.25 times `maxIter`. */
  maxEval: is.integer(1).optional(),
  /** A `step` stops once no gradient is larger than this. Defaults to 1e-7. */
  toleranceGrad: is.number().default(1e-7),
  /** A `step` stops once the loss or the parameters change by less than this. Defaults to 1e-9. */
  toleranceChange: is.number().default(1e-9),
  /** How many iterations are remembered. Each takes twice the memory of the parameters. Defaults to 100. */
  historySize: is.integer(1).default(100),
  /** `'strong_wolfe'` searches for the length of each step. Defaults to no search. */
  lineSearchFn: is.choice('strong_wolfe').optional(),
})) {}

type Declared = typeof LBFGSOptions.declaration;

const HISTORY = ['d', 't', 'old_dirs', 'old_stps', 'ro', 'H_diag', 'prev_flat_grad', 'prev_loss'];

/** Runs a task up to its next request, and frees what it does not hold. `fault` is what the last request threw. */
function resume(task: Task<unknown>, answer?: unknown, fault?: { error: unknown }) {
  const advance = () => (fault ? task.throw(fault.error) : task.next(answer));
  let next!: ReturnType<typeof advance>;
  const request = () => {
    next = advance();
    return next.done ? undefined : next.value;
  };
  withoutAutocast(() => withGradMode(false, () => temporaries(request)));
  return next;
}

/**
 * Limited-memory BFGS, which estimates curvature from the last steps. It takes one group of parameters on one device. A
 * step evaluates the loss several times, so it needs a closure, and it reads values on the host.
 */
export class LBFGS extends Optimizer<Declared> {
  protected readonly stateKeys: StateKeys = {
    required: ['func_evals', 'n_iter'],
    optional: [...HISTORY, 'al'],
    read: (key, name, value) => this.readSaved(key, name, value),
  };
  private isStepping = false;

  /** Takes tensors or one group of them, and then a learning rate or options. */
  constructor(params: Params<Declared>, ...options: ConstructorParameters<typeof LBFGSOptions>) {
    super(params, new LBFGSOptions(...options));
    const [group] = this.paramGroups;
    if (group.params.length === 0) throw new ArgumentError('LBFGS: the list of parameters is empty');
    group.maxEval ??= defaultMaxEval(group.maxIter);
  }

  /** Throws once there is a group. */
  override addParamGroup(group: ParamGroupInit<Declared>): void {
    if (this.paramGroups.length > 0) throw new ArgumentError('LBFGS: it takes only one group of parameters');
    super.addParamGroup(group);
  }

  /** Throws: LBFGS needs a closure. */
  override step(): never;
  /**
   * Takes up to `maxIter` iterations. `closure` clears the gradients, computes the loss, calls `backward` and returns the
   * loss. Gives its first result. Throws on a device that cannot read synchronously: use `stepAsync` there.
   */
  override step<T>(closure: () => Synchronous<T>): T;
  override step<T>(closure?: () => Synchronous<T>): T {
    const [{ storage, device }] = this.paramGroups[0].params;
    if (!storage.device.backend.readSync) {
      throw new DeviceError(`LBFGS: step reads values, which ${device} cannot do synchronously. Use await stepAsync()`);
    }
    const task = this.begin(closure);
    const evaluate = () => callSynchronous<T>('step', closure as () => Synchronous<T>);
    let next = resume(task);
    while (!next.done) {
      const request = next.value;
      let [answer, fault]: [unknown, { error: unknown } | undefined] = [undefined, undefined];
      try {
        answer = request === 'evaluate' ? withGradMode(true, evaluate) : request.tolist();
      } catch (error) {
        fault = { error };
      }
      if (request !== 'evaluate') request.dispose();
      next = resume(task, answer, fault);
    }
    return next.value as T;
  }

  /** Like `step`, on any device. The closure can be async too. Throws if the last step has not finished. */
  async stepAsync<T>(closure: () => T | Promise<T>): Promise<T> {
    const task = this.begin(closure);
    let next = resume(task);
    while (!next.done) {
      const request = next.value;
      const ask = async () => {
        if (request === 'evaluate') return withGradMode(true, closure);
        const pending = request.read();
        request.dispose();
        return (await pending).tolist();
      };
      next = await ask().then(
        (answer) => resume(task, answer),
        (error) => resume(task, undefined, { error }),
      );
    }
    return next.value as T;
  }

  override loadStateDict(saved: OptimizerStateDict): void {
    for (const state of Object.values(saved?.state ?? {})) {
      const missing = HISTORY.filter((key) => state?.[key] == null);
      const lengths = new Set(['old_dirs', 'old_stps', 'ro'].map((key) => (state?.[key] as unknown[])?.length));
      if (missing.length === HISTORY.length || (missing.length === 0 && lengths.size === 1)) continue;
      throw new ArgumentError(
        `loadStateDict: the history of LBFGS must have ${HISTORY.join(', ')}, with lists of one length`,
      );
    }
    super.loadStateDict(saved);
  }

  /** Unused, since `step` moves all the parameters together. */
  protected update(): void {}

  private *begin(closure: unknown): Task<unknown> {
    if (typeof closure !== 'function') {
      throw new ArgumentError(`LBFGS: step needs a closure that computes the loss, got ${describe(closure)}`);
    }
    if (this.isStepping) throw new ArgumentError('LBFGS: the last step has not finished. Await stepAsync()');
    const [{ params, ...settings }] = this.paramGroups;
    const state = this.stateOf(params[0]) as History;
    state.func_evals ??= 0;
    state.n_iter ??= 0;
    this.isStepping = true;
    try {
      return yield* new Descent(params, state, settings).run();
    } finally {
      this.isStepping = false;
    }
  }

  private readSaved(key: string, name: string, value: unknown): ParamState[string] {
    const { params } = this.paramGroups[0];
    const length = params.reduce((sum, param) => sum + param.numel(), 0);
    const vector = (item: unknown) => readTensor(name, item, params[0], [length]);
    const number = (item: unknown) => checkNumber('loadStateDict', name, item instanceof Tensor ? item.item() : item);
    // PyTorch's scratch space.
    if (key === 'al') return undefined;
    if (key === 'd' || key === 'prev_flat_grad') return vector(value);
    if (key !== 'ro' && !key.startsWith('old_')) return number(value);
    if (Array.isArray(value)) return key === 'ro' ? value.map(number) : value.map(vector);
    throw new ArgumentError(`loadStateDict: ${name} must be an array, got ${describe(value)}`);
  }
}
