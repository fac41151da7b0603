import { cpu } from '@sconce/backend-cpu';
import * as torch from '@sconce/core';
import { ArgumentError, AutogradError, DeviceError, DTypeError, IndexError, ShapeError } from '@sconce/core';
import { beforeAll, expect, test } from 'vitest';
import { F, ints, useProbe } from './probe.js';

let counts: { live: number };
beforeAll(async () => {
  counts = await useProbe();
  await torch.registerBackend(cpu({ wasm: false, name: 'other' }));
});

const z = (...shape) => torch.zeros(shape);
const elsewhere = (...shape) => torch.zeros(shape, { device: 'other' });
const nll = (target, options?) => F.nllLoss(z(2, 3), target, options);
// biome-ignore format: one case a line
const ctc = ({ x = z(4, 2, 3), targets = [[1, 2], [2, 1]], frames = [4, 4], lengths = [2, 2], ...options }) =>
  F.ctcLoss(x, Array.isArray(targets) ? ints(targets) : targets, frames, lengths, options);
// biome-ignore format: one case a line
const adaptive = ({ x = z(2, 4), target = ints([0, 5]), head = z(4, 4), tails = [[z(2, 4), z(2, 2)], [z(1, 4), z(3, 1)]], cutoffs = [2, 4], ...options }) =>
  F.adaptiveLogSoftmaxWithLoss(x, target, head, tails, cutoffs, options);

function ctcSecondDerivative() {
  const x = z(4, 2, 3).requiresGrad_();
  torch.autograd.grad(ctc({ x }), x, { createGraph: true })[0].sum().backward();
}

