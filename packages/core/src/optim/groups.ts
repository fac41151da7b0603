/** Parameter groups: how they are given, checked and stored. */
import { checkNumber, checkOptions, describe, isPlainObject } from '../arguments.js';
import { ArgumentError, AutogradError } from '../errors.js';
import type { Declaration, OptionValues } from '../nn/options/define.js';
import { checkTensor, Tensor } from '../tensor/tensor.js';

/** What schedulers record in a group. It is saved with the group's options. */
export interface Scheduled {
  /** The rate that the schedule started from. */
  initialLr?: number;
  /** The peak rate of `OneCycleLR`. */
  maxLr?: number;
  /** The last rate of `OneCycleLR`. */
  minLr?: number;
  /** The momentum of `OneCycleLR` at its ends. */
  maxMomentum?: number;
  /** The momentum of `OneCycleLR` at its peak. */
  baseMomentum?: number;
}

/** The keys of {@link Scheduled}. */
export const SCHEDULED = ['initialLr', 'maxLr', 'minLr', 'maxMomentum', 'baseMomentum'] as const;

/** Parameters with the options that they train under. Each option can be assigned, and is checked when it is. */
export type ParamGroup<D extends Declaration> = OptionValues<D> & Scheduled & { readonly params: Tensor[] };

/** A group as it is given. The options that it leaves out are the optimizer's. */
export type ParamGroupInit<D extends Declaration> = Partial<OptionValues<D>> &
  Scheduled & { params: Tensor | Iterable<Tensor> };

/** What an optimizer trains: tensors, or groups of them. */
export type Params<D extends Declaration> = Iterable<Tensor> | Iterable<ParamGroupInit<D>>;

/** What errors and checks need from an Options class. */
export interface OptionsType<D extends Declaration> {
  readonly owner: string;
  readonly declaration: D;
}

/** The items of an iterable, as an array. */
export function listOf(owner: string, params: unknown): unknown[] {
  if (typeof params === 'object' && params !== null && Symbol.iterator in params && !(params instanceof Tensor)) {
    return [...(params as Iterable<unknown>)];
  }
  throw new ArgumentError(
    `${owner}: expected a list of tensors, as model.parameters() gives, or of groups, got ${describe(params)}`,
  );
}

/** Checks a group, none of whose parameters may be in `taken`, and fills in its options from `defaults`. */
export function makeGroup<D extends Declaration>(
  { owner, declaration }: OptionsType<D>,
  init: unknown,
  defaults: OptionValues<D>,
  taken: readonly Tensor[],
): ParamGroup<D> {
  if (!isPlainObject(init)) throw new ArgumentError(`${owner}: expected a group { params }, got ${describe(init)}`);
  const names = ['params', ...Object.keys(declaration), ...SCHEDULED];
  checkOptions(owner, init, names);
  const seen = new Set(taken);
  const params = (init.params instanceof Tensor ? [init.params] : listOf(owner, init.params)).map((item, i) => {
    const param = checkTensor(owner, `parameter ${i}`, item);
    if (!param.isLeaf)
      throw new AutogradError(`${owner}: parameter ${i} is the result of an op. Only a leaf can train`);
    if (seen.has(param)) throw new ArgumentError(`${owner}: parameter ${i} is given twice, and would be updated twice`);
    seen.add(param);
    return param;
  });
  const group: Record<string, unknown> = { params };
  for (const [name, { check }] of Object.entries(declaration)) {
    let value = init[name] === undefined ? defaults[name] : check(owner, name, init[name]);
    Object.defineProperty(group, name, {
      enumerable: true,
      get: () => value,
      set(next: unknown) {
        value = check(owner, name, next);
      },
    });
  }
  for (const name of SCHEDULED) if (init[name] !== undefined) group[name] = checkNumber(owner, name, init[name]);
  // Assigning a misspelt option would otherwise add a property that nothing reads.
  return new Proxy(group, {
    defineProperty(target, name, descriptor) {
      checkOptions(owner, { [name]: true }, names);
      return Reflect.defineProperty(target, name, descriptor);
    },
  }) as ParamGroup<D>;
}
