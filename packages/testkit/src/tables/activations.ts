/** The activations, but for ReLU and the softmaxes of `layers.ts`. */
import type { nn as Modules, Tensor } from '@sconce/core';
import { FLOATS, FULL, moduleRow, type Row, type RowOptions, row, withOptions } from '../case/case.js';
import { any, between, listed } from '../case/inputs.js';
import { torch } from '../case/program.js';

const { nn } = torch;
const F = nn.functional;

type Apply = (input: Tensor, options?: object) => Tensor;
type Layer = Modules.Module & { forward(input: Tensor): Tensor };

const callable = (name: string) => (F as unknown as Record<string, Apply>)[name];
const build = (name: string, options: object) => () =>
  new (nn as unknown as Record<string, new (...options: object[]) => Layer>)[name](...optional(options));
const optional = (options: object) => (Object.keys(options).length > 0 ? [options] : []);

/** An in-place module changes the copy, and any other leaves it alone. */
function onCopy(module: Layer, x: Tensor) {
  const copy = x.clone();
  return [module.forward(copy), copy];
}

const layer = (name: string, options: object, printed: string, extra?: RowOptions, input = between(-8, 8, 3, 7)) =>
  moduleRow({ build: build(name, options), printed: `torch::nn::${name}(${printed})` }, [input], onCopy, extra);

const IN_PLACE = { inplace: true };

/** Each module and its function, what it prints by default, and options that differ from the defaults with their print. */
const POINTWISE: [module: string, name: string, printed: string, options?: object, printedWith?: string][] = [
  ['ELU', 'elu', 'alpha=1', { alpha: 0.7, ...IN_PLACE }, 'alpha=0.7, inplace=true'],
  ['SELU', 'selu', '', IN_PLACE, 'inplace=true'],
  ['CELU', 'celu', 'alpha=1', { alpha: 1.7, ...IN_PLACE }, 'alpha=1.7, inplace=true'],
  ['GELU', 'gelu', '', { approximate: 'tanh' }, ''],
  ['SiLU', 'silu', '', IN_PLACE, 'inplace=true'],
  ['Mish', 'mish', '', IN_PLACE, 'inplace=true'],
  ['Softplus', 'softplus', 'beta=1, threshold=20', { beta: 1.5, threshold: 3 }, 'beta=1.5, threshold=3'],
  ['Sigmoid', 'sigmoid', ''],
  ['LogSigmoid', 'logsigmoid', ''],
  ['Tanh', 'tanh', ''],
  ['Tanhshrink', 'tanhshrink', ''],
  ['Softsign', 'softsign', ''],
  ['ReLU6', 'relu6', '', IN_PLACE, 'inplace=true'],
  [
    'LeakyReLU',
    'leakyRelu',
    'negative_slope=0.01',
    { negativeSlope: 0.2, ...IN_PLACE },
    'negative_slope=0.2, inplace=true',
  ],
  [
    'Hardtanh',
    'hardtanh',
    'min_val=-1, max_val=1',
    { minVal: -3, maxVal: 0.5, ...IN_PLACE },
    'min_val=-3, max_val=0.5, inplace=true',
  ],
  ['Hardsigmoid', 'hardsigmoid', '', IN_PLACE, 'inplace=true'],
  ['Hardswish', 'hardswish', '', IN_PLACE, 'inplace=true'],
  ['Hardshrink', 'hardshrink', '0.5', { lambda: 3 }, '3'],
  ['Softshrink', 'softshrink', '0.5', { lambda: 3 }, '3'],
];

const KINKS = listed([-6, -3, -1, -0.5, 0, 0.5, 1, 2, 3, 6]);
const TAILS = listed([-80, -30, -15, -1e-5, 1e-5, 15, 30, 100, 1e4]);
const FAR = listed([-1e4, -200, -90, 90, 200, 1e4]);

function pointwise([module, name, printed, options, printedWith = '']: (typeof POINTWISE)[number]): Row[] {
  const fn = callable(name);
  const departure = name === 'celu' || name === 'hardsigmoid' ? 'float64-slopes' : undefined;
  return withOptions({ departure }, [
    layer(module, {}, printed),
    ...(options ? [layer(module, options, printedWith, { dtypes: FULL })] : []),
    row([between(-8, 8, 3, 7)], (x) => fn(x), { dtypes: FLOATS, variants: ['0-d', 'empty'] }),
    row([KINKS], (x) => [fn(x), ...(options ? [fn(x.clone(), options)] : [])], { order: 0 }),
    row([FAR], (x) => fn(x), { order: 0 }),
    // ATen's GELU of infinity depends on which of its kernels runs.
    row([listed([Number.NaN, -Infinity, name === 'gelu' ? 1 : Infinity])], (x) => fn(x), { gradients: false }),
  ]);
}

const overwritten = (body: (copy: Tensor) => unknown) => (x: Tensor) => {
  const copy = x.clone();
  body(copy);
  return copy;
};

