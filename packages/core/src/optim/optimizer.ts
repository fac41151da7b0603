import { callSynchronous, describe, isPlainObject, type Synchronous } from '../arguments.js';
import { withGradMode } from '../autograd/mode.js';
import type { Guard } from '../backend/signatures/optim.js';
import { ArgumentError } from '../errors.js';
import { resetGradients, type ZeroGradOptions } from '../nn/module/gradients.js';
import { type Moves, move, moveAsync } from '../nn/module/move.js';
import { type Declaration, Options, type OptionValues } from '../nn/options/define.js';
import { full } from '../ops/creation.js';
import { COUNT_UNLESS } from '../ops/optim/update.js';
import { mayShareElements } from '../tensor/overlap.js';
import { keep, temporaries } from '../tensor/scope.js';
import { checkTensor, Tensor } from '../tensor/tensor.js';
import { listOf, makeGroup, type OptionsType, type ParamGroup, type ParamGroupInit, type Params } from './groups.js';
import { type OptimizerStateDict, type ParamState, readSavedState, type StateKeys, saveState } from './state-dict.js';

/** What every optimizer's options declare. */
export type OptimizerDeclaration = {
  /** The learning rate. */
  lr: Declaration[string] & { check: (caller: string, name: string, value: unknown) => number };
};

/** The tensors of a state. */
export const tensorsIn = (state: ParamState): Tensor[] =>
  Object.values(state)
    .flat()
    .filter((value) => value instanceof Tensor);

/** A count of steps is float32 whatever its parameter is. */
const dtypeFor = (tensor: Tensor, state: ParamState, param: Tensor) =>
  tensor === state.step ? 'float32' : param.dtype;

const isBehind = (tensor: Tensor, state: ParamState, param: Tensor) =>
  tensor.dtype !== dtypeFor(tensor, state, param) || tensor.storage.device !== param.storage.device;

/** The moves that bring state to the dtype and device that its parameter now has. */
function movesFor(states: Iterable<[Tensor, ParamState]>): Moves {
  return new Map(
    [...states].flatMap(([param, state]) =>
      tensorsIn(state)
        .filter((tensor) => isBehind(tensor, state, param))
        .map((tensor) => [tensor, { dtype: dtypeFor(tensor, state, param), device: param.device }] as const),
    ),
  );
}

/** The base class of optimizers. A subclass gives its options, the keys of its state, and `update`. */
export abstract class Optimizer<D extends OptimizerDeclaration = OptimizerDeclaration> {
  /** The groups, in the order given. Assign an option, such as `paramGroups[0].lr`, to change it from the next step. */
  readonly paramGroups: ParamGroup<D>[] = [];
  /** The options of a group that does not give its own. */
  readonly defaults: Readonly<OptionValues<D>>;
  /** What is remembered about each parameter that has been updated. */
  readonly state = new Map<Tensor, ParamState>();
  /** The keys that `update` puts in a parameter's state. */
  protected abstract readonly stateKeys: StateKeys;
  /** @internal A 0-d float32 tensor that a gradient scaler sets around `step`. If it is not 0, `step` changes nothing. */
  foundInf: Tensor | undefined = undefined;
  /** @internal Whether `update` heeds `foundInf` on the device. Otherwise `step` has to read it. */
  protected readonly skipsOnDevice: boolean = false;
  private readonly type: OptionsType<D>;

  /** Throws if there is nothing to train, or if a parameter is given twice or is not a leaf. */
  constructor(params: Params<D>, options: Options<D>) {
    if (!(options instanceof Options)) {
      throw new ArgumentError(
        `Optimizer: expected an instance of a class from nn.defineOptions, got ${describe(options)}`,
      );
    }
    this.type = options.constructor as unknown as OptionsType<D>;
    this.defaults = Object.freeze(options.toObject());
    const items = listOf(this.type.owner, params);
    if (items.length === 0) throw new ArgumentError(`${this.type.owner}: the list of parameters is empty`);
    for (const group of isPlainObject(items[0]) ? items : [{ params: items }]) {
      this.addParamGroup(group as ParamGroupInit<D>);
    }
  }

  /** Starts to train more parameters. Throws if one is in a group already. */
  addParamGroup(group: ParamGroupInit<D>): void {
    const taken = this.paramGroups.flatMap(({ params }) => params);
    const made = makeGroup(this.type, group, this.defaults, taken);
    this.checkGroup(made);
    for (const param of made.params) keep(param);
    this.paramGroups.push(made);
  }

