import * as torch from '@sconce/core';
import { describe, expect, test } from 'vitest';
import { Expr } from '../src/ir/expr.js';
import { Interpreter } from '../src/ir/interpreter.js';
import { buildProgram } from '../src/ir/program.js';
import { threefry } from '../src/ir/threefry.js';
import { expectError, useWatched } from './backends.js';

const backend = await useWatched();
const { ArgumentError, DTypeError, Generator } = torch;
const seeded = (seed, options) => ({ generator: new Generator(seed), ...options });
const N = 20_000;

/** The Kolmogorov-Smirnov test of values that should be uniform on [0, 1), at the 0.1% level. */
function expectUniform(sample) {
  const sorted = Float64Array.from(sample).sort();
  const gap = sorted.reduce((most, x, i) => Math.max(most, Math.abs(x - (i + 0.5) / sorted.length)), 0);
  expect(gap * Math.sqrt(sorted.length)).toBeLessThan(1.95);
}

/** Checks that each of `kinds` values appears, within four standard deviations of its share. */
function expectEven(sample, kinds) {
  const counts = new Map();
  for (const value of sample) counts.set(value, (counts.get(value) ?? 0) + 1);
  expect(counts.size).toBe(kinds);
  const share = sample.length / kinds;
  for (const count of counts.values()) expect(Math.abs(count - share)).toBeLessThan(4 * Math.sqrt(share));
}

describe('the bits', () => {
  // The known answers that Random123 publishes for Threefry-2x32-20.
  test.each([
    [
      [0, 0],
      [0, 0],
      [0x6b200159, 0x99ba4efe],
    ],
    [
      [0xffffffff, 0xffffffff],
      [0xffffffff, 0xffffffff],
      [0x1cb996fc, 0xbb002be7],
    ],
    [
      [0x13198a2e, 0x03707344],
      [0x243f6a88, 0x85a308d3],
      [0xc4923a9c, 0x483df7a0],
    ],
  ])('key %j and counter %j', (key, counter, expected) => {
    const words = (values) => values.map((value) => new Expr('constant', 'int32', [], value | 0));
    const signature = { inputs: [], scalars: [], outputs: ['int32', 'int32'] };
    const cipher = new Interpreter(
      buildProgram('threefry', signature, () => threefry(words(key), words(counter))),
      1,
    );
    cipher.run(1, [], 0);
    expect(cipher.outputs.map(([word]) => word >>> 0)).toEqual(expected);
  });

  test('reach the samples unchanged', () => {
    const block = 0x6b20015999ba4efen;
    expect(torch.rand([], seeded(0)).item()).toBe(0x6b2001 / 2 ** 24);
    expect(torch.rand([], seeded(0, { dtype: 'float64' })).item() * 2 ** 53).toBe(
      (0x6b200159 >>> 5) * 2 ** 26 + (0x99ba4efe >>> 6),
    );
    for (const range of [10n, 1_999_999_999n, 2n ** 32n]) {
      const low = -(2n ** 31n);
      expect(BigInt(torch.randint(low, low + range, [], seeded(0)).item())).toBe(low + ((block * range) >> 64n));
    }
  });
});

describe('Generator', () => {
  const draw = (generator) => torch.rand([4], { generator }).tolist();

  test('repeats for one seed, and differs between seeds and between calls', () => {
    const generator = new Generator(7);
    const first = draw(generator);
    expect(draw(generator)).not.toEqual(first);
    expect(draw(generator.manualSeed(7))).toEqual(first);
    torch.manualSeed(7);
    expect(draw()).toEqual(first);
    for (const seed of [8, -7, 7 + 2 ** 32]) expect(draw(new Generator(seed))).not.toEqual(first);
    expect(generator.seed()).toBe(generator.initialSeed());
  });

  test('resumes from a saved state, and other generators leave it alone', () => {
    torch.manualSeed(-5);
    draw();
    const state = torch.getRngState();
    const next = draw();
    torch.setRngState(state);
    const copy = new Generator().setState(state);
    expect([draw(copy), draw(), copy.initialSeed()]).toEqual([next, next, -5]);
    expectError(() => copy.setState(new Uint8Array(16).fill(200)), ArgumentError, 'getState()');
  });

  test('gives an element the same value under any layout, with no new program', () => {
    const expected = torch.randn([3, 5], seeded(1)).tolist();
    const target = torch.zeros([5, 3]).t();
    const programs = backend.programs.size;
    target.normal_(seeded(1));
    torch.zeros([9]).normal_(3, 4, seeded(2));
    expect(backend.programs.size).toBe(programs);
    expect(target.tolist()).toEqual(expected);
  });
});

