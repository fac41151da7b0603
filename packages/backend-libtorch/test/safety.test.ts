// Wrong arguments at each level: the addon, the backend contract and the public API. A crash fails the whole file.
import { libtorch } from '@sconce/backend-libtorch';
import * as torch from '@sconce/core';
import { buildProgram, DTYPES } from '@sconce/core/backend';
import { beforeAll, expect, test } from 'vitest';
import { chooser } from '../../backend-cpu/test/support.js';
import { loadAddon } from '../src/toolchain/load.js';
import { describeNative, device } from './support.js';

const F = torch.nn.functional;
const ROUNDS = Number(process.env.SCONCE_FUZZ_ROUNDS ?? 1);
const NUMBERS = [0, 1, 2, 3, 5, -1, -100, 0.5, 2 ** 31, 2 ** 53, -(2 ** 63), 1e300, Infinity, Number.NaN];

function detached() {
  const array = new Float64Array(8);
  structuredClone(array.buffer, { transfer: [array.buffer] });
  return array;
}

const junk = (c) =>
  c.of([
    () => c.of(NUMBERS),
    () => c.below(4),
    () => c.of([undefined, null, true, 'cpu', 'aten::add', '', 7n, Symbol(), {}, [], [1, 2], () => 0]),
    () =>
      c.of([
        new Uint8Array(c.below(9)),
        Float64Array.from({ length: 40 }, () => c.below(6)),
        new Int32Array(3),
        detached(),
      ]),
  ])();

/** Runs `attempt` with many seeds, and returns how often it threw. Only errors that `isFine` accepts may come out. */
function fuzz(count, attempt, isFine = (error) => error instanceof Error) {
  let refused = 0;
  for (let seed = 1; seed <= count * ROUNDS; seed++) {
    try {
      attempt(chooser(seed * 7919));
    } catch (error) {
      if (!isFine(error)) throw new Error(`seed ${seed}: ${error}`, { cause: error });
      refused++;
    }
  }
  return refused / (count * ROUNDS);
}

const shapeOf = (c) => Array.from({ length: c.of([0, 1, 1, 2, 2, 2, 3, 3, 4]) }, () => c.of([1, 2, 3, 3, 3, 0, 17]));

function anyTensor(c, dtype = c.of(['float32', 'float32', 'int64', ...DTYPES]), shape = shapeOf(c)) {
  const values = Float64Array.from({ length: 20 }, () => (c.below(12) ? c.below(3) : c.of(NUMBERS)));
  const strides = shape.map(() => c.of([0, 1, 1, 2, 3]));
  return torch
    .tensor(values)
    .repeat([12])
    .to(dtype)
    .asStrided(shape, strides, { storageOffset: c.below(3) });
}

