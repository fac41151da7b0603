/**
 * Random fills as `map` programs. An element's bits are the cipher of its position and the op's number, under the seed.
 * All three arrive at run time, so each distribution compiles once for a dtype.
 */
import { checkInteger } from '../../arguments.js';
import { runMap } from '../../backend/map.js';
import { ArgumentError, DTypeError } from '../../errors.js';
import { type Expr, elementIndex, type ScalarType } from '../../ir/expr.js';
import { buildProgram, type Program, type ScalarValue } from '../../ir/program.js';
import { type Block, scaleFraction, threefry, unitInterval } from '../../ir/threefry.js';
import { type DType, fitsInteger, isFloating } from '../../tensor/dtype.js';
import { floatBelow, nearestFloat, SIGNIFICAND_BITS } from '../../tensor/precision.js';
import type { Tensor } from '../../tensor/tensor.js';
import type { Generator } from './generator.js';

type Real = 'float32' | 'float64';

/** What a distribution computes an element from. */
interface Draw {
  readonly blocks: readonly [Block, Block];
  /** The float type to compute in. */
  readonly real: Real;
  readonly parameters: readonly Expr[];
  readonly inputs: readonly Expr[];
}

/** Writes a sample to `target`. It checks and records nothing. */
type Fill = (target: Tensor, generator: Generator, parameters: readonly ScalarValue[], inputs?: Tensor[]) => void;

/** Any inputs have the dtype of the target. */
function distribution(name: string, types: readonly (ScalarType | 'real')[], sample: (draw: Draw) => Expr): Fill {
  const programs = new Map<DType, Program>();
  const build = (dtype: DType, tensors: readonly Tensor[]) => {
    const real = dtype === 'float64' ? dtype : 'float32';
    const scalars = (['int32', 'int32', 'int32', ...types] as const).map((type) => (type === 'real' ? real : type));
    const signature = { inputs: tensors.map(() => dtype), scalars, outputs: [dtype] };
    const program = buildProgram(name, signature, (inputs, [low, high, position, ...parameters]) => {
      const block = (counter: Expr) => threefry([low, high], [elementIndex(), counter]);
      return [sample({ blocks: [block(position), block(position.add(1))], real, parameters, inputs })];
    });
    programs.set(dtype, program);
    return program;
  };
  return (target, generator, parameters, inputs = []) => {
    const program = programs.get(target.dtype) ?? build(target.dtype, inputs);
    runMap(program, inputs, [...generator.advance(), ...parameters], [target]);
  };
}

function checkFloating(caller: string, dtype: DType): void {
  if (!isFloating(dtype)) throw new DTypeError(`${caller}: expected a floating-point dtype, got ${dtype}`);
}

const uniform = distribution('uniform', ['real', 'real', 'real', 'real'], ({ blocks, real, parameters }) => {
  const [from, width, lowest, highest] = parameters;
  return unitInterval(blocks[0], real).mul(width).add(from).max(lowest).min(highest);
});

/** Fills `target` from `[from, to)`. Values stay inside that interval after they are rounded to its dtype. */
export function fillUniform(caller: string, target: Tensor, from: number, to: number, generator: Generator): void {
  const { dtype } = target;
  checkFloating(caller, dtype);
  if (from > to) throw new ArgumentError(`${caller}: from must be at most to, got ${from} and ${to}`);
  if (![from, to, to - from].every((value) => Number.isFinite(nearestFloat(value, dtype)))) {
    throw new ArgumentError(`${caller}: the interval from ${from} to ${to} is too wide for ${dtype}`);
  }
  const start = nearestFloat(from, dtype);
  const lowest = start >= from ? start : -floatBelow(-from, dtype);
  const highest = floatBelow(to, dtype);
  uniform(target, generator, lowest <= highest ? [from, to - from, lowest, highest] : [start, 0, start, start]);
}

/** The Box-Muller transform. */
const normal = distribution('normal', ['real', 'real'], ({ blocks: [first, second], real, parameters }) => {
  const [mean, std] = parameters;
  const radius = mean.like(1).sub(unitInterval(first, real)).log().mul(-2).sqrt();
  const turn = unitInterval(real === 'float64' ? second : [first[1], first[0]], real);
  // GPUs promise an accurate cosine only between -pi and pi.
  const angle = turn.sub(0.5).mul(2 * Math.PI);
  return radius.mul(angle.apply('cos')).mul(std).add(mean);
});