describe('distributions', () => {
  test.each(['float32', 'float64'])('rand and randn have the right shape in %s', (dtype) => {
    const options = seeded(1, { dtype });
    expectUniform(torch.rand([N], options).tolist());
    const normal = torch.randn([N], options);
    expectUniform(normal.div(Math.SQRT2).erf().add(1).div(2).tolist());
    const neighbours = normal.narrow(0, 1, N - 1).mul(normal.narrow(0, 0, N - 1));
    for (const products of [neighbours, normal.mul(torch.randn([N], options))]) {
      expect(Math.abs(products.mean().item())).toBeLessThan(4 / Math.sqrt(N));
    }
  });

  test.each(['float16', 'bfloat16'])('%s stays inside the interval after rounding', (dtype) => {
    expect(torch.rand([N], seeded(2, { dtype })).max().item()).toBeLessThan(1);
    const narrow = torch.empty([N], { dtype }).uniform_(-0.1, 0.3, seeded(2));
    expect(narrow.min().item()).toBeGreaterThanOrEqual(-0.1);
    expect(narrow.max().item()).toBeLessThan(0.3);
  });

  test('parameters go by position or by name', () => {
    const blank = () => torch.empty([100]);
    const [uniform, normal] = [torch.randLike(blank(), seeded(3)), torch.randnLike(blank(), seeded(3))];
    expect(blank().uniform_(2, 6, seeded(3)).allclose(uniform.mul(4).add(2))).toBe(true);
    expect(
      blank()
        .uniform_(seeded(3, { to: 4 }))
        .allclose(uniform.mul(4)),
    ).toBe(true);
    expect(
      blank()
        .normal_(seeded(3, { mean: 9, std: 2 }))
        .allclose(normal.mul(2).add(9)),
    ).toBe(true);
    expect(blank().bernoulli_(0.25, seeded(3)).equal(uniform.lt(0.25))).toBe(true);
    const p = torch.linspace(0, 1, 100);
    expect(p.bernoulli(seeded(3)).equal(uniform.lt(p))).toBe(true);
    expect(blank().bernoulli_(p, seeded(3)).equal(uniform.lt(p))).toBe(true);
  });

  test('randint covers its range evenly', () => {
    const sample = torch.randint(-3, 4, [N], seeded(4));
    expect([sample.dtype, sample.min().item(), sample.max().item()]).toEqual(['int64', -3, 3]);
    expectEven(sample.tolist(), 7);
  });

  // Taking a remainder, or scaling too few bits, is most biased at three quarters of a power of two.
  test.each([3n << 30n, 3n << 50n, 3n << 62n, 1n << 64n])('randint is even over a range of %s', async (range) => {
    const { data } = await torch.randint(-range / 2n, range / 2n, [6000], seeded(5)).read();
    const offsets = Array.from(data, (value) => value + range / 2n);
    expectUniform(offsets.map((offset) => Number(offset) / Number(range)));
    expectEven(
      offsets.map((offset) => offset % 6n),
      6,
    );
  });

  test('randperm gives every order equally often', () => {
    const options = seeded(6);
    expectEven(
      Array.from({ length: 1200 }, () => `${torch.randperm(4, options).tolist()}`),
      24,
    );
    expect(torch.randperm(70_000, options).sort().values.equal(torch.arange(70_000))).toBe(true);
    expect(torch.randperm(0).shape).toEqual([0]);
  });

  test('bad arguments throw, and use up no numbers', () => {
    const state = torch.getRngState();
    const x = torch.zeros([2]);
    expectError(() => torch.rand([1], { dtype: 'int32' }), DTypeError, 'rand: expected a floating-point dtype');
    expectError(() => torch.rand([1], { generator: 1 }), ArgumentError, 'must be a torch.Generator');
    expectError(() => torch.randint(3, 3, [1]), ArgumentError, 'low must be less than high');
    expectError(() => torch.randint(257, [1], { dtype: 'uint8' }), DTypeError, 'uint8 cannot hold');
    expectError(() => torch.randperm(3000, { dtype: 'float16' }), DTypeError, 'float16 cannot hold');
    expectError(() => x.uniform_(2, 1), ArgumentError, 'from must be at most to');
    expectError(() => x.uniform_(0, Infinity), ArgumentError, 'too wide');
    expectError(() => x.normal_(0, -1), ArgumentError, 'std must be at least 0');
    expectError(() => x.bernoulli_(1.5), ArgumentError, 'p must be in [0, 1]');
    expectError(() => torch.tensor([1, NaN]).bernoulli(), ArgumentError, 'at index 1');
    expectError(() => torch.manualSeed(0.5), ArgumentError, 'seed must be an integer');
    expect(torch.getRngState()).toEqual(state);
  });
});
