/**
 * The norms that take their statistics from the input.
 *
 * A set of elements that share statistics belongs to a team, which measures it and then applies the result, in one launch.
 * Where sets are long they are cut into parts. One launch then measures the parts, and in a second each team merges the
 * measures of its set and applies them to its own part.
 */
import { type Kernels, type NormAttrs, numel, relayout } from '@sconce/core/backend';
import type { GpuBuffer, GpuView } from '../runtime/memory.js';
import { blank, type Runtime } from '../runtime/runtime.js';
import { wordsOf } from '../wgsl/render.js';
import type { Shader } from '../wgsl/shader.js';
import { floatPrologue, reduce } from './reduce.js';
import { groupsFor, LONGEST_FOLD, Team, teamSize } from './team.js';

/** Declares the position `at` of element `j` of the team's part. A set is made of runs, which only a batch has several of. */
const LOCATE = `
  var at = own * run + first + j;
  if (run != whole) { at += (first + j) / run * (sets - 1u) * run; }`;
/** Declares the `channel` at `at`, and its `weight`, given the code for that. */
const weightAt = (load: string) => `
  let channel = at / spread % channels;
  let weight = select(1.0, ${load}(channel * has_weight), has_weight != 0u);`;

/** One direction of a norm. Its measures are two numbers, `one` and `two`, and its last input holds those of the parts. */
interface Direction {
  /** Statements that come first. */
  readonly setUp: string;
  /** Declares the measures of the team's part. */
  measure(team: Team): string;
  /** Declares the measures of the set, from those of each part `j`, which has `count` elements. */
  merge(team: Team, one: string, two: string, count: string): string;
  /** Stores the results. */
  apply(team: Team, shader: Shader): string;
}

/** The measures are the mean, and the sum of squares around it. The inputs are the input, the weight and the bias. */
const FORWARD: Direction = {
  setUp: '',
  measure: (team) => `
    var one = 0.0;
    if (centered != 0u) { ${team.fold('sum', 'sum', 'float32', 'load0(at)', LOCATE)} one = sum / f32(length); }
    ${team.fold('two', 'sum', 'float32', 'gap * gap', `${LOCATE} let gap = load0(at) - one;`)}`,
  merge: (team, mean, squares, count) => `
    ${team.fold('one', 'sum', 'float32', `${mean} * (${count} / f32(whole))`, '', 'parts')}
    ${team.fold('two', 'sum', 'float32', `${squares} + gap * gap * ${count}`, `let gap = ${mean} - one;`, 'parts')}`,
  apply: (team, { dtypes }) => `
    let rstd = 1.0 / sqrt_f32(two / f32(whole) + bitcast<f32>(eps));
    ${team.each(`${LOCATE} ${weightAt('load1')} store4(at, pin(load0(at) - one) * rstd * weight + load2(channel * has_bias));`)}
    if ((member == 0u) & (first == 0u)) {
      store5(own, one);
      store6(own, rstd);
      ${
        dtypes.length > 7
          ? `let share = bitcast<f32>(momentum);
      store7(own, (1.0 - share) * load7(own) + share * one);
      store8(own, (1.0 - share) * load8(own) + share * two / f32(whole - 1u));`
          : ''
      }
    }`,
};

/** Declares `g` and `z` at `at`. A batch's weight is the same for a whole set, and is left out of `g`. */
const TERMS = `
  ${LOCATE} ${weightAt('load2')}
  let g = load0(at) * select(weight, 1.0, is_batch != 0u);
  let z = pin(load1(at) - mean) * rstd;`;

/** The measures are the sums of `g` and `g * z`. The inputs are the gradient, the input, the weight, the mean and rstd. */
const BACKWARD: Direction = {
  setUp: 'let mean = load3(own * centered); let rstd = load4(own);',
  measure: (team) =>
    team.fold('one', 'sum', 'float32', 'g', TERMS) + team.fold('two', 'sum', 'float32', 'g * z', TERMS),
  merge: (team, one, two) =>
    team.fold('one', 'sum', 'float32', one, '', 'parts') + team.fold('two', 'sum', 'float32', two, '', 'parts'),
  apply: (team, { dtypes }) => `
    let shift = select(0.0, one / f32(whole), centered != 0u);
    let slope = two / f32(whole);
    ${team.each(`${TERMS} store6(at, (g - shift - z * slope) * rstd * select(1.0, weight, is_batch != 0u));`)}
    ${dtypes.length > 7 ? 'if ((member == 0u) & (first == 0u)) { store7(own, two); store8(own, one); }' : ''}`,
};

type Stage = 'whole' | 'measure' | 'merge';

function generate(shader: Shader, team: Team, direction: Direction, stage: Stage, measures: number): string {
  const names =
    shader.name('lines', 'sets', 'whole', 'part_length', 'run', 'channels', 'spread') +
    shader.name('centered', 'is_batch', 'has_weight', 'has_bias', 'eps', 'momentum');
  const stored = (which: number) => `load${measures}(2u * (j * sets + own) + ${which}u)`;
  const measured =
    stage === 'merge'
      ? direction.merge(team, stored(0), stored(1), 'f32(min(part_length, whole - j * part_length))')
      : direction.measure(team);
  const keep = `if (member == 0u) { store${measures}(2u * line, one); store${measures}(2u * line + 1u, two); }`;
  return team.entry(
    names,
    `let own = line % sets;
    let parts = lines / sets;
    let first = line / sets * part_length;
    let length = min(part_length, whole - first);
    ${direction.setUp}
    ${measured}
    ${stage === 'measure' ? keep : direction.apply(team, shader)}`,
  );
}