/** Fills `target` from a normal distribution. */
export function fillNormal(caller: string, target: Tensor, mean: number, std: number, generator: Generator): void {
  checkFloating(caller, target.dtype);
  if (std < 0) throw new ArgumentError(`${caller}: std must be at least 0, got ${std}`);
  normal(target, generator, [mean, std]);
}

/** The draw is kept above 0, so that its logarithm and reciprocal are finite. */
const exponential = distribution('exponential', ['real', 'real'], ({ blocks, real, parameters: [rate, least] }) => {
  const unit = unitInterval(blocks[0], real).max(2 ** -((SIGNIFICAND_BITS[real] as number) + 1));
  return unit.neg().apply('log1p').neg().div(rate).max(least);
});

/** Fills `target` from an exponential distribution, with values above 0. */
export function fillExponential(caller: string, target: Tensor, rate: number, generator: Generator): void {
  checkFloating(caller, target.dtype);
  if (rate <= 0) throw new ArgumentError(`${caller}: lambda must be above 0, got ${rate}`);
  exponential(target, generator, [rate, target.dtype === 'float16' ? 2 ** -24 : 0]);
}

const trial = ({ blocks, real, parameters, inputs }: Draw) =>
  unitInterval(blocks[0], real).lt(inputs[0] ?? parameters[0]);

/** Fills a tensor with ones at the probability given as the parameter, and zeros elsewhere. */
export const fillTrials = distribution('bernoulli', ['real'], trial);

/** Fills a tensor with ones at the probabilities given as the input, and zeros elsewhere. */
export const fillTrialsFrom = distribution('bernoulli', [], trial);

/** Draws twice as many bits as `type` has, so no value's probability is off by more than one part in 2^32. */
function integers(type: 'int32' | 'int64') {
  const count = type === 'int32' ? 2 : 4;
  const types = [type, ...Array<ScalarType>(count).fill('int32')];
  const fill = distribution('random', types, ({ blocks: [first, second], parameters: [low, ...range] }) => {
    const words = (type === 'int32' ? first : [...first, ...second]).toReversed();
    const digits = scaleFraction(words, range).map((digit) => digit.cast(type));
    return digits.reduceRight((sum, digit) => sum.mul(2 ** 16).add(digit)).add(low);
  });
  return (target: Tensor, low: bigint, range: bigint, generator: Generator) => {
    // The top digit is not masked: it is 2^16 when the range is the whole type.
    const digits = Array.from({ length: count }, (_, i) => range >> BigInt(16 * i));
    const parameters = digits.map((digit, i) => Number(i < count - 1 ? digit & 0xffffn : digit));
    fill(target, generator, [type === 'int32' ? Number(low) : low, ...parameters]);
  };
}

const narrowIntegers = integers('int32');
const wideIntegers = integers('int64');

/** Throws unless `dtype` holds every integer in `[low, high)` exactly. */
export function checkHoldsIntegers(caller: string, dtype: DType, low: bigint, high: bigint): void {
  const holds = (value: bigint) => {
    if (dtype === 'bool') return value === 0n || value === 1n;
    const bits = SIGNIFICAND_BITS[dtype];
    return bits === undefined ? fitsInteger(value, dtype) : value >= -(2 ** bits) && value <= 2 ** bits;
  };
  if (low < high && !(holds(low) && holds(high - 1n))) {
    throw new DTypeError(`${caller}: ${dtype} cannot hold every integer in [${low}, ${high})`);
  }
}

/** A bound of a range of integers, which is a whole number or a bigint. */
export const checkBound = (caller: string, name: string, value: unknown): bigint =>
  typeof value === 'bigint' ? value : BigInt(checkInteger(caller, name, value));

/** Fills `target` with integers from `[low, high)`. Throws if there are none, or its dtype cannot hold them all. */
export function fillIntegers(caller: string, target: Tensor, low: bigint, high: bigint, generator: Generator): void {
  if (low >= high) throw new ArgumentError(`${caller}: low must be less than high, got ${low} and ${high}`);
  checkHoldsIntegers(caller, target.dtype, low, high);
  const narrow = fitsInteger(low, 'int32') && fitsInteger(high - 1n, 'int32');
  (narrow ? narrowIntegers : wideIntegers)(target, low, high - low, generator);
}
