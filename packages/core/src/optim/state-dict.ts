/** An optimizer's state in PyTorch's layout. */
import { checkInteger, describe, isPlainObject } from '../arguments.js';
import { ArgumentError, ShapeError } from '../errors.js';
import type { Declaration, OptionValues } from '../nn/options/define.js';
import { snakeCase } from '../nn/options/spelling.js';
import { formatShape, sameShape } from '../tensor/layout.js';
import { checkTensor, Tensor } from '../tensor/tensor.js';
import type { OptionsType, ParamGroup } from './groups.js';

/** What an optimizer remembers about one parameter, under PyTorch's keys. `step` is a number. */
export type ParamState = Record<string, Tensor | number | undefined>;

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
}

const CALLER = 'loadStateDict';

/** The state dict of `groups`. Its tensors share their elements with those of `states`. */
export function saveState<D extends Declaration>(
  groups: readonly ParamGroup<D>[],
  states: ReadonlyMap<Tensor, ParamState>,
): OptimizerStateDict {
  const state: OptimizerStateDict['state'] = {};
  let count = 0;
  const number = (param: Tensor) => {
    const entries = Object.entries(states.get(param) ?? {});
    const aliases = entries.map(([key, value]) => [key, value instanceof Tensor ? value.detach() : value]);
    if (entries.length > 0) state[count] = Object.fromEntries(aliases);
    return count++;
  };
  const param_groups = groups.map(({ params, ...options }) => ({
    ...Object.fromEntries(Object.entries(options).map(([name, value]) => [snakeCase(name), value])),
    params: params.map(number),
  }));
  return { state, param_groups };
}

function readState(id: unknown, saved: unknown, param: Tensor, { required, optional }: StateKeys): ParamState {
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
    if (key === 'step') {
      state.step = checkInteger(CALLER, name, value instanceof Tensor ? value.item() : value, 0);
      continue;
    }
    const tensor = checkTensor(CALLER, name, value);
    if (!sameShape(tensor.shape, param.shape)) {
      throw new ShapeError(
        `${CALLER}: ${name} must have shape ${formatShape(param.shape)}, got ${formatShape(tensor.shape)}`,
      );
    }
    const moved = tensor.to(param);
    state[key] = moved === tensor ? tensor.clone() : moved;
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
    if (group.decoupled_weight_decay && group.weight_decay) {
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
      return [name, check(CALLER, `${key} of ${owner} group ${g}`, value)];
    });
    return Object.fromEntries(values);
  });
  return { options, states };
}
