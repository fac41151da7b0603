import { cpu } from '@sconce/backend-cpu';
import * as torch from '@sconce/core';
import { describe, expect, test } from 'vitest';
import { expectError, useWatched } from '../backends.js';

const { nn } = torch;
const attend = nn.functional.scaledDotProductAttention;
const random = (...shape) => torch.randn(shape, { requiresGrad: true });
const distance = (a, b) => a.sub(b).abs().max().item();

/** Makes the CPU with no fused kernels the default, and notes its largest buffer. */
async function useDecompositions() {
  const inner = cpu({ threads: 1 });
  await inner.start();
  const seen = { largest: 0 };
  const allocate = (dtype, length) => {
    seen.largest = Math.max(seen.largest, length);
    return inner.allocate(dtype, length);
  };
  await torch.use({ ...inner, start: undefined, kernels: undefined, allocate });
  return seen;
}

describe('scaledDotProductAttention', () => {
  test.each([false, true])('takes long sequences in bounded blocks, with isCausal %s', async (isCausal) => {
    const seen = await useDecompositions();
    const inputs = [random(2, 2, 900, 3), random(2, 1, 1100, 3), random(2, 1, 1100, 2), random(2, 1, 1, 1100)];
    const [q, k, v, attnMask] = inputs;
    const gradOutputs = torch.randn([2, 2, 900, 2]);
    const withGradients = (output) => [output, ...torch.autograd.grad(output, inputs, { gradOutputs })];
    const found = withGradients(attend(q, k, v, { attnMask, isCausal, scale: 0.5 }));
    withGradients(attend(q, k, v, { attnMask, isCausal, dropoutP: 0.5 }));
    expect(seen.largest).toBeLessThanOrEqual(2 ** 20);

    const future = torch.full([900, 1100], isCausal ? -Infinity : 0).triu(1);
    const scores = q.matmul(k.transpose(2, 3)).mul(0.5).add(attnMask).add(future);
    for (const [i, expected] of withGradients(scores.softmax(3).matmul(v)).entries())
      expect(distance(found[i], expected)).toBeLessThan(1e-5 * expected.abs().max().item());
  });

  test('drops weights independently at the given rate, and anew in each call', async () => {
    await useDecompositions();
    torch.manualSeed(0);
    const [blank, identity] = [torch.zeros([4, 128, 1]), torch.eye(128)];
    const draw = () => attend(blank, blank, identity, { dropoutP: 0.25 }).mul(128 * 0.75);
    const kept = draw();
    expect(distance(kept, kept.round())).toBeLessThan(1e-5);
    expect(kept.mean().item()).toBeCloseTo(0.75, 2);
    for (const other of [draw(), ...[0, 1, 2].map((dim) => kept.roll(1, dim))])
      expect(Math.abs(kept.mul(other).mean().item() - 0.75 ** 2)).toBeLessThan(0.01);
  });

  test('has the right gradient where a huge mask covers a whole row', async () => {
    await useDecompositions();
    const value = random(4, 2);
    attend(random(1, 2), random(4, 2), value, { attnMask: torch.full([1, 4], -1e30) })
      .sum()
      .backward();
    expect(value.grad.flatten().tolist()).toEqual(Array(8).fill(0.25));
  });
});