  /** Sets the gradient of every parameter to undefined. */
  zeroGrad(options?: ZeroGradOptions): void {
    for (const { params } of this.paramGroups) resetGradients(params, options);
  }

  /** Updates, in place, every parameter that has a gradient. */
  step(): undefined;
  /** First calls `closure`, with gradients enabled, to compute the loss and call `backward`. Returns what it returns. */
  step<T>(closure: () => Synchronous<T>): T;
  step<T>(closure?: () => Synchronous<T>): T | undefined {
    const loss = closure === undefined ? undefined : withGradMode(true, () => callSynchronous<T>('step', closure));
    for (const group of this.paramGroups) this.checkGroup(group);
    if (this.foundInf && !this.skipsOnDevice && this.foundInf.item() !== 0) return loss;
    withGradMode(false, () => {
      for (const group of this.paramGroups) for (const param of group.params) this.stepOne(param, group);
    });
    return loss;
  }

  /**
   * Moves the state after its parameters. `step` does this itself, so it is only needed after `toAsync` has taken a
   * module off a device that cannot read synchronously.
   */
  moveStateAsync(): Promise<void> {
    return moveAsync(movesFor(this.state));
  }

  /** The state and options in PyTorch's layout. Its tensors share their elements with the optimizer's. */
  stateDict(): OptimizerStateDict {
    return saveState(this.paramGroups, this.state);
  }

  /**
   * Replaces the state and options with a copy of saved ones, cast and moved to match the parameters. Throws, and
   * changes nothing, if the groups, keys or shapes do not match.
   */
  loadStateDict(saved: OptimizerStateDict): void {
    temporaries(() => {
      const read = () => readSavedState(saved, this.type, this.paramGroups, this.stateKeys);
      const { options, states } = withGradMode(false, read);
      for (const values of options) this.checkGroup(values);
      for (const [i, group] of this.paramGroups.entries()) Object.assign(group, options[i]);
      this.state.clear();
      for (const [param, state] of states) {
        for (const tensor of tensorsIn(state)) keep(tensor);
        this.state.set(param, state);
      }
    });
  }

  /** Throws if options that are each valid do not go together. */
  protected checkGroup(_options: OptionValues<D>): void {}

  /** A tensor of zeros like `param`, to put in its state. */
  protected zerosFor(param: Tensor): Tensor {
    return keep(param.newZeros(param.shape));
  }

  /**
   * @internal Counts a step in `state`, and has `run` take it. A step that may be skipped can only be counted on the
   * device, so from then on the count is a tensor in the guard, and the number means nothing.
   */
  protected counted(param: Tensor, state: ParamState, run: (step: number, ...guard: Guard<Tensor>) => void): void {
    const { foundInf } = this;
    const taken = (state.step ?? 0) as Tensor | number;
    if (typeof taken === 'number' && !foundInf) {
      state.step = taken;
      run(taken + 1, undefined, undefined);
      state.step = taken + 1;
      return;
    }
    const { device } = param;
    const count = typeof taken === 'number' ? keep(full([], taken, { dtype: 'float32', device })) : taken;
    state.step = count;
    temporaries(() => {
      const skip = foundInf?.to({ device });
      run(0, COUNT_UNLESS.applyTo(count, [count, skip ?? 0]), skip);
    });
  }

  /** The state of `param`, which starts empty, after moving it to the dtype and device that `param` now has. */
  protected stateOf(param: Tensor): ParamState {
    let state = this.state.get(param);
    if (!state) {
      state = {};
      this.state.set(param, state);
    }
    for (const key in state) {
      const value = state[key];
      if (value instanceof Tensor && isBehind(value, state, param)) move(movesFor([[param, state]]));
    }
    return state;
  }

  /** Updates one parameter and its state, which starts empty. Autograd is off. */
  protected abstract update(param: Tensor, grad: Tensor, state: ParamState, options: OptionValues<D>): void;

  private stepOne(param: Tensor, group: ParamGroup<D>): void {
    const grad = checkTensor('step', 'a parameter', param).gradient;
    if (!grad || grad.isDisposed) return;
    this.update(param, mayShareElements(grad, param) ? grad.clone() : grad, this.stateOf(param), group);
  }
}
