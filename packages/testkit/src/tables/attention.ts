/** `scaledDotProductAttention`, and MultiheadAttention with its functional form. */
import type { nn as Modules, Tensor } from '@sconce/core';
import { FLOATS, FULL, type ModuleSpec, moduleRow, type Row, type RowOptions, row, withOptions } from '../case/case.js';
import { any, between, computed, constant, type Input, mask, typed } from '../case/inputs.js';
import { torch } from '../case/program.js';
import { printedLinear, printedTree } from './layers.js';

const { nn } = torch;
const F = nn.functional;

type Attend = Modules.functional.ScaledDotProductAttentionFuncOptions;
type Sizes = readonly [batch: number, heads: number, queries: number, keys: number, width: number];

function attend(inputs: readonly Input[], given: Attend = {}, options?: RowOptions): Row {
  return row(inputs, (q, k, v, attnMask) => F.scaledDotProductAttention(q, k, v, { ...given, attnMask }), options);
}

function operands([batch, heads, queries, keys, width]: Sizes, groups = heads, valueWidth = width): Input[] {
  return [any(batch, heads, queries, width), any(batch, groups, keys, width), any(batch, groups, keys, valueWidth)];
}

/** A float mask with -inf at the positions that `hidden` picks. */
function hiding(label: string, rows: number, columns: number, hidden: (i: number, j: number) => boolean): Input {
  return computed(label, [rows, columns], (random, at) =>
    hidden(Math.floor(at / columns), at % columns) ? -Infinity : random.between(-2, 2),
  );
}

function dropping(inputs: readonly Input[], given: Attend, options?: RowOptions): Row {
  const body = (q: Tensor, k: Tensor, v: Tensor, attnMask: Tensor) => {
    torch.manualSeed(3);
    return F.scaledDotProductAttention(q, k, v, { ...given, attnMask });
  };
  return row(inputs, body, { accuracy: 'seeded', ...options });
}

const SMALL: Sizes = [2, 2, 3, 5, 4];
const small = operands(SMALL);
const DEAD_ROW = hiding('with a row of -inf', 3, 5, (i, j) => i === 1 || j === 2);
const HUGE_ROW = computed('with a row of -1e30', [3, 5], (random, at) => (at < 5 ? -1e30 : random.between(-2, 2)));
const ODD: readonly Sizes[] = [
  [1, 2, 33, 2, 5],
  [2, 2, 17, 67, 7],
  [1, 2, 70, 41, 16],
  [1, 1, 131, 133, 33],
];

