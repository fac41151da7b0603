import { nn, optim } from '@sconce/core';
import { listCases } from '@sconce/testkit';
import { expect, test } from 'vitest';
import { MODULES as SWEPT } from '../../../bench/src/sweep/modules.js';
import { allCalls } from '../src/case/program.js';

/** The 132 modules of LibTorch 2.13's torch::nn, and then 11 that only Python has. */
const MODULES = `
  CELU ELU GELU GLU Hardshrink Hardtanh LeakyReLU LogSigmoid LogSoftmax Mish MultiheadAttention PReLU RReLU ReLU
  ReLU6 SELU SiLU Sigmoid Softmax Softmax2d Softmin Softplus Softshrink Softsign Tanh Tanhshrink Threshold
  Functional ModuleDict ModuleList ParameterDict ParameterList Sequential Conv1d Conv2d Conv3d ConvTranspose1d
  ConvTranspose2d ConvTranspose3d CosineSimilarity PairwiseDistance AlphaDropout Dropout Dropout2d Dropout3d
  FeatureAlphaDropout Embedding EmbeddingBag Bilinear Flatten Identity Linear Unflatten AdaptiveLogSoftmaxWithLoss
  BCELoss BCEWithLogitsLoss CTCLoss CosineEmbeddingLoss CrossEntropyLoss HingeEmbeddingLoss HuberLoss KLDivLoss
  L1Loss MSELoss MarginRankingLoss MultiLabelMarginLoss MultiLabelSoftMarginLoss MultiMarginLoss NLLLoss
  PoissonNLLLoss SmoothL1Loss SoftMarginLoss TripletMarginLoss TripletMarginWithDistanceLoss BatchNorm1d BatchNorm2d
  BatchNorm3d CrossMapLRN2d GroupNorm InstanceNorm1d InstanceNorm2d InstanceNorm3d LayerNorm LocalResponseNorm
  ConstantPad1d ConstantPad2d ConstantPad3d ReflectionPad1d ReflectionPad2d ReflectionPad3d ReplicationPad1d
  ReplicationPad2d ReplicationPad3d ZeroPad1d ZeroPad2d ZeroPad3d AdaptiveAvgPool1d AdaptiveAvgPool2d
  AdaptiveAvgPool3d AdaptiveMaxPool1d AdaptiveMaxPool2d AdaptiveMaxPool3d AvgPool1d AvgPool2d AvgPool3d
  FractionalMaxPool2d FractionalMaxPool3d LPPool1d LPPool2d LPPool3d MaxPool1d MaxPool2d MaxPool3d MaxUnpool1d
  MaxUnpool2d MaxUnpool3d GRU GRUCell LSTM LSTMCell RNN RNNCell Transformer TransformerDecoder
  TransformerDecoderLayer TransformerEncoder TransformerEncoderLayer Fold PixelShuffle PixelUnshuffle Unfold
  Upsample ChannelShuffle CircularPad1d CircularPad2d CircularPad3d Dropout1d GaussianNLLLoss Hardsigmoid Hardswish
  RMSNorm UpsamplingBilinear2d UpsamplingNearest2d`
  .trim()
  .split(/\s+/);

test('nn exports every module of torch::nn, under both of its names', () => {
  const exported = Object.keys(nn).filter((name) => nn[name]?.prototype instanceof nn.Module && name !== 'Cloneable');
  expect(MODULES).toHaveLength(143);
  expect(exported.sort()).toEqual(MODULES.flatMap((name) => [name, `${name}Impl`]).sort());
  expect(
    MODULES.filter((name) => nn[name] !== nn[`${name}Impl`] || !(nn[name].prototype instanceof nn.Cloneable)),
  ).toEqual([]);
});

test('the benchmark sweeps every module', () => {
  expect(new Set(SWEPT.map(({ name }) => name.split(' ')[0]))).toEqual(new Set(MODULES));
});

const built = [...listCases().values()]
  .flat()
  .flatMap(({ program, throws }) => (throws ? [] : allCalls(program).filter(({ kind }) => kind === 'new')));

/** These refuse every value but their default. */
const FIXED = /^(ConvTranspose\dd\.paddingMode|Embedding(Bag)?\.sparse|AdamW\.decoupledWeightDecay)$/;

/** `skip` counts the constructor's arguments that come before its options. */
function unexercised(space, name, { declaration, positional }, skip) {
  const given = built
    .filter(({ target: { path } }) => path[0] === space && path.at(-1) === name)
    .flatMap(({ args }) =>
      args
        .slice(skip)
        .flatMap((arg, i) => (arg?.constructor === Object ? Object.entries(arg) : [[positional[i], arg]])),
    );
  const differs = (key, value) => value !== undefined && `${value}` !== `${declaration[key].fallback}`;
  // Every case checks that a module can be moved, and core's tests that it can be built in place.
  const keys = Object.keys(declaration).filter((key) => key !== 'dtype' && key !== 'device');
  return keys
    .filter((key) => !given.some(([used, value]) => used === key && differs(key, value)))
    .map((key) => `${name}.${key}`);
}

test.each([
  ['nn', nn, 0],
  ['optim', optim, 1],
])('every option in %s has a case where it is not the default', (space, exported, skip) => {
  const configured = Object.keys(exported).filter((name) => exported[`${name}Options`]?.declaration);
  expect(configured.length).toBeGreaterThan(5);
  const missing = configured.flatMap((name) => unexercised(space, name, exported[`${name}Options`], skip));
  expect(missing.filter((option) => !FIXED.test(option))).toEqual([]);
});
