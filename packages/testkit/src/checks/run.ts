/** Runs a case on the default device. Every run also checks for changed inputs, host reads and leaks. */
import * as torch from '@sconce/core';
import { nn, Tensor } from '@sconce/core';
import { type DType, numel, type Shape } from '@sconce/core/backend';
import { type Case, type Elements, needsGradient } from '../case/case.js';
import { inputName, type Program, perform, resolve } from '../case/program.js';
import { weight } from '../case/random.js';
import type { Values } from '../expected.js';
import { positions } from '../minimal/memory.js';
import { compare, demand } from './compare.js';
import { type LayoutName, type Placed, place } from './layouts.js';
import type { Ledger } from './watch.js';

/** How one run differs from the plain one. */
export interface Setup {
  /** The layout of each input in turn, and then of each output's gradient. They repeat. */
  readonly layouts?: readonly LayoutName[];
  /** With 0 no input requires a gradient. The default is 1, and 2 needs `directions`. */
  readonly order?: 0 | 1 | 2;
  /** By input, what its gradient is multiplied by before the second backward pass. */
  readonly directions?: readonly (Float64Array | undefined)[];
  readonly scoped?: boolean;
  readonly program?: Program;
  /** Set if the program writes to the elements of its first input. */
  readonly writesFirst?: boolean;
  /** Gives the module to call in place of the case's own, which has its state. `build` makes a fresh one. */
  adapt?(module: nn.Module, build: () => nn.Module): nn.Module;
}

/** What a run computed. */
export interface Outcome {
  readonly outputs: readonly Values[];
  /** The positions of the outputs that require gradients. */
  readonly tracked: readonly number[];
  /** By input. */
  readonly gradients: readonly (Values | undefined)[];
  /** The second pass's gradients: by input, and then by the gradient of each tracked output. */
  readonly second: readonly (Values | undefined)[];
}

type Output = Tensor | Values;

/** Tensors in order. A plain number, or an array of them, counts as a float64 tensor. */
function flatten(value: unknown): Output[] {
  if (value instanceof Tensor) return [value];
  if (typeof value !== 'object') return [{ dtype: 'float64', shape: [], data: [Number(value)] }];
  const items = Object.values(value as object);
  if (items.some((item) => typeof item !== 'number')) return items.flatMap(flatten);
  return [{ dtype: 'float64', shape: [items.length], data: items }];
}

/** Disposes of every tensor that can be reached from `value`. */
function disposeAll(value: unknown, seen = new Set<unknown>()): void {
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value) || seen.has(value)) return;
  seen.add(value);
  if (value instanceof Tensor) {
    value.grad?.dispose();
    value.dispose();
  } else if (value instanceof nn.Module) {
    disposeAll([value.parameters(), value.buffers()], seen);
  } else {
    for (const item of value instanceof Map || value instanceof Set ? value.values() : Object.values(value))
      disposeAll(item, seen);
  }
}

class Run {
  /** All that the library has handed over, and so does not have to free. */
  readonly owned: unknown[] = [];
  readonly inputs: Placed[];
  /** What gradients are taken with respect to: an input, or the parameter that was loaded from it. */
  private readonly leaves: Tensor[];
  private readonly given: Case;
  private readonly setup: Setup;
  private placed = 0;
  hasSubmodules = false;

  constructor(given: Case, elements: readonly Elements[], setup: Setup) {
    this.given = given;
    this.setup = setup;
    this.inputs = given.inputs.map(({ dtype, shape }, i) => this.place(elements[i], dtype, shape));
    this.leaves = this.inputs.map(({ view }, i) => view.requiresGrad_(this.wants(i)));
  }

  private wants(position: number): boolean {
    return this.setup.order !== 0 && needsGradient(this.given, position);
  }

  private own<T>(value: T): T {
    this.owned.push(value);
    return value;
  }

  private place(elements: Elements, dtype: DType, shape: Shape): Placed {
    const { layouts = ['contiguous'] } = this.setup;
    return this.own(place(elements, dtype, shape, layouts[this.placed++ % layouts.length]));
  }

  /** Loads the case's state into its module, whose parameters then take the place of those inputs. */
  private load(original: nn.Module, rebuild: () => nn.Module): nn.Module {
    const state = Object.entries(this.given.module?.state ?? {});
    const cast = (built: nn.Module) => (state.length > 0 ? built.to(this.given.dtype) : built);
    if (state.length > 0)
      cast(original).loadStateDict(Object.fromEntries(state.map(([key, i]) => [key, this.leaves[i]])));
    const module = this.own(this.setup.adapt?.(original, () => cast(rebuild())) ?? original);
    const parameters = new Map(module.namedParameters());
    for (const [key, i] of state) this.leaves[i] = parameters.get(key)?.requiresGrad_(this.wants(i)) ?? this.leaves[i];
    this.hasSubmodules = module.children().length > 0;
    return module;
  }

