/**
 * Attention in tiles, with no matrix of scores.
 *
 * Each result has the form `result[own] = sum of weight[own][other] * x[other]`. The own rows are the queries for the
 * output and the query's gradient, and the keys for the other two gradients. A workgroup has 32 own rows and goes through
 * the other rows 32 at a time: it multiplies two tiles for the scores, turns them into weights, and multiplies those by a
 * tile of x. A thread has 4 by 4 scores, as a matrix with a vector for each own row. Its rows are 8 apart.
 *
 * The operands are the own and other rows of the scores, the other rows of the second product, and the mask. The backward
 * shader then has the own rows of the second product, and for each query its greatest score, the reciprocal of
 * its total weight, and `grad . output`.
 */
import { buildProgram, dropoutRowKey, keepsWeight } from '@sconce/core/backend';
import { render } from '../wgsl/render.js';
import { entry, repeat, type Shader } from '../wgsl/shader.js';

/** The rows and columns of a tile. */
export const TILE = 32;
/** A row of a tile in vectors, with a spare one so that rows start in different banks. */
const PITCH = TILE / 4 + 1;

const LOWEST = '-0x1.fffffep127f';

function functions(shader: Shader): string {
  const signature = { inputs: ['int32', 'int32', 'int32', 'int32'], scalars: [], outputs: ['bool'] } as const;
  const program = buildProgram('keeps', signature, ([seed, threshold, row, column]) => [
    keepsWeight(dropoutRowKey(seed, row), column, threshold),
  ]);
  const { code, results } = render(shader, program, (k) => `bitcast<i32>(given[${k}])`);
  return `
    ${['own_tile', 'other_tile', 'weights'].map((name) => `var<workgroup> ${name}: array<vec4f, ${TILE * PITCH}>;`).join('\n')}
    fn keeps(given: vec4u) -> bool { ${code} return ${results[0]}; }
    // A driver need not honour infinities or NaN in its own exp.
    fn weight_of(gap: f32) -> f32 { return select(select(exp(gap), 0.0, rank(gap) < rank(-100.0)), gap, is_nan(gap)); }`;
}

/** Copies the tile of operand `k` at row `first` and column `column`, with zeros past `rows` and `columns`. */
function copy(side: 'own' | 'other', k: number, column: string, columns: string): string {
  return `
    for (var row = y; row < ${TILE}u; row += 8u) {
      let at = ${column} + 4u * x + vec4u(0u, 1u, 2u, 3u);
      let line = dot(vec3u(sample, ${side}_head, min(${side}_first + row, ${side}_rows - 1u)), strides${k}.xyz);
      let place = line + min(at, vec4u(${columns} - 1u)) * strides${k}.w;
      let values = vec4f(${repeat(4, (c) => `load${k}(place[${c}]),`)});
      ${side}_tile[row * ${PITCH}u + x] = select(vec4f(), values, (at < vec4u(${columns})) & vec4(${side}_first + row < ${side}_rows));
    }`;
}

/** Four rows of a tile from `first` on, at vector `column`. */
const rowsOf = (tile: string, first: string, column: string) =>
  `mat4x4f(${repeat(4, (i) => `${tile}[(${first} + ${8 * i}u) * ${PITCH}u + ${column}],`)})`;

/**
 * Declares `name` as the products of the own rows of operand `own` with the other rows of `other`. Its zero is spelled
 * out, since Dawn does not clear a matrix with no initializer again on each turn of a loop.
 */
const products = (name: string, own: number, other: number, depth: string) => `
  var ${name} = mat4x4f();
  for (var done = 0u; done < ${depth}; done += ${TILE}u) {
    ${copy('own', own, 'done', depth)}
    ${copy('other', other, 'done', depth)}
    workgroupBarrier();
    for (var c = 0u; c < min(8u, (${depth} - done + 3u) / 4u); c++) {
      ${name} += transpose(${rowsOf('other_tile', 'x', 'c')}) * ${rowsOf('own_tile', 'y', 'c')};
    }
    workgroupBarrier();
  }`;

