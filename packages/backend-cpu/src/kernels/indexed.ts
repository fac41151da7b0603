/** The `gather` and `scatter` primitives. Where a whole run shares one index, as in an embedding, it moves as vectors. */
import {
  checkIndex,
  coalesce,
  type DType,
  elementSize,
  type GatherStep,
  type IndexFault,
  type LoopNest,
  numel,
  type ScatterStep,
} from '@sconce/core/backend';
import { local, type Value, when } from '../assembler/function.js';
import { i32, i64 } from '../assembler/instructions.js';
import type { Params } from '../codegen/kernel.js';
import { advance, forRange, forVectors, type Lanes } from '../codegen/loops.js';
import { Nest, nestKey, pushNest } from '../codegen/nest.js';
import { Stream } from '../codegen/stream.js';
import type { CpuBuffer } from '../memory/arena.js';
import { addressOf, type CpuView, FAULT_ADDRESS, type Runtime } from '../runtime.js';
import { readIndices } from './host.js';

/** `check` only looks at the indices. */
type Mode = 'gather' | 'set' | 'add' | 'check';

const SAME_SIZE: Record<number, DType> = { 1: 'int8', 2: 'int16', 4: 'int32', 8: 'int64' };

function generate(params: Params, mode: Mode, indexType: DType, dtype: DType, example: LoopNest): void {
  const bases = params.ints(3);
  const [bound, stride] = params.ints(2);
  const nest = new Nest(params, example, [indexType, dtype, dtype]);

  const move = (selected: Stream, other: Stream, i: Value | number, lanes: Lanes | 1) => {
    const load = (stream: Stream) => stream.load(i, lanes === 1 ? undefined : lanes);
    if (mode === 'gather') other.store(i, load(selected), lanes);
    else if (mode !== 'check') selected.store(i, mode === 'add' ? load(selected).add(load(other)) : load(other), lanes);
  };
  const withIndex = (at: Value, start: Value, use: (address: Value) => void) => {
    const index = local(indexType === 'int64' ? i64.load(at) : i64.load32S(at));
    when(
      i64.ltU(index, i64.extendU(bound)),
      () => use(local(advance(start, i32.wrap(index), stride))),
      () => i32.store(i32.const(FAULT_ADDRESS), i32.const(1)),
    );
  };

  nest.forRuns(bases, params.begin, params.end, ([indices, indexed, other], count) => {
    // A run along the indexed dim itself stays on one element, so its adds must not be done four at a time.
    if (indices.spacing === 0 && indexed.spacing !== 0) {
      withIndex(indices.address, indexed.address, (row) => {
        const selected = indexed.from(row);
        forVectors(count, (i, lanes) => move(selected, other, i, lanes));
      });
      return;
    }
    forRange(0, count, 1, (i) =>
      withIndex(indices.at(i), indexed.at(i), (element) =>
        move(new Stream(dtype, element, 0), new Stream(dtype, local(other.at(i)), 0), 0, 1),
      ),
    );
  });
}

function run(
  runtime: Runtime,
  mode: Mode,
  indexed: CpuView,
  dim: number,
  index: CpuView,
  other: CpuView,
  fault: IndexFault,
): void {
  // A check has no need to see a repeated index again.
  const shape = mode === 'check' ? index.shape.map((size, d) => (index.strides[d] === 0 ? 1 : size)) : index.shape;
  const size = elementSize(indexed.dtype);
  const dtype = mode === 'add' ? indexed.dtype : SAME_SIZE[size];
  const nest = coalesce(shape, [index.strides, indexed.strides.with(dim, 0), other.strides]);
  const kernel = runtime.kernel(generate, mode + index.dtype + dtype + nestKey(nest), (params) =>
    generate(params, mode, index.dtype, dtype, nest),
  );
  const operands = [index, indexed, other];
  runtime.arena.hold(operands);
  const args = operands.map(addressOf);
  args.push(indexed.shape[dim], indexed.strides[dim] * size);
  pushNest(args, nest);
  const flags = runtime.arena.array('int32');
  flags[FAULT_ADDRESS / 4] = 0;
  const total = numel(shape);
  // Indices can collide, so a scatter stays on one thread, which also keeps its sums in order.
  runtime.launch(kernel, args, total, mode === 'gather' ? total * (nest.strides[0][0] === 0 ? 0.15 : 0.8) : 0, 16);
  if (flags[FAULT_ADDRESS / 4] === 0) return;
  for (const [position, value] of readIndices(runtime, index).entries())
    checkIndex(value, indexed.shape[dim], fault, position);
}

export function gather(
  runtime: Runtime,
  { source, dim, index, output, fault }: Omit<GatherStep<CpuBuffer>, 'kind'>,
): void {
  run(runtime, 'gather', source, dim, index, output, fault);
}

export function scatter(
  runtime: Runtime,
  { op, target, dim, index, source, fault }: Omit<ScatterStep<CpuBuffer>, 'kind'>,
): void {
  run(runtime, 'check', target, dim, index, source, fault);
  run(runtime, op, target, dim, index, source, fault);
}
