/** One ATen device, as the op mappings see it: calls by name, tensors to hold their results, and copies to and from JS. */

import { cpus } from 'node:os';
import {
  arrayClass,
  contiguousStrides,
  DeviceError,
  DTYPES,
  type DType,
  elementSize,
  isContiguous,
  numel,
  OutOfMemoryError,
  relayout,
  type Shape,
  type StorageArray,
  viewStrides,
} from '@sconce/core/backend';
import type { Addon } from './addon.js';
import { Buffers, type TorchBuffer, type TorchView } from './buffer.js';
import { type Argument, Encoder } from './encoder.js';

const NONE: readonly never[] = [];

const bytesOf = (data: StorageArray) => new Uint8Array(data.buffer, data.byteOffset, data.byteLength);

/** The CPU allocator's failure has no class of its own. */
const isOutOfMemory = (error: Error) =>
  'outOfMemory' in error || /can't allocate memory|not enough memory|bad_alloc/.test(error.message);

/**
 * A call with fewer elements in its operands stays on one thread. Many of ATen's kernels would share it anyway, and then
 * wait for milliseconds whenever V8's compiler or collector has one of the cores.
 */
const SHARED_ELEMENTS = 32_768;

/** Up to here, reading elements takes less time than a call. */
const FEW_ELEMENTS = 256;

export class Aten {
  readonly buffers: Buffers;
  readonly isCpu: boolean;
  /** Whether oneDNN's operators can run on this device. */
  readonly hasOneDnn: boolean;
  /** Whether oneDNN multiplies faster than ATen's BLAS here. See `ops/matmul.ts`. */
  readonly prefersOneDnn: boolean;
  private readonly addon: Addon;
  private readonly device: number;
  private readonly encoder: Encoder;
  private readonly operators = new Map<string, ReturnType<Addon['findOperator']>>();
  private readonly temporaries: TorchBuffer[] = [];

  constructor(addon: Addon, device: string) {
    this.addon = addon;
    this.device = addon.findDevice(device);
    this.isCpu = device.startsWith('cpu');
    this.hasOneDnn = this.isCpu && addon.hasOneDnn();
    this.prefersOneDnn = this.isCpu && addon.hasAvx512OneDnn() && /AMD/.test(cpus()[0]?.model);
    this.buffers = new Buffers(addon);
    this.encoder = new Encoder(this.buffers);
  }

  /** Calls an operator, named as in `'add.out'`. `outputs` are its last arguments, and those between take their defaults. */
  call(name: string, args: readonly Argument[], outputs: readonly TorchView[] = NONE): void {
    this.invoke(name, args, outputs, NONE);
  }

  /**
   * Calls an operator that makes its own results, and returns the first `count`, with the strides that ATen chose. One that
   * is undefined comes as a 0-d view with no storage, to be freed like the rest. `training` is as in `Addon.call`.
   */
  results(name: string, args: readonly Argument[], count = 1, training = false): TorchView[] {
    const buffers = Array.from({ length: count }, () => this.buffers.allocate('uint8', 0));
    this.invoke(name, args, NONE, buffers, training);
    const { words } = this.encoder;
    let at = 0;
    return buffers.map((buffer) => {
      const [dtype, rank] = [DTYPES[words[at++]], words[at++]];
      const [shape, strides]: number[][] = [[], []];
      for (let d = 0; d < rank; d++) {
        shape.push(words[at++]);
        strides.push(words[at++]);
      }
      buffer.dtype = dtype;
      return { buffer, dtype, shape, strides, offset: 0 };
    });
  }

  /** The {@link temporary} result of an operator. */
  evaluate(name: string, args: readonly Argument[]): TorchView {
    return this.temporary(this.results(name, args)[0]);
  }

  /** Calls an operator whose result is like `output`, a whole buffer, and makes that the buffer's storage. */
  callInto(name: string, args: readonly Argument[], output: TorchView): void {
    this.invoke(name, args, NONE, [output.buffer]);
  }

  private invoke(
    name: string,
    args: readonly Argument[],
    outputs: readonly TorchView[],
    results: readonly TorchBuffer[],
    training = false,
  ): void {
    const { encoder } = this;
    const { id, arity } = this.operators.get(name) ?? this.findOperator(name);
    encoder.length = 0;
    encoder.elements = 0;
    for (let i = 0; i < arity - outputs.length; i++) encoder.add(args[i]);
    for (let i = 0; i < outputs.length; i++) encoder.add(outputs[i]);
    for (let i = 0; i < results.length; i++) encoder.push(this.buffers.slotOf(results[i]));
    const alone = encoder.elements < SHARED_ELEMENTS;
    this.attempt(name, () => this.addon.call(this.device, id, encoder.words, encoder.length, training, alone));
  }

  /** Whether this version of LibTorch has an operator. */
  has(name: string): boolean {
    try {
      return Boolean(this.operators.get(name) ?? this.findOperator(name));
    } catch {
      return false;
    }
  }

  private findOperator(name: string) {
    const [base, overload = ''] = name.split('.');
    const operator = this.attempt(name, () =>
      this.addon.findOperator(base.includes('::') ? base : `aten::${base}`, overload),
    );
    this.operators.set(name, operator);
    return operator;
  }

