/** The form that this backend's fused kernels are written in. */
import { type FusedName, type Kernel, type KernelResult, type Spec, sameShape } from '@sconce/core/backend';
import type { Aten } from '../aten.js';
import type { TorchBuffer, TorchView } from '../buffer.js';
import type { Argument } from '../encoder.js';

/** Kernels that also take the device. Their temporaries are freed when they return. */
export type AtenKernels = {
  readonly [Name in FusedName]?: (
    aten: Aten,
    ...args: Parameters<Kernel<TorchBuffer, Name>>
  ) => KernelResult<TorchBuffer> | undefined;
};

/** Calls an operator that writes to outputs, with new ones for `specs`. */
export function into(
  aten: Aten,
  name: string,
  args: readonly Argument[],
  specs: readonly Spec[],
): { outputs: TorchView[] } {
  const outputs = specs.map(({ dtype, shape }) => aten.blank(dtype, shape));
  aten.call(name, args, outputs);
  return { outputs };
}

/** Whether the views that are given have one shape and dtype. Some ATen kernels rely on that without checking. */
export function areAlike(views: readonly (TorchView | undefined)[]): boolean {
  const [first] = views as TorchView[];
  return views.every((view) => !view || (view.dtype === first.dtype && sameShape(view.shape, first.shape)));
}