  forward(): unknown {
    const { calls, result } = this.setup.program ?? this.given.program;
    const execute = (slots: unknown[], end = Infinity) => {
      for (const call of calls.slice(slots.length - start.length, end - start.length))
        slots.push(perform(call, slots, (value) => this.own(value)));
      return slots;
    };
    const start = [torch, ...this.leaves];
    const slot = this.given.module?.slot;
    if (slot === undefined) return resolve(result, execute([...start]));
    const build = () => execute([...start], slot + 1);
    const slots = build();
    slots[slot] = this.load(slots[slot] as nn.Module, () => build()[slot] as nn.Module);
    return resolve(result, execute(slots));
  }

  /** Gives the gradient of each of `leaves` that requires one. */
  private differentiate(roots: Tensor[], gradOutputs: Tensor[], leaves: Tensor[], createGraph: boolean) {
    const asked = leaves.filter((leaf) => leaf.requiresGrad);
    if (roots.length === 0 || asked.length === 0) return [];
    const found = this.own(torch.autograd.grad(roots, asked, { gradOutputs, allowUnused: true, createGraph }));
    return leaves.map((leaf) => found[asked.indexOf(leaf)]);
  }

  backward(result: unknown) {
    const outputs = flatten(this.own(result));
    const tracked = [...outputs.keys()].filter((i) => (outputs[i] as Tensor).requiresGrad);
    const roots = tracked.map((i) => outputs[i] as Tensor);
    const twice = this.setup.order === 2;
    const seeds = roots.map(({ dtype, shape }, k) => {
      const elements = new Float64Array(numel(shape)).map((_, i) => weight(i, k));
      return this.place(elements, dtype, shape).view.requiresGrad_(twice);
    });
    const gradients = this.differentiate(roots, seeds, this.leaves, twice);
    const again = twice ? gradients.flatMap((gradient, i) => (gradient?.requiresGrad ? [{ gradient, i }] : [])) : [];
    const directions = again.map(
      ({ gradient, i }) => this.place(this.setup.directions?.[i] as Float64Array, gradient.dtype, gradient.shape).view,
    );
    const differentiable = again.map(({ gradient }) => gradient);
    return {
      outputs,
      tracked,
      gradients,
      second: this.differentiate(differentiable, directions, [...this.leaves, ...seeds], false),
    };
  }
}

const read = <T extends Output | undefined>(items: readonly T[]) =>
  Promise.all(items.map((item) => (item instanceof Tensor ? item.read() : item))) as Promise<
    (Values | Exclude<T, Tensor>)[]
  >;

function checkUnchanged(run: Run, before: readonly Values[], after: readonly Values[], writesFirst?: boolean): void {
  after.forEach((actual, i) => {
    const data = writesFirst && i === 0 ? Array.from(before[i].data) : undefined;
    if (data) for (const position of positions(run.inputs[i].layout)) data[position] = actual.data[position];
    compare(
      `after the call, the storage of ${inputName(i)}`,
      actual,
      { ...before[i], data: data ?? before[i].data },
      undefined,
      true,
    );
  });
}

/** Runs a case and reads its results. It rejects with what the case threw, once the other checks have passed. */
export async function runCase(
  given: Case,
  elements: readonly Elements[],
  ledger: Ledger,
  setup: Setup,
): Promise<Outcome> {
  ledger.reset();
  torch.manualSeed(7);
  const run = new Run(given, elements, setup);
  const storages = run.inputs.map(({ storage }) => storage);
  // Reads are issued together and awaited late, since each wait costs a GPU a round trip.
  const before = read(storages);
  let after: typeof before | undefined;

  const compute = async (): Promise<Outcome> => {
    ledger.reads = 0;
    const { outputs, tracked, gradients, second } = setup.scoped
      ? torch.scope(() => run.backward(run.forward()))
      : run.backward(given.reads === 'async' ? await run.forward() : run.forward());
    demand(given.reads || ledger.reads === 0, () => `the call read values on the host ${ledger.reads} times`);
    const { allocatesUnder = Infinity } = given;
    demand(ledger.largest < allocatesUnder, () => `the call allocated ${ledger.largest} elements at once`);
    after = read(storages);
    const [results] = await Promise.all([
      Promise.all([read(outputs), read(gradients), read(second)]),
      Promise.allSettled([after]),
    ]);
    return { outputs: results[0], tracked, gradients: results[1], second: results[2] };
  };
  const outcome = compute();
  const error = await outcome.then(
    () => undefined,
    (cause: unknown) => cause,
  );
  if (error === undefined || error instanceof torch.SconceError) {
    // A deferred error belongs to what the call wrote, so the inputs stay readable.
    if (error === undefined || !setup.writesFirst)
      checkUnchanged(run, await before, await (after ?? read(storages)), setup.writesFirst);
    disposeAll(run.owned);
    // What a submodule returns is the user's, since a hook may hold it, so only a scope frees it.
    demand(
      ledger.held.size === 0 || (run.hasSubmodules && !setup.scoped),
      () => `leaked ${[...ledger.held.values()].join(', and ')}${error ? ` on ${error}` : ''}`,
    );
  }
  return outcome;
}
