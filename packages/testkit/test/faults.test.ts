// Each fault is planted in the minimal backend, and must be caught by the check that is there for it.
import { Tensor } from '@sconce/core';
import { contiguousStrides, numel } from '@sconce/core/backend';
import { listCases, minimalBackend, startHarness } from '@sconce/testkit';
import { expect, test } from 'vitest';
import { allocate, load, store } from '../src/minimal/memory.js';

const tables = listCases();
const sound = minimalBackend();

const find = (table, start) => tables.get(table).find(({ title }) => title.startsWith(start));
const run = async (backend, given) => (await startHarness(() => backend)).run(given);
const packed = ({ buffer, dtype, shape, offset }) => ({
  buffer,
  dtype,
  shape,
  offset,
  strides: contiguousStrides(shape),
});
const rewrite = (view, change) => store(view, load(view).map(change));

/** Overrides a primitive with one that does more after the right step. */
const after = (kind, more) => ({
  [kind](step) {
    sound[kind](step);
    more(step);
  },
});
const afterOp = (name, more) => after('map', (step) => step.program.name === name && more(step));

/** A softmax kernel for the last dim of a float32 matrix. */
function softmaxKernel({ sign = 1, context = undefined }) {
  const _softmax = ([input], { dim }, [{ shape, dtype }]) => {
    if (dim !== 1) return undefined;
    const powers = load(input).map((x) => Math.exp(sign * x));
    const total = (i) => powers.slice(i - (i % shape[1]), i - (i % shape[1]) + shape[1]).reduce((a, b) => a + b);
    const buffer = allocate(dtype, numel(shape));
    buffer.data.set(powers.map((power, i) => power / total(i)));
    return { outputs: [{ buffer }], context };
  };
  return { kernels: { _softmax } };
}

const SOFTMAX = ['layers', 'torch.nn.functional.softmax(a, 1) | a: float32[3,7]'];

test.each([
  [
    'an ignored stride',
    { matmul: (step) => sound.matmul({ ...step, a: step.a.offset === 1 ? packed(step.a) : step.a }) },
    ['matmul', 'a.mm(b) | a: float32'],
    /^strided inputs: stepped: output 0 at \[0,0\] is NaN, expected -?\d/,
  ],
  [
    'a dropped vector tail',
    { reduce: ({ input, ...step }) => sound.reduce({ ...step, input: { ...input, shape: [2, input.shape[1] & ~3] } }) },
    ['reductions', 'a.sum(1) | a: float32[2,17]'],
    /^values: output 0 at \[0\] is .*\n {2}in a\.sum\(1\) \| a: float32\[2,17\]$/,
  ],
  [
    'a lost NaN',
    afterOp('maximum', ({ outputs }) => rewrite(outputs[0], (x) => (Number.isNaN(x) ? 0 : x))),
    ['binary', 'a.maximum(b) | a: float32[12,1] edges'],
    /^values: output 0 at \[0,11\] is 0, expected NaN/,
  ],
  [
    'a lost sign of zero',
    afterOp('neg', ({ outputs }) => rewrite(outputs[0], (x) => x + 0)),
    ['unary', 'a.neg() | a: float32[12] edges'],
    /^values: output 0 at \[0\] is 0, expected -0/,
  ],
  [
    'an exp that is off in the sixth digit',
    afterOp('exp', ({ outputs }) => rewrite(outputs[0], (x) => x * 1.000001)),
    ['unary', 'a.exp() | a: float32[3,7]'],
    /^values: output 0 at/,
  ],
  [
    'float64 computed in float32',
    after('matmul', ({ output }) => rewrite(output, Math.fround)),
    ['matmul', 'a.mm(b) | a: float64'],
    /^values: output 0 at/,
  ],
  [
    'int64 computed in float64',
    afterOp('add', ({ outputs }) => rewrite(outputs[0], (x) => BigInt(Number(x)))),
    ['binary', 'a.add(b) | a: int64[12,1] edges'],
    /^values: output 0 at \[0,8\] is -9223372036854775808, expected 9223372036854775807/,
  ],
  [
    'a long sum in a float32 accumulator',
    after('reduce', ({ input, output }) => store(output, [load(input).reduce((a, b) => Math.fround(a + b))])),
    ['reductions', 'a.sum() | a: float32[1000003]'],
    /^values: output 0 at \[\]/,
  ],
  [
    'one slightly wrong element that the sample misses',
    afterOp('tanh', ({ outputs }) => rewrite(outputs[0], (x, i) => (i === 2500 ? x * 1.00001 : x))),
    ['unary', 'a.tanh() | a: float32[5003]'],
    /^against the minimal backend: output 0 at \[2500\]/,
  ],
  [
    'a wrong gradient',
    afterOp('exp_backward_0', ({ outputs }) => rewrite(outputs[0], (x) => -x)),
    ['unary', 'a.exp() | a: float32[3,7]'],
    /^values: the gradient of a at \[0,0\]/,
  ],
  [
    'a wrong second derivative',
    after(
      'map',
      ({ program, outputs }) => /backward.*backward/.test(program.name) && rewrite(outputs[0], (x) => 2 * x),
    ),
    ['unary', 'a.sin() | a: float64[3,7]'],
    /^finite differences: the second derivative of a along u/,
  ],
  [
    'a changed input',
    after('sort', ({ input }) => rewrite(input, () => 0)),
    ['reductions', '[a.argsort()'],
    /after the call, the storage of a at/,
  ],
  [
    'a store past the end of an in-place target',
    afterOp('neg', ({ outputs: [{ buffer, offset, shape }] }) => buffer.data.fill(0, offset + numel(shape))),
    ['unary', 'a.neg() | a: float32[3,7]'],
    /^in place: after the call, the storage of a at \[24\] is 0, expected NaN/,
  ],
  [
    'an unchecked index',
    after('gather', ({ output }) => Object.assign(output.buffer, { fault: undefined })),
    ['indexing', 'a.gather(0, b) | a: float32[5], b: int64[2] = 0 5'],
    /^errors: on minimal it threw nothing, expected IndexError/,
  ],
  ['a wrong override', softmaxKernel({ sign: -1 }), SOFTMAX, /^values: output 0 at \[0,0\]/],
])('catches %s', async (_, fault, [table, start], message) => {
  const given = find(table, start);
  await expect(run(sound, given)).resolves.toEqual({ skipped: undefined });
  await expect(run({ ...sound, ...fault }, given)).rejects.toThrow(message);
});