describe('the modules', () => {
  test("MultiheadAttention starts from PyTorch's distributions", async () => {
    await useWatched();
    torch.manualSeed(0);
    const { inProjWeight, inProjBias, outProj, biasK } = new nn.MultiheadAttention(64, 4, { addBiasKv: true });
    expect(inProjWeight.abs().max().item()).toBeCloseTo(Math.sqrt(6 / 256), 3);
    expect(outProj.weight.abs().max().item()).toBeCloseTo(1 / 8, 3);
    expect(biasK.std().item()).toBeCloseTo(1 / 8, 1);
    expect([inProjBias, outProj.bias].map((bias) => bias.abs().max().item())).toEqual([0, 0]);
  });

  test("an encoder's layers start alike and share nothing, and a Transformer draws each anew", async () => {
    await useWatched();
    const layer = new nn.TransformerEncoderLayer(4, 2, { dimFeedforward: 6, activation: new nn.PReLU() });
    const encoder = new nn.TransformerEncoder(layer, 2);
    const weights = (stack) => [...stack.layers].map(({ linear1 }) => linear1.weight);
    expect(weights(encoder).map((weight) => distance(weight, layer.linear1.weight))).toEqual([0, 0]);
    expect(encoder.parameters()).toHaveLength(2 * layer.parameters().length);
    expect(Object.keys(encoder.stateDict()).at(-1)).toBe('layers.1.activation.weight');
    expect(distance(...weights(new nn.Transformer(4, 2, 2, 1, { dimFeedforward: 6 }).encoder))).toBeGreaterThan(0);
  });

  test('an encoder computes padded steps in evaluation as in training', async () => {
    await useWatched();
    const options = { dimFeedforward: 6, dropout: 0, batchFirst: true };
    const encoder = new nn.TransformerEncoder(new nn.TransformerEncoderLayer(4, 2, options), 1);
    const [x, srcKeyPaddingMask] = [torch.randn([1, 3, 4]), torch.arange(3).eq(2).unsqueeze(0)];
    const encode = () => encoder.forward(x, { srcKeyPaddingMask }).tolist();
    const trained = encode();
    encoder.eval();
    expect(torch.noGrad(encode)).toEqual(trained);
  });

  test('a layer frees its temporaries, but not what a hook was given', async () => {
    const backend = await useWatched();
    const layer = new nn.TransformerEncoderLayer(4, 2, { dimFeedforward: 6 });
    const x = torch.randn([3, 4]);
    const { size } = backend.live;
    layer.forward(x).dispose();
    expect(backend.live.size).toBe(size);
    const seen = [];
    layer.linear1.registerForwardHook((_module, _args, output) => seen.push(output));
    layer.forward(x);
    expect(seen[0].isDisposed).toBe(false);
  });

  test('a layer does not free what an assigned activation was given', async () => {
    await useWatched();
    const layer = new nn.TransformerEncoderLayer(4, 2, { dimFeedforward: 6 });
    const seen = [];
    layer.activation = (hidden) => {
      seen.push(hidden);
      return hidden.tanh();
    };
    layer.forward(torch.randn([3, 4]));
    expect(seen[0].isDisposed).toBe(false);
  });

  test('bad arguments are named', async () => {
    await useWatched();
    const x = torch.zeros([3, 2, 4]);
    const attention = new nn.MultiheadAttention(4, 2);
    const forward = (options) => () => attention.forward(x, x, x, options);
    expectError(() => new nn.MultiheadAttention(4, 3), torch.ArgumentError, 'numHeads must divide');
    expectError(() => attention.forward(x, x.select(1, 0), x), torch.ShapeError, 'got [3, 2, 4], [3, 4], [3, 2, 4]');
    expectError(forward({ keyPaddingMask: torch.zeros([3, 2]) }), torch.ShapeError, 'must have shape [2, 3]');
    expectError(forward({ attnMask: torch.zeros([3, 3]).long() }), torch.DTypeError, 'bool or floating-point');
    expectError(forward({ attn_mask: x }), torch.ArgumentError, "Did you mean 'attnMask'");
    expectError(() => new nn.TransformerEncoderLayer(4, 2, { activation: 'tanh' }), torch.ArgumentError, "'gelu'");
    expectError(() => new nn.TransformerEncoderLayer(4, 2).forward(), torch.ArgumentError, 'src must be a tensor');
    expectError(() => new nn.TransformerDecoderLayer(4, 2).forward(null, x), torch.ArgumentError, 'tgt must be');
    expectError(() => new nn.TransformerEncoder(3, 2), torch.ArgumentError, 'encoderLayer must be a module');
  });
});
