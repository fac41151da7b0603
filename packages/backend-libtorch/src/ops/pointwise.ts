/** The `map` primitive. A pointwise op that ATen has runs as that one kernel, and any other program node by node. */
import { isFloating, isHalf, type MapStep, type Program } from '@sconce/core/backend';
import type { Aten } from '../aten.js';
import type { TorchBuffer, TorchView } from '../buffer.js';
import { Constant } from '../encoder.js';
import { activationMappings } from './activation.js';
import { evaluateByNodes } from './expression.js';
import { mapOnHost } from './host.js';
import { type Mapping, withNumber } from './mapping.js';

/**
 * A backward op gets the forward operands that it reads, then the gradient, then the result if it reads that. `erf` is
 * left to its one node, since ATen's 16-bit version is not accurate near 0.
 */
const MAPPINGS: Partial<Record<string, Mapping>> = {
  ...Object.fromEntries(
    'add sub mul div neg abs sign reciprocal sqrt rsqrt exp expm1 log log1p sin cos tanh sigmoid floor ceil round trunc maximum minimum logaddexp logical_not logical_and logical_or logical_xor'
      .split(' ')
      .map((name) => [name, `${name}.out`]),
  ),
  ...Object.fromEntries(
    'eq ne lt le gt ge fmod remainder clamp clamp_min clamp_max'.split(' ').map((name) => [name, `${name}.Tensor_out`]),
  ),
  ...Object.fromEntries(
    'log2 log10 exp2 tan asin acos atan atan2 hypot sinh cosh asinh acosh atanh erfc lgamma digamma logit frac copysign fmax fmin'
      .split(' ')
      .map((name) => [name, `${name}.out`]),
  ),
  ...activationMappings,
  add_alpha: ['add.out', (a, b, alpha) => withNumber(alpha, (value) => [a, b, value])],
  sub_alpha: ['sub.out', (a, b, alpha) => withNumber(alpha, (value) => [a, b, value])],
  addcmul: ['addcmul.out', (x, a, b, factor) => withNumber(factor, (value) => [x, a, b, value])],
  addcdiv: ['addcdiv.out', (x, a, b, factor) => withNumber(factor, (value) => [x, a, b, value])],
  lerp: 'lerp.Tensor_out',
  erfinv: 'erfinv.out',
  xlogy: 'xlogy.OutTensor',
  logit_eps: ['logit.out', (x, eps) => withNumber(eps, (value) => [x, value])],
  nan_to_num: ['nan_to_num.out', (x, ...numbers) => [x, ...numbers.map((number) => (number as Constant).value)]],
  div_trunc: ['div.out_mode', (a, b) => [a, b, 'trunc']],
  div_floor: ['div.out_mode', (a, b) => [a, b, 'floor']],
  pow: 'pow.Tensor_Tensor_out',
  pow_3: ['pow.Tensor_Scalar_out', (x) => [x, 3]],
  pow_minus_half: 'rsqrt.out',
  where: 'where.self_out',
  masked_fill: ['where.self_out', (mask, x, value) => [mask, value, x]],
  relu: ['clamp_min.out', (x) => [x, 0]],
  relu_backward_0: ['threshold_backward.grad_input', (grad, result) => [grad, result, 0]],
  sigmoid_backward_0: 'sigmoid_backward.grad_input',
  tanh_backward_0: 'tanh_backward.grad_input',
};

/**
 * ATen's op stands in only where its promotion cannot differ from the program's: in floating point, with every tensor
 * already in that dtype or a mask. A 16-bit constant would lose bits that the program keeps.
 */
function mappingOf({ name, call, inputs, scalars, outputs: [output] }: Program): Mapping | null {
  if (!call || !isFloating(call.dtype) || (isHalf(call.dtype) && scalars.length > 0)) return null;
  const masks = name === 'where' || name === 'masked_fill' ? 1 : 0;
  const uniform =
    inputs.slice(masks).every((dtype) => dtype === call.dtype) && (output === call.dtype || output === 'bool');
  return (uniform && inputs.length > 0 && MAPPINGS[name]) || null;
}

const mappings = new WeakMap<Program, Mapping | null>();

function runMapped(aten: Aten, { program, inputs, scalars, outputs }: MapStep<TorchBuffer>): boolean {
  let mapping = mappings.get(program);
  if (mapping === undefined) {
    mapping = mappingOf(program);
    mappings.set(program, mapping);
  }
  const { call } = program;
  if (!mapping || !call) return false;
  let [input, scalar] = [0, 0];
  const operands = call.operands.map((kind) =>
    kind === 'input' ? inputs[input++] : new Constant(call.dtype, scalars[scalar++]),
  );
  const args = typeof mapping === 'string' ? operands : mapping[1](...operands);
  if (args) aten.call(typeof mapping === 'string' ? mapping : mapping[0], args, outputs);
  return args !== undefined;
}

/** ATen takes an input that is the output, but for the stride of a dim of size 1, to overlap it in part, and refuses. */
function unifyAliases(step: MapStep<TorchBuffer>): MapStep<TorchBuffer> {
  const [output] = step.outputs;
  if (!output.shape.includes(1)) return step;
  const isOutput = ({ buffer, offset, strides }: TorchView) =>
    buffer === output.buffer &&
    offset === output.offset &&
    strides.every((stride, d) => stride === output.strides[d] || output.shape[d] === 1);
  if (!step.inputs.some(isOutput)) return step;
  return { ...step, inputs: step.inputs.map((input) => (isOutput(input) ? output : input)) };
}

export function map(aten: Aten, given: MapStep<TorchBuffer>): void {
  const step = unifyAliases(given);
  const { program, inputs, scalars, outputs } = step;
  const isPlain = program.call?.dtype === program.outputs[0];
  if (isPlain && program.name === 'copy' && inputs.length > 0) aten.call('copy_', [outputs[0], inputs[0]]);
  // ATen refuses a number that overflows the dtype, where the program stores an infinity.
  else if (isPlain && program.name === 'fill' && Math.abs(Number(scalars[0])) < 128)
    aten.call('fill_.Scalar', [outputs[0], scalars[0]]);
  else if (!runMapped(aten, step) && !mapOnHost(aten, step)) evaluateByNodes(aten, step);
}