test('passes a right override, and releases its context', async () => {
  let released = 0;
  const backend = { ...sound, ...softmaxKernel({ context: { release: () => released++ } }) };
  await run(backend, find(...SOFTMAX));
  expect(released).toBeGreaterThan(0);
});

test('checks the decomposition behind an override', async () => {
  const backend = { ...sound, ...softmaxKernel({}), ...after('reduce', ({ output }) => rewrite(output, (x) => 2 * x)) };
  await expect(run(backend, find(...SOFTMAX))).rejects.toThrow(/^decomposition: output 0/);
});

/** Runs a case while `neg` does something extra, as a faulty op in core would. */
async function withFaultyNeg(backend, extra) {
  const { neg } = Tensor.prototype;
  Tensor.prototype.neg = function () {
    extra(this);
    return neg.call(this);
  };
  try {
    return await run(backend, find('unary', 'a.neg() | a: float32[3,7]'));
  } finally {
    Tensor.prototype.neg = neg;
  }
}

test('catches a leak', async () => {
  await expect(withFaultyNeg(sound, (x) => x.clone())).rejects.toThrow(/^values: leaked 21 elements of float32/);
});

test('catches a host read', async () => {
  await expect(withFaultyNeg(sound, (x) => x.read())).rejects.toThrow(/^values: the call read values on the host/);
});

test('skips only for a capability that is not declared', async () => {
  const narrow = minimalBackend({ dtypes: ['float32', 'int32', 'int64', 'bool'] });
  await expect(run(narrow, find('unary', 'a.neg() | a: float64'))).resolves.toEqual({ skipped: 'float64' });
  await expect(run(narrow, find('storage', "a.to('float16') | a: float32"))).resolves.toEqual({ skipped: 'float16' });
  await expect(run(narrow, find('storage', '[a.tolist()'))).resolves.toEqual({ skipped: 'readSync' });
  await expect(run(narrow, find('unary', 'a.neg() | a: float32'))).resolves.toEqual({ skipped: undefined });
});

test('fails with a backend that cannot start', async () => {
  const start = () => Promise.reject(new Error('no adapter'));
  await expect(startHarness(() => ({ ...sound, start }))).rejects.toThrow('no adapter');
});

test('a changed case fails with the command that regenerates it', async () => {
  const given = find('unary', 'a.neg() | a: float32');
  const changed = { ...given, inputs: [{ ...given.inputs[0], draw: () => 1 }] };
  await expect(run(sound, changed)).rejects.toThrow('npm run generate --prefix packages/testkit');
});
