/** The transformer and its parts. */
import type { nn as Modules, Tensor } from '@sconce/core';
import { FULL, type ModuleSpec, moduleRow, type Row, type RowOptions, row, withOptions } from '../case/case.js';
import { any, between, type Input } from '../case/inputs.js';
import { torch } from '../case/program.js';
import { hidesSome, multiheadSpec, named, subsequent } from './attention.js';
import { printedLinear, printedTree } from './layers.js';

const { nn } = torch;
const [WIDTH, HEADS, HIDDEN] = [4, 2, 5];

type Given = Omit<Partial<ReturnType<Modules.TransformerEncoderLayerOptions['toObject']>>, 'dModel' | 'nhead'>;
type Side = 'Encoder' | 'Decoder';

/** A module's state and printed form. */
type Part = Required<Omit<ModuleSpec<Modules.Module>, 'build'>>;

function tree(name: string, parts: Record<string, Part>): Part {
  const entries = Object.entries(parts);
  return {
    state: Object.fromEntries(
      entries.flatMap(([key, { state }]) => Object.entries(state).map(([inner, input]) => [`${key}.${inner}`, input])),
    ),
    printed: printedTree(name, Object.fromEntries(entries.map(([key, { printed }]) => [key, printed]))),
  };
}

const affine = (weight: Input, bias: boolean) => ({ weight, ...(bias && { bias: between(-1, 1, weight.shape[0]) }) });

const norm = ({ bias = true, layerNormEps }: Given): Part => ({
  state: affine(between(0.5, 1.5, WIDTH), bias),
  printed: `torch::nn::LayerNorm([${WIDTH}], eps=${layerNormEps ?? '1e-05'}, elementwise_affine=true${bias ? '' : ', bias=false'})`,
});

function layerPart(side: Side, given: Given): Part {
  const { bias = true, dropout: p } = given;
  const attention = multiheadSpec(WIDTH, { bias });
  const linear = (from: number, to: number) => ({
    state: affine(between(-0.7, 0.7, to, from), bias),
    printed: printedLinear(from, to, bias),
  });
  const dropout = { state: {}, printed: `torch::nn::Dropout(p=${p}, inplace=false)` };
  const numbered = (name: string, part: Part) =>
    Object.fromEntries((side === 'Encoder' ? [1, 2] : [1, 2, 3]).map((i) => [name + i, part]));
  return tree(`Transformer${side}LayerImpl`, {
    self_attn: attention,
    ...(side === 'Decoder' && { multihead_attn: attention }),
    linear1: linear(WIDTH, HIDDEN),
    dropout,
    linear2: linear(HIDDEN, WIDTH),
    ...numbered('norm', norm(given)),
    ...numbered('dropout', dropout),
  });
}

function stackPart(side: Side, given: Given, count: number, normed: boolean): Part {
  const layers = Object.fromEntries(Array.from({ length: count }, (_, i) => [i, layerPart(side, given)]));
  return tree(`Transformer${side}Impl`, { layers: tree('ModuleList', layers), ...(normed && { norm: norm(given) }) });
}

const newLayer = (side: Side, given: Given) =>
  new nn[`Transformer${side}Layer`](WIDTH, HEADS, { dimFeedforward: HIDDEN, ...given });

const newStack = (side: Side, given: Given, count: number, options = {}) =>
  new nn[`Transformer${side as 'Encoder'}`](newLayer(side, given) as Modules.TransformerEncoderLayer, count, options);

/** Gives `forward` the `inputs`, and then `masks` and `flags` as options. It evaluates unless dropout is 0 or 1. */
function calling(
  spec: ModuleSpec<Modules.Module>,
  { dropout }: Given,
  inputs: Input[],
  masks: Record<string, Input> = {},
  flags = {},
  options?: RowOptions,
): Row {
  const body = (module: Modules.Module, ...tensors: Tensor[]) => {
    const ready = (Number.isInteger(dropout) ? module : module.eval()) as unknown as {
      forward(...args: unknown[]): Tensor;
    };
    return ready.forward(...tensors.slice(0, inputs.length), { ...flags, ...named(masks, inputs.length, tensors) });
  };
  return moduleRow(spec, [...inputs, ...Object.values(masks)], body, options);
}

