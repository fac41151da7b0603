/** Launches attention, forward and backward. Its memory is the operands, and a fixed amount for each thread. */
import {
  type AttentionAttrs,
  broadcastStrides,
  computeType,
  elementSize,
  isHalf,
  type KernelContext,
  type Kernels,
  numel,
  relayout,
} from '@sconce/core/backend';
import type { Params } from '../../codegen/kernel.js';
import type { CpuBuffer } from '../../memory/arena.js';
import { addressOf, blank, type CpuView, type Runtime } from '../../runtime.js';
import { NANOSECONDS_PER_STEP } from '../blocks.js';
import { clear, zeros } from '../map.js';
import { product } from '../matmul.js';
import { reduce } from '../reduce.js';
import { Workspace } from '../workspace.js';
import { BLOCK, type Variant, WIDEST } from './frame.js';
import { generateBackward, generateForward } from './passes.js';

/** Backward splits each head's queries until there are this many tasks. */
const LEAST_TASKS = 8;

/** What rounding took from each logsumexp. Under a huge mask, that is the whole logarithm of the row's total. */
interface Context extends KernelContext {
  readonly remainders: CpuView;
}

/** A few queries would leave most lanes idle, and the decomposition's memory is then small too. */
function suits(query: CpuView, value: CpuView): boolean {
  const widest = Math.max(query.shape[3], value.shape[3]) * elementSize(computeType(query.dtype));
  return widest <= WIDEST && query.shape[2] > 1;
}

/** A view that the kernels can read: 32 or 64 bits, and adjacent along its last dim. */
const readable = (space: Workspace, view: CpuView) =>
  isHalf(view.dtype) || view.strides[view.shape.length - 1] !== 1 ? space.copied(view) : view;

const swapHeads = (view: CpuView) => relayout(view, swapped(view.shape), swapped(view.strides));
const swapped = ([a, b, c, d]: readonly number[]) => [a, c, b, d];

/** `others` and `last` are the arguments that `generate` reads after its frame's. */
function launch(
  space: Workspace,
  generate: (params: Params, variant: Variant) => void,
  [mask, ...given]: readonly [mask: CpuView | undefined, query: CpuView, key: CpuView, value: CpuView],
  { scale, isCausal, dropout }: AttentionAttrs,
  { others, last, tasks, products }: { others: readonly CpuView[]; last: number; tasks: number; products: number },
): void {
  const { runtime } = space;
  const [query, key, value] = given.map((view) => readable(space, view));
  const [samples, heads, length, width] = query.shape;
  const [, keyHeads, keys, valueWidth] = value.shape;
  const scores = [samples, heads, length, keys];
  const variant = { dtype: query.dtype as Variant['dtype'], mask: mask?.dtype, drops: Boolean(dropout) };
  const kernel = runtime.kernel(generate, `${Object.values(variant)}`, (params) => generate(params, variant));
  const operands = [
    query,
    key,
    value,
    mask ? relayout(mask, scores, broadcastStrides(mask, scores)) : query,
    ...others,
  ];
  runtime.arena.hold(operands);
  const args = [heads, heads / keyHeads, length, keys, Number(isCausal), width, valueWidth, scale];
  args.push(dropout?.seed ?? 0, dropout?.threshold ?? 0, dropout?.gain ?? 1);
  for (const operand of operands) {
    args.push(addressOf(operand));
    for (let d = 0; d < 4; d++) args.push((operand.strides[d] ?? 0) * elementSize(operand.dtype));
  }
  args.push(last);
  runtime.launch(kernel, args, tasks, numel(scores) * (products * width * NANOSECONDS_PER_STEP + 1));
}

export function attentionKernels(runtime: Runtime): Kernels<CpuBuffer> {
  return {
    flash_attention([query, key, value, mask], attrs, [result, logsumexp]) {
      if (!suits(query, value)) return undefined;
      const [samples, heads, length] = query.shape;
      // Heads that were split from one row go back side by side, so that joining them is a view.
      const joined = query.strides[1] < query.strides[2];
      const specs = [joined ? { ...result, shape: swapped(result.shape) } : result, logsumexp];
      const remainders = blank(logsumexp.dtype, logsumexp.shape);
      const context: Context = { remainders, release: () => runtime.free(remainders) };
      const { outputs } = Workspace.run(runtime, specs, (space, [out, logs]) => {
        const [others, pairs] = [[joined ? swapHeads(out) : out, logs, remainders], samples * heads];
        const tasks = pairs * Math.ceil(length / BLOCK);
        launch(space, generateForward, [mask, query, key, value], attrs, { others, last: pairs, tasks, products: 2 });
      });
      return { outputs: joined ? [swapHeads(outputs[0]), outputs[1]] : outputs, context };
    },

    flash_attention_backward([given, query, key, value, mask, output, logsumexp], attrs, specs) {
      const context = attrs.context as Context | undefined;
      if (attrs.ofMask || !context) return undefined;
      return Workspace.run(runtime, specs, (space, [ofQuery, ...totals]) => {
        const { dtype } = ofQuery;
        const [samples, heads, length] = query.shape;
        const pairs = samples * heads;
        const parts = Math.min(Math.ceil(LEAST_TASKS / pairs), Math.ceil(length / BLOCK));
        const shares = (parts * heads) / key.shape[1];
        const partials = totals.map((total) => {
          const shape = [pairs, parts, total.shape[2], total.shape[3]];
          if (shares > 1) return space.own(zeros(runtime, dtype, shape));
          clear(runtime, total);
          return relayout(total, shape);
        });
        const [grad, dots] = [readable(space, given), space.own(blank(dtype, logsumexp.shape))];
        reduce(
          runtime,
          { op: 'sum', prologue: { program: product(dtype), scalars: [] } },
          [grad, space.widened(output)],
          dots,
        );
        const others = [grad, readable(space, logsumexp), context.remainders, dots, ofQuery, ...partials];
        launch(space, generateBackward, [mask, query, key, value], attrs, {
          others,
          last: parts,
          tasks: pairs * parts,
          products: 5,
        });
        if (shares === 1) return;
        for (const [i, total] of totals.entries()) {
          const shape = [samples * key.shape[1], total.shape[2] * total.shape[3]];
          reduce(
            runtime,
            { op: 'sum' },
            [relayout(partials[i], [...shape, shares], [shares * shape[1], 1, shape[1]])],
            relayout(total, shape),
          );
        }
      });
    },
  };
}
