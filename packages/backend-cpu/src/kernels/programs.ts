/** What kernels need to know about IR programs, and a way to make their own. */
import { buildProgram, computeType, type DType, type Program, type ScalarValue } from '@sconce/core/backend';

/** A program with the values of its scalars. */
export interface Stage {
  readonly program: Program;
  readonly scalars: readonly ScalarValue[];
}

const HEAVY: Partial<Record<string, number>> = {
  div: 3,
  sqrt: 4,
  exp: 20,
  expm1: 20,
  log: 30,
  log1p: 40,
  tanh: 30,
  erf: 45,
  sin: 30,
  cos: 30,
  pow: 600,
  rem: 300,
};
const costs = new WeakMap<Program, number>();

/** Roughly how many nanoseconds `program` takes for one element. */
export function costOf(program: Program): number {
  let cost = costs.get(program);
  if (cost === undefined) {
    cost = 0.025 * program.instructions.reduce((sum, { op }) => sum + (HEAVY[op] ?? 1), 2);
    costs.set(program, cost);
  }
  return cost;
}

const ids = new WeakMap<Program, number>();
let lastId = 0;

/** A number that stands for `program` in a kernel's key. */
export function programId(program: Program | undefined): number {
  if (program && !ids.has(program)) ids.set(program, ++lastId);
  return program ? (ids.get(program) as number) : 0;
}

/** Makes a program for each dtype that it is asked for, once. Inputs and the one output all have that dtype. */
export function programFamily(
  name: string,
  inputs: number,
  body: Parameters<typeof buildProgram>[2],
  scalars = 0,
): (dtype: DType) => Program {
  const programs: Partial<Record<DType, Program>> = {};
  return (dtype) => {
    programs[dtype] ??= buildProgram(
      name,
      { inputs: Array(inputs).fill(dtype), scalars: Array(scalars).fill(computeType(dtype)), outputs: [dtype] },
      body,
    );
    return programs[dtype];
  };
}
