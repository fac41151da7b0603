/** Reads PyTorch's results, which `generator/generate.py` writes. */
import { arrayClass, type DType, halfCodecs, isHalf, numel, type Shape } from '@sconce/core/backend';
import { files } from '../expected/index.js';

/** The elements of a tensor on the host, as `read()` gives them. */
export interface Values {
  readonly dtype: DType;
  readonly shape: Shape;
  readonly data: ArrayLike<number | bigint>;
}

/** What a tensor should hold. */
export interface Reference extends Values {
  /** The size that its rounding errors are relative to. */
  readonly scale: number;
  /** Set if `data` is a sample: the row-major position of each of its elements. */
  readonly positions?: readonly number[];
  /** With a sample, a weighted sum of all the finite elements. */
  readonly digest?: number;
}

/** PyTorch's answer to a case. */
export interface Expectation {
  /** `'refused'` if it threw, and `'unimplemented'` if only for want of a kernel in that dtype. */
  readonly error?: 'refused' | 'unimplemented';
  readonly outputs: readonly Reference[];
  /** The positions of the outputs that require gradients. */
  readonly tracked: readonly number[];
  /** By input. Undefined where none was asked for, or the outputs do not depend on the input. */
  readonly gradients: readonly (Reference | undefined)[];
}

type Stored = [dtype: DType, shape: Shape, base64: string, scale?: number, digest?: number | null];
type Line = [
  key: string,
  label: string,
  outputs: Stored[] | Expectation['error'],
  tracked?: number[],
  gradients?: (Stored | null)[],
];

/** The command that writes the expectations again. */
export const REGENERATE = 'npm run generate --prefix packages/testkit';

/** Vector loops go wrong at the ends, so a sample takes both and spreads the rest. The generator has the same rule. */
function samplePositions(count: number): number[] {
  const run = (length: number, at: (i: number) => number) => Array.from({ length }, (_, i) => at(i));
  return [
    ...run(4, (i) => i),
    ...run(20, (i) => 4 + Math.floor(((i + 0.5) * (count - 12)) / 20)),
    ...run(8, (i) => count - 8 + i),
  ];
}

function decode([dtype, shape, base64, scale = 0, digest]: Stored): Reference {
  const stored = new (arrayClass(dtype))(Uint8Array.from(atob(base64), (char) => char.charCodeAt(0)).buffer);
  const data = isHalf(dtype) ? Array.from(stored as Uint16Array, halfCodecs[dtype].decode) : stored;
  const positions = digest === undefined ? undefined : samplePositions(numel(shape));
  return { dtype, shape, data, scale, positions, digest: digest ?? undefined };
}

let lines: Map<string, string> | undefined;

/** The stored lines, by fingerprint. */
export function storedLines(): ReadonlyMap<string, string> {
  lines ??= new Map(
    files.flatMap((text) => text.trim().split('\n')).map((line) => [line.slice(2, line.indexOf('"', 2)), line]),
  );
  return lines;
}

/** The expectation with this fingerprint. Throws if there is none. */
export function findExpectation(key: string): Expectation {
  const line = storedLines().get(key);
  if (!line) throw new Error(`PyTorch's result for this case is missing or out of date. Run: ${REGENERATE}`);
  const [, , outputs, tracked = [], gradients = []] = JSON.parse(line) as Line;
  if (!Array.isArray(outputs)) return { error: outputs, outputs: [], tracked, gradients: [] };
  return {
    outputs: outputs.map(decode),
    tracked,
    gradients: gradients.map((item) => (item ? decode(item) : undefined)),
  };
}
