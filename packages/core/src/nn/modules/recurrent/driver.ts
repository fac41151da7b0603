/** What the recurrent modules and their cells share: their parameters, their checks, and the loop over layers. */
import { describe } from '../../../arguments.js';
import { needsRecording } from '../../../backend/dispatch.js';
import type { RnnMode, RnnOperands, RnnRun } from '../../../backend/signatures/recurrent.js';
import { ArgumentError, ShapeError } from '../../../errors.js';
import { inLowPrecision, isAutocastEnabled } from '../../../ops/autocast.js';
import { empty } from '../../../ops/creation.js';
import type { TensorOptions } from '../../../ops/factory.js';
import { cat } from '../../../ops/join.js';
import { checkFloating, checkSameDType, widen } from '../../../ops/nn/floats.js';
import { CELLS } from '../../../ops/nn/rnn-gates.js';
import { rnnLayerOp } from '../../../ops/nn/rnn-layer.js';
import { formatShape, type Shape, sameShape } from '../../../tensor/layout.js';
import { checkSameDevice, checkTensor, type Tensor } from '../../../tensor/tensor.js';
import { dropout } from '../../functional/dropout.js';
import { uniform_ } from '../../init.js';
import type { Module } from '../../module/module.js';
import { snakeCase } from '../../options/spelling.js';

/** The state of an LSTM. */
export type LSTMState = [h: Tensor, c: Tensor];

/** A state as `forward` takes it. A pair can be typed as any array, which is what `state.map` gives. */
export type Given<State> = (State extends Tensor ? State : readonly Tensor[]) | null;

/** The state of an RNN or a GRU, and that of an LSTM, from their tensors. */
export const asTensor = ([h]: Tensor[]): Tensor => h;
export const asPair = ([h, c]: Tensor[]): LSTMState => [h, c];

/** The sizes of one layer, and its kind. */
export interface LayerSizes {
  readonly mode: RnnMode;
  readonly inputSize: number;
  readonly hiddenSize: number;
  /** 0 for none. */
  readonly projSize: number;
}

const WEIGHTS = ['weightIh', 'weightHh', 'biasIh', 'biasHh', 'weightHr'];

/** The parameters of one direction of one layer, in the order of `WEIGHTS`. */
export type Weights = readonly (Tensor | undefined)[];

/** The mode of a module. Only a plain RNN has a `nonlinearity`, and the others go by their `owner`. */
export function modeOf(owner: string, nonlinearity: string | undefined): RnnMode {
  if (nonlinearity) return nonlinearity === 'relu' ? 'RNN_RELU' : 'RNN_TANH';
  return owner.startsWith('GRU') ? 'GRU' : 'LSTM';
}

function weightShapes({ mode, inputSize, hiddenSize, projSize }: LayerSizes): Shape[] {
  const rows = CELLS[mode].gateCount * hiddenSize;
  return [[rows, inputSize], [rows, projSize || hiddenSize], [rows], [rows], [projSize, hiddenSize]];
}

/** Registers the parameters of one direction of one layer, and gives their fields, which end in `suffix`. */
export function addWeights(
  module: Module,
  suffix: string,
  sizes: LayerSizes,
  bias: boolean,
  { dtype, device }: TensorOptions,
): string[] {
  const fields = WEIGHTS.map((name) => name + suffix);
  const wanted = [true, true, bias, bias, sizes.projSize > 0];
  for (const [i, shape] of weightShapes(sizes).entries()) {
    if (!wanted[i]) continue;
    Reflect.set(module, fields[i], module.registerParameter(snakeCase(fields[i]), empty(shape, { dtype, device })));
  }
  return fields;
}

/** The present values of the fields that {@link addWeights} gave. */
export const weightsAt = (module: Module, fields: readonly string[]): Weights =>
  fields.map((field) => Reflect.get(module, field));

/** Draws every parameter of the module, in place, uniformly within `1 / sqrt(hiddenSize)` of 0. */
export function drawWeights(module: Module, hiddenSize: number): void {
  const bound = hiddenSize > 0 ? 1 / Math.sqrt(hiddenSize) : 0;
  for (const parameter of module.parameters({ recurse: false })) uniform_(parameter, { a: -bound, b: bound });
}

function checkShapeOf(caller: string, name: string, tensor: unknown, shape: Shape): Tensor {
  const checked = checkTensor(caller, name, tensor);
  if (sameShape(checked.shape, shape)) return checked;
  throw new ShapeError(`${caller}: ${name} must have shape ${formatShape(shape)}, got ${formatShape(checked.shape)}`);
}

