import * as torch from '@sconce/core';
import { listCases } from '@sconce/testkit';
import { expect, test } from 'vitest';
import { drawInputs, fingerprint, NUMBERS } from '../src/case/case.js';
import { allCalls } from '../src/case/program.js';
import { inPlaceTwin } from '../src/checks/in-place.js';
import { findExpectation, REGENERATE, storedLines } from '../src/expected.js';

const cases = [...listCases().values()].flat();
const keys = new Map(cases.map((given) => [given, fingerprint(given, drawInputs(given))]));
const computed = cases.filter((given) => !findExpectation(keys.get(given)).error);

/** A function and its method count as one op. Others keep their namespace, as in `nn.functional.relu`. */
const opName = ({ slot, path }) => (slot === 0 ? path.join('.') : path.at(-1));
const called = new Set(
  computed.flatMap(({ program }) => [...allCalls(program).map(({ target }) => opName(target)), inPlaceTwin(program)]),
);

/** These compute no elements, and core's own tests cover them. */
const NOT_OPS = new Set([
  ...['use', 'registerBackend', 'getDefaultDevice', 'scope', 'keep', 'noGrad', 'enableGrad', 'isGradEnabled'],
  ...['manualSeed', 'getRngState', 'setRngState', 'promoteTypes', 'nn.parameter', 'nn.defineOptions'],
  ...['dim', 'numel', 'size', 'stride', 'storageOffset', 'elementSize', 'isContiguous', 'isFloatingPoint'],
  ...['isAutocastEnabled', 'getAutocastDtype', 'toJSON', 'registerPostAccumulateGradHook'],
  ...['constructor', 'toString', 'dispose', 'read'],
  // Internal.
  ...['alias', 'free', 'dropHistoryUser', 'unlink', 'setHistory', 'replaceGradient', 'setData'],
]);

function functionsOf(owner, prefix = '') {
  return Object.entries(Object.getOwnPropertyDescriptors(owner))
    .filter(
      ([name, { value }]) =>
        /^[a-z]/.test(name) && typeof (owner === torch.Tensor.prototype ? value : owner[name]) === 'function',
    )
    .map(([name]) => prefix + name);
}

test('every exported op has a case', () => {
  const exported = [
    ...functionsOf(torch),
    ...functionsOf(torch.Tensor.prototype),
    ...functionsOf(torch.nn, 'nn.'),
    ...functionsOf(torch.nn.functional, 'nn.functional.'),
    ...functionsOf(torch.nn.utils, 'nn.utils.'),
    ...functionsOf(torch.nn.utils.rnn, 'nn.utils.rnn.'),
    ...functionsOf(torch.nn.init, 'nn.init.'),
    ...functionsOf(torch.linalg, 'linalg.'),
    ...functionsOf(torch.ctc, 'ctc.'),
  ];
  expect(exported).toEqual(expect.arrayContaining(['add', 'add_', 'cat', 'nn.functional.ctcLoss']));
  expect(exported.filter((name) => !called.has(name) && !NOT_OPS.has(name))).toEqual([]);
});

test.each([
  ['nn', torch.nn, torch.nn.Module, [torch.nn.Cloneable]],
  ['optim', torch.optim, torch.optim.Optimizer, []],
])('every class in %s has a case', (space, exported, Base, abstract) => {
  const classes = Object.entries(exported).filter(
    ([, Class]) => Class?.prototype instanceof Base && !abstract.includes(Class),
  );
  const built = classes.filter(([name]) => called.has(`${space}.${name}`)).map(([, Class]) => Class);
  expect(built.length).toBeGreaterThan(0);
  expect(classes.filter(([, Class]) => !built.includes(Class)).map(([name]) => name)).toEqual([]);
});

test('every pointwise op has a case in every numeric dtype', () => {
  const dtypes = new Map(cases.map(({ program }) => [inPlaceTwin(program), new Set()]));
  for (const { program, dtype } of cases) dtypes.get(inPlaceTwin(program)).add(dtype);
  dtypes.delete(undefined);
  expect([...dtypes].filter(([, seen]) => NUMBERS.some((dtype) => !seen.has(dtype))).map(([name]) => name)).toEqual([]);
});

test(`the expectations are those of the cases, or else run: ${REGENERATE}`, () => {
  expect(new Set(storedLines().keys())).toEqual(new Set(keys.values()));
  expect([...storedLines().values()].join('\n').length).toBeLessThan(10e6);
});