  /** Runs a native call. When the device is full, tensors that are only waiting to be collected get to make room. */
  private attempt<T>(name: string, native: () => T, retry = true): T {
    try {
      return native();
    } catch (error) {
      const cause = error as Error;
      if (!isOutOfMemory(cause)) throw new DeviceError(`libtorch: ${name}: ${cause.message}`, { cause });
      if (!retry) throw new OutOfMemoryError(`libtorch: ${name}: ${cause.message}`, { cause });
      this.addon.collect();
      return this.attempt(name, native, false);
    }
  }

  write(buffer: TorchBuffer, data: StorageArray): void {
    const slot = this.buffers.slotOf(buffer);
    if (!(data instanceof arrayClass(buffer.dtype)) || data.byteLength !== buffer.bytes) {
      throw new DeviceError(`libtorch: write takes a typed array of ${buffer.bytes} bytes of ${buffer.dtype}`);
    }
    this.attempt('write', () => this.addon.write(this.device, slot, bytesOf(data)));
  }

  read(buffer: TorchBuffer, offset: number, length: number): StorageArray {
    const slot = this.buffers.slotOf(buffer);
    return this.attempt('read', () => {
      const data = new (arrayClass(buffer.dtype))(length);
      this.addon.read(slot, offset * data.BYTES_PER_ELEMENT, bytesOf(data));
      return data;
    });
  }

  /** A contiguous view of a new buffer. */
  blank(dtype: DType, shape: Shape): TorchView {
    const buffer = this.buffers.allocate(dtype, numel(shape) * elementSize(dtype));
    return { buffer, dtype, shape, strides: contiguousStrides(shape), offset: 0 };
  }

  /** Has the buffer of `view` freed when the current step ends. */
  temporary(view: TorchView): TorchView {
    this.temporaries.push(view.buffer);
    return view;
  }

  /** A {@link temporary} blank. */
  scratch(dtype: DType, shape: Shape): TorchView {
    return this.temporary(this.blank(dtype, shape));
  }

  /** Frees the buffers of views that {@link blank} or {@link results} made. */
  free(...views: readonly TorchView[]): void {
    for (const { buffer } of views) this.buffers.free(buffer);
  }

  /** Makes a function of the backend from one that may leave temporaries. */
  step<Args extends unknown[], Result>(fn: (aten: Aten, ...args: Args) => Result): (...args: Args) => Result {
    return (...args) => {
      try {
        return fn(this, ...args);
      } finally {
        for (let buffer = this.temporaries.pop(); buffer; buffer = this.temporaries.pop()) {
          if (buffer.slot) this.buffers.free(buffer);
        }
      }
    };
  }

  /** A temporary, contiguous copy in `dtype`. */
  copy(view: TorchView, dtype = view.dtype): TorchView {
    const result = this.scratch(dtype, view.shape);
    this.call('copy_', [result, view]);
    return result;
  }

  /** The view itself if it is contiguous, and otherwise a temporary copy that is. */
  contiguous(view: TorchView): TorchView {
    return isContiguous(view) ? view : this.copy(view);
  }

  /** The view itself if it has `dtype`, and otherwise a temporary copy that does. */
  cast(view: TorchView, dtype: DType): TorchView {
    return view.dtype === dtype ? view : this.copy(view, dtype);
  }

  /** The same elements in another shape, as a view or else a temporary copy. */
  reshape(view: TorchView, shape: Shape): TorchView {
    const strides = viewStrides(view, shape);
    return strides ? relayout(view, shape, strides) : relayout(this.copy(view), shape);
  }

  /** A new tensor that holds `data`. */
  upload(dtype: DType, shape: Shape, data: StorageArray): TorchView {
    const result = this.blank(dtype, shape);
    this.write(result.buffer, data);
    return result;
  }

  /** The elements of a view in row-major order. The dtype must not be a 16-bit float. On a GPU this waits for them. */
  numbers(view: TorchView): number[] {
    const { buffer, offset } = this.contiguous(view);
    const data = this.read(buffer, offset, numel(view.shape));
    const values = new Array<number>(data.length);
    if (data instanceof BigInt64Array) {
      const words = new Int32Array(data.buffer);
      for (let i = 0; i < values.length; i++)
        values[i] = words[2 * i + 1] === words[2 * i] >> 31 ? words[2 * i] : Number(data[i]);
    } else for (let i = 0; i < values.length; i++) values[i] = data[i];
    return values;
  }

  /** The least and greatest elements. NaN wins. */
  extremes(view: TorchView): number[] {
    if (this.isCpu && numel(view.shape) <= FEW_ELEMENTS) {
      const values = this.numbers(view);
      return [Math.min(...values), Math.max(...values)];
    }
    const both = this.scratch(view.dtype, [2]);
    // `aminmax` would take one pass, but is not vectorized.
    for (const [offset, name] of ['amin.out', 'amax.out'].entries())
      this.call(name, [view, []], [{ ...relayout(both, []), offset }]);
    return this.numbers(both);
  }
}