describeNative('backend-libtorch', () => {
  const backend = libtorch({ device });
  beforeAll(() => torch.use(backend));

  test('the addon refuses junk', async () => {
    const { addon } = await loadAddon();
    const names = Object.keys(addon).filter(
      (name) => !['collect', 'threads', 'hasOneDnn', 'hasAvx512OneDnn'].includes(name),
    );
    const refused = fuzz(20_000, (c) => addon[c.of(names)](junk(c), junk(c), junk(c), junk(c)));
    expect(refused).toBeGreaterThan(0.8);
    for (const count of [0, -1, 0.5, 1e9, 'two', null]) expect(() => addon.threads(count)).toThrow();
  });

  test('the addon survives damaged calls', async () => {
    const { addon } = await loadAddon();
    const calls = [];
    const { call } = addon;
    addon.call = (...args) => {
      calls.push([args[0], args[1], args[2].slice(0, args[3])]);
      call(...args);
    };
    const x = torch.arange(12).float().view([3, 4]);
    const index = torch.tensor([[0, 2, 1, 1]], { dtype: 'int64' });
    const kept = [
      x.add(1),
      x.matmul(x.t()),
      x.sum(1),
      x.argmax(0),
      x.cumsum(1),
      x.sort(1),
      x.gather(0, index),
      x.softmax(1),
      x.gt(3),
      x.div(3, { roundingMode: 'floor' }),
    ];
    addon.call = call;
    const refused = fuzz(20_000, (c) => {
      const [deviceId, operator, original] = c.of(calls);
      const words = original.slice();
      // 2^31 would be a valid size, and so only slow.
      words[c.below(words.length)] = c.of(NUMBERS.filter((value) => value !== 2 ** 31));
      call(deviceId, operator, words, c.below(8) ? words.length : c.below(words.length + 3));
    });
    expect(refused).toBeGreaterThan(0.5);
    for (const result of kept) result.dispose?.();
    expect(torch.ones([3]).sum().item()).toBe(3);
  });

  test('freed and foreign buffers are refused', async () => {
    const other = libtorch({ device, threads: 2 });
    await other.start();
    const freed = backend.allocate('float32', 4);
    backend.free(freed);
    const program = buildProgram('neg', { inputs: ['float32'], scalars: [], outputs: ['float32'] }, ([x]) => [x.neg()]);
    const viewOf = (buffer, shape = [4]) => ({ buffer, dtype: 'float32', shape, strides: [1], offset: 0 });
    const negate = (input) =>
      backend.map({
        kind: 'map',
        program,
        inputs: [input],
        scalars: [],
        outputs: [viewOf(backend.allocate('float32', 4))],
      });
    for (const [buffer, message] of [
      [freed, 'was freed'],
      [other.allocate('float32', 4), 'another backend'],
      [{}, 'another backend'],
      [null, 'another backend'],
    ]) {
      expect(() => backend.free(buffer)).toThrow(message);
      expect(() => backend.readSync(buffer, 0, 4)).toThrow(message);
      expect(() => backend.write(buffer, new Float32Array(4))).toThrow(message);
      expect(() => negate(viewOf(buffer))).toThrow(message);
    }
    const short = backend.allocate('float32', 3);
    backend.write(short, new Float32Array(3));
    expect(() => negate(viewOf(short))).toThrow('does not fit in a buffer of 3 elements');
    expect(() => backend.readSync(short, 1, 3)).toThrow('do not fit');
    expect(() => backend.write(short, new Float32Array(4))).toThrow('12 bytes of float32');
  });

  test('primitives and kernels survive operands that core would never pass', () => {
    const fault = () => new Error('bad index');
    const faults = { inputLength: fault, targetLength: fault, totalLength: fault, label: fault };
    const refused = fuzz(12_000, (c) =>
      torch.scope(() => {
        const [dtype, shape] = [c.of(['float32', 'float32', 'float64', 'bfloat16', 'int64']), shapeOf(c)];
        const view = () => (c.below(2) ? anyTensor(c, dtype, shape) : anyTensor(c, c.below(2) ? 'int64' : dtype));
        const dim = c.of([0, 1, 1, 2, -1, 9]);
        if (c.below(3) === 0) {
          const step = { dim, fault, descending: true, op: c.of(['sum', 'prod', 'max', 'argmin', 'add', 'set']) };
          for (const name of ['input', 'output', 'a', 'b', 'source', 'index', 'target', 'indices']) step[name] = view();
          backend[c.of(['reduce', 'matmul', 'gather', 'scatter', 'scan', 'sort'])](step);
          return;
        }
        const reduction = c.of(['none', 'mean', 'sum']);
        const numbers = {
          lr: 1,
          beta1: 0.5,
          beta2: 0.5,
          eps: 1,
          weightDecay: 0,
          step: 1,
          momentum: c.below(2),
          dampening: 0,
        };
        const flags = { maximize: false, nesterov: false, logTarget: false, zeroInfinity: true, first: c.below(2) };
        const attrs = { dim, fault, faults, reduction, ignoreIndex: c.of([1, -100]), blank: dim, ...numbers, ...flags };
        const operands = Array.from({ length: 1 + c.below(5) }, view);
        c.of(Object.values(backend.kernels))(operands, attrs, [view(), view()].slice(c.below(2)), true);
      }),
    );
    expect(refused).toBeGreaterThan(0.3);
  });

  test('CTC declines more lengths than samples', () => {
    const ints = (data) => torch.tensor(data, { dtype: 'int64' });
    const operands = [torch.zeros([2, 1, 2]), ints([[1]]), ints([2]), ints([1, 2 ** 31])];
    expect(backend.kernels._ctc_loss(operands, { blank: 0, zeroInfinity: false, faults: {} })).toBeUndefined();
  });

  test('the public API gives its own errors for wrong tensors', () => {
    const methods =
      'add mul div pow fmod remainder bitwiseAnd maximum lt matmul bmm addmm gather scatter scatterAdd indexSelect indexAdd sum prod amax argmax cumsum sort topk softmax logSoftmax maskedFill where copy_ add_ clamp norm flip to'.split(
        ' ',
      );
    const functions = [F.nllLoss, F.klDiv, F.ctcLoss, F.linear, F.embedding, F.softmin];
    const refused = fuzz(
      15_000,
      (c) =>
        torch.scope(() => {
          const x = anyTensor(c);
          if (x.isFloatingPoint() && c.below(2)) x.requiresGrad_();
          const argument = () =>
            c.of([
              () => anyTensor(c),
              () => anyTensor(c, x.dtype, x.shape),
              () => anyTensor(c, 'int64'),
              () => c.below(3),
              () => c.of(NUMBERS),
            ])();
          const args = Array.from({ length: c.of([1, 1, 1, 2, 2, 3]) }, argument);
          const y = c.below(3) ? x[c.of(methods)](...args) : c.of(functions)(x, ...args);
          if (y.requiresGrad) y.sum().backward();
        }),
      (error) => error instanceof torch.SconceError && !error.message.startsWith('libtorch:'),
    );
    expect(refused).toBeGreaterThan(0.3);
    expect(refused).toBeLessThan(0.95);
  });
});