// biome-ignore format: one case a line
const CASES = [
  [ShapeError, 'softmax: dim must be an integer in [-2, 1], got 2', () => F.softmax(z(2, 3), 2)],
  [ShapeError, 'softmin: dim must be an integer in [-1, 0], got undefined', () => F.softmin(z(2), {})],
  [DTypeError, 'logSoftmax: the input must be floating-point, got int64', () => ints([1]).logSoftmax(0)],
  [DTypeError, 'softmax: the input must be floating-point, got int32', () => z(2).softmax(0, { dtype: 'int32' })],
  [ArgumentError, "softmin: unknown option 'axis'", () => F.softmin(z(2), { axis: 0 })],
  [ArgumentError, 'relu: inplace must be true or false', () => F.relu(z(2), { inplace: 1 })],

  [ShapeError, 'linear: a weight of shape [4, 5] needs an input of shape [..., 5], got [2, 3]', () => F.linear(z(2, 3), z(4, 5))],
  [ShapeError, 'linear: weight must have shape [out, in] or [in]', () => F.linear(z(3), z(1, 4, 3))],
  [ShapeError, "linear: a bias of shape [3] does not broadcast to the result's [2, 4]", () => F.linear(z(2, 3), z(4, 3), z(3))],
  [DTypeError, 'linear: weight must be float64 like the input, got float32', () => F.linear(z(3).double(), z(4, 3))],
  [DeviceError, 'linear: expected tensors on one device', () => F.linear(z(3), z(4, 3), { bias: elsewhere(4) })],

  [IndexError, 'embedding: the input must be in [0, 4), got 4 at index 2', () => F.embedding(ints([[0, 1], [4, 2]]), z(4, 3))],
  [IndexError, 'embedding: the input must be in [0, 4), got -1 at index 1', () => F.embedding(ints([0, -1]), z(4, 0))],
  [DTypeError, 'embedding: the input must be int64 or int32, got float32', () => F.embedding(z(2), z(4, 3))],
  [ShapeError, 'embedding: weight must have shape [V, D], got [4]', () => F.embedding(ints([0]), z(4))],
  [ArgumentError, 'embedding: paddingIdx must be in [-4, 4), got 4', () => F.embedding(ints([0]), z(4, 3), { paddingIdx: 4 })],
  [ArgumentError, 'embedding: sparse gradients are not supported', () => F.embedding(ints([0]), z(4, 3), { sparse: true })],

  [IndexError, 'nllLoss: target must be in [0, 3), got 5 at index 1', () => nll(ints([0, 5]))],
  [IndexError, 'nllLoss: target must be in [0, 3), got -1 at index 0', () => nll(ints([-1, 0]), { weight: z(3) })],
  [IndexError, 'nllLoss: target must be in [0, 3), got 156 at index 0', () => nll(ints([156, 0], 'uint8'))],
  [IndexError, 'nllLoss: target must be in [0, 3), got 4294967296 at index 0', () => nll(ints([2 ** 32, 0]))],
  [IndexError, 'nllLoss: target must be in [0, 0), got 0 at index 1', () => F.nllLoss(z(2, 0), ints([-100, 0]))],
  [DTypeError, "nllLoss: target must be int64 or int32, got float32. Make it with { dtype: 'int64' }", () => nll(z(2))],
  [ShapeError, 'nllLoss: an input of shape [2, 3] needs a target of shape [2], got [3]', () => nll(ints([0, 0, 0]))],
  [ShapeError, 'nllLoss: an input of shape [3] needs a 0-d target', () => F.nllLoss(z(3), ints([0, 0]))],
  [ShapeError, 'nllLoss: the input must have shape [C] or [N, C, ...]', () => F.nllLoss(z(), ints(0))],
  [ShapeError, 'nllLoss: weight must have shape [3]', () => nll(ints([0, 0]), { weight: z(2) })],
  [DTypeError, 'nllLoss: weight must be float32 like the input', () => nll(ints([0, 0]), { weight: z(3).double() })],
  [AutogradError, 'nllLoss: the loss has no derivative with respect to weight', () => nll(ints([0, 0]), { weight: z(3).requiresGrad_() })],
  [ArgumentError, "Did you mean 'ignoreIndex'?", () => nll(ints([0, 0]), { ignore_index: 0 })],
  [ArgumentError, "nllLoss: reduction must be one of 'none', 'mean', 'sum', got 'batchmean'", () => nll(ints([0, 0]), { reduction: 'batchmean' })],

  [ShapeError, 'klDiv: shapes [2, 3] and [2] do not broadcast', () => F.klDiv(z(2, 3), z(2))],
  [DTypeError, 'klDiv: target must be floating-point, got int64', () => F.klDiv(z(2), ints([0, 1]))],
  [DeviceError, 'klDiv: expected tensors on one device', () => F.klDiv(z(2), elsewhere(2))],

  [IndexError, 'ctcLoss: inputLengths must be in [0, 4], got 5 at index 1', () => ctc({ frames: [4, 5] })],
  [IndexError, 'ctcLoss: inputLengths must be in [0, 4], got -1 at index 0', () => ctc({ frames: ints([-1, 4], 'int8') })],
  [IndexError, 'ctcLoss: targetLengths must be in [0, 2], got 3 at index 0', () => ctc({ lengths: [3, 2] })],
  [IndexError, 'ctcLoss: targetLengths must be in [0, 2], got 3 at index 1', () => ctc({ lengths: ints([2, 3]) })],
  [IndexError, 'ctcLoss: targetLengths must add up to 3, the length of the 1-d targets, got 4', () => ctc({ targets: [1, 2, 1] })],
  [IndexError, 'ctcLoss: targetLengths must add up to 3, the length of the 1-d targets, got 2', () => ctc({ targets: [1, 2, 1], lengths: ints([1, 1]) })],
  [IndexError, 'ctcLoss: targets must be in [0, 3), got 3 at index 2', () => ctc({ targets: [[1, 2], [3, 1]] })],
  [IndexError, 'ctcLoss: targets must be in [0, 3), got -1 at index 3', () => ctc({ targets: [1, 2, 1, -1], frames: [1, 1] })],
  [ShapeError, 'ctcLoss: inputLengths must have one length for each of the 2 samples, got 1', () => ctc({ frames: 4 })],
  [ShapeError, 'ctcLoss: targets must be padded to shape [2, S]', () => ctc({ targets: [[1, 2]] })],
  [ShapeError, 'ctcLoss: logProbs must have shape [T, N, C] or [T, C], got [4]', () => ctc({ x: z(4) })],
  [ShapeError, 'ctcLoss: logProbs must not be empty', () => ctc({ x: z(0, 2, 3) })],
  [DTypeError, 'ctcLoss: targetLengths must have an integer dtype, got float32', () => ctc({ lengths: z(2) })],
  [DTypeError, 'ctcLoss: targets must be int64 or int32, got float32', () => ctc({ targets: z(2, 2) })],
  [ArgumentError, 'ctcLoss: inputLengths must hold integers, got 1.5 at index 0', () => ctc({ frames: [1.5, 4] })],
  [ArgumentError, "ctcLoss: inputLengths must be a tensor or an array of integers, got '44'", () => ctc({ frames: '44' })],
  [ArgumentError, 'ctcLoss: blank must be in [0, 3), got 3', () => ctc({ blank: 3 })],
  [AutogradError, 'the derivative of ctcLossBackward is not implemented', ctcSecondDerivative],

  [IndexError, 'adaptiveLogSoftmaxWithLoss: target must be in [0, 7), got 7 at index 1', () => adaptive({ target: ints([6, 7]) })],
  [IndexError, 'adaptiveLogSoftmaxWithLoss: target must be in [0, 7), got -100 at index 0', () => adaptive({ target: ints([-100, 0]) })],
  [ShapeError, 'or an [F] input with a 0-d target, got [4] and [1]', () => adaptive({ x: z(4), target: ints([0]) })],
  [ShapeError, 'headWeight must have shape [4, 4], got [3, 4]', () => adaptive({ head: z(3, 4) })],
  [ShapeError, 'headBias must have shape [4], got [1]', () => adaptive({ headBias: z(1) })],
  [ShapeError, 'tailWeights[0][1] must have shape [1, 2], got [2, 2]', () => adaptive({ cutoffs: [2, 3] })],
  [ArgumentError, 'cutoffs must be one or more positive integers in increasing order, got [2, 2]', () => adaptive({ cutoffs: [2, 2] })],
  [ArgumentError, 'a [projection, output] pair for each of the 2 cutoffs', () => adaptive({ tails: [] })],
];

test.each(CASES.map(([type, message, call]) => [message, type, call]))('%s', (message, type, call) => {
  const before = counts.live;
  expect(() => torch.scope(call)).toThrow(type);
  expect(() => torch.scope(call)).toThrow(message);
  expect(counts.live).toBe(before);
});

test('a bad index leaves a weight with maxNorm as it was', () => {
  const weight = torch.full([2, 2], 5);
  expect(() => F.embedding(ints([0, 2]), weight, { maxNorm: 1 })).toThrow(IndexError);
  expect(weight.flatten().tolist()).toEqual([5, 5, 5, 5]);
});
