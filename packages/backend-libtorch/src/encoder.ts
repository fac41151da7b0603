/** Writes an operator's arguments as numbers, which cross to `native/arguments.cc` far faster than objects would. */
import { DTYPES, type DType, numel, type ScalarValue } from '@sconce/core/backend';
import type { Buffers, TorchView } from './buffer.js';

/** A number where an operator takes a tensor. It becomes a 0-d tensor of `dtype`. */
export class Constant {
  readonly dtype: DType;
  readonly value: ScalarValue;

  constructor(dtype: DType, value: ScalarValue) {
    this.dtype = dtype;
    // ATen refuses a number that overflows float32, where the IR has an infinity.
    this.value = dtype === 'float32' ? Math.fround(value as number) : value;
  }
}

/** What an operator can be given. Undefined stands for the default, and a dtype goes as its {@link codeOf}. */
export type Argument = TorchView | Constant | ScalarValue | boolean | string | undefined | readonly Argument[];

const [MISSING, NUMBER, BIGINT, VIEW, CONSTANT, LIST] = [0, 1, 2, 3, 4, 5];
const CODES = new Map(DTYPES.map((dtype, code) => [dtype, code]));

/** The number that stands for a dtype. */
export const codeOf = (dtype: DType): number => CODES.get(dtype) as number;

/** The most words that one argument takes, but for the items of a list. */
const ARGUMENT_WORDS = 160;

export class Encoder {
  words = new Float64Array(4096);
  length = 0;
  /** Counts the elements of the views that are added. */
  elements = 0;
  private readonly buffers: Buffers;

  constructor(buffers: Buffers) {
    this.buffers = buffers;
  }

  push(word: number): void {
    this.words[this.length++] = word;
  }

  add(value: Argument): void {
    if (this.length + 2 * ARGUMENT_WORDS > this.words.length) this.grow();
    if (typeof value === 'number' || typeof value === 'boolean') {
      this.push(NUMBER);
      this.push(+value);
    } else if (value === undefined) this.push(MISSING);
    else if (typeof value === 'bigint') {
      this.push(BIGINT);
      this.push(Number(BigInt.asUintN(32, value >> 32n)));
      this.push(Number(BigInt.asUintN(32, value)));
    } else if (typeof value === 'string') this.add([...Buffer.from(value)]);
    else if (Array.isArray(value)) {
      this.push(LIST);
      this.push(value.length);
      for (const item of value) this.add(item);
    } else if (value instanceof Constant) {
      this.push(CONSTANT);
      this.push(codeOf(value.dtype));
      this.add(value.value);
    } else this.view(value as TorchView);
  }

  private view({ buffer, dtype, offset, shape, strides }: TorchView): void {
    const { words } = this;
    let at = this.length;
    words[at++] = VIEW;
    words[at++] = this.buffers.slotOf(buffer);
    words[at++] = buffer.bytes;
    words[at++] = codeOf(dtype);
    words[at++] = offset;
    words[at++] = shape.length;
    for (let d = 0; d < shape.length; d++) {
      words[at++] = shape[d];
      words[at++] = strides[d];
    }
    this.length = at;
    this.elements += numel(shape);
  }

  private grow(): void {
    const words = new Float64Array(2 * this.words.length);
    words.set(this.words);
    this.words = words;
  }
}
