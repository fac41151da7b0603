/** Sums of products over labelled dims. Operands are contracted in pairs from the left, each pair as one batched matmul. */
import { checkInteger, describe, gatherArguments, type InOrder } from '../arguments.js';
import { ArgumentError, ShapeError } from '../errors.js';
import type { DType } from '../tensor/dtype.js';
import { checkDims, formatShape, numel } from '../tensor/layout.js';
import { temporaries } from '../tensor/scope.js';
import { checkSameDevice, checkTensor, type Tensor } from '../tensor/tensor.js';
import { withoutAutocast } from './autocast.js';

/** A letter, or for a dim under the ellipsis its place from the right, as a negative number. */
type Label = string | number;

/** A tensor with one distinct label for each dim. */
interface Term {
  readonly tensor: Tensor;
  readonly labels: readonly Label[];
}

const SUBSCRIPTS = /^([a-zA-Z]*)(\.\.\.)?([a-zA-Z]*)$/;

const ellipsis = (count: number): Label[] => Array.from({ length: count }, (_, i) => i - count);

function parse(caller: string, subscripts: string, covered: (letters: number) => number): Label[] {
  const [, before, dots, after] = SUBSCRIPTS.exec(subscripts) ?? [];
  if (before === undefined) {
    throw new ArgumentError(`${caller}: subscripts must be letters and at most one '...', got ${describe(subscripts)}`);
  }
  return [...before, ...ellipsis(dots ? Math.max(0, covered(before.length + after.length)) : 0), ...after];
}

function measure(caller: string, operands: readonly Tensor[], labels: readonly Label[][]): Map<Label, number> {
  const sizes = new Map<Label, number>();
  for (const [i, { shape }] of operands.entries()) {
    for (const [d, label] of labels[i].entries()) {
      const known = sizes.get(label) ?? 1;
      const repeated = shape[labels[i].indexOf(label)];
      if (repeated !== shape[d] || (known !== 1 && shape[d] !== 1 && known !== shape[d])) {
        throw new ShapeError(
          `${caller}: dim ${d} of operand ${i}, of shape ${formatShape(shape)}, must have size ${repeated === shape[d] ? known : repeated}`,
        );
      }
      sizes.set(label, known === 1 ? shape[d] : known);
    }
  }
  return sizes;
}

/** Drops the dims that broadcast, and takes the diagonal of those that repeat a label. */
function simplify(operand: Tensor, given: readonly Label[], sizes: Map<Label, number>): Term {
  const stretched = [...given.keys()].filter((d) => operand.shape[d] !== sizes.get(given[d]));
  let tensor = stretched.length > 0 ? operand.squeeze(stretched) : operand;
  let labels = given.filter((_, d) => !stretched.includes(d));
  for (;;) {
    const again = labels.findIndex((label, d) => labels.indexOf(label) < d);
    if (again < 0) return { tensor, labels };
    const first = labels.indexOf(labels[again]);
    tensor = tensor.diagonal(0, first, again);
    labels = [...labels.filter((_, d) => d !== first && d !== again), labels[again]];
  }
}

function sumAway(term: Term, needed: (label: Label) => boolean, dtype?: DType): Term {
  const dims = [...term.labels.keys()].filter((d) => !needed(term.labels[d]));
  if (dims.length === 0) return term;
  return { tensor: term.tensor.sum(dims, { dtype }), labels: term.labels.filter(needed) };
}

const arrange = ({ tensor, labels }: Term, order: readonly Label[]) =>
  tensor.permute(order.map((label) => labels.indexOf(label)));

function multiply(left: Term, right: Term, needed: (label: Label) => boolean, sizes: Map<Label, number>): Term {
  const a = sumAway(left, (label) => needed(label) || right.labels.includes(label), left.tensor.dtype);
  const b = sumAway(right, (label) => needed(label) || left.labels.includes(label), right.tensor.dtype);
  const shared = a.labels.filter((label) => b.labels.includes(label));
  const [batch, summed] = [shared.filter(needed), shared.filter((label) => !needed(label))];
  const [rows, columns] = [a, b].map(({ labels }) => labels.filter((label) => !shared.includes(label)));
  const shapeOf = (labels: readonly Label[]) => labels.map((label) => sizes.get(label) as number);
  const matrices = (term: Term, ...groups: Label[][]) =>
    arrange(term, groups.flat()).reshape(groups.map((group) => numel(shapeOf(group))));
  const lead = batch.length > 0 ? [batch] : [];
  const [x, y] = [matrices(a, ...lead, rows, summed), matrices(b, ...lead, summed, columns)];
  const product = numel(shapeOf(summed)) === 1 ? x.mul(y) : x.matmul(y);
  const labels = [...batch, ...rows, ...columns];
  return { tensor: product.view(shapeOf(labels)), labels };
}

