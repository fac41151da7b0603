// Generated kernels against the plain JS path, on random sizes and layouts that the conformance tables do not list.
import * as torch from '@sconce/core';
import { beforeAll, describe, expect, test } from 'vitest';
import { cpu } from '../src/index.js';
import { chooser, expectSame, randomTensor } from './support.js';

const F = torch.nn.functional;
const FLOATS = ['float32', 'float32', 'float64', 'float16', 'bfloat16'];
const NUMBERS = [...FLOATS, 'int64', 'int32', 'int16', 'int8', 'uint8'];
const ALL = [...NUMBERS, 'bool'];
const TOLERANCE = { float32: 2e-5, float64: 1e-12, float16: 4e-3, bfloat16: 3e-2 };
const ROUNDS = Number(process.env.SCONCE_FUZZ_ROUNDS ?? 1);

beforeAll(async () => {
  await torch.use(cpu({ threads: 3 }));
  await torch.registerBackend(cpu({ wasm: false, name: 'plain' }));
});

const shapeOf = (choose, rank = 1 + choose.below(4)) => {
  const shape = Array.from({ length: rank }, () => choose.of([1, 2, 3, 4, 5, 7]));
  if (choose.below(2)) shape[choose.below(rank)] = choose.of([16, 17, 33, 70, 1100]);
  return shape;
};

/** `draw` gives the inputs and the function to run on them. */
function agrees(name, count, draw, slack = 1) {
  test(name, async () => {
    for (let seed = 1; seed <= count * ROUNDS; seed++) {
      const [inputs, fn] = draw(chooser(seed * 7919));
      const [actual, expected] = ['cpu', 'plain'].map((device) => [fn(...inputs.map((make) => make(device)))].flat());
      const label = `seed ${seed}, ${inputs.map((make) => make('plain')).map((x) => `${x.dtype}[${x.shape}]/[${x.stride()}]`)}`;
      for (const [i, result] of expected.entries())
        await expectSame(actual[i], result, slack * (TOLERANCE[result.dtype] ?? 0), label);
    }
  });
}

/** The result, and the gradient of every input. */
const withGradients =
  (fn) =>
  (...inputs) => {
    const leaves = inputs.map((x) => x.detach().requiresGrad_(x.isFloatingPoint()));
    torch.manualSeed(1);
    const y = fn(...leaves);
    const weights = torch.arange(y.numel(), { device: y.device }).remainder(3).sub(1).to(y.dtype).view(y.shape);
    const asked = leaves.filter((x) => x.requiresGrad);
    return [y, ...torch.autograd.grad(y, asked, { gradOutputs: weights })];
  };

const withGradient =
  (fn) =>
  (x, ...rest) =>
    withGradients((leaf) => fn(leaf, ...rest))(x);

describe('map', () => {
  agrees('casts', 300, (c) => {
    const to = c.of(ALL);
    return [[randomTensor(c, shapeOf(c), c.of(ALL), () => c.of([0, 1, 100, -100]) * c.next())], (x) => x.to(to)];
  });
  agrees('binary ops', 400, (c) => {
    const shape = shapeOf(c);
    const op = c.of(['add', 'sub', 'mul', 'maximum', 'minimum', 'lt', 'ge', 'eq', 'logicalXor', 'remainder', 'pow']);
    const other = () => (op === 'remainder' || op === 'pow' ? 1 + c.below(3) : c.below(9) - 4);
    return [
      [randomTensor(c, shape, c.of(NUMBERS)), randomTensor(c, shape.slice(c.below(2)), c.of(NUMBERS), other)],
      (a, b) => a[op](b),
    ];
  });
  agrees('writes to part of a storage', 150, (c) => {
    const [shape, dtype] = [shapeOf(c), c.of(ALL)];
    const dim = c.below(shape.length);
    const step = 1 + c.below(2);
    const write = (x, y) => {
      const whole = x.clone();
      const part = (t) => t.narrow(dim, 0, Math.ceil(shape[dim] / 2), { step });
      part(whole).copy_(part(y));
      return whole;
    };
    return [[randomTensor(c, shape, dtype), randomTensor(c, shape, dtype)], write];
  });
});

describe.each([
  ['float32', 2 ** -23, 2 ** -126],
  ['float64', 2 ** -52, 2 ** -1022],
])('%s functions are within 4 units in the last place', (dtype, epsilon, smallest) => {
  const c = chooser(1);
  const range = -Math.log2(smallest);
  const edges = [0, 1, Infinity, Number.NaN, 88.72, 88.73, 103.9, 104, 709.78, 709.79, 745, 746, 1e-45, 5e-324];
  const sizes = [
    ...edges,
    ...Array.from({ length: 6000 }, (_, i) =>
      i % 3 ? c.next() * 10 ** (i % 4) : 2 ** ((c.next() * 2.2 - 1.2) * range),
    ),
  ];
  const data = Float64Array.from(sizes.flatMap((x) => [x, -x]));
  test.each(['exp', 'expm1', 'log', 'log1p', 'tanh', 'erf', 'sin', 'cos', 'sqrt', 'round'])('%s', async (op) => {
    const [actual, expected] = ['cpu', 'plain'].map((device) => torch.tensor(data, { device, dtype })[op]());
    await expectSame(actual, expected, 4 * epsilon, op, smallest);
  });
});

