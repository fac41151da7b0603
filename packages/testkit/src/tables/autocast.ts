/** Mixed precision: the dtype that each op runs in under autocast, and the gradient scaler. */
import type { optim, Tensor } from '@sconce/core';
import { type Row, type RowOptions, row, withOptions } from '../case/case.js';
import { any, between, constant, type Input, indices, listed, longs, tied, typed } from '../case/inputs.js';
import { torch } from '../case/program.js';

const F = torch.nn.functional;
type Body = (...inputs: Tensor[]) => unknown;

const under = (inputs: Input[], body: Body, options?: RowOptions) =>
  row(inputs, (...tensors) => torch.autocast('float16', () => body(...tensors) as never), options);

/** Small whole numbers keep every product and gradient exact in float16, as in the float64 reference. */
const whole = (shapes: number[][], body: Body) =>
  under(
    shapes.map((shape) => tied(...shape)),
    body,
  );

/** For ops that round on the way. Their results are about 1, where float16 has steps of a thousandth. */
const ROUNDED: RowOptions = { accuracy: 4e-3, gradients: false };

const products = [
  whole([[2, 3], [3, 2], [2]], (a, b, c) => [
    a.matmul(b),
    a.mm(b),
    c.addmm(a, b),
    c.addmm(a, b, { beta: 2, alpha: -1 }),
    F.linear(a, b.t(), c),
  ]),
  whole([[2, 2, 2], [2]], (a, c) => [a.bmm(a), c.baddbmm(a, a), c.addbmm(a, a), torch.einsum('bij,bjk->bik', [a, a])]),
  whole([[1, 2, 3, 3], [2, 2, 2, 2], [2]], (x, w, bias) => [
    F.conv2d(x, w, { bias }),
    F.convTranspose2d(x, w, { bias }),
    F.prelu(x, bias),
  ]),
  whole([[2, 3], [3]], (a, v) => [a.mv(v), v.dot(v), v.outer(v), a.add(v), a.sum()]),
  whole([[2, 2]], (a) => [a.double().mm(a.double()), torch.autocast('float16', () => a.mm(a), { enabled: false })]),
  whole([[2, 2]], (a) => torch.utils.checkpoint(() => a.mm(a).relu().mm(a))),
  row([tied(2, 2)], (a) => torch.autocast('bfloat16', () => a.to('float16').mm(a.float())), { gradients: false }),
  under([between(-1, 1, 1, 2, 3, 4)], (x) => F.scaledDotProductAttention(x, x, x), ROUNDED),
];

const half = (input: Input) => typed('float16', input);

/** A row on float16 inputs. */
const widened = (inputs: Input[], body: Body) =>
  under(
    inputs.map((input) => (input.dtype ? input : half(input))),
    body,
  );

