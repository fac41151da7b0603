/** An optimizer's state in PyTorch's layout. */
import { checkInteger, checkNumber, describe, isPlainObject } from '../arguments.js';
import { ArgumentError, ShapeError } from '../errors.js';
import type { Declaration, OptionValues } from '../nn/options/define.js';
import { snakeCase } from '../nn/options/spelling.js';
import { formatShape, sameShape } from '../tensor/layout.js';
import { checkTensor, Tensor } from '../tensor/tensor.js';
import { type OptionsType, type ParamGroup, SCHEDULED } from './groups.js';

/**
 * What an optimizer remembers about one parameter, under PyTorch's keys. `step` is a number, but a 0-d tensor
 * once a gradient scaler has had the chance to skip one. Only LBFGS has lists.
 */
export type ParamState = Record<string, Tensor | number | Tensor[] | number[] | undefined>;

/** An optimizer's state and options. Parameters are numbered through all groups in order. */
export interface OptimizerStateDict {
  /** The state of each parameter that has any, by its number. */
  state: Record<number, ParamState>;
  /** The options of each group, spelled as in Python, and the numbers of its parameters. */
  param_groups: { params: number[]; [option: string]: unknown }[];
}

/** The keys of a parameter's state. */
export interface StateKeys {
  /** Those that every state has. */
  readonly required: readonly string[];
  /** Those that depend on the options. */
  readonly optional: readonly string[];
  /** Checks and copies a saved value, which errors call `name`. By default all but `step` are like the parameter. */
  read?(key: string, name: string, value: unknown): ParamState[string];
}

const CALLER = 'loadStateDict';

const alias = (value: unknown) => (value instanceof Tensor ? value.detach() : value);

/** The state dict of `groups`. Its tensors share their elements with those of `states`. */
export function saveState<D extends Declaration>(
  groups: readonly ParamGroup<D>[],
  states: ReadonlyMap<Tensor, ParamState>,
): OptimizerStateDict {
  const state: OptimizerStateDict['state'] = {};
  let count = 0;
  const number = (param: Tensor) => {
    const entries = Object.entries(states.get(param) ?? {});
    const aliases = entries.map(([key, value]) => [key, Array.isArray(value) ? value.map(alias) : alias(value)]);
    if (entries.length > 0) state[count] = Object.fromEntries(aliases);
    return count++;
  };
  const param_groups = groups.map(({ params, ...options }) => ({
    ...Object.fromEntries(Object.entries(options).map(([name, value]) => [snakeCase(name), value])),
    params: params.map(number),
  }));
  return { state, param_groups };
}

/** A copy of a saved tensor, which must have `shape`, in `dtype` and on the device of `param`. */
export function readTensor(
  name: string,
  value: unknown,
  param: Tensor,
  shape = param.shape,
  dtype = param.dtype,
): Tensor {
  const tensor = checkTensor(CALLER, name, value);
  if (sameShape(tensor.shape, shape)) return tensor.to({ dtype, device: param.device, copy: true });
  throw new ShapeError(`${CALLER}: ${name} must have shape ${formatShape(shape)}, got ${formatShape(tensor.shape)}`);
}

function readStep(name: string, value: unknown, param: Tensor): Tensor | number {
  if (!(value instanceof Tensor)) return checkInteger(CALLER, name, value, 0);
  if (value.storage.device.backend.readSync) return checkInteger(CALLER, name, value.item(), 0);
  return readTensor(name, value, param, [], 'float32');
}

function readState(id: unknown, saved: unknown, param: Tensor, { required, optional, read }: StateKeys): ParamState {
  const known = [...required, ...optional];
  const given = isPlainObject(saved) ? Object.keys(saved).filter((key) => saved[key] != null) : undefined;
  const fits = given?.every((key) => known.includes(key)) && required.every((key) => given.includes(key));
  if (!given || (given.length > 0 && !fits)) {
    throw new ArgumentError(
      `${CALLER}: state ${id} must have the keys ${describe(known)}, got ${describe(given ?? saved)}`,
    );
  }
  const state: ParamState = {};
  for (const key of given) {
    const [name, value] = [`${key} of state ${id}`, (saved as ParamState)[key]];
    const copy = read ? read(key, name, value) : (key === 'step' ? readStep : readTensor)(name, value, param);
    if (copy !== undefined) state[key] = copy;
  }
  return state;
}

/**
 * Checks a state dict against `groups`, and gives the options of each group and a copy of each parameter's state.
 * Options that only steer Python's implementation, such as `foreach`, are left out.
 */
export function readSavedState<D extends Declaration>(
  saved: OptimizerStateDict,
  { owner, declaration }: OptionsType<D>,
  groups: readonly ParamGroup<D>[],
  keys: StateKeys,
): { options: OptionValues<D>[]; states: Map<Tensor, ParamState> } {
  if (!isPlainObject(saved?.state) || !Array.isArray(saved.param_groups)) {
    throw new ArgumentError(`${CALLER}: expected an object with state and param_groups, got ${describe(saved)}`);
  }
  const [sizes, found] = [groups, saved.param_groups].map((list) => list.map((group) => group?.params?.length));
  if (sizes.length !== found.length || sizes.some((size, i) => size !== found[i])) {
    throw new ArgumentError(`${CALLER}: expected groups of ${describe(sizes)} parameters, got ${describe(found)}`);
  }
  const states = new Map<Tensor, ParamState>();
  const options = saved.param_groups.map((group, g) => {
    if (group.decoupled_weight_decay && group.weight_decay && !declaration.decoupledWeightDecay) {
      throw new ArgumentError(`${CALLER}: group ${g} decouples its weight decay, which ${owner} does not`);
    }
    for (const [i, id] of group.params.entries()) {
      const param = groups[g].params[i];
      if (Object.hasOwn(saved.state, id)) states.set(param, readState(id, saved.state[id], param, keys));
    }
    const values = Object.entries(declaration).map(([name, { check }]) => {
      const key = snakeCase(name);
      // Older files lack the flags that PyTorch added later, which were then off.
      const value = group[key] ?? (typeof groups[g][name] === 'boolean' ? false : undefined);
      // PyTorch's schedules can end below 0, where those here stop.
      if (name === 'lr' && group.initial_lr != null && typeof value === 'number' && value < 0) return [name, 0];
      return [name, check(CALLER, `${key} of ${owner} group ${g}`, value)];
    });
    for (const name of SCHEDULED) {
      const key = snakeCase(name);
      if (group[key] != null) values.push([name, checkNumber(CALLER, `${key} of ${owner} group ${g}`, group[key])]);
    }
    return Object.fromEntries(values);
  });
  return { options, states };
}