test.each(['float16', 'bfloat16'])('%s rounds like the host', async (dtype) => {
  const words = Uint32Array.from({ length: 2 ** 18 }, (_, i) => (i << 14) + [0, 0x1000, 0x3000, 0x1001, 0xfff][i % 5]);
  const [actual, expected] = ['cpu', 'plain'].map((device) =>
    torch.tensor(new Float32Array(words.buffer), { device }).to(dtype).float(),
  );
  await expectSame(actual, expected, 0, dtype);
});

describe('reductions', () => {
  agrees('short', 400, (c) => {
    const shape = shapeOf(c);
    const dims = [...shape.keys()].filter(() => c.below(2));
    const op = c.of(['sum', 'amax', 'amin']);
    return [[randomTensor(c, shape, c.of(ALL))], (x) => x[op](dims)];
  });
  agrees('long', 24, (c) => {
    const [shape, dims] = c.of([
      [[200_003], [0]],
      [[50_001, 3], [0]],
      [[3, 50_001], [1]],
      [[300, 1500], [0]],
      [
        [90, 5, 700],
        [0, 2],
      ],
      [[70, 2500], [0]],
    ]);
    const op = c.of(['sum', 'amax']);
    return [[randomTensor(c, shape, c.of(['float32', 'int64']), () => c.next() * 9)], (x) => x[op](dims)];
  });
  agrees('along a line', 300, (c) => {
    const shape = shapeOf(c);
    const [op, dim] = [c.of(['argmax', 'argmin', 'cumsum', 'argsort', 'prod']), c.below(shape.length)];
    const dtype = c.of(NUMBERS);
    const value = () => (op === 'prod' ? c.of([1, -1, 1, 1.01]) : c.below(200) === 0 ? Number.NaN : c.below(9) - 4);
    return [[randomTensor(c, shape, dtype, value)], (x) => x[op](dim)];
  });
});

describe('matmul', () => {
  const size = (c) => c.of([1, 2, 3, 4, 7, 8, 9, 16, 17, 31, 50]);
  agrees('layouts and batches', 250, (c) => {
    const [dtype, batch] = [c.of(NUMBERS), c.of([[], [], [3], [2, 3]])];
    const [m, k, n] = [size(c), size(c), size(c)];
    return [
      [randomTensor(c, [...batch, m, k], dtype), randomTensor(c, [...batch.slice(c.below(2)), k, n], dtype)],
      (a, b) => a.matmul(b),
    ];
  });
  agrees('blocks, slabs and bias', 40, (c) => {
    const dtype = c.of(['float32', 'float64']);
    const [m, k, n] = [0, 0, 0].map(() => c.of([1, 5, 33, 70, 257, 530]));
    const value = () => c.next() - 0.5;
    return [
      [c.of([[n], [m, 1], [m, n], []]), [m, k], [k, n]].map((shape) => randomTensor(c, shape, dtype, value)),
      torch.addmm,
    ];
  });
});

agrees('gather and scatter', 200, (c) => {
  const [shape, dtype] = [shapeOf(c), c.of(NUMBERS)];
  const dim = c.below(shape.length);
  const picked = shape.with(dim, 1 + c.below(20));
  const small = () => c.below(4);
  const inputs = [
    randomTensor(c, shape, dtype, small),
    randomTensor(c, picked, c.of(['int32', 'int64']), () => c.below(shape[dim])),
    randomTensor(c, picked, dtype, small),
  ];
  return [inputs, (x, index, source) => [x.gather(dim, index), x.scatterAdd(dim, index, source)]];
});

