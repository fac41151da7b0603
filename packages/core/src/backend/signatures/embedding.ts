/** Looking up rows of a `[V, D]` table. */
import type { IndexFault } from '../contract.js';
import type { WithContext } from '../kernels.js';

/** Attributes of `embedding`. */
export interface EmbeddingAttrs {
  /** A row in `[0, V)` that gets no gradient, or -1. */
  readonly paddingIdx: number;
  /** Whether each row's gradient is divided by the number of indices that name it. */
  readonly scaleGradByFreq: boolean;
  /** For an index outside `[0, V)`. */
  readonly fault: IndexFault;
}

/** Attributes of `_embedding_bag`. An index that is `paddingIdx` counts as absent from its bag. */
export interface EmbeddingBagAttrs extends EmbeddingAttrs {
  readonly mode: 'sum' | 'mean' | 'max';
  /** Whether `offsets` has one more element, where the last bag ends. Otherwise that ends with the indices. */
  readonly includeLastOffset: boolean;
  /** No bag is longer than this. */
  readonly maxBagLength: number;
  /** For a first offset that is not 0, or one that is less than the one before or greater than L. Only the position counts. */
  readonly offsetFault: IndexFault;
}

export interface EmbeddingOps<T> {
  /** Takes a table of any dtype, and indices of any shape. Gives `[...indices.shape, D]`. */
  embedding: [[weight: T, indices: T], EmbeddingAttrs];
  /** Gives the gradient of the table, which has `rows` rows. 16-bit floats are added up in float32. */
  embedding_dense_backward: [[grad: T, indices: T], EmbeddingAttrs & { readonly rows: number }];

  /**
   * Takes the table, `[L]` indices, the positions where the B bags start and, only for `'sum'`, `[L]` factors. Gives
   * `[B, D]`, with zeros for an empty bag. For `'max'` it also gives the int64 `[B, D]` rows of the table that won, where
   * the first of equals wins and an empty bag has 0.
   */
  _embedding_bag: [[weight: T, indices: T, offsets: T, perSampleWeights: T | undefined], EmbeddingBagAttrs];
  /** Gives the gradient of the table. `winners` is the second output of `'max'`. */
  _embedding_bag_backward: [
    [grad: T, indices: T, offsets: T, perSampleWeights: T | undefined, winners: T | undefined],
    WithContext<EmbeddingBagAttrs & { readonly rows: number }>,
  ];
  /** Gives the gradient of `perSampleWeights`. */
  _embedding_bag_per_sample_weights_backward: [
    [grad: T, weight: T, indices: T, offsets: T],
    WithContext<EmbeddingBagAttrs>,
  ];
}

/** Checks offsets that a kernel has read, for `length` indices. Returns where each bag starts, and then where the last ends. */
export function checkOffsets(offsets: readonly number[], length: number, attrs: EmbeddingBagAttrs): readonly number[] {
  for (let i = 0; i < offsets.length; i++) {
    const isValid = i === 0 ? offsets[i] === 0 : offsets[i] >= offsets[i - 1] && offsets[i] <= length;
    if (!isValid) throw attrs.offsetFault(offsets[i], i);
  }
  return attrs.includeLastOffset ? offsets : [...offsets, length];
}
