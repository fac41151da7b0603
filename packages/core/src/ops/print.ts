/** What `console.log` and `toString` show. */
import { isDefaultDevice } from '../backend/registry.js';
import { EDGE_ITEMS, formatElements, formatTensor } from '../tensor/format.js';
import { temporaries, track } from '../tensor/scope.js';
import { Tensor } from '../tensor/tensor.js';
import { canReadSync, readSync } from './read.js';

/** A tensor with more elements than this is cut short. */
const THRESHOLD = 1000;

/** Reads only what is shown: a dim that is cut becomes two, its ends and the items at each. */
function elements(input: Tensor): string {
  const { storage, dtype, shape, strides, offset } = input;
  const cut = shape.map((size) => input.numel() > THRESHOLD && size > 2 * EDGE_ITEMS);
  const sizes = shape.flatMap((size, d) => (cut[d] ? [2, EDGE_ITEMS] : size));
  const steps = strides.flatMap((stride, d) => (cut[d] ? [(shape[d] - EDGE_ITEMS) * stride, stride] : stride));
  return temporaries(() =>
    formatElements(readSync('toString', track(new Tensor(storage, dtype, sizes, steps, offset))), shape, cut),
  );
}

/** The tensor as PyTorch prints it. One that is freed, or cannot be read synchronously, is described instead. */
export function printTensor(input: Tensor): string {
  const { shape, dtype, freed } = input;
  const empty = input.numel() === 0;
  const absent = freed ? '<freed>' : empty || canReadSync(input) ? undefined : '<await read() for the values>';
  const implied = !absent && (dtype === 'float32' || (!empty && (dtype === 'int64' || dtype === 'bool')));
  const notes: string[] = [];
  if (absent || !isDefaultDevice(input.storage.device)) notes.push(`device='${input.device}'`);
  if (absent || (empty && shape.length > 1)) notes.push(`size=(${shape.join(', ')}${shape.length === 1 ? ',' : ''})`);
  if (!implied) notes.push(`dtype=torch.${dtype}`);
  const name = freed ? undefined : input.gradFn?.name.replace(/_$/, '');
  if (name) notes.push(`grad_fn=<${name[0].toUpperCase()}${name.slice(1)}Backward0>`);
  else if (!freed && input.requiresGrad) notes.push('requires_grad=True');
  return formatTensor(absent ?? (empty ? '[]' : elements(input)), notes);
}