function contract(caller: string, operands: readonly Tensor[], labels: readonly Label[][], output: Label[]): Tensor {
  const sizes = measure(caller, operands, labels);
  return temporaries(() => {
    const terms = operands.map((operand, i) => simplify(operand, labels[i], sizes));
    const neededAfter = (i: number) => (label: Label) =>
      output.includes(label) || terms.some((term, j) => j > i && term.labels.includes(label));
    const total = terms.reduce((left, right, i) => multiply(left, right, neededAfter(i), sizes));
    return arrange(sumAway(total, neededAfter(terms.length)), output);
  });
}

/**
 * The sum of products that `equation` spells, as in `einsum('bij,bjk->bik', a, b)`. The operands can also come as one
 * array. `...` stands for the other dims, and sizes of 1 broadcast. Without `->`, the result has the dims of `...` and
 * then, in alphabetical order, the letters that appear once.
 */
export function einsum(equation: string, ...operands: Tensor[] | [operands: readonly Tensor[]]): Tensor {
  const caller = 'einsum';
  if (typeof equation !== 'string') {
    throw new ArgumentError(`einsum: the equation must be a string, got ${describe(equation)}`);
  }
  const tensors = operands.flat().map((operand, i) => checkTensor(caller, `operand ${i}`, operand));
  const [left, right, ...more] = equation.replaceAll(' ', '').split('->');
  const subscripts = left.split(',');
  if (more.length > 0 || subscripts.length !== tensors.length) {
    throw new ArgumentError(`einsum: ${describe(equation)} is not an equation for ${tensors.length} operands`);
  }
  const labels = tensors.map((tensor, i) => {
    checkSameDevice(caller, tensors[0], tensor);
    const found = parse(caller, subscripts[i], (letters) => tensor.ndim - letters);
    if (found.length === tensor.ndim) return found;
    throw new ShapeError(`einsum: '${subscripts[i]}' does not fit operand ${i}, of shape ${formatShape(tensor.shape)}`);
  });
  const all = labels.flat();
  const covered = new Set(all.filter((label) => typeof label === 'number')).size;
  const isLone = (label: Label) => typeof label === 'string' && all.indexOf(label) === all.lastIndexOf(label);
  const output = parse(caller, right ?? `...${all.filter(isLone).sort().join('')}`, () => covered);
  const odd = output.find((label, d) => !all.includes(label) || output.indexOf(label) < d);
  if (odd !== undefined) {
    throw new ArgumentError(`einsum: the output's '${odd}' must appear once there, and also in an operand`);
  }
  return contract(caller, tensors, labels, output);
}

type Paired = number | readonly [readonly number[], readonly number[]];

/**
 * Sums the products over paired dims, and keeps the other dims of `a` and then those of `b`. A number, by default 2,
 * pairs that many last dims of `a` with the first of `b`. Two lists name the dims of each.
 */
export function tensordot(a: Tensor, b: Tensor, ...args: InOrder<[dims: Paired], { dims?: Paired }>): Tensor {
  const caller = 'tensordot';
  checkSameDevice(caller, checkTensor(caller, 'a', a), checkTensor(caller, 'b', b));
  const { dims = 2 } = gatherArguments<{ dims: Paired }>(caller, args, ['dims']);
  if (!Array.isArray(dims) && checkInteger(caller, 'dims', dims, 0) > Math.min(a.ndim, b.ndim)) {
    throw new ShapeError(`tensordot: cannot pair ${dims} dims of ${formatShape(a.shape)} and ${formatShape(b.shape)}`);
  }
  const lists = typeof dims === 'number' ? [ellipsis(dims) as number[], [...Array(dims).keys()]] : dims;
  const [ofA, ofB] = [a, b].map((operand, i) => checkDims(caller, lists[i], operand.ndim));
  if (ofA.length !== ofB.length) {
    throw new ArgumentError(
      `tensordot: both lists of dims must have one length, got ${describe(ofA)} and ${describe(ofB)}`,
    );
  }
  const labels = [[...a.shape.keys()], b.shape.map((_, d) => ofA[ofB.indexOf(d)] ?? a.ndim + d)];
  const output = labels.flat().filter((label) => !ofA.includes(label));
  const run = () => contract(caller, [a, b], labels, output);
  // PyTorch computes a lone element as a dot product, which autocast does not list.
  const isLone = [ofA, ofB].every((paired, i) => [a, b][i].shape.every((size, d) => size === 1 || paired.includes(d)));
  return isLone ? withoutAutocast(run) : run();
}
