// Finds how a backend runs each op, by making the conformance cases' calls in every dtype and watching what reaches it.
import * as torch from '@sconce/core';
import { DTYPES, isFloating } from '@sconce/core/backend';
import { drawInputs, expand, isLarge } from '../../packages/testkit/dist/case/case.js';
import { mapLeaves, perform, Ref, resolve, serialize } from '../../packages/testkit/dist/case/program.js';
import { place } from '../../packages/testkit/dist/checks/layouts.js';
import { TABLES } from '../../packages/testkit/dist/tables/index.js';

const PRIMITIVES = ['map', 'reduce', 'matmul', 'gather', 'scatter', 'scan', 'sort'];
const ROWS_PER_OP = 6;
const UNSUPPORTED = { status: '-', kernels: [] };

const isFunction = (owner, name) => typeof Object.getOwnPropertyDescriptor(owner, name)?.value === 'function';

/** The name under which a call is listed, if it is a function of tensors. A function and its method are one op. */
function opName({ kind, target: { slot, path } }) {
  const name = path.at(-1);
  if (kind !== 'call' || /^(backward|item|tolist|requiresGrad_)$/.test(name)) return undefined;
  if (slot > 0) return isFunction(torch.Tensor.prototype, name) && name;
  if (path.length === 1) return !/Grad|scope|autocast|Seed|Mode|keep/.test(name) && name;
  return path[1] === 'functional' && `F.${name}`;
}

/** For each op, its simplest rows, each with the position of the call. */
export function listOps() {
  const found = new Map();
  const isPlain = (row) =>
    !row.throws && !row.module && !isLarge(row) && !row.inputs.some(({ shape }) => shape.includes(0));
  // An input of a fixed float dtype would promote the others.
  const weight = ({ inputs, program }) =>
    1e6 * inputs.filter(({ dtype }) => dtype && isFloating(dtype)).length + serialize(program).length;
  const rows = Object.values(TABLES).flat().filter(isPlain);
  for (const row of rows.sort((a, b) => weight(a) - weight(b))) {
    for (const [position, call] of row.program.calls.entries()) {
      const name = opName(call);
      if (name) found.set(name, [...(found.get(name) ?? []), { row, position }].slice(0, ROWS_PER_OP));
    }
  }
  // An in-place form runs as the plain one does.
  return new Map([...found].filter(([name]) => !found.has(name.replace(/_$/, '')) || !name.endsWith('_')));
}

/** An input that was written for floats, with values that every dtype holds. */
function fitted(input) {
  if (isFloating(input.dtype)) return input;
  return { ...input, draw: (...args) => Math.abs(Math.trunc(Number(input.draw(...args)) % 100)) || 0 };
}

/** The row with `dtype` for the inputs that take the case's, or else for the first, or else as an option. */
function inDType({ row, position }, dtype) {
  const { inputs, program } = row;
  if (inputs.some((input) => !input.dtype)) return row;
  if (inputs.length > 0) return { ...row, inputs: inputs.with(0, { ...inputs[0], dtype }) };
  const call = program.calls[position];
  if (call.target.slot > 0) return row;
  const hasOptions = call.args.at(-1)?.constructor === Object;
  const args = hasOptions ? call.args.with(-1, { ...call.args.at(-1), dtype }) : [...call.args, { dtype }];
  return { ...row, program: { ...program, calls: program.calls.with(position, { ...call, args }) } };
}

/**
 * Gives for each op its status in each of `DTYPES`, and the kernels that it reached. `innerCalls` is a running count, for
 * a backend whose `map` can be several kernels.
 */
export async function probe(backend, ops, innerCalls = () => 0) {
  await backend.start?.();
  let [steps, kernels] = [0, []];
  const counted = PRIMITIVES.map((name) => [
    name,
    (step) => {
      const before = innerCalls();
      backend[name](step);
      steps += name === 'map' ? Math.max(innerCalls() - before, 1) : 1;
    },
  ]);
  const noted = Object.entries(backend.kernels).map(([name, kernel]) => [
    name,
    (...args) => {
      const result = kernel(...args);
      if (result) kernels.push(name);
      return result;
    },
  ]);
  await torch.use({ ...backend, start: undefined, ...Object.fromEntries(counted), kernels: Object.fromEntries(noted) });

  async function attempt(sample, dtype) {
    try {
      const [given] = expand([{ ...inDType(sample, dtype), dtypes: [dtype], variants: [] }]);
      const elements = drawInputs({
        ...given,
        inputs: given.inputs.map((input, i) => (sample.row.inputs[i].dtype === input.dtype ? input : fitted(input))),
      });
      const slots = [
        torch,
        ...given.inputs.map((input, i) => place(elements[i], input.dtype, input.shape, 'contiguous').view),
      ];
      for (const call of given.program.calls.slice(0, sample.position + 1)) {
        [steps, kernels] = [0, []];
        slots.push(await perform(call, slots, (value) => value));
      }
      const { target, args } = given.program.calls[sample.position];
      const operands = [];
      mapLeaves([new Ref(target.slot), args], (leaf) => leaf instanceof Ref && operands.push(resolve(leaf, slots)));
      const dtypes = operands.flatMap((operand) => (operand instanceof torch.Tensor ? operand.dtype : []));
      // The row may have cast its inputs first.
      const promoted = target.path[1] === 'functional' && dtypes.some((other) => isFloating(other) && other !== dtype);
      if (promoted || (dtypes.length > 0 && !dtypes.includes(dtype))) return UNSUPPORTED;
      return { status: kernels.length > 0 || steps === 1 ? 'K' : steps === 0 ? 'V' : 'D', kernels };
    } catch (error) {
      if (error instanceof torch.SconceError) return UNSUPPORTED;
      throw error;
    }
  }

  const results = new Map();
  for (const [name, all] of ops) {
    // A functional does nothing in evaluation mode, which says little about it.
    const samples = [];
    for (const sample of all)
      if (!name.startsWith('F.') || (await attempt(sample, 'float32')).status !== 'V') samples.push(sample);
    const main = samples.length > 0 && (await attempt(samples[0], 'float32')).kernels.at(-1);
    const result = { statuses: '', kernels: new Set() };
    for (const dtype of DTYPES) {
      let found = UNSUPPORTED;
      for (const sample of samples)
        if (found.status === '-' && backend.dtypes.includes(dtype)) found = await attempt(sample, dtype);
      // A decomposition can reach the kernel of some lesser op, such as padding.
      result.statuses += found.kernels.length > 0 && main && !found.kernels.includes(main) ? 'D' : found.status;
      for (const kernel of found.kernels) result.kernels.add(kernel);
    }
    results.set(name, result);
    await backend.synchronize?.();
  }
  return results;
}
