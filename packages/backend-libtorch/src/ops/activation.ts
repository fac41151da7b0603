/** The activations, and the noise of dropout. */
import { KEYED_BITS, keyedWord, numel, type RandomScaleAttrs } from '@sconce/core/backend';
import type { Aten } from '../aten.js';
import type { TorchView } from '../buffer.js';
import { type Argument, Constant } from '../encoder.js';
import { type AtenKernels, areAlike, into } from './kernel.js';
import type { Mapping } from './mapping.js';

const valueIn = (operand: Argument) => (operand instanceof Constant ? operand.value : operand);

/** An operator that takes the op's operands in their order, with the parameters as plain numbers. */
const forward = (name: string, ...extra: Argument[]): Mapping => [
  name,
  (...operands) => [...operands.map(valueIn), ...extra],
];

/** The same for a backward op, whose last operand, the gradient, ATen takes first. */
const backward = (name: string, ...extra: Argument[]): Mapping => [
  `${name}_backward.grad_input`,
  (...operands) => [operands.at(-1), ...operands.slice(0, -1).map(valueIn), ...extra],
];

export const activationMappings: Record<string, Mapping> = {
  ...Object.fromEntries(
    'elu gelu silu mish softplus hardtanh hardsigmoid hardswish hardshrink softshrink threshold leaky_relu'
      .split(' ')
      .map((name) => [name, forward(`${name}.out`)]),
  ),
  ...Object.fromEntries(
    'gelu silu softplus hardtanh hardshrink softshrink threshold'
      .split(' ')
      .map((name) => [`${name}_backward_0`, backward(name)]),
  ),
  gelu_tanh: forward('gelu.out', 'tanh'),
  gelu_tanh_backward_0: backward('gelu', 'tanh'),
  leaky_relu_backward_0: backward('leaky_relu', false),
  // ATen's slope is a float32.
  hardsigmoid_backward_0: [
    'hardsigmoid_backward.grad_input',
    (x, grad) => ((x as TorchView).dtype === 'float64' ? undefined : [grad, x]),
  ],
  elu_backward_0: [
    'elu_backward.grad_input',
    (x, alpha, scale, rate, grad) => [grad, ...[alpha, scale, rate].map(valueIn), false, x],
  ],
};

/** The factors that a forward call drew. */
class Factors {
  readonly aten: Aten;
  readonly view: TorchView;

  constructor(aten: Aten, view: TorchView) {
    this.aten = aten;
    this.view = view;
  }

  release(): void {
    this.aten.free(this.view);
  }
}

/** Fills `factors`. It stands alone, on plain numbers, so that the engine keeps them all in registers. */
function draw(
  factors: Float32Array | Float64Array,
  low: number,
  high: number,
  cutoff: number,
  base: number,
  slope: number,
): void {
  const shift = 32 - KEYED_BITS;
  for (let i = 0; i < factors.length; i++) {
    const bits = keyedWord(i, low, high) >>> shift;
    // The sign bit tells whether the element is kept. A branch would be mispredicted half of the time.
    factors[i] = ((cutoff - 1 - bits) >>> 31) * (base + slope * bits);
  }
}

/** The same for a float32 dropout, in integers alone: `kept` is the bit pattern of the factor. */
function drawMask(factors: Int32Array, low: number, high: number, cutoff: number, kept: number): void {
  const shift = 32 - KEYED_BITS;
  for (let i = 0; i < factors.length; i++)
    factors[i] = ((cutoff - 1 - (keyedWord(i, low, high) >>> shift)) >> 31) & kept;
}

/** Fresh memory costs more in page faults than the drawing does, so up to this many bytes are used again. */
const MOST_STAGED_BYTES = 2 ** 26;
let staging = new ArrayBuffer(0);

/** One loop on the host is faster than a call to ATen for each operation of the hash. */
function upload(aten: Aten, { dtype, shape }: TorchView, { key, cutoff, base, slope }: RandomScaleAttrs): TorchView {
  const [wide, Data] = dtype === 'float64' ? ([dtype, Float64Array] as const) : (['float32', Float32Array] as const);
  const bytes = numel(shape) * Data.BYTES_PER_ELEMENT;
  const memory = bytes <= staging.byteLength ? staging : new ArrayBuffer(bytes);
  if (bytes <= MOST_STAGED_BYTES) staging = memory;
  const factors = new Data(memory, 0, numel(shape));
  if (slope === 0 && wide === 'float32') {
    const words = new Int32Array(memory, 0, factors.length);
    factors[0] = base;
    drawMask(words, key[0], key[1], cutoff, words[0]);
  } else draw(factors, key[0], key[1], cutoff, base, slope);
  return aten.upload(wide, shape, factors);
}

const gradient = (name: string) => (aten: Aten, inputs: readonly TorchView[]) =>
  areAlike(inputs) ? { outputs: aten.results(name, inputs) } : undefined;

export const activationKernels: AtenKernels = {
  glu: (aten, [input], { dim }, specs) => into(aten, 'glu.out', [input, dim], specs),
  glu_backward: (aten, inputs, { dim }, specs) => into(aten, 'glu_backward.grad_input', [...inputs, dim], specs),
  _prelu_kernel: (aten, inputs) => ({ outputs: aten.results('_prelu_kernel', inputs) }),
  _prelu_kernel_backward: (aten, inputs) => ({ outputs: aten.results('_prelu_kernel_backward', inputs, 2) }),
  mish_backward: gradient('mish_backward'),
  hardswish_backward: gradient('hardswish_backward'),

  random_scale(aten, [input], attrs, specs, training) {
    if (!aten.isCpu) return undefined;
    if (attrs.context instanceof Factors) return into(aten, 'mul.out', [input, attrs.context.view], specs);
    const factors = upload(aten, input, attrs);
    if (!training && factors.dtype === input.dtype) {
      aten.call('mul_.Tensor', [factors, input]);
      return { outputs: [factors] };
    }
    return { ...into(aten, 'mul.out', [input, factors], specs), context: new Factors(aten, factors) };
  },
};
