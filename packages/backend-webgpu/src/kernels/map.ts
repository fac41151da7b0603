/** The `map` primitive. */
import {
  buildProgram,
  coalesce,
  copyProgram,
  type DType,
  Expr,
  numel,
  type Program,
  type ScalarValue,
  type Shape,
} from '@sconce/core/backend';
import type { GpuView } from '../runtime/memory.js';
import { blank, type Runtime } from '../runtime/runtime.js';
import { innerStride, nestFunctions } from '../wgsl/nest.js';
import { render, scalarWords } from '../wgsl/render.js';
import { entry, type Shader } from '../wgsl/shader.js';

/** Threads in the workgroups of kernels whose threads work alone. */
export const THREADS = 64;

/** From this size on, operands that are one run each get a shader of their own, with no index arithmetic. */
const LEAST_FLAT = 256;

const isCalledByUsers = ({ call, name }: Program) => call !== undefined && !name.includes('_backward');

/** Each thread takes `share` elements, a workgroup apart, so that neighbouring threads touch neighbouring memory. */
function generate(shader: Shader, program: Program, flat: boolean): string {
  const names = shader.name('total', 'share');
  const position = (k: number) => (flat ? `i * stride${k}` : `at[${k}]`);
  // Keeping subnormals would slow gradients and optimizer steps several times.
  const exact = isCalledByUsers(program);
  const { setUp, code, results } = render(shader, program, (k) => `load${k}(${position(k)})`, 'i', exact);
  const { nest } = shader;
  const first = program.inputs.length;
  return (
    nestFunctions(shader.dtypes.length) +
    entry(
      THREADS,
      `${names}
    ${setUp}
    ${flat ? shader.dtypes.map((_, k) => `let stride${k} = ${innerStride(nest, k)};`).join(' ') : ''}
    let end = min(total, (group + 1u) * share * ${THREADS}u);
    for (var i = group * share * ${THREADS}u + lane; i < end; i += ${THREADS}u) {
      ${flat ? '' : `let at = positions(${nest}, i);`}
      ${code}
      ${results.map((result, k) => `store${first + k}(${position(first + k)}, ${result});`).join('\n')}
    }`,
    )
  );
}

export function map(
  runtime: Runtime,
  program: Program,
  inputs: readonly GpuView[],
  scalars: readonly ScalarValue[],
  outputs: readonly GpuView[],
): void {
  const { shape } = outputs[0];
  const total = numel(shape);
  const nest = coalesce(
    shape,
    inputs.concat(outputs).map((operand) => operand.strides),
  );
  const flat = nest.sizes.length === 1 && total >= LEAST_FLAT;
  // Starting a thread has a cost, but a GPU needs far more of them than a CPU to be busy.
  const share = runtime.isSoftware ? Math.min(Math.ceil(total / 4 / THREADS), 64) : total >= 2 ** 20 ? 4 : 1;
  runtime.launch({
    op: program.name,
    family: program,
    variant: Number(flat),
    inputs,
    outputs,
    overwrites: true,
    maybeInPlace: !flat && inputs[0]?.dtype === outputs[0].dtype && isCalledByUsers(program),
    parameters: [total, share, ...scalarWords(program, scalars)],
    nests: [nest],
    groups: Math.ceil(total / share / THREADS),
    generate: (shader) => generate(shader, program, flat),
  });
}

const zeroPrograms: Partial<Record<DType, Program>> = {};

/** A contiguous view of new zeros. */
export function zeros(runtime: Runtime, dtype: DType, shape: Shape): GpuView {
  const result = blank(dtype, shape);
  zeroPrograms[dtype] ??= buildProgram('zero', { inputs: [], scalars: [], outputs: [dtype] }, () => [
    new Expr('constant', 'int32'),
  ]);
  map(runtime, zeroPrograms[dtype], [], [], [result]);
  return result;
}

/** A contiguous view of a new copy. */
export function copied(runtime: Runtime, view: GpuView): GpuView {
  const { dtype, shape } = view;
  const result = blank(dtype, shape);
  map(runtime, copyProgram(dtype), [view], [], [result]);
  return result;
}
