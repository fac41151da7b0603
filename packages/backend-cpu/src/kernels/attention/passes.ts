/** The generators of attention's forward and backward kernels. */
import { local } from '../../assembler/function.js';
import { i32 } from '../../assembler/instructions.js';
import type { Params } from '../../codegen/kernel.js';
import { forRange, forVectors } from '../../codegen/loops.js';
import { expNonPositive, log } from '../../codegen/math.js';
import { Stream } from '../../codegen/stream.js';
import { LANES, Vec } from '../../codegen/vec.js';
import { BLOCK, Frame, Operand, type Queries, type Variant } from './frame.js';

/** What is taken from scores before `exp`: their peak, or 0 while they are all -inf. */
const shiftFor = (peak: Vec) => peak.eq(-Infinity).select(0, peak);

/** A block's part of operands that have one number for each query. */
const perQuery = ({ dtype }: Variant, { sample, head, first }: Queries, ...operands: Operand[]) =>
  operands.map((operand) => new Stream(dtype, operand.rows(sample, head, first).address));

/** A task is a block of queries. Softmax is kept up to date as blocks of keys arrive, by scaling down what came before. */
export function generateForward(params: Params, variant: Variant): void {
  const frame = new Frame(params, variant);
  const [result, logsumexp, remainders] = [0, 1, 2].map(() => new Operand(params));
  const pairs = params.int();
  const [width, valueWidth] = frame.widths;
  const [rows, queries, sums, weights] = [frame.wide(), frame.narrow(), frame.narrow(), frame.narrow(BLOCK)];
  const [peaks, totals, shrinks] = [0, 1, 2].map(() => frame.narrow(1).row(0));
  const constant = (value: number) => Vec.constant(variant.dtype, value);

  forRange(params.begin, params.end, 1, (task) => {
    const block = frame.queries(local(i32.remU(task, pairs)), local(i32.mul(i32.divU(task, pairs), BLOCK)));
    const { sample, head, first, count } = block;
    rows.read(frame.query.rows(sample, head, first), count, width);
    queries.transposeOf(rows, count, width);
    sums.clear(valueWidth, count);
    forRange(0, count, LANES, (j) => {
      peaks.store(j, constant(-Infinity));
      totals.store(j, constant(0));
    });

    frame.forKeys(block, (firstKey, keys) => {
      weights.product(frame.keys, queries, [keys, count, width]);
      frame.forGroups(block, firstKey, ({ column, score, drop }) => {
        const before = peaks.load(column);
        const [peak, total] = [before.variable(), constant(0).variable()];
        forRange(0, keys, 1, (key) => {
          const scores = score(weights.row(key).load(column), key);
          weights.row(key).store(column, scores);
          peak.set(peak.atLeast(scores));
        });
        const shift = shiftFor(peak);
        forRange(0, keys, 1, (key) => {
          const terms = expNonPositive(weights.row(key).load(column).sub(shift));
          total.set(total.add(terms));
          weights.row(key).store(column, drop(terms, key));
        });
        const shrink = expNonPositive(before.sub(shift));
        shrinks.store(column, shrink);
        totals.store(column, totals.load(column).madd(shrink, total));
        peaks.store(column, peak);
      });
      sums.product(frame.values, weights, [valueWidth, count, keys], {
        turned: true,
        keep: (old, j) => old.mul(shrinks.load(j)),
      });
    });

    const [logs, lost] = perQuery(variant, block, logsumexp, remainders);
    forVectors(count, (j, lanes) => {
      const found = totals.load(j);
      const total = found.eq(0).select(1, found);
      const [shift, logTotal] = [shiftFor(peaks.load(j)), log(total)];
      const rounded = shift.add(logTotal);
      logs.store(j, rounded, lanes);
      lost.store(j, shift.sub(rounded).add(logTotal), lanes);
      totals.store(j, total);
    });
    rows.transposeOf(sums, valueWidth, count, (values, j) => values.div(totals.load(j)));
    rows.write(result.rows(sample, head, first), count, valueWidth);
  });
}

/**
 * A task is every `parts`-th block of one head's queries. It computes their weights again from the logsumexp, and adds to
 * gradients of the keys and values that are its own.
 */
export function generateBackward(params: Params, variant: Variant): void {
  const frame = new Frame(params, variant);
  const [grad, logsumexp, remainders, dots] = [0, 1, 2, 3].map(() => new Operand(params));
  const [ofQuery, ofKey, ofValue] = [0, 1, 2].map(() => new Operand(params));
  const parts = params.int();
  const [width, valueWidth] = frame.widths;
  const [queryRows, gradRows, rows] = [frame.wide(), frame.wide(), frame.wide()];
  const [queries, grads, sums] = [frame.narrow(), frame.narrow(), frame.narrow()];
  const [weights, slopes] = [frame.narrow(BLOCK), frame.narrow(BLOCK)];

  forRange(params.begin, params.end, 1, (task) => {
    const [pair, part] = [local(i32.divU(task, parts)), local(i32.remU(task, parts))];
    forRange(i32.mul(part, BLOCK), frame.length, i32.mul(parts, BLOCK), (first) => {
      const block = frame.queries(pair, first);
      const { sample, head, count } = block;
      queryRows.read(frame.query.rows(sample, head, first), count, width);
      queries.transposeOf(queryRows, count, width);
      gradRows.read(grad.rows(sample, head, first), count, valueWidth);
      grads.transposeOf(gradRows, count, valueWidth);
      sums.clear(width, count);
      const saved = perQuery(variant, block, logsumexp, remainders, dots);

      frame.forKeys(block, (firstKey, keys) => {
        weights.product(frame.keys, queries, [keys, count, width]);
        slopes.product(frame.values, grads, [keys, count, valueWidth]);
        frame.forGroups(block, firstKey, ({ column, score, drop }) => {
          const [shift, lost, dot] = saved.map((stream) => stream.load(column));
          forRange(0, keys, 1, (key) => {
            const [weightRow, slopeRow] = [weights.row(key), slopes.row(key)];
            const share = expNonPositive(score(weightRow.load(column), key).sub(shift).sub(lost));
            const kept = drop(share, key);
            weightRow.store(column, kept);
            slopeRow.store(column, kept.mul(slopeRow.load(column)).sub(share.mul(dot)).mul(frame.scale));
          });
        });
        sums.product(frame.keys, slopes, [width, count, keys], { turned: true, keep: (old) => old });
        rows.product(slopes, queryRows, [keys, width, count]);
        rows.write(ofKey.rows(pair, part, firstKey), keys, width, true);
        rows.product(weights, gradRows, [keys, valueWidth, count]);
        rows.write(ofValue.rows(pair, part, firstKey), keys, valueWidth, true);
      });

      rows.transposeOf(sums, width, count);
      rows.write(ofQuery.rows(sample, head, first), count, width);
    });
  });
}
