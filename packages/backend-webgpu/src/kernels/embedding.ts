/**
 * The gradient of an embedding, with no atomic adds, for which the common tokens of a text would have to queue.
 *
 * The indices are sorted, so that those of one row are a run. The thread at the start of a run adds it up. So that a long
 * run is shared, a first launch sums the leading run of each chunk.
 */
import { coalesce, isContiguous, type Kernels, numel, relayout } from '@sconce/core/backend';
import type { GpuBuffer } from '../runtime/memory.js';
import { blank, type Runtime } from '../runtime/runtime.js';
import { nestFunctions } from '../wgsl/nest.js';
import { entry, type Shader } from '../wgsl/shader.js';
import { loadIndex } from './indexed.js';
import { copied, THREADS, zeros } from './map.js';
import { sort } from './sort.js';

const CHUNK = 128;
/** With no more indices than this, the decomposition's one scatter beats the sort. */
const FEW_INDICES = 256;
const MOST_INDICES = 2 ** 21;

/** The inputs are the gradient, the indices, and their order. Each shader has a thread for each column of an `item`. */
function generate(shader: Shader, body: (sum: string) => string): string {
  const names = shader.name('total', 'count', 'width', 'grad_stride', 'rows', 'padding', 'by_frequency');
  return `${nestFunctions(1)}
    fn row_at(place: u32) -> vec2u { return ${loadIndex(shader, 1, 'load2(place).x')}; }
    ${entry(
      THREADS,
      `${names}
      if (thread >= total) { return; }
      let item = thread / width;
      let column = thread - item * width;
      ${body(sumRun(shader))}`,
    )}`;
}

/** Declares `sum` over the run of `row` from `first` to at most the end of its chunk, and the `place` after that. */
const sumRun = ({ nest }: Shader) => `
  var sum = 0.0;
  var place = first;
  for (; place < min(count, (first / ${CHUNK}u + 1u) * ${CHUNK}u) && all(row_at(place) == row); place++) {
    sum += load0(positions(${nest}, load2(place).x)[0] + column * grad_stride);
  }`;

const generateLeads = (shader: Shader) =>
  generate(shader, (sum) => `let first = item * ${CHUNK}u; let row = row_at(first); ${sum} store3(thread, sum);`);

const generateRows = (shader: Shader) =>
  generate(
    shader,
    (sum) => `let first = item;
    let row = row_at(first);
    if (first > 0u && all(row_at(first - 1u) == row)) { return; }
    if (!below(row, vec2u(rows, 0u))) { report(0u, load2(first).x, row); return; }
    if (row.x == padding) { return; }
    ${sum}
    var last = place - 1u;
    for (; place < count && all(row_at(place) == row); place += ${CHUNK}u) {
      sum += load3(place / ${CHUNK}u * width + column);
      last = place;
    }
    if (by_frequency != 0u) {
      while (last < count && all(row_at(last) == row)) { last++; }
      sum /= f32(last - first);
    }
    store4(row.x * width + column, sum);`,
  );

export function embeddingKernels(runtime: Runtime): Kernels<GpuBuffer> {
  return {
    embedding_dense_backward([grad, given], { paddingIdx, scaleGradByFreq, fault }, [{ dtype, shape }]) {
      const [rows, width] = shape;
      const count = numel(given.shape);
      if (count <= FEW_INDICES || count > MOST_INDICES) return undefined;
      const packed = isContiguous(given) ? given : copied(runtime, given);
      const [indices, order] = [relayout(packed, [count]), blank('int64', [count])];
      sort(runtime, { kind: 'sort', input: indices, descending: false, indices: order });

      const chunks = Math.ceil(count / CHUNK);
      const [leads, output] = [blank('float32', [chunks, width]), zeros(runtime, dtype, shape)];
      const rank = given.shape.length;
      const launchOf = (items: number) => ({
        op: 'embedding',
        parameters: [items * width, count, width, grad.strides[rank], rows, paddingIdx, Number(scaleGradByFreq)],
        nests: [coalesce(grad.shape, [grad.strides], 0, rank)],
        groups: Math.ceil((items * width) / THREADS),
      });
      const inputs = [grad, indices, order];
      runtime.launch({ ...launchOf(chunks), family: generateLeads, generate: generateLeads, inputs, outputs: [leads] });
      runtime.launch({
        ...launchOf(count),
        family: generateRows,
        generate: generateRows,
        inputs: [...inputs, leads],
        outputs: [output],
        faults: [fault],
      });
      runtime.free(order, leads, ...(packed === given ? [] : [packed]));
      return { outputs: [output] };
    },
  };
}