type Call = Parameters<typeof calling> extends [unknown, unknown, ...infer Rest] ? Rest : never;

const layer = (side: Side, given: Given, ...call: Call) =>
  calling({ ...layerPart(side, given), build: () => newLayer(side, given) }, given, ...call);

function stack(side: Side, given: Given, normed: boolean, ...call: Call): Row {
  const unused = side === 'Encoder' && { enableNestedTensor: false, maskCheck: false };
  const build = () => newStack(side, given, 2, normed ? { norm: new nn.LayerNorm([WIDTH]), ...unused } : {});
  return calling({ ...stackPart(side, given, 2, normed), build }, given, ...call);
}

function whole(given: Given, custom: boolean, ...call: Call): Row {
  const sizes = { dModel: WIDTH, nhead: HEADS, dimFeedforward: HIDDEN, numEncoderLayers: 1, numDecoderLayers: 1 };
  const build = () =>
    new nn.Transformer({
      ...sizes,
      ...given,
      ...(custom && {
        customEncoder: newStack('Encoder', given, 1),
        customDecoder: newStack('Decoder', given, 1) as unknown as Modules.TransformerDecoder,
      }),
    });
  const parts = { encoder: stackPart('Encoder', given, 1, !custom), decoder: stackPart('Decoder', given, 1, !custom) };
  return calling({ ...tree('TransformerImpl', parts), build }, given, ...call);
}

const PLAIN: Given = { dropout: 0 };
const CHANGED: Given = {
  dropout: 0.25,
  activation: 'gelu',
  layerNormEps: 0.01,
  batchFirst: true,
  normFirst: true,
  bias: false,
};
const [SOURCE, TARGET] = [any(5, 2, WIDTH), any(3, 2, WIDTH)];
const [SOURCE_ROWS, TARGET_ROWS] = [any(2, 5, WIDTH), any(2, 3, WIDTH)];
const SOURCE_MASKS = { srcMask: hidesSome(5, 5), srcKeyPaddingMask: hidesSome(2, 5) };
const TARGET_MASKS = {
  tgtMask: hidesSome(3, 3),
  memoryMask: hidesSome(3, 5),
  tgtKeyPaddingMask: hidesSome(2, 3),
  memoryKeyPaddingMask: hidesSome(2, 5),
};

export const transformer = withOptions({ variants: [] }, [
  layer('Encoder', PLAIN, [SOURCE], {}, {}, { dtypes: FULL }),
  layer('Encoder', CHANGED, [SOURCE_ROWS], SOURCE_MASKS),
  layer('Encoder', { dropout: 1, normFirst: true }, [SOURCE]),
  layer(
    'Encoder',
    { ...PLAIN, activation: (x) => x.tanh() },
    [any(5, WIDTH)],
    { srcMask: subsequent(5) },
    { isCausal: true },
  ),
  layer('Decoder', PLAIN, [TARGET, SOURCE], { tgtMask: subsequent(3) }, { tgtIsCausal: true }),
  layer('Decoder', CHANGED, [TARGET_ROWS, SOURCE_ROWS], TARGET_MASKS),
  layer('Decoder', PLAIN, [any(3, WIDTH), any(3, WIDTH)], { memoryMask: subsequent(3) }, { memoryIsCausal: true }),
  stack('Encoder', PLAIN, true, [SOURCE], { mask: subsequent(5) }),
  stack('Encoder', CHANGED, false, [SOURCE_ROWS], { srcKeyPaddingMask: hidesSome(2, 5) }),
  stack('Decoder', PLAIN, true, [TARGET, SOURCE], TARGET_MASKS),
  whole(CHANGED, false, [SOURCE_ROWS, TARGET_ROWS], { ...SOURCE_MASKS, ...TARGET_MASKS }),
  whole(PLAIN, true, [SOURCE, TARGET], { srcMask: subsequent(5) }, { srcIsCausal: true }),
  whole(PLAIN, false, [SOURCE, any(3, 1, WIDTH)], {}, {}, { throws: 'ShapeError' }),
  row([], () => nn.Transformer.generateSquareSubsequentMask(4), { accuracy: 'exact' }),
  row([], () => nn.Transformer.generateSquareSubsequentMask(2, { dtype: 'bfloat16' }), { accuracy: 'exact' }),
]);