/** Elements for each thread of a part. */
const SHARE = 64;
/** Each part's team reads the measures of all parts. */
const MOST_PARTS = 256;

function setsOf({ kind, sizes: [N, C], groups }: NormAttrs): number {
  return kind === 'batch' ? C : N * groups;
}

const GRADIENT_TIMES_Z = /* @__PURE__ */ floatPrologue('norm_weight_gradient', 4, ([grad, input, mean, rstd]) =>
  grad.mul(input.sub(mean).mul(rstd)),
);

export function normalizationKernels(runtime: Runtime): Kernels<GpuBuffer> {
  function run(
    direction: Direction,
    attrs: NormAttrs,
    has: readonly [weight: boolean, bias: boolean],
    inputs: readonly GpuView[],
    outputs: readonly GpuView[],
  ): void {
    const { kind, sizes, eps, momentum } = attrs;
    const sets = setsOf(attrs);
    const whole = numel(sizes) / sets;
    const runLength = kind === 'batch' ? sizes[2] : whole;
    const columns = runLength === 1 && sets >= 32;
    const size = columns ? 1 : teamSize(runtime, sets, whole, true);
    const partLength = Math.max(runtime.isSoftware ? size * LONGEST_FOLD : size * SHARE, Math.ceil(whole / MOST_PARTS));
    const lines = sets * Math.ceil(whole / partLength);
    const launch = (stage: Stage, read: readonly GpuView[], written: readonly GpuView[]) =>
      runtime.launch({
        op: `${kind}Norm`,
        family: direction,
        variant: stage + size,
        inputs: read,
        outputs: written,
        parameters: [
          ...[lines, sets, whole, partLength, runLength, sizes[1], sizes[2]],
          ...[kind !== 'rms', kind === 'batch', ...has].map(Number),
          ...wordsOf(eps, 'float32'),
          ...wordsOf(momentum, 'float32'),
        ],
        groups: groupsFor(lines, size),
        generate: (shader) => generate(shader, new Team(runtime, size), direction, stage, inputs.length),
      });
    if (lines === sets) {
      launch('whole', [...inputs, runtime.zero('float32')], outputs);
      return;
    }
    const measures = blank('float32', [lines, 2]);
    launch('measure', inputs, [measures]);
    launch('merge', [...inputs, measures], outputs);
    runtime.free(measures);
  }

  /** Gives the `wanted` of `results`, whatever their shapes here, and frees the rest. */
  function keep(results: readonly GpuView[], wanted: readonly boolean[]) {
    runtime.free(...results.filter((_, i) => !wanted[i]));
    return { outputs: results.filter((_, i) => wanted[i]).map(({ buffer }) => ({ buffer })) };
  }

  return {
    norm([input, weight, bias, runningMean, runningVar], attrs) {
      if (attrs.kind === 'running') return undefined;
      const none = runtime.zero((weight ?? bias ?? input).dtype);
      const sets = [setsOf(attrs)];
      const results = [blank(input.dtype, input.shape), blank('float32', sets), blank('float32', sets)];
      const running = attrs.kind === 'batch' && runningMean && runningVar ? [runningMean, runningVar] : [];
      run(FORWARD, attrs, [!!weight, !!bias], [input, weight ?? none, bias ?? none], [...results, ...running]);
      return keep(results, [true, attrs.kind !== 'rms', true]);
    },

    norm_backward([grad, input, weight, mean, rstd], attrs, specs) {
      const { kind, sizes, groups, wanted } = attrs;
      if (kind === 'running') return undefined;
      const [N, C, S] = sizes;
      const { dtype } = wanted[1] || wanted[2] ? specs[specs.length - 1] : (weight ?? input);
      const shape = [groups, C / groups];
      const results = [blank(input.dtype, input.shape), blank(dtype, shape), blank(dtype, shape)];
      const center = mean ?? runtime.zero('float32');
      const inputs = [grad, input, weight ?? runtime.zero(dtype), center, rstd];
      if (kind === 'batch') {
        run(BACKWARD, attrs, [!!weight, false], inputs, results);
        return keep(results, wanted);
      }
      if (wanted[0]) run(BACKWARD, attrs, [!!weight, false], inputs, [results[0]]);
      const byChannel = (view: GpuView, strides: readonly number[]) => relayout(view, [...shape, N, S], strides);
      const terms = [grad, input].map((view) => byChannel(view, [shape[1] * S, S, C * S, 1]));
      terms.push(byChannel(center, mean ? [1, 0, groups, 0] : [0, 0, 0, 0]), byChannel(rstd, [1, 0, groups, 0]));
      if (wanted[1]) reduce(runtime, { op: 'sum', prologue: GRADIENT_TIMES_Z }, terms, results[1]);
      if (wanted[2]) reduce(runtime, { op: 'sum' }, [terms[0]], results[2]);
      return keep(results, wanted);
    },
  };
}
