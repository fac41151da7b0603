/** The `gather` and `scatter` primitives: a thread for each index. A bad one is reported, and touches nothing. */
import {
  coalesce,
  computeType,
  type GatherStep,
  type IndexFault,
  isHalf,
  numel,
  type ScatterStep,
  span,
} from '@sconce/core/backend';
import type { GpuBuffer, GpuView } from '../runtime/memory.js';
import type { Runtime } from '../runtime/runtime.js';
import { nestFunctions } from '../wgsl/nest.js';
import { cast } from '../wgsl/render.js';
import { decode, encode, entry, type Shader } from '../wgsl/shader.js';
import { THREADS, zeros } from './map.js';

/** Operand `k` at position `at`, as an int64. */
export const loadIndex = (shader: Shader, k: number, at: string): string =>
  cast(`load${k}(${at})`, computeType(shader.dtypes[k]), 'int64');

/** Replaces the element at `selected` with `update` of its `old` value. WGSL has atomics only for whole integer words. */
function swapLoop(shader: Shader, k: number, update: string): string {
  const dtype = shader.dtypes[k];
  const [array, element] = shader.locate(k, 'selected');
  const [slot, shift, width] = isHalf(dtype)
    ? [`${element} / 2u`, `${element} % 2u * 16u`, '16u']
    : [element, '0u', '32u'];
  return `
    var seen = atomicLoad(&${array}[${slot}]);
    loop {
      let old = ${decode(dtype, `extractBits(seen, ${shift}, ${width})`)};
      let swap = atomicCompareExchangeWeak(&${array}[${slot}], seen, insertBits(seen, ${encode(dtype, update)}, ${shift}, ${width}));
      if (swap.exchanged) { break; }
      seen = swap.old_value;
    }`;
}

function add(shader: Shader): string {
  const [array, element] = shader.locate(2, 'selected');
  if (shader.dtypes[2] === 'int32') return `atomicAdd(&${array}[${element}], bitcast<u32>(load1(at[2])));`;
  if (shader.dtypes[2] !== 'int64') return swapLoop(shader, 2, 'old + load1(at[2])');
  return `
    let value = load1(at[2]);
    let low = atomicAdd(&${array}[2u * ${element}], value.x);
    atomicAdd(&${array}[2u * ${element} + 1u], value.y + u32(low + value.x < low));`;
}

/** What a thread does with `selected`, the position that its index picks, and `at[2]`, the matching one. */
const ACTIONS = {
  gather: () => 'store2(at[2], load1(selected));',
  add,
  set: (shader: Shader) =>
    isHalf(shader.dtypes[2]) ? swapLoop(shader, 2, 'load1(at[2])') : 'store2(selected, load1(at[2]));',
  // Colliding int64s could each win one word, so their threads first elect one of them.
  elect: (shader: Shader) => `atomicMax(&${shader.locate(1, '')[0]}[selected], thread);`,
  setElected: () => 'if (bitcast<u32>(load2(selected)) == thread) { store3(selected, load1(at[2])); }',
};

interface Selection {
  readonly indexed: GpuView;
  readonly dim: number;
  readonly index: GpuView;
  readonly matching: GpuView;
  readonly fault: IndexFault;
}

function run(
  runtime: Runtime,
  action: keyof typeof ACTIONS,
  { indexed, dim, index, matching, fault }: Selection,
  inputs: readonly GpuView[],
  output: GpuView,
): void {
  const total = numel(index.shape);
  const nest = coalesce(index.shape, [index.strides, indexed.strides.with(dim, 0), matching.strides]);
  runtime.launch({
    op: action === 'gather' ? action : 'scatter',
    family: ACTIONS[action],
    inputs: [index, ...inputs],
    outputs: [output],
    overwrites: action === 'gather',
    atomic: action === 'add' || action === 'elect',
    faults: [fault],
    parameters: [total, indexed.shape[dim], indexed.strides[dim]],
    nests: [nest],
    groups: Math.ceil(total / THREADS),
    generate: (shader) =>
      nestFunctions(3) +
      entry(
        THREADS,
        `${shader.name('total', 'bound', 'stride')}
      if (thread >= total) { return; }
      let at = positions(${shader.nest}, thread);
      let index = ${loadIndex(shader, 0, 'at[0]')};
      if (!below(index, vec2u(bound, 0u))) { report(0u, thread, index); return; }
      let selected = at[1] + index.x * stride;
      ${ACTIONS[action](shader)}`,
      ),
  });
}

export function gather(runtime: Runtime, { source, dim, index, output, fault }: GatherStep<GpuBuffer>): void {
  run(runtime, 'gather', { indexed: source, dim, index, matching: output, fault }, [source], output);
}

export function scatter(runtime: Runtime, { op, target, dim, index, source, fault }: ScatterStep<GpuBuffer>): void {
  const selection = { indexed: target, dim, index, matching: source, fault };
  if (op === 'add' || target.dtype !== 'int64') {
    run(runtime, op, selection, [source], target);
    return;
  }
  const winners = zeros(runtime, 'int32', [span(target)]);
  run(runtime, 'elect', selection, [], winners);
  run(runtime, 'setElected', selection, [source, winners], target);
  runtime.free(winners);
}