/** Checks that the input is floating-point, and has one of `ranks` and `inputSize` features. `forms` names the shapes. */
export function checkInput(caller: string, input: Tensor, inputSize: number, ranks: number[], forms: string): void {
  const { shape } = checkFloating(caller, 'the input', input);
  if (ranks.includes(shape.length) && shape[shape.length - 1] === inputSize) return;
  throw new ShapeError(
    `${caller}: the input must have shape ${forms} with I = ${inputSize}, got ${formatShape(shape)}`,
  );
}

/** The tensors of `hx`, after checking that each is `[...lead, width]`. There are none if it is not given. */
export function listStates(caller: string, hx: unknown, lead: Shape, sizes: LayerSizes): Tensor[] {
  const { mode, hiddenSize, projSize } = sizes;
  if (hx === undefined || hx === null) return [];
  if (mode !== 'LSTM') return [checkShapeOf(caller, 'hx', hx, [...lead, hiddenSize])];
  if (!Array.isArray(hx) || hx.length !== 2) {
    throw new ArgumentError(`${caller}: hx must be an array [h, c], got ${describe(hx)}`);
  }
  return [
    checkShapeOf(caller, 'hx[0]', hx[0], [...lead, projSize || hiddenSize]),
    checkShapeOf(caller, 'hx[1]', hx[1], [...lead, hiddenSize]),
  ];
}

/** How one call runs its layers. */
export interface Plan {
  readonly caller: string;
  /** Those of the first layer. */
  readonly sizes: LayerSizes;
  readonly directions: number;
  readonly runs: readonly RnnRun[];
  /** The probability of dropout between layers. */
  readonly dropout: number;
}

/** Parameters can be replaced, and no kernel checks them. */
function checkWeights(caller: string, weights: Weights, sizes: LayerSizes, input: Tensor): void {
  const hasBias = weights[2] !== undefined || weights[3] !== undefined;
  const wanted = [true, true, hasBias, hasBias, sizes.projSize > 0 || weights[4] !== undefined];
  for (const [i, shape] of weightShapes(sizes).entries())
    if (wanted[i]) checkOperand(caller, WEIGHTS[i], checkShapeOf(caller, WEIGHTS[i], weights[i], shape), input);
}

function checkOperand(caller: string, name: string, operand: Tensor, input: Tensor): void {
  checkSameDevice(caller, input, operand);
  checkSameDType(caller, name, operand, input);
}

/**
 * Runs every direction of every layer on the rows of `input`. `states` is empty for zeros, and otherwise has `[N, width]`
 * tensors: each direction's `h`, and then each one's `c`. Gives the output's rows and then the last states in that order.
 * 16-bit floats are computed in float32. The caller frees the temporaries.
 */
export function runLayers(plan: Plan, input: Tensor, states: readonly Tensor[], layers: readonly Weights[]): Tensor[] {
  if (isAutocastEnabled()) {
    const cast = (x: Tensor, hx: readonly Tensor[], weights: readonly Weights[]) => runLayers(plan, x, hx, weights);
    return inLowPrecision(plan.caller, cast, input, states, layers);
  }
  const { caller, sizes, directions, runs } = plan;
  const { mode, hiddenSize, projSize } = sizes;
  const later = { ...sizes, inputSize: directions * (projSize || hiddenSize) };
  for (const state of states) checkOperand(caller, 'hx', state, input);
  for (const [i, weights] of layers.entries()) checkWeights(caller, weights, i < directions ? sizes : later, input);

  let rows = widen(input);
  const widths = mode === 'LSTM' ? [projSize || hiddenSize, hiddenSize] : [hiddenSize];
  const zeros = states.length === 0 ? widths.map((width) => rows.newZeros([runs[0].batch, width])) : undefined;
  const last: Tensor[] = [];
  for (let first = 0; first < layers.length; first += directions) {
    if (first > 0 && plan.dropout > 0) rows = dropout(rows, { p: plan.dropout, training: true });
    const outputs: Tensor[] = [];
    for (let i = first; i < first + directions; i++) {
      const [h, c] = zeros ?? widths.map((_, k) => widen(states[k * layers.length + i]));
      const operands = [rows, h, c, ...layers[i].map((weight) => weight && widen(weight))] as RnnOperands<Tensor>;
      const results = rnnLayerOp(operands, { mode, runs, reverse: i > first, training: needsRecording(operands) });
      outputs.push(results[0]);
      for (let k = 0; k < widths.length; k++) last[k * layers.length + i] = results[1 + k];
    }
    rows = directions === 1 ? outputs[0] : cat(outputs, 1);
  }
  return [rows, ...last].map((result) => result.to(input.dtype));
}
