/** Lays out elements as text, the way that PyTorch prints them. */
import { isFloating } from './dtype.js';
import type { HostTensor } from './host.js';
import type { Shape } from './layout.js';

const LINE_WIDTH = 80;
const DIGITS = 4;
const OPENING = 'tensor(';

/** How many items stay at each end of a dim that is cut short. */
export const EDGE_ITEMS = 3;

/** An exact tie whose last digit to be kept is even. JS rounds it away from zero, and Python keeps that digit. */
const EVEN_TIE = /^(\d+\.\d{3}[02468])50*(e.*)?$/;

function rounded(magnitude: number, method: 'toFixed' | 'toExponential'): string {
  const tie = EVEN_TIE.exec(magnitude[method](40));
  return (tie ? tie[1] + (tie[2] ?? '') : magnitude[method](DIGITS)).replace(/(e[+-])(\d)$/, '$10$2');
}

/** The text of each element, and the width of a column. Zeros and non-finite floats have no say in notation or width. */
function spell({ data, dtype }: HostTensor): { cells: string[]; width: number } {
  const widest = (texts: string[]) => texts.reduce((width, text) => Math.max(width, text.length), 1);
  if (!isFloating(dtype)) {
    const texts = Array.from(data as ArrayLike<number>, (x) => (dtype === 'bool' ? (x ? 'True' : 'False') : `${x}`));
    return { cells: texts, width: widest(texts) };
  }
  const values = Array.from(data as ArrayLike<number>);
  const ordinary = values.filter((x) => x !== 0 && Number.isFinite(x));
  const largest = ordinary.reduce((most, x) => Math.max(most, Math.abs(x)), 0);
  const smallest = ordinary.reduce((least, x) => Math.min(least, Math.abs(x)), Infinity);
  const scientific = largest > 1e8 || smallest < 1e-4 || largest / smallest > 1000;
  const whole = ordinary.every(Number.isInteger);
  const text = (x: number): string => {
    if (x < 0 || Object.is(x, -0)) return `-${text(-x)}`;
    if (!Number.isFinite(x)) return x > 0 ? 'inf' : 'nan';
    return scientific ? rounded(x, 'toExponential') : whole ? `${x}.` : rounded(x, 'toFixed');
  };
  return { cells: values.map(text), width: widest(ordinary.map(text)) };
}

/** The nested brackets of a tensor of `shape`. Along each `cut` dim, `shown` has only the items at the two ends. */
export function formatElements(shown: HostTensor, shape: Shape, cut: readonly boolean[]): string {
  const { cells, width } = spell(shown);
  let next = 0;
  const block = (dim: number): string => {
    if (dim === shape.length) return cells[next++].padStart(width);
    const inner = shape.length - 1 - dim;
    const items = Array.from({ length: cut[dim] ? 2 * EDGE_ITEMS : shape[dim] }, () => block(dim + 1));
    if (cut[dim]) items.splice(EDGE_ITEMS, 0, inner === 0 ? ' ...' : '...');
    const margin = OPENING.length + dim;
    const perLine = inner > 0 ? 1 : Math.max(1, Math.floor((LINE_WIDTH - margin) / (width + 2)));
    const lineBreak = `,${'\n'.repeat(inner || 1)}${' '.repeat(margin + 1)}`;
    return `[${items.map((item, i) => (i === 0 ? '' : i % perLine === 0 ? lineBreak : ', ') + item).join('')}]`;
  };
  return block(0);
}

/** `tensor(body, note, ...)`, where a note moves to a new line if it does not fit. */
export function formatTensor(body: string, notes: readonly string[]): string {
  let text = OPENING + body;
  // PyTorch counts the last line of the elements as two columns longer than it is.
  let slack = 2;
  for (const note of notes) {
    const column = text.length - text.lastIndexOf('\n') - 1 + slack;
    const fits = column + note.length + 2 <= LINE_WIDTH;
    text += fits ? `, ${note}` : `,\n${' '.repeat(OPENING.length)}${note}`;
    if (!fits) slack = 0;
  }
  return `${text})`;
}