const dotProduct = withOptions({ variants: [] }, [
  attend(small, {}, { dtypes: FLOATS, variants: ['empty'] }),
  attend([any(2, 2, 3, 4), any(2, 2, 0, 4), any(2, 2, 0, 4)]),
  attend(
    [computed('NaN', [2, 4], (_, at) => (at === 0 ? Number.NaN : at)), any(3, 4), any(3, 4)],
    {},
    { gradients: false },
  ),
  attend(small, { isCausal: true }, { dtypes: FULL }),
  attend(operands([1, 2, 6, 3, 4]), { isCausal: true, scale: 0.3 }),
  attend(small, { scale: -0.7 }),
  attend([any(3, 4), any(5, 4), any(5, 4)], { scale: -0.7, isCausal: true }),
  attend(operands(SMALL, 2, 7), {}, { dtypes: FULL }),
  attend(operands([2, 6, 3, 5, 4], 2), { enableGqa: true }, { dtypes: FULL }),
  attend(operands([1, 4, 5, 5, 3], 1), { enableGqa: true, isCausal: true }),
  attend([any(6, 3, 4), any(2, 5, 4), any(3, 5, 2)], { enableGqa: true }),

  attend([...small, mask(2, 2, 3, 5)], {}, { dtypes: FLOATS }),
  ...[mask(3, 5), mask(2, 1, 1, 5), mask(2, 3, 1)].map((given) => attend([...small, given])),
  attend([...small, mask(3, 5)], { isCausal: true }),
  attend([...small, constant(any(2, 1, 3, 5))], {}, { dtypes: FLOATS }),
  attend([...small, constant(typed('float32', any(3, 5)))], {}, { dtypes: ['float16'] }),
  ...[any(2, 2, 3, 5), any(2, 1, 5)].map((given) => attend([...small, given], {}, { dtypes: FULL })),
  ...[DEAD_ROW, constant(DEAD_ROW)].map((given) => attend([...small, given])),
  // In three dims, PyTorch leaves out its fused kernel, whose gradient is wrong under such a mask.
  attend([any(2, 3, 4), any(2, 5, 4), any(2, 5, 4), constant(HUGE_ROW)]),

  attend([any(3, 4), any(5, 4), any(5, 2), mask(5)]),
  attend([any(2, 3, 4), any(2, 5, 4), any(2, 5, 4), any(2, 3, 5)]),
  attend([any(2, 1, 3, 4), any(3, 5, 4), any(2, 1, 5, 4)]),
  attend([any(2, 3, 2, 3, 4), any(3, 2, 5, 4), any(2, 1, 2, 5, 4), any(3, 1, 3, 5)]),
  row([any(2, 5, 3, 2, 4)], (packed) => {
    const heads = packed.permute([2, 0, 3, 1, 4]);
    return F.scaledDotProductAttention(heads.select(0, 0), heads.select(0, 1), heads.select(0, 2), { isCausal: true });
  }),

  ...ODD.flatMap((sizes) => [attend(operands(sizes)), attend(operands(sizes), { isCausal: true })]),
  attend(operands([1, 4, 45, 50, 64], 2, 24), { enableGqa: true }),
  attend(operands([1, 1, 9, 20, 160])),
  attend(operands([1, 1, 1, 2, 1])),
  attend(operands([2, 3, 1, 37, 8])),
  attend([...operands([2, 2, 35, 70, 8]), mask(2, 1, 35, 70)]),
  attend([...operands([1, 1, 20, 150, 8]), constant(hiding('hiding the first keys', 20, 150, (i, j) => j < 8 * i))]),
  attend([between(-30, 30, 1, 1, 9, 8), any(1, 1, 140, 8), any(1, 1, 140, 8)]),

  dropping(small, { dropoutP: 0.3 }, { dtypes: FULL }),
  dropping(operands([2, 4, 19, 37, 8], 2), { dropoutP: 0.5, isCausal: true, enableGqa: true }),
  dropping([...operands([1, 2, 70, 67, 5]), mask(70, 67)], { dropoutP: 0.1 }),
  attend(small, { dropoutP: 1 }),

  attend([any(3, 4), any(5, 3), any(5, 4)], {}, { throws: 'ShapeError' }),
  attend([any(3, 4), any(5, 4), any(4, 4)], {}, { throws: 'ShapeError' }),
  attend(operands([1, 4, 3, 5, 4], 2), {}, { throws: 'ShapeError' }),
  attend(operands([1, 4, 3, 5, 4], 3), { enableGqa: true }, { throws: 'ShapeError' }),
  attend([...small, mask(5, 3)], {}, { throws: 'ShapeError' }),
  attend([...small, typed('int64', mask(3, 5))], {}, { throws: 'DTypeError' }),
  attend(small, { dropoutP: 1.5 }, { throws: 'ArgumentError' }),
]);

type Multihead = Omit<Partial<ReturnType<Modules.MultiheadAttentionOptions['toObject']>>, 'embedDim' | 'numHeads'>;
type Forward = Modules.functional.MultiheadAttentionForwardOptions;

const weight = (...shape: number[]) => between(-0.7, 0.7, ...shape);

/** A MultiheadAttention with two heads. */
export function multiheadSpec(width: number, given: Multihead): Required<ModuleSpec<Modules.MultiheadAttention>> {
  const { bias = true, addBiasKv, kdim, vdim } = given;
  const separate = {
    q_proj_weight: weight(width, width),
    k_proj_weight: weight(width, kdim ?? width),
    v_proj_weight: weight(width, vdim ?? width),
  };
  return {
    build: () => new nn.MultiheadAttention(width, 2, given),
    state: {
      ...(kdim || vdim ? separate : { in_proj_weight: weight(3 * width, width) }),
      ...(bias && { in_proj_bias: weight(3 * width) }),
      ...(addBiasKv && { bias_k: any(1, 1, width), bias_v: any(1, 1, width) }),
      'out_proj.weight': weight(width, width),
      ...(bias && { 'out_proj.bias': weight(width) }),
    },
    printed: printedTree('MultiheadAttention', { out_proj: printedLinear(width, width, bias) }),
  };
}

