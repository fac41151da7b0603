/** Symbolic derivatives of expressions. They give pointwise ops gradients of every order. */
import { type Expr, linearize, type Operator } from './expr.js';

/** What a change `d` in argument `i` does to `node`. An operator with no rule is constant almost everywhere. */
type Rule = (d: Expr, i: number, node: Expr, a: Expr, b: Expr) => Expr;

const extremum: Rule = (d, i, node, a, b) => a.eq(b).select(d.mul(0.5), node.eq(i === 0 ? b : a).select(0, d));

const RULES: Partial<Record<Operator, Rule>> = {
  cast: (d, _i, node) => d.cast(node.type),
  neg: (d) => d.neg(),
  abs: (d, _i, _node, a) => d.mul(sign(a)),
  sqrt: (d, _i, node) => d.div(node.mul(2)),
  exp: (d, _i, node) => d.mul(node),
  expm1: (d, _i, node) => d.mul(node.add(1)),
  log: (d, _i, _node, a) => d.div(a),
  log1p: (d, _i, _node, a) => d.div(a.add(1)),
  tanh: (d, _i, node) => d.mul(node.like(1).sub(node.mul(node))),
  erf: (d, _i, _node, a) =>
    d.mul(
      a
        .mul(a)
        .neg()
        .exp()
        .mul(2 / Math.sqrt(Math.PI)),
    ),
  sin: (d, _i, _node, a) => d.mul(a.apply('cos')),
  cos: (d, _i, _node, a) => d.mul(a.apply('sin').neg()),
  add: (d) => d,
  sub: (d, i) => (i === 0 ? d : d.neg()),
  mul: (d, i, _node, a, b) => d.mul(i === 0 ? b : a),
  div: (d, i, node, _a, b) => (i === 0 ? d.div(b) : d.neg().mul(node.div(b))),
  rem: (d, i, _node, a, b) => (i === 0 ? d : d.neg().mul(a.div(b).apply('trunc'))),
  pow: (d, i, node, a, b) =>
    i === 0
      ? b.eq(0).select(0, d.mul(b.mul(a.with('pow', b.sub(1)))))
      : d.mul(a.eq(0).and(b.ge(0)).select(0, node.mul(a.log()))),
  min: extremum,
  max: extremum,
};

/** -1, 0 or 1, and 0 for NaN. */
export function sign(x: Expr): Expr {
  return x.gt(0).select(1, x.lt(0).select(-1, x.like(0)));
}

/**
 * `seed` times the derivative of `result` with respect to `operand`.
 *
 * It works forwards from the operand, so a NaN in the branch that a `select` does not take stays out of the answer.
 */
export function differentiate(result: Expr, operand: Expr, seed: Expr): Expr {
  const changes = new Map([[operand, seed]]);
  for (const node of linearize([result])) {
    if (node === operand || !node.isFloat) continue;
    const [a, b] = node.args;
    const given = node.args.map((arg) => changes.get(arg));
    const rule = RULES[node.op];
    if (node.op === 'select' && (given[1] || given[2])) changes.set(node, a.select(given[1] ?? 0, given[2] ?? 0));
    else if (rule && given.some(Boolean)) {
      const parts = given.flatMap((d, i) => (d ? [rule(d, i, node, a, b)] : []));
      changes.set(node, parts.length === 1 ? parts[0] : parts[0].add(parts[1]));
    }
  }
  return changes.get(result) ?? seed.like(0);
}
