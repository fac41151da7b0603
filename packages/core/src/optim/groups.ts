/** Parameter groups: how they are given, checked and stored. */
import { checkOptions, describe, isPlainObject } from '../arguments.js';
import { ArgumentError, AutogradError } from '../errors.js';
import type { Declaration, OptionValues } from '../nn/options/define.js';
import { checkTensor, Tensor } from '../tensor/tensor.js';

/** Parameters with the options that they train under. Each option can be assigned, and is checked when it is. */
export type ParamGroup<D extends Declaration> = OptionValues<D> & { readonly params: Tensor[] };

/** A group as it is given. The options that it leaves out are the optimizer's. */
export type ParamGroupInit<D extends Declaration> = Partial<OptionValues<D>> & { params: Tensor | Iterable<Tensor> };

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
  const names = ['params', ...Object.keys(declaration)];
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
  // Assigning a misspelt option would otherwise add a property that nothing reads.
  return new Proxy(group, {
    defineProperty(target, name, descriptor) {
      checkOptions(owner, { [name]: true }, names);
      return Reflect.defineProperty(target, name, descriptor);
    },
  }) as ParamGroup<D>;
}
