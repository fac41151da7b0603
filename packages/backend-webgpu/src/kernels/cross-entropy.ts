/** Cross-entropy with a team for each target. Log-probabilities are never stored, so backward takes the softmax again. */
import {
  broadcastStrides,
  type CrossEntropyAttrs,
  coalesce,
  type Kernels,
  numel,
  relayout,
} from '@sconce/core/backend';
import type { GpuBuffer, GpuView } from '../runtime/memory.js';
import { blank, type Runtime } from '../runtime/runtime.js';
import { nestFunctions } from '../wgsl/nest.js';
import { wordsOf } from '../wgsl/render.js';
import type { Shader } from '../wgsl/shader.js';
import { readTarget } from './nll.js';
import { floatPrologue, reduce } from './reduce.js';
import { groupsFor, Team, teamSize } from './team.js';

const logit = (c: string) => `load0(at[0] + ${c} * class_stride)`;
const weightOf = (c: string) => `select(1.0, load2(${c} * weight_stride), has_weight != 0u)`;

/** Declares `name` as the sum of `value` over the classes `j`, times their share of the smoothing. */
const smoothed = (team: Team, name: string, value: string) => `
  var ${name} = 0.0;
  if (smoothing != 0u) { ${team.fold('terms', 'sum', 'float32', value)} ${name} = terms * spread; }`;

/** The operands are the logits, the target and the weight, then any others of each shader, and then its outputs. */
const BODIES = {
  forward: (team: Team) => `
    let log_sum = log_f32(sum);
    ${smoothed(team, 'smooth_loss', `${weightOf('j')} * (log_sum - pin(${logit('j')} - top))`)}
    if (member == 0u) {
      store3(line, select(0.0, sharp * (log_sum - pin(${logit('chosen')} - top)) + smooth_loss, counts));
      store4(line, weight);
    }`,
  backward: (team: Team) => `
    let g = select(0.0, load3(at[2]) / select(1.0, load4(0u), is_mean != 0u), counts);
    ${smoothed(team, 'smooth_weight', weightOf('j'))}
    let gain = (sharp + smooth_weight) / sum;
    ${team.each(`
      let pull = select(0.0, spread * ${weightOf('j')}, smoothing != 0u) + select(0.0, sharp, j == chosen);
      store5(at[3] + j * output_stride, g * (exp_f32(${logit('j')} - top) * gain - pull));`)}`,
};

function generate(shader: Shader, team: Team, direction: keyof typeof BODIES): string {
  const names =
    shader.name('lines', 'classes', 'ignore_low', 'ignore_high', 'class_stride', 'output_stride') +
    shader.name('has_weight', 'weight_stride', 'smoothing', 'is_mean');
  const body = `
    let length = classes;
    let at = positions(${shader.nest}, line);
    ${readTarget(shader, weightOf('label.x'), 'line')}
    let chosen = select(0u, label.x, counts);
    let sharp = (1.0 - bitcast<f32>(smoothing)) * weight;
    let spread = bitcast<f32>(smoothing) / f32(classes);
    ${team.fold('top', 'max', 'float32', logit('j'))}
    ${team.fold('sum', 'sum', 'float32', `exp_f32(${logit('j')} - top)`)}
    ${BODIES[direction](team)}`;
  return nestFunctions(direction === 'forward' ? 2 : 4) + team.entry(names, body);
}

const SHARE_OF_MEAN = /* @__PURE__ */ floatPrologue('cross_entropy_mean', 2, ([loss, total]) => loss.div(total));

export function crossEntropyKernels(runtime: Runtime): Kernels<GpuBuffer> {
  function run(
    direction: keyof typeof BODIES,
    [input, target, weight]: readonly [GpuView, GpuView, GpuView | undefined],
    others: readonly GpuView[],
    outputs: readonly GpuView[],
    { ignoreIndex, labelSmoothing, reduction, fault }: CrossEntropyAttrs,
  ): void {
    const [lines, classes] = [numel(target.shape), input.shape[1]];
    const size = teamSize(runtime, lines, classes, input.strides[1] === 1);
    const strides = [input.strides.toSpliced(1, 1), target.strides];
    if (direction === 'backward')
      strides.push(broadcastStrides(others[0], target.shape), outputs[0].strides.toSpliced(1, 1));
    runtime.launch({
      op: 'crossEntropy',
      family: BODIES[direction],
      variant: size,
      inputs: [input, target, weight ?? runtime.zero(input.dtype), ...others],
      outputs,
      overwrites: true,
      faults: [fault],
      parameters: [
        ...[lines, classes, ...wordsOf(BigInt(ignoreIndex), 'int64'), input.strides[1], outputs[0].strides[1] ?? 0],
        ...[Number(weight !== undefined), weight?.strides[0] ?? 0, ...wordsOf(labelSmoothing, 'float32')],
        Number(reduction === 'mean'),
      ],
      nests: [coalesce(target.shape, strides)],
      groups: groupsFor(lines, size),
      generate: (shader) => generate(shader, new Team(runtime, size), direction),
    });
  }

  return {
    cross_entropy_loss(inputs, attrs, specs) {
      const [loss, total] = specs.map(({ dtype, shape }) => blank(dtype, shape));
      const shape = [numel(inputs[1].shape)];
      const [losses, weights] = [attrs.reduction === 'none' ? loss : blank('float32', shape), blank('float32', shape)];
      run('forward', inputs, [], [losses, weights], attrs);
      reduce(runtime, { op: 'sum' }, [weights], total);
      if (attrs.reduction === 'sum') reduce(runtime, { op: 'sum' }, [losses], loss);
      if (attrs.reduction === 'mean')
        reduce(runtime, { op: 'sum', prologue: SHARE_OF_MEAN }, [losses, relayout(total, shape, [0])], loss);
      runtime.free(weights, ...(losses === loss ? [] : [losses]));
      return { outputs: [loss, total] };
    },

    cross_entropy_loss_backward([grad, input, target, weight, total], attrs, [{ dtype, shape }]) {
      const output = blank(dtype, shape);
      run('backward', [input, target, weight], [grad, total], [output], attrs);
      return { outputs: [output] };
    },
  };
}
