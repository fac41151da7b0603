/** Attention with memory linear in the lengths. Each gradient is a launch of its own, so no two workgroups add to one sum. */
import { type AttentionAttrs, broadcastStrides, type KernelContext, type Kernels } from '@sconce/core/backend';
import type { GpuBuffer, GpuView } from '../runtime/memory.js';
import { blank, type Runtime } from '../runtime/runtime.js';
import { wordsOf } from '../wgsl/render.js';
import { generateBackward, generateForward, TILE } from './attention-shaders.js';
import { floatPrologue, reduce } from './reduce.js';

const PRODUCT = /* @__PURE__ */ floatPrologue('attention_pull', 2, ([grad, output]) => grad.mul(output));

/** Each query's greatest score and the reciprocal of its total weight. Under a huge mask, a logsumexp rounds that away. */
interface Context extends KernelContext {
  readonly rows: GpuView;
}

export function attentionKernels(runtime: Runtime): Kernels<GpuBuffer> {
  // A CPU takes seconds to compile these barriers, and the decomposition's memory is linear too.
  if (runtime.isSoftware) return {};

  /** Gives a function that launches a shader for one result, which is its first output. */
  function launcher(query: GpuView, key: GpuView, mask: GpuView | undefined, attrs: AttentionAttrs) {
    const { scale, isCausal, dropout } = attrs;
    const maskStrides = mask ? broadcastStrides(mask, query.shape.with(3, key.shape[2])) : [0, 0, 0, 0];
    return (
      generate: typeof generateForward,
      [own, other, second, ...rest]: readonly GpuView[],
      outputs: readonly GpuView[],
      parameters: readonly number[],
    ) => {
      const [samples, heads, rows, width] = outputs[0].shape;
      const pieces = width <= TILE ? 1 : width <= 2 * TILE ? 2 : 4;
      const groups = samples * heads * Math.ceil(rows / TILE) * Math.ceil(width / TILE / pieces);
      runtime.launch({
        op: 'scaledDotProductAttention',
        family: generate,
        variant: pieces,
        inputs: [own, other, second, mask ?? runtime.zero(query.dtype), ...rest],
        outputs,
        overwrites: true,
        parameters: [
          ...[groups, heads, query.shape[1] / key.shape[1], rows, other.shape[2], own.shape[3], width],
          ...wordsOf(scale, 'float32'),
          ...[Number(isCausal), dropout?.seed ?? 0, dropout?.threshold ?? 0],
          ...wordsOf(dropout?.gain ?? 1, 'float32'),
          ...[own.strides, other.strides, second.strides, maskStrides, parameters].flat(),
        ],
        groups,
        generate: (shader) => generate(shader, pieces),
      });
    };
  }

  return {
    flash_attention([query, key, value, mask], attrs, specs) {
      const outputs = specs.map(({ dtype, shape }) => blank(dtype, shape));
      const rows = blank('float32', [...specs[1].shape, 2]);
      launcher(query, key, mask, attrs)(generateForward, [query, key, value], [...outputs, rows], []);
      const context: Context = { rows, release: () => runtime.free(rows) };
      return { outputs, context };
    },

    flash_attention_backward([grad, query, key, value, mask, output, logsumexp], attrs, specs) {
      const context = attrs.context as Context | undefined;
      if (attrs.ofMask || !context) return undefined;
      const outputs = specs.map(({ dtype, shape }) => blank(dtype, shape));
      const pull = blank('float32', logsumexp.shape);
      reduce(runtime, { op: 'sum', prologue: PRODUCT }, [grad, output], pull);
      const launch = launcher(query, key, mask, attrs);
      for (const [i, result] of outputs.entries()) {
        const operands = i === 0 ? [query, key, value, grad] : [key, query, grad, value];
        const parameters = [...operands[3].strides, Number(i > 0), i < 2 ? value.shape[3] : 0];
        launch(generateBackward, [...operands, context.rows, pull], [result], parameters);
      }
      runtime.free(pull);
      return { outputs };
    },
  };
}