const prelu = (count: number, shape: number[], options?: RowOptions) =>
  moduleRow(
    {
      build: () => new nn.PReLU({ numParameters: count, init: 0.1 }),
      state: { weight: any(count) },
      printed: `torch::nn::PReLU(num_parameters=${count})`,
    },
    [any(...shape)],
    (module, x) => module.forward(x),
    options,
  );

const RRELU = {
  build: () => new nn.RReLU({ lower: 0.25, upper: 0.5, inplace: true }),
  printed: 'torch::nn::RReLU(lower=0.25, upper=0.5, inplace=true)',
};

export const activations = withOptions({ variants: [] }, [
  ...POINTWISE.flatMap(pointwise),
  // Each element is held to its own size, however small.
  ...['elu', 'silu', 'mish', 'softplus', 'logsigmoid'].map((name) =>
    row([TAILS], (x) => callable(name)(x), { accuracy: 'elementwise', gradients: false }),
  ),
  ...['relu_', 'elu_', 'selu_', 'celu_', 'leakyRelu_', 'hardtanh_', 'rrelu_'].map((name) =>
    row(
      [any(3, 5)],
      overwritten((x) => callable(name)(x)),
    ),
  ),
  row([any(3, 5)], (x) => [F.relu6(x), F.hardtanh(x, { minVal: 2, maxVal: 5.5 }), F.threshold(x, 1, 7)], {
    dtypes: ['int64', 'int32', 'uint8'],
  }),
  row([any(3, 5)], (x) => [F.softsign(x), F.tanhshrink(x)], { dtypes: ['int32'] }),
  ...['elu', 'gelu', 'leakyRelu', 'softplus'].map((name) =>
    row([any(3)], (x) => callable(name)(x), { dtypes: ['int32'], throws: 'DTypeError' }),
  ),
  ...withOptions({ throws: 'ArgumentError' }, [
    row([any(3)], (x) => F.celu(x, { alpha: 0 })),
    row([any(3)], (x) => F.softshrink(x, { lambda: -1 })),
    row([any(3)], (x) => F.hardtanh(x, { minVal: 1, maxVal: 0 })),
    row([any(3)], (x) => F.rrelu(x, { lower: 0.5, upper: 0.25 })),
  ]),
  row([any(3)], (x) => F.mish(x, IN_PLACE), { throws: 'AutogradError' }),

  layer('Threshold', { threshold: 0.5, value: -2, ...IN_PLACE }, 'threshold=0.5, value=-2, inplace=true'),
  row([any(3, 7)], (x) => F.threshold(x, 0.5, 3), { dtypes: FLOATS, variants: ['non-finite'] }),
  row(
    [KINKS],
    overwritten((x) => F.threshold_(x, 0.5, -1)),
    { order: 0 },
  ),

  prelu(1, [2, 3], { dtypes: FULL, variants: ['0-d', 'empty', 'non-finite'] }),
  prelu(3, [2, 3, 5], { dtypes: FLOATS }),
  prelu(1, [4]),
  row([KINKS, listed(0.25)], (x, weight) => F.prelu(x, weight), { order: 0 }),
  row([any(2, 3), any(2)], (x, weight) => F.prelu(x, weight), { throws: 'ShapeError' }),

  moduleRow(RRELU, [any(3, 7)], (module, x) => onCopy(module.eval(), x), { dtypes: FULL }),
  moduleRow(RRELU, [any(3, 7)], onCopy, { accuracy: 'seeded', dtypes: FULL }),
  row([any(3, 7)], (x) => F.rrelu(x, { training: true, lower: 0.25, upper: 0.25 }), { dtypes: FLOATS }),
  row(
    [],
    () => {
      const y = F.rrelu(torch.ones([20_001]).neg(), { training: true, lower: 0.25, upper: 0.75 });
      return [y.mean(), y.std(), y.amin(), y.amax()];
    },
    { accuracy: 0.007 },
  ),

  layer('GLU', {}, 'dim=-1', { dtypes: FLOATS }, any(3, 6)),
  layer('GLU', { dim: 1 }, 'dim=1', { dtypes: FULL }, any(2, 4, 3)),
  row([any(3, 6)], (x) => F.glu(x), { variants: ['empty', '0-d', 'non-finite'] }),
  row([any(3, 6)], (x) => F.glu(x, { dim: 0 }), { throws: 'ShapeError' }),

  ...[any(2, 3, 2, 2), any(3, 2, 2)].map((input) => layer('Softmax2d', {}, '', {}, input)),
  layer('Softmax2d', {}, '', { throws: 'ShapeError' }, any(3, 2)),

  row([any(3, 5)], (x) => F.gumbelSoftmax(x, { tau: 2, dim: 0 }), { accuracy: 'seeded', dtypes: FLOATS }),
  // A hard sample is one-hot, and picks each class as often as the softmax says.
  row([any(3, 5)], (x) => F.gumbelSoftmax(x, { hard: true }).sort().values, { accuracy: 'exact', gradients: false }),
  row([listed([0, 1, -1, 0.5])], (x) => F.gumbelSoftmax(x.expand([8000, 4]), { hard: true }).mean(0), {
    accuracy: 0.035,
    gradients: false,
  }),
]);
