/** Runs one sample, and holds the outputs and gradients to PyTorch's. */
import * as torch from '@sconce/core';
import { prepareCall } from './calls.js';

/**
 * A float may be off by a fraction of itself (more for 16 bits), a fraction of the tensor's largest element, and a
 * multiple of PyTorch's own rounding error on that tensor.
 */
const [OF_ELEMENT, HALF, OF_LARGEST, NOISES] = [1e-4, 1e-2, 1e-5, 4];

function decode({ dtype, data }) {
  const bytes = Uint8Array.from(Buffer.from(data, 'base64'));
  return new (dtype.includes('float') ? Float64Array : BigInt64Array)(bytes.buffer);
}

function makeInput({ dtype, shape, strides, offset, gradient, data }) {
  const storage = torch.tensor(decode({ dtype, data }), { dtype });
  return storage.asStrided(shape, strides, { storageOffset: offset }).detach().requiresGrad_(gradient);
}

function revive(value, inputs) {
  if (Array.isArray(value)) return value.map((item) => revive(item, inputs));
  if (typeof value !== 'object' || value === null) return value;
  if ('$input' in value) return inputs[value.$input];
  if ('$slice' in value) return torch.slice(...value.$slice.map((bound) => bound ?? undefined));
  if ('$distance' in value) return (a, b) => torch.nn.functional.pairwiseDistance(a, b, { p: value.$distance });
  if ('$number' in value) return Number(value.$number);
  if ('$bigint' in value) return BigInt(value.$bigint);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, revive(item, inputs)]));
}

function flatten(value) {
  if (value instanceof torch.Tensor) return [value];
  if (value === undefined) return [];
  return typeof value === 'object' ? Object.values(value).flatMap(flatten) : [torch.tensor(value)];
}

/** `gradients_of` in export.py. */
function seed({ shape, dtype }) {
  const length = shape.reduce((count, size) => count * size, 1);
  return torch.tensor(
    Array.from({ length }, (_, i) => (((i * 37) % 61) - 30.5) / 16),
    { shape, dtype },
  );
}

/** What is wrong with `actual`, if anything. */
async function findFault(what, actual, expected, arbitrary) {
  const [got, wanted] = [actual, expected].map(({ dtype, shape }) => `${dtype}[${shape}]`);
  if (got !== wanted) return `${what} is ${got}, expected ${wanted}`;
  if (arbitrary) return undefined;
  const isFloat = actual.isFloatingPoint();
  const { data } = await (isFloat ? actual.to(torch.promoteTypes(actual.dtype, 'float32')) : actual.long()).read();
  const values = decode(expected);
  const largest = isFloat && values.reduce((most, x) => (Number.isFinite(x) ? Math.max(most, Math.abs(x)) : most), 1);
  const bound = (x) =>
    (actual.elementSize() === 2 ? HALF : OF_ELEMENT) * Math.abs(x) + OF_LARGEST * largest + NOISES * expected.noise;
  const isClose = (x, y) => Object.is(x, y) || (isFloat && Number.isFinite(x) && Math.abs(x - y) <= bound(x));
  const at = values.findIndex((x, i) => !isClose(x, data[i]));
  return at < 0 ? undefined : `${what} at ${at} is ${data[at]}, expected ${values[at]}`;
}

async function check(name, sample) {
  const inputs = sample.inputs.map(makeInput);
  const outputs = flatten(prepareCall(name, revive(sample.required, inputs), revive(sample.optional, inputs))());
  if (sample.refused) {
    await Promise.all(outputs.map((output) => output.read()));
    return 'no error, where PyTorch throws';
  }
  if (outputs.length !== sample.outputs.length) return `${outputs.length} outputs, expected ${sample.outputs.length}`;
  for (const [i, output] of outputs.entries()) {
    const fault = await findFault(`output ${i}`, output, sample.outputs[i], sample.arbitrary);
    if (fault) return fault;
  }
  if (sample.gradients.length === 0) return undefined;
  const leaves = inputs.filter((input) => input.requiresGrad);
  const roots = outputs.filter((output) => output.requiresGrad);
  if (roots.length === 0) return 'no output requires a gradient';
  const gradients = torch.autograd.grad(roots, leaves, { gradOutputs: roots.map(seed), allowUnused: true });
  for (const [i, expected] of sample.gradients.entries()) {
    const fault = expected && (await findFault(`gradient ${i}`, gradients[i] ?? torch.zerosLike(leaves[i]), expected));
    if (fault) return fault;
  }
  return undefined;
}

/** The errors that say that an argument, a tensor in place of a number, a dtype or a synchronous read is not there at all. */
const LACKING =
  /unknown option|takes no options|dtype must be one of|got an instance of Tensor|does not support|cannot be read synchronously/;

/** Gives `[verdict, reason]`, where the verdict is `'pass'`, `'fail'` or `'lacks'`. */
export async function runSample(name, sample) {
  if (sample.lacks) return ['lacks', sample.lacks];
  try {
    const fault = await check(name, sample);
    return fault ? ['fail', fault] : ['pass'];
  } catch (error) {
    const isOurs = error instanceof torch.SconceError;
    if (isOurs && LACKING.test(error.message)) return ['lacks', error.message.split('. ')[0]];
    return isOurs && sample.refused ? ['pass'] : ['fail', `${error.name}: ${error.message}`];
  }
}