/** A bool mask that hides about a third of the keys, but never the first. */
export const hidesSome = (...shape: number[]): Input =>
  typed(
    'bool',
    computed('hiding some', shape, (random, at) =>
      at % shape[shape.length - 1] > 0 && random.between(0, 3) < 1 ? 1 : 0,
    ),
  );

/** The mask of `Transformer.generateSquareSubsequentMask`. */
export const subsequent = (size: number): Input =>
  constant(computed('causal', [size, size], (_, at) => (at % size > at / size ? -Infinity : 0)));

/** The tensors that follow the first `count`, under the names of `masks`. */
export const named = (masks: object, count: number, tensors: Tensor[]): Record<string, Tensor> =>
  Object.fromEntries(Object.keys(masks).map((name, i) => [name, tensors[count + i]]));

/** The last of `inputs` also stands for those of the key and value that are missing. */
function multihead(
  given: Multihead,
  inputs: Input[],
  masks: { attnMask?: Input; keyPaddingMask?: Input } = {},
  forward: Forward = {},
  options?: RowOptions,
): Row {
  const body = (module: Modules.MultiheadAttention, ...tensors: Tensor[]) => {
    const [q, k, v] = [0, 1, 2].map((i) => tensors[Math.min(i, inputs.length - 1)]);
    const result = module.forward(q, k, v, { ...forward, ...named(masks, inputs.length, tensors) });
    return forward.needWeights === false ? result[0] : result;
  };
  return moduleRow(multiheadSpec(4, given), [...inputs, ...Object.values(masks)], body, options);
}

const CROSS = [any(3, 2, 4), any(5, 2, 4)];
const BOTH_MASKS = { attnMask: hidesSome(3, 5), keyPaddingMask: hidesSome(2, 5) };
const PROJECTIONS = [weight(12, 4), weight(12), weight(4, 4), weight(4)];

const multiheads = withOptions({ variants: [] }, [
  ...[{}, { needWeights: false }].flatMap((forward) => [
    multihead({}, [any(3, 2, 4)], {}, forward, { dtypes: FULL }),
    multihead({ batchFirst: true, bias: false }, [any(2, 3, 4), any(2, 5, 4)], BOTH_MASKS, forward),
    multihead({ kdim: 3, vdim: 5 }, [any(3, 2, 4), any(5, 2, 3), any(5, 2, 5)], { attnMask: any(4, 3, 5) }, forward),
    multihead({ addBiasKv: true, addZeroAttn: true }, CROSS, BOTH_MASKS, forward),
    multihead({}, [any(3, 4), any(5, 4), any(5, 4)], { attnMask: hidesSome(2, 3, 5), keyPaddingMask: any(5) }, forward),
    multihead({}, [any(3, 2, 4)], { attnMask: subsequent(3) }, { ...forward, isCausal: true }),
    multihead({ dropout: 1 }, CROSS, {}, forward),
  ]),
  multihead({ batchFirst: true }, [any(3, 4)], {}, { averageAttnWeights: false }),
  multihead({}, CROSS, {}, { averageAttnWeights: false }),
  multihead({}, [any(3, 0, 4)]),
  multihead(
    {},
    [any(3, 2, 4)],
    { attnMask: subsequent(3), keyPaddingMask: hidesSome(2, 3) },
    { needWeights: false, isCausal: true },
  ),
  moduleRow(multiheadSpec(4, { dropout: 0.5 }), CROSS, (module, q, k) => module.eval().forward(q, k, k)),
  multihead({}, CROSS, { attnMask: hidesSome(5, 3) }, {}, { throws: 'ShapeError' }),
  multihead({}, CROSS, {}, { isCausal: true }, { throws: 'ArgumentError' }),

  row([...CROSS, ...PROJECTIONS, any(1, 1, 4), any(1, 1, 4)], (q, k, w, b, outW, outB, biasK, biasV) =>
    F.multiHeadAttentionForward(q, k, k, 4, 2, w, b, biasK, biasV, true, 0.5, outW, outB, { training: false }),
  ),
  row([...CROSS, weight(4, 4), weight(4, 4), any(4, 6, 2), any(4, 6, 2)], (q, k, w, outW, staticK, staticV) => {
    const options = { useSeparateProjWeight: true, qProjWeight: w, kProjWeight: w, vProjWeight: w, staticK, staticV };
    return F.multiHeadAttentionForward(q, k, k, 4, 2, null, null, null, null, false, 0, outW, null, options);
  }),
]);

export const attention = [...dotProduct, ...multiheads];
