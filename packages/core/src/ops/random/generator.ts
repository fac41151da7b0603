/** The state behind random ops: a seed, and how many ops have drawn from it. */
import { checkInteger, describe } from '../../arguments.js';
import { ArgumentError } from '../../errors.js';

const DEFAULT_SEED = 67280421310721;
const STATE_BYTES = 16;
const WORD = 2 ** 32;

/** How many blocks of random bits one op can use for each element. */
const BLOCKS_PER_OP = 2;

let watcher: ((generator: Generator) => void) | undefined;

/** Has `next` see each generator just before an op draws from it. Returns the watcher that it replaces. */
export function watchGenerators(next: typeof watcher): typeof watcher {
  const previous = watcher;
  watcher = next;
  return previous;
}

/** A stream of random numbers. One seed gives the same numbers on every device, though not those of PyTorch. */
export class Generator {
  private key = 0;
  private position = 0;

  /** Starts from `seed`, any safe integer. Without one it starts from a fixed seed, as in PyTorch. */
  constructor(seed = DEFAULT_SEED) {
    this.key = checkInteger('Generator', 'seed', seed);
  }

  /** Starts again from `seed`, any safe integer. */
  manualSeed(seed: number): this {
    this.key = checkInteger('manualSeed', 'seed', seed);
    this.position = 0;
    return this;
  }

  /** Starts again from an unpredictable seed, and returns it. */
  seed(): number {
    return this.manualSeed(Math.floor(Math.random() * Number.MAX_SAFE_INTEGER)).key;
  }

  /** The seed that the stream last started from. */
  initialSeed(): number {
    return this.key;
  }

  /** A copy of the state, as bytes that `setState` takes on any machine. */
  getState(): Uint8Array {
    const state = new DataView(new ArrayBuffer(STATE_BYTES));
    state.setBigInt64(0, BigInt(this.key), true);
    state.setBigUint64(8, BigInt(this.position), true);
    return new Uint8Array(state.buffer);
  }

  /** Goes back to a state from `getState`. Any other bytes throw. */
  setState(state: Uint8Array): this {
    if (ArrayBuffer.isView(state) && state.byteLength === STATE_BYTES) {
      const bytes = new DataView(state.buffer, state.byteOffset, STATE_BYTES);
      const [key, position] = [Number(bytes.getBigInt64(0, true)), Number(bytes.getBigUint64(8, true))];
      if (Number.isSafeInteger(key) && Number.isSafeInteger(position) && position % BLOCKS_PER_OP === 0) {
        this.key = key;
        this.position = position;
        return this;
      }
    }
    throw new ArgumentError(`setState: expected the ${STATE_BYTES} bytes that getState() gave, got ${describe(state)}`);
  }

  /** @internal Takes the next op's two key words and its counter word. A position past 32 bits carries into the key. */
  advance(): [number, number, number] {
    watcher?.(this);
    const { key, position } = this;
    this.position += BLOCKS_PER_OP;
    return [key | 0, Math.floor(key / WORD) ^ Math.floor(position / WORD), position | 0];
  }
}

/** The generator of every random op that is not given one. Until `manualSeed`, its seed differs on each run. */
export const defaultGenerator = new Generator();
defaultGenerator.seed();

/** Seeds the default generator, and returns it. */
export function manualSeed(seed: number): Generator {
  return defaultGenerator.manualSeed(seed);
}

/** A copy of the default generator's state. */
export function getRngState(): Uint8Array {
  return defaultGenerator.getState();
}

/** Puts the default generator back in a state from {@link getRngState}. */
export function setRngState(state: Uint8Array): void {
  defaultGenerator.setState(state);
}

/** Options of every random op. */
export interface RandomOptions {
  /** Defaults to `torch.defaultGenerator`. */
  generator?: Generator;
}

/** The generator that `options` name, or the default one. */
export function findGenerator(caller: string, options: RandomOptions | undefined): Generator {
  const generator = options?.generator ?? defaultGenerator;
  if (generator instanceof Generator) return generator;
  throw new ArgumentError(`${caller}: generator must be a torch.Generator, got ${describe(generator)}`);
}
