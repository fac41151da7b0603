/** The base classes of the pooling modules, each for any number of pooled dims. */
import { checkOptions } from '../../../arguments.js';
import { ArgumentError } from '../../../errors.js';
import type { Shape } from '../../../tensor/layout.js';
import type { Tensor } from '../../../tensor/tensor.js';
import type { GivenWindows } from '../../functional/pool/geometry.js';
import { fractionalMaxPool, type GivenFractional, type MaxPooling, maxUnpool } from '../../functional/pool/maximum.js';
import type { PooledWithIndices } from '../../functional/pooling.js';
import { builtIn, type Configured, format, sharedBody } from '../../module/built-in.js';
import type { Declaration, OptionsArguments, OptionsClass, OptionsOf, OptionValues } from '../../options/define.js';
import { snakeCase } from '../../options/spelling.js';

/** What every pooling module has. */
export interface Pooler {
  /** Pools `[N, C, ...sizes]` or `[C, ...sizes]`. Throws a `ShapeError` if no window fits. */
  forward(input: Tensor): Tensor;
}

/** What every max pooling module has. */
export interface MaxPooler extends Pooler {
  /** Gives the maxima, and their int64 row-major positions within each channel. */
  forwardWithIndices(input: Tensor): PooledWithIndices;
}

/** What every max unpooling module has. */
export interface Unpooler {
  /**
   * Takes what `forwardWithIndices` gave. `outputSize` is the size of the pooling's input, where that was more than its
   * windows needed, and can take the place of the options. An index outside the output throws an `IndexError`.
   */
  forward(input: Tensor, indices: Tensor, options?: { outputSize?: Shape | null } | Shape): Tensor;
}

type Names<D> = readonly (keyof D)[];
type Base<D extends Declaration, P extends Names<D>, O, Members> = abstract new (
  ...args: OptionsArguments<D, P>
) => Configured<O, D> & Members;

/** LibTorch prints the sizes of one dim as a number. */
function formatSizes(value: unknown): string {
  if (!Array.isArray(value)) return format(value);
  const sizes = value.map((size) => size ?? 'None');
  return format(sizes.length === 1 ? sizes[0] : sizes);
}

/** Prints the options in `line`, and fills in the default stride. */
function windowed<D extends Declaration, P extends Names<D>, O extends OptionsOf<D>>(
  type: OptionsClass<D, P, O>,
  line: readonly string[],
): Base<D, P, O, object> {
  abstract class Windowed extends builtIn(type) {
    override reset(): void {
      const { kernelSize, stride } = this.options.toObject();
      if ('stride' in type.declaration) this.options.stride(stride ?? kernelSize);
    }

    override prettyPrint(): string {
      const values: Record<string, unknown> = this.options.toObject();
      values.stride ??= values.kernelSize;
      return `torch::nn::${type.owner}(${line.map((key) => `${snakeCase(key)}=${formatSizes(values[key])}`).join(', ')})`;
    }
  }
  return Windowed;
}

/** The base of a module that calls `pool` with its options. */
export function pooler<D extends Declaration, P extends Names<D>, O extends OptionsOf<D>>(
  type: OptionsClass<D, P, O>,
  rank: number,
  pool: (caller: string, rank: number, input: Tensor, given: NoInfer<OptionValues<D>>) => Tensor,
  line: readonly string[],
): Base<D, P, O, Pooler> {
  abstract class Pool extends windowed(type, line) {
    forward(input: Tensor): Tensor {
      return pool(type.owner, rank, input, this.options.toObject());
    }
  }
  return sharedBody(Pool);
}

/** The base of a module that can also give the indices of its maxima. */
export function maxPooler<D extends Declaration, P extends Names<D>, O extends OptionsOf<D>>(
  type: OptionsClass<D, P, O>,
  rank: number,
  pool: MaxPooling<NoInfer<OptionValues<D>>>,
  line: readonly string[],
  operands = (module: Configured<O, D>): OptionValues<D> => module.options.toObject(),
): Base<D, P, O, MaxPooler> {
  abstract class MaxPool extends windowed(type, line) {
    forward(input: Tensor): Tensor {
      const given = operands(this);
      const outputs = pool(type.owner, rank, input, given, given.returnIndices === true);
      return (given.returnIndices ? outputs : outputs[0]) as Tensor;
    }

    forwardWithIndices(input: Tensor): PooledWithIndices {
      return pool(type.owner, rank, input, operands(this), true) as PooledWithIndices;
    }
  }
  return sharedBody(MaxPool);
}

/** What every fractional max pooling module has. */
export interface FractionalPooler extends MaxPooler {
  /** The buffer `_random_samples`. While it is undefined, each call draws its own. */
  _randomSamples: Tensor | undefined;
}

/** The base of a fractional max pooling. */
export function fractionalPooler<D extends Declaration, P extends Names<D>, O extends OptionsOf<D>>(
  type: OptionsClass<D, P, O>,
  rank: number,
): Base<D, P, O, FractionalPooler> {
  const operands = (module: Configured<O, D>) => ({
    ...module.options.toObject(),
    _randomSamples: (module as Partial<FractionalPooler>)._randomSamples,
  });
  abstract class Fractional extends maxPooler(type, rank, fractionalMaxPool as MaxPooling<unknown>, [], operands) {
    declare _randomSamples: Tensor | undefined;

    override reset(): void {
      const { outputSize, outputRatio, _randomSamples } = this.options.toObject() as Partial<GivenFractional>;
      if (!outputSize === !outputRatio)
        throw new ArgumentError(`${type.owner}: give either outputSize or outputRatio, and not both`);
      this._randomSamples = this.registerBuffer('_random_samples', _randomSamples ?? undefined);
    }
  }
  return sharedBody(Fractional);
}

/** The base of a max unpooling. */
export function unpooler<D extends Declaration, P extends Names<D>, O extends OptionsOf<D>>(
  type: OptionsClass<D, P, O>,
  rank: number,
): Base<D, P, O, Unpooler> {
  abstract class Unpool extends windowed(type, ['kernelSize', 'stride', 'padding']) {
    forward(input: Tensor, indices: Tensor, options?: { outputSize?: Shape | null } | Shape): Tensor {
      const named = (Array.isArray(options) ? { outputSize: options } : options) as { outputSize?: Shape } | undefined;
      const { outputSize } = checkOptions(type.owner, named, ['outputSize']);
      const windows = this.options.toObject() as unknown as GivenWindows;
      return maxUnpool(type.owner, rank, input, indices, { ...windows, outputSize });
    }
  }
  return sharedBody(Unpool);
}