const inFloat32 = [
  widened([any(2, 3), any(2, 3)], (x, y) =>
    [F.l1Loss, F.mseLoss, F.smoothL1Loss, F.huberLoss, F.poissonNllLoss].map((loss) => loss(x, y)),
  ),
  widened([between(0.1, 0.9, 2, 3), constant(between(0.1, 0.9, 2, 3))], (p, q) =>
    [F.binaryCrossEntropy, F.binaryCrossEntropyWithLogits, F.klDiv].map((loss) => loss(p, q)),
  ),
  widened([any(2), any(2), constant(listed([1, -1]))], (x, y, sign) => [
    F.hingeEmbeddingLoss(x, sign),
    F.softMarginLoss(x, sign),
    F.marginRankingLoss(x, y, sign),
  ]),
  widened([any(2, 2), any(2, 2), any(2, 2), constant(listed([1, -1]))], (x, y, z, sign) => [
    F.cosineEmbeddingLoss(x, y, sign),
    F.tripletMarginLoss(x, y, z),
    torch.cdist(x, y),
  ]),
  widened(
    [
      any(2, 2),
      longs([
        [1, -1],
        [0, -1],
      ]),
    ],
    (x, labels) => [F.multilabelMarginLoss(x, labels), F.multiMarginLoss(x, labels.select(1, 0))],
  ),
  widened([tied(1, 1, 2, 2, 2)], (x) => [F.avgPool3d(x, 2), F.adaptiveAvgPool3d(x, 1), F.avgPool2d(x.select(0, 0), 2)]),
  widened([any(1, 1, 2, 2, 2)], (x) => [F.maxPool3d(x, 2), F.adaptiveMaxPool3d(x, 1), F.maxPool2d(x.select(0, 0), 2)]),
  widened([any(1, 1, 3, 3), between(-1, 1, 1, 2, 2, 2)], (x, grid) => [
    F.gridSample(x, grid),
    F.interpolate(x, { size: [4, 4], mode: 'bilinear' }),
  ]),
  widened([any(3, 4), indices(4, 3), constant(between(1, 2, 4))], (x, target, weight) => [
    F.nllLoss(x, target, { weight }),
    F.crossEntropy(x, target, { weight }),
  ]),
  widened([any(4, 1, 3), longs([[1]])], (x, targets) => F.ctcLoss(x.float().logSoftmax(2), targets, [4], [1])),
  widened([any(3, 3)], (x) => [x.prod(), x.trace(), x.softmax(1), x.exp()]),
  widened([any(1, 2, 3, 3)], (x) =>
    (['reflect', 'replicate', 'circular', 'constant'] as const).map((mode) => F.pad(x, [1, 1, 1, 1], { mode })),
  ),
];

/** A norm gets a 16-bit input from the layer before it, and has float32 parameters. */
const norms = under(
  [half(any(4, 4)), any(4), any(4)],
  (x, weight, bias) => [
    F.layerNorm(x, [4], { weight, bias }),
    F.groupNorm(x, 1, { weight, bias }),
    F.batchNorm(x, undefined, undefined, { weight, bias, training: true }),
    F.rmsNorm(x, [4], { weight, eps: 1e-5 }),
  ],
  { accuracy: 8e-3, gradients: false },
);

/** PyTorch's needs a 16-bit input, and gives 16-bit results. Sconce's are float32, like those of every other loss. */
const adaptive = under(
  [half(between(-1, 1, 3, 4)), longs([0, 2, 3]), between(-1, 1, 3, 4), between(-1, 1, 1, 4), between(-1, 1, 2, 1)],
  (x, target, head, projection, tail) =>
    F.adaptiveLogSoftmaxWithLoss(x, target, head, [[projection, tail]], [2]).output.float(),
  ROUNDED,
);

/** The gradient of each step: the scale grows, falls twice and grows again. */
const GRADIENTS = [1, -2, 0.5, Infinity, 3, Number.NaN, -1, 2, 1].map((value) => [value, 0.25]);

function scaled(make: (params: Tensor[]) => optim.Optimizer, unscales: boolean): Row {
  const body = (start: Tensor, gradients: Tensor) => {
    const param = start.clone().requiresGrad_();
    const optimizer = make([param]);
    const scaler = new torch.amp.GradScaler({
      initScale: 1024,
      growthFactor: 4,
      backoffFactor: 0.25,
      growthInterval: 2,
    });
    const scales = GRADIENTS.map((_, step) => {
      optimizer.zeroGrad();
      scaler.scale(param.mul(gradients.select(0, step)).sum()).backward();
      if (unscales) scaler.unscale_(optimizer);
      scaler.step(optimizer);
      scaler.update();
      return scaler.scale(start.newOnes([]));
    });
    return [param.detach(), torch.stack(scales)];
  };
  return row([any(2), listed(GRADIENTS)], body, {
    name: `GradScaler, ${unscales ? 'unscale_ and SGD' : 'Adam'}`,
    gradients: false,
  });
}

export const autocast: Row[] = withOptions({ variants: [], order: 0 }, [
  ...products,
  ...inFloat32,
  norms,
  adaptive,
  scaled((params) => new torch.optim.SGD(params, { lr: 0.1, momentum: 0.9 }), true),
  scaled((params) => new torch.optim.Adam(params, { lr: 0.1 }), false),
]);
