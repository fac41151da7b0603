/** A stable merge sort of indices. In each pass, a thread finds its element's place by searching the run beside its own. */
import { coalesce, computeType, numel, type SortStep } from '@sconce/core/backend';
import type { GpuBuffer } from '../runtime/memory.js';
import { blank, type Runtime } from '../runtime/runtime.js';
import { nestFunctions } from '../wgsl/nest.js';
import { cast, operate } from '../wgsl/render.js';
import { entry, type Shader, typeOf } from '../wgsl/shader.js';
import { THREADS } from './map.js';

function generate(shader: Shader): string {
  const given = computeType(shader.dtypes[0]);
  const type = given === 'bool' ? 'int32' : given;
  const names = shader.name('total', 'length', 'stride', 'width', 'descending');
  const less = operate('lt', type, 'a', 'b') + (type === 'float32' ? ' | (is_nan(b) & !is_nan(a))' : '');
  const key = (index: string) => cast(`load0(base + ${index} * stride)`, given, type);
  return `${nestFunctions(1)}
    fn less(a: ${typeOf(type)}, b: ${typeOf(type)}) -> bool { return ${less}; }
    // The first pass starts from the elements' own order.
    fn index_at(row: u32, place: u32, width: u32) -> u32 { return select(load1(row + place).x, place, width == 1u); }
    ${entry(
      THREADS,
      `${names}
      if (thread >= total) { return; }
      let place = thread % length;
      let row = thread - place;
      let base = positions(${shader.nest}, thread / length)[0];
      let index = index_at(row, place, width);
      let own = ${key('index')};
      let sibling = min(((place / width) ^ 1u) * width, length);
      var low = sibling;
      var high = min(sibling + width, length);
      while (low < high) {
        let middle = low + (high - low) / 2u;
        let other = ${key('index_at(row, middle, width)')};
        let before = select(less(other, own), less(own, other), descending != 0u);
        let behind = select(less(own, other), less(other, own), descending != 0u);
        if (select(before, !behind, sibling < place)) { low = middle + 1u; } else { high = middle; }
      }
      store2(row + place / (2u * width) * 2u * width + place % width + low - sibling, vec2u(index, 0u));`,
    )}`;
}

export function sort(runtime: Runtime, { input, descending, indices }: SortStep<GpuBuffer>): void {
  const { shape, strides } = input;
  const last = shape.length - 1;
  const total = numel(shape);
  const spare = blank('int64', shape);
  const passes = Math.max(Math.ceil(Math.log2(shape[last])), 1);
  const nest = coalesce(shape, [strides], 0, last);
  for (let pass = 0; pass < passes; pass++) {
    const [from, to] = (passes - pass) % 2 === 1 ? [spare, indices] : [indices, spare];
    const parameters = [total, shape[last], strides[last], 2 ** pass, Number(descending)];
    runtime.launch({
      op: 'sort',
      family: generate,
      inputs: [input, from],
      outputs: [to],
      overwrites: true,
      parameters,
      nests: [nest],
      groups: Math.ceil(total / THREADS),
      generate,
    });
  }
  runtime.free(spare);
}