/** A loop over the thread's scores `[i][j]`, each between a `query` and a `key`. `row` numbers the query among all. */
const eachScore = (body: string) => `
  for (var i = 0u; i < 4u; i++) {
    for (var j = 0u; j < 4u; j++) {
      let pair = vec2u(own_first + y + 8u * i, other_first + x + 8u * j);
      let inside = all(pair < vec2u(own_rows, other_rows));
      let clamped = min(pair, vec2u(own_rows, other_rows) - 1u);
      let query = select(clamped.x, clamped.y, by_key);
      let key = select(clamped.y, clamped.x, by_key);
      let row = (sample * heads * select(1u, ratio, by_key) + query_head) * select(own_rows, other_rows, by_key) + query;
      ${body}
    }
  }`;

/** Declares `score`, with the masks applied. */
function masked(shader: Shader): string {
  const mask = 'load3(dot(vec4u(sample, query_head, query, key), strides3))';
  const isBool = shader.dtypes[3] === 'bool';
  return `
    let seen = inside & ((is_causal == 0u) | (key <= query)) ${isBool ? `& ${mask}` : ''};
    let score = select(neg_f32(infinity()), scores[i][j] * bitcast<f32>(scale) ${isBool ? '' : `+ ${mask}`}, seen);`;
}

/** Declares `kept`, the factor that dropout gives a weight. */
const DROPOUT = `
  var kept = bitcast<f32>(gain);
  if (threshold != 0u) { kept = select(0.0, kept, keeps(vec4u(seed, threshold, row, key))); }`;

/** What sets the two shaders apart. */
interface Pass {
  /** Whether the own rows are keys. */
  readonly byKey: string;
  readonly setUp: string;
  /** Turns `scores` into weights. */
  readonly weigh: string;
  /** Copies the tile of x at `column`. */
  copyX(column: string): string;
  /** Runs after the last tile. It declares `divisor`, a vector over the thread's rows. */
  readonly finish: string;
}

/** The workgroup has `pieces` tiles of the result's columns, and each thread four adjacent columns of each. */
function frame(shader: Shader, names: string, pieces: number, output: number, pass: Pass): string {
  const accumulate = (p: number) => `
    if (left + ${p * TILE}u < width) {
      ${pass.copyX(`left + ${p * TILE}u`)}
      workgroupBarrier();
      var part = mat4x4f();
      for (var c = 0u; c < 8u; c++) { part += ${rowsOf('other_tile', 'c', 'x')} * ${rowsOf('weights', 'y', 'c')}; }
      result${p} += part;
      workgroupBarrier();
    }`;
  const store = (p: number) => `
    if ((own < own_rows) & (column + ${p * TILE}u < width)) {
      store${output}((matrix * own_rows + own) * width + column + ${p * TILE}u, result${p}[i][c] / divisor[i]);
    }`;
  return (
    functions(shader) +
    entry(
      64,
      `${names}
      if (group >= groups) { return; }
      let by_key = ${pass.byKey};
      let across = (width + ${pieces * TILE - 1}u) / ${pieces * TILE}u;
      let down = (own_rows + ${TILE - 1}u) / ${TILE}u;
      let left = group % across * ${pieces * TILE}u;
      let own_first = group / across % down * ${TILE}u;
      let matrix = group / across / down;
      let sample = matrix / heads;
      let own_head = matrix % heads;
      let x = lane % 8u;
      let y = lane / 8u;
      // A causal mask leaves no weight in the tiles past the diagonal.
      let begin = select(0u, own_first, (is_causal != 0u) & by_key);
      let end = select(other_rows, min(other_rows, own_first + ${TILE}u), (is_causal != 0u) & !by_key);
      ${repeat(pieces, (p) => `var result${p}: mat4x4f;`)}
      ${pass.setUp}
      for (var turn = 0u; turn < select(1u, ratio, by_key); turn++) {
        let other_head = select(own_head / ratio, own_head * ratio + turn, by_key);
        let query_head = select(own_head, other_head, by_key);
        for (var other_first = begin; other_first < end; other_first += ${TILE}u) {
          ${products('scores', 0, 1, 'depth')}
          ${pass.weigh}
          ${repeat(4, (i) => `weights[(y + ${8 * i}u) * ${PITCH}u + x] = scores[${i}];`)}
          ${repeat(pieces, accumulate)}
        }
      }
      ${pass.finish}
      for (var i = 0u; i < 4u; i++) {
        for (var c = 0u; c < 4u; c++) {
          let own = own_first + y + 8u * i;
          let column = left + 4u * x + c;
          ${repeat(pieces, store)}
        }
      }`,
    )
  );
}

