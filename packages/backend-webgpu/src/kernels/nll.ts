/** NLL. The forward kernel is a single team, so more targets than that suits go to the decomposition. */
import { broadcastStrides, coalesce, isHalf, type Kernels, type NllLossAttrs, numel } from '@sconce/core/backend';
import type { GpuBuffer } from '../runtime/memory.js';
import { blank, type Runtime } from '../runtime/runtime.js';
import { nestFunctions } from '../wgsl/nest.js';
import { wordsOf } from '../wgsl/render.js';
import { entry, type Shader } from '../wgsl/shader.js';
import { loadIndex } from './indexed.js';
import { THREADS, zeros } from './map.js';
import { Team, teamSize } from './team.js';

const MOST_TARGETS = 2 ** 14;
/** Up to this many, zeroing the gradient is not worth a dispatch of its own. */
const FEW_CLASSES = 32;

/** Declares `counts` and `weight` for the target at `at[1]`, which is number `position`. `weight` is the code for that of `label`. */
export function readTarget(shader: Shader, weight: string, position: string): string {
  return `
    let label = ${loadIndex(shader, 1, 'at[1]')};
    let ignored = all(label == vec2u(ignore_low, ignore_high));
    let counts = !ignored & below(label, vec2u(classes, 0u));
    if (!ignored & !counts) { report(0u, ${position}, label); }
    let weight = select(0.0, ${weight}, counts);`;
}

const weightOf = (weighted: boolean) => (weighted ? 'load2(label.x * weight_stride)' : '1.0');

const SHARED_NAMES = ['classes', 'ignore_low', 'ignore_high', 'weight_stride'];

function generateForward(shader: Shader, team: Team, weighted: boolean, reduction: NllLossAttrs['reduction']): string {
  const names = shader.name(...SHARED_NAMES, 'lines', 'length', 'class_stride');
  const read = `let at = positions(${shader.nest}, j); ${readTarget(shader, weightOf(weighted), 'j')}
    let loss = select(0.0, -weight * load0(at[0] + label.x * class_stride), counts);`;
  return (
    nestFunctions(2) +
    team.entry(
      names,
      `
    ${team.fold('total_weight', 'sum', 'float32', 'weight', read)}
    ${reduction === 'none' ? team.each(`${read} store3(j, loss);`) : team.fold('total', 'sum', 'float32', 'loss', read)}
    if (member == 0u) {
      store4(0u, total_weight);
      ${{ none: '', sum: 'store3(0u, total);', mean: 'store3(0u, total / total_weight);' }[reduction]}
    }`,
    )
  );
}

/** A thread for each target. It zeroes the first `cleared` classes itself. */
function generateBackward(shader: Shader, weighted: boolean, reduction: NllLossAttrs['reduction']): string {
  return (
    nestFunctions(3) +
    entry(
      THREADS,
      `${shader.name(...SHARED_NAMES, 'total', 'class_stride', 'cleared')}
    if (thread >= total) { return; }
    let at = positions(${shader.nest}, thread);
    ${readTarget(shader, weightOf(weighted), 'thread')}
    for (var c = 0u; c < cleared; c++) { store4(at[2] + c * class_stride, 0.0); }
    if (counts) { store4(at[2] + label.x * class_stride, weight * (-load0(at[0]) ${reduction === 'mean' ? '/ load3(0u)' : ''})); }`,
    )
  );
}

export function nllKernels(runtime: Runtime): Kernels<GpuBuffer> {
  return {
    nll_loss_forward([input, target, weight], { reduction, ignoreIndex, fault }, specs) {
      const length = numel(target.shape);
      if (isHalf(input.dtype) || length > MOST_TARGETS) return undefined;
      const outputs = specs.map(({ dtype, shape }) => blank(dtype, shape));
      const size = teamSize(runtime, 1, length, true);
      const nest = coalesce(target.shape, [input.strides.toSpliced(1, 1), target.strides]);
      runtime.launch({
        op: 'nllLoss',
        family: generateForward,
        variant: `${reduction}${size}${!weight}`,
        inputs: [input, target, weight ?? input],
        outputs,
        overwrites: true,
        faults: [fault],
        parameters: [
          input.shape[1],
          ...wordsOf(BigInt(ignoreIndex), 'int64'),
          weight?.strides[0] ?? 0,
          1,
          length,
          input.strides[1],
        ],
        nests: [nest],
        groups: 1,
        generate: (shader) => generateForward(shader, new Team(runtime, size), weight !== undefined, reduction),
      });
      return { outputs };
    },

    nll_loss_backward([grad, target, weight, totalWeight], { reduction, ignoreIndex, fault }, [{ dtype, shape }]) {
      if (isHalf(dtype)) return undefined;
      const cleared = shape[1] <= FEW_CLASSES ? shape[1] : 0;
      const output = cleared ? blank(dtype, shape) : zeros(runtime, dtype, shape);
      const total = numel(target.shape);
      const nest = coalesce(target.shape, [
        broadcastStrides(grad, target.shape),
        target.strides,
        output.strides.toSpliced(1, 1),
      ]);
      runtime.launch({
        op: 'nllLoss',
        family: generateBackward,
        variant: `${reduction}${!weight}`,
        inputs: [grad, target, weight ?? grad, totalWeight],
        outputs: [output],
        faults: [fault],
        parameters: [
          shape[1],
          ...wordsOf(BigInt(ignoreIndex), 'int64'),
          weight?.strides[0] ?? 0,
          total,
          output.strides[1],
          cleared,
        ],
        nests: [nest],
        groups: Math.ceil(total / THREADS),
        generate: (shader) => generateBackward(shader, weight !== undefined, reduction),
      });
      return { outputs: [output] };
    },
  };
}