describe('fused ops', () => {
  agrees('softmax', 200, (c) => {
    const shape = shapeOf(c);
    const [op, dim] = [c.of(['softmax', 'logSoftmax', 'softmin']), c.below(shape.length)];
    return [[randomTensor(c, shape, c.of(FLOATS))], withGradient((x) => F[op](x, dim))];
  });
  agrees('nll', 100, (c) => {
    const [shape, dtype] = [shapeOf(c, 2 + c.below(3)), c.of(FLOATS)];
    const options = { reduction: c.of(['none', 'mean', 'sum']), ignoreIndex: c.of([-100, 1]) };
    const inputs = [
      randomTensor(c, shape, dtype),
      randomTensor(c, shape.toSpliced(1, 1), 'int64', () => c.below(shape[1])),
      randomTensor(c, [shape[1]], dtype, c.next),
    ];
    return [inputs, withGradient((x, target, weight) => F.nllLoss(x, target, { ...options, weight }))];
  });
  agrees('ctc', 100, (c) => {
    const [T, N, C, S] = [c.of([1, 5, 12, 40]), 1 + c.below(5), 2 + c.below(5), 1 + c.below(9)];
    const frames = Array.from({ length: N }, () => c.of([T, T, c.below(T + 1)]));
    const lengths = Array.from({ length: N }, () => c.below(S + 1));
    const options = { reduction: 'none', blank: c.below(C), zeroInfinity: c.below(2) === 0 };
    const logProb = () => (c.below(30) === 0 ? -Infinity : -c.next() * 9);
    const inputs = [
      randomTensor(c, [T, N, C], c.of(['float32', 'float64']), logProb),
      randomTensor(c, [N, S], 'int64', () => c.below(C)),
    ];
    return [inputs, withGradient((x, targets) => F.ctcLoss(x, targets, frames, lengths, options))];
  });
});

test('an expanded view too long to count in 32 bits is refused', () => {
  const long = 2 ** 32 + 4;
  const repeated = (shape, dtype = 'float32') => torch.zeros([], { dtype }).expand(shape);
  const calls = [
    () => repeated([long]).sum(),
    () => repeated([2 ** 17, 2 ** 17]).amax(),
    () => repeated([long]).argmax(),
    () => repeated([2, long]).mm(repeated([long, 2])),
    () => torch.zeros([1]).scatterAdd(0, repeated([long], 'int64'), repeated([long])),
  ];
  for (const call of calls) expect(call).toThrow(/one op can go through at most 4294901760 elements/);
});

describe('convolution', () => {
  const draw = (transposed) => (c) => {
    const rank = c.of([1, 2, 2, 3]);
    const each = (choices) => Array.from({ length: rank }, () => c.of(choices));
    const [groups, dtype] = [c.of([1, 1, 2, 3]), c.of(FLOATS)];
    const [from, to] = [c.of([1, 1, 2, 5, 9, rank === 1 ? 200 : 4]), c.of([1, 1, 2, 4, 9, rank === 1 ? 140 : 17])];
    const plain = c.below(6) === 0;
    const [taps, stride, dilation] = [each([1, 2, 3]), each([1, 1, 2, 3]), each([1, 1, 2])].map((list) =>
      plain ? list.fill(1) : list,
    );
    const padding = each(plain ? [0] : [0, 1, 2]);
    const extra = [
      [0, 3, from * to > 100 ? 9 : 1500],
      [0, 2, 16],
      [0, 1, 2],
    ][rank - 1];
    const sizes = taps.map((k, d) => (transposed ? 2 * padding[d] : (k - 1) * dilation[d]) + 1 + c.of(extra));
    const options = { stride, padding, dilation, groups };
    if (transposed) options.outputPadding = stride.map((step, d) => c.below(Math.max(step, dilation[d])));
    const weight = transposed ? [groups * from, to, ...taps] : [groups * to, from, ...taps];
    const small = () => c.below(9) / 8 - 0.5;
    const inputs = [[c.of([1, 3]), groups * from, ...sizes], weight, [groups * to]].map((shape) =>
      randomTensor(c, shape, dtype, small),
    );
    const name = `conv${transposed ? 'Transpose' : ''}${rank}d`;
    return [inputs, withGradients((x, w, bias) => F[name](x, w, { ...options, bias }))];
  };
  agrees('plain', 100, draw(false));
  agrees('transposed', 100, draw(true));
});

describe('attention', () => {
  agrees('blocks, masks, groups and dropout', 40, (c) => {
    const [samples, groups, heads] = [c.of([1, 2]), c.of([1, 2]), c.of([1, 1, 3])];
    const [length, keys] = [c.of([2, 7, 64, 131]), c.of([1, 5, 65, 130])];
    const [width, valueWidth, dtype] = [c.of([1, 6, 16]), c.of([1, 4, 9]), c.of(['float32', 'float64'])];
    const inputs = [
      [samples, groups * heads, length, width],
      [samples, groups, keys, width],
      [samples, groups, keys, valueWidth],
    ].map((shape) => randomTensor(c, shape, dtype, () => c.next() * 2 - 1));
    const masked = c.of([undefined, 'bool', dtype]);
    if (masked)
      inputs.push(randomTensor(c, [c.of([1, samples]), 1, c.of([1, length]), keys], masked, () => c.below(3)));
    const options = { isCausal: !masked && c.below(2) === 0, dropoutP: c.of([0, 0, 0.3]), enableGqa: true };
    return [
      inputs,
      (q, k, v, attnMask) =>
        withGradients((...qkv) => F.scaledDotProductAttention(...qkv, { ...options, attnMask }))(q, k, v),
    ];
  });
});