function commonNames(shader: Shader): string {
  return `
    ${shader.name('groups', 'heads', 'ratio', 'own_rows', 'other_rows', 'depth', 'width')}
    ${shader.name('scale', 'is_causal', 'seed', 'threshold', 'gain')}
    ${shader.vectors('strides0', 'strides1', 'strides2', 'strides3')}`;
}

/** Combines `name`, a vector over a thread's rows, among the 8 threads that have those rows. */
const joined = (name: string, combine: (a: string, b: string) => string) => `
  own_tile[lane] = ${name};
  workgroupBarrier();
  ${name} = own_tile[8u * y];
  for (var c = 1u; c < 8u; c++) { ${name} = ${combine(name, 'own_tile[8u * y + c]')}; }`;

/** The softmax is online: weights are relative to the greatest score so far, and sums shrink when that grows. */
export function generateForward(shader: Shader, pieces: number): string {
  return frame(shader, commonNames(shader), pieces, 4, {
    byKey: 'false',
    setUp: `var top = vec4f(${LOWEST}); var sum: vec4f;`,
    weigh: `
      let before = top;
      ${eachScore(`${masked(shader)} scores[i][j] = score; top[i] = select(top[i], score, rank(score) > rank(top[i]));`)}
      ${joined('top', (a, b) => `max(${a}, ${b})`)}
      let shrink = vec4f(${repeat(4, (i) => `weight_of(before[${i}] - top[${i}]),`)});
      sum *= shrink;
      ${repeat(pieces, (p) => repeat(4, (i) => `result${p}[${i}] *= shrink[${i}];`))}
      ${eachScore(`let weight = weight_of(scores[i][j] - top[i]); sum[i] += weight; ${DROPOUT} scores[i][j] = weight * kept;`)}`,
    copyX: (column) => copy('other', 2, column, 'width'),
    finish: `
      ${joined('sum', (a, b) => `${a} + ${b}`)}
      let blind = bitcast<vec4u>(sum) == vec4u();
      let divisor = select(sum, vec4f(1.0), blind);
      let own = own_first + y + 8u * x;
      if ((left == 0u) & (x < 4u) & (own < own_rows)) {
        let row = matrix * own_rows + own;
        store5(row, select(top[x] + log_f32(sum[x]), 0.0, blind[x]));
        store6(2u * row, select(top[x], 0.0, blind[x]));
        store6(2u * row + 1u, 1.0 / divisor[x]);
      }`,
  });
}

/** One gradient. `second_depth` is 0 for the value's, which needs no gradients of the weights. */
export function generateBackward(shader: Shader, pieces: number): string {
  const names = commonNames(shader) + shader.vectors('strides4') + shader.name('of_keys', 'second_depth');
  return frame(shader, names, pieces, 7, {
    byKey: 'of_keys != 0u',
    setUp: 'let of_value = second_depth == 0u;',
    weigh: `
      ${products('pulls', 4, 2, 'second_depth')}
      ${eachScore(`
        ${masked(shader)}
        ${DROPOUT}
        let weight = weight_of(score - load5(2u * row)) * load5(2u * row + 1u);
        let factor = select((pulls[i][j] * kept - load6(row)) * bitcast<f32>(scale), kept, of_value);
        scores[i][j] = select(0.0, weight * factor, inside);`)}`,
    copyX: (column) =>
      `if (of_value) { ${copy('other', 2, column, 'width')} } else { ${copy('other', 1, column, 'width')} }`,
    finish: 'let divisor = vec4f(1.0);',
  });
}
