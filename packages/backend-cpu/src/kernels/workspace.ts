/** The temporaries of a fused kernel that computes in float32 or float64 only. */
import { computeType, isHalf, type Spec } from '@sconce/core/backend';
import { blank, type CpuView, type Runtime } from '../runtime.js';
import { copy } from './map.js';

export class Workspace {
  readonly runtime: Runtime;
  private readonly owned: CpuView[] = [];

  private constructor(runtime: Runtime) {
    this.runtime = runtime;
  }

  /** Has `compute` fill contiguous outputs, which are float32 in place of a 16-bit float, and frees the temporaries. */
  static run(
    runtime: Runtime,
    specs: readonly Spec[],
    compute: (space: Workspace, outputs: CpuView[]) => void,
  ): { outputs: CpuView[] } {
    const space = new Workspace(runtime);
    const outputs = specs.map(({ dtype, shape }) => blank(dtype, shape));
    try {
      const wide = outputs.map((output) => (isHalf(output.dtype) ? space.own(blank('float32', output.shape)) : output));
      compute(space, wide);
      for (const [i, output] of outputs.entries()) if (wide[i] !== output) copy(runtime, wide[i], output);
      return { outputs };
    } finally {
      runtime.free(...space.owned);
    }
  }

  /** Frees `view` when the kernel ends. */
  own(view: CpuView): CpuView {
    this.owned.push(view);
    return view;
  }

  /** A contiguous copy in the compute type. */
  copied(view: CpuView): CpuView {
    const result = this.own(blank(computeType(view.dtype), view.shape));
    copy(this.runtime, view, result);
    return result;
  }

  /** `view`, or a float32 copy of a 16-bit one. */
  widened(view: CpuView): CpuView {
    return isHalf(view.dtype) ? this.copied(view) : view;
  }
}
