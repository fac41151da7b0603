/** The generic checks, in the order that a case goes through them. */
import { ones, SconceError, scope } from '@sconce/core';
import { isLarge } from '../case/case.js';
import { ConformanceError, compare, demand } from './compare.js';
import { finiteDifferences } from './finite-differences.js';
import { inPlace } from './in-place.js';
import { LAYOUT_NAMES, type LayoutName } from './layouts.js';
import { MODULE_CHECKS } from './modules.js';
import type { Outcome, Setup } from './run.js';
import type { Check, Subject } from './subject.js';

/** Names the check in what it throws. */
async function during<T>(name: string, check: () => Promise<T>): Promise<T> {
  try {
    return await check();
  } catch (cause) {
    if (cause instanceof ConformanceError)
      throw new ConformanceError(`${name}: ${cause.message}`, { cause: cause.cause });
    throw new ConformanceError(`${name}: ${cause}`, { cause });
  }
}

const isSampled = ({ expected }: Subject) =>
  [...expected.outputs, ...expected.gradients].some((item) => item?.positions);

/** Compares a run with PyTorch, and with the plain run in the elements that PyTorch's sample lacks. */
async function rerun(subject: Subject, plain: Outcome, setup: Setup): Promise<void> {
  const outcome = await subject.run(setup);
  subject.compareAll(outcome);
  if (isSampled(subject) || subject.given.accuracy === 'seeded') subject.compareAll(outcome, plain);
}

function layoutsOf({ given }: Subject): LayoutName[][] {
  if (given.inputs.length === 0) return [];
  if (given.contiguous) return [['offset']];
  // Random numbers may follow the order of memory, as they do in PyTorch.
  if (given.accuracy === 'seeded') return [['offset'], ['stepped']];
  const mixed: LayoutName[][] = [
    ['permuted', 'padded', 'contiguous'],
    ['offset', 'permuted', 'stepped'],
  ];
  return isLarge(given) ? mixed : [...LAYOUT_NAMES.slice(1).map((name) => [name]), ...mixed];
}

const CHECKS: Record<string, Check> = {
  async 'against the minimal backend'(subject, plain) {
    if (subject.given.reads === 'sync' || !(isSampled(subject) || subject.given.accuracy === 'seeded')) return;
    subject.compareAll(plain, await subject.run({}, subject.devices.minimal));
  },

  async 'without gradients'(subject, plain) {
    if (plain.tracked.length > 0) subject.compareOutputs(await subject.run({ order: 0 }));
  },

  async 'strided inputs'(subject, plain) {
    for (const layouts of layoutsOf(subject))
      await during(layouts.join(', '), () => rerun(subject, plain, { layouts }));
  },

  async 'inside a scope'(subject, plain) {
    if (subject.given.reads !== 'async') await rerun(subject, plain, { scoped: true });
  },

  'in place': inPlace,
  'finite differences': finiteDifferences,
  ...MODULE_CHECKS,
};

/** The error may come from the call or from a read of its result. It must leave the device usable. */
async function checkRefusal(subject: Subject): Promise<void> {
  const { given, expected, devices } = subject;
  const setups: Setup[] = [{}, { scoped: given.reads !== 'async' }];
  // An error from backward must not stand in for one that forward missed.
  if (given.throws && given.throws !== 'AutogradError') setups.push({ order: 0 });
  for (const backend of [devices.tested, devices.decomposed]) {
    for (const setup of setups) {
      const error = await subject.run(setup, backend).then(
        () => undefined,
        (cause: unknown) => cause,
      );
      if (error !== undefined && !(error instanceof SconceError)) throw error;
      // Sconce may fill a gap in PyTorch's dtypes, though nothing then says what the result should be.
      if (!error && !given.throws && expected.error === 'unimplemented') continue;
      const right = error && error.name === (given.throws ?? error.name);
      demand(right, () => `on ${backend.name} it threw ${error ?? 'nothing'}, expected ${given.throws ?? 'an error'}`);
      const sum = await scope(() => ones([3]).sum()).read();
      compare('after the error, a sum of ones', sum, { dtype: 'float32', shape: [], data: [3] });
    }
  }
}

/** Puts a case through every check, and throws a `ConformanceError` at the first failure. */
export async function checkCase(subject: Subject): Promise<void> {
  if (subject.expected.error) return during('errors', () => checkRefusal(subject));
  const { ledger, decomposed } = subject.devices;
  const plain = await during('values', () => subject.run());
  const overridden = ledger.kernelCalls > 0;
  // The decomposition comes first: if that is wrong too, the fault is in a primitive or in core.
  const viaPrimitives = overridden ? await during('decomposition', () => subject.run({}, decomposed)) : undefined;
  if (viaPrimitives) await during('decomposition', async () => subject.compareAll(viaPrimitives));
  await during('values', async () => subject.compareAll(plain));
  if (viaPrimitives)
    await during('override against decomposition', async () => subject.compareAll(plain, viaPrimitives));
  for (const [name, check] of Object.entries(CHECKS)) await during(name, () => check(subject, plain));
}
