/**
 * The shaders of CTC loss. A target of L labels has 2L + 1 states: its labels, with a blank around each.
 *
 * As on the CPU, a probability is a mantissa and a separate exponent, here in a `vec2f`. The lattice holds one for each
 * direction, frame, sample and state, before that frame's own probability is applied. Going backward is the same
 * recursion on the reversed frames and labels.
 */
import { entry, type Shader } from '../wgsl/shader.js';
import { loadIndex } from './indexed.js';
import { THREADS } from './map.js';

/** For each sample, the table has its frames, its length, where its states start in a frame, and its labels. */
export const TABLE_HEADER = 3;

/** The parameters that every shader starts with. */
const SIZES = [
  'frames_in_all',
  'samples',
  'classes',
  'longest',
  'states',
  'blank',
  'zero_infinity',
  'time_stride',
  'sample_stride',
  'class_stride',
];

/** A shader's operands 0, 1 and 2 are the input, the table and the lattice. */
function common(shader: Shader): string {
  const getters = SIZES.map((name) => `fn ${name}() -> u32 { return word(${shader.claim(1)}u); }`).join('\n');
  return `${getters}
    // Finite, so that no arithmetic on it depends on how a driver treats infinities.
    const NEVER = -1e37f;
    fn entry_of(n: u32, i: u32) -> u32 { return bitcast<u32>(load1(n * (longest() + ${TABLE_HEADER}u) + i)); }
    fn class_of(n: u32, state: u32) -> u32 { return select(blank(), entry_of(n, ${TABLE_HEADER}u + state / 2u), state % 2u == 1u); }
    fn cell(backward: u32, n: u32, t: u32, state: u32) -> u32 {
      return 2u * ((backward * frames_in_all() + t) * states() + entry_of(n, 2u) + state);
    }
    fn stored(at: u32) -> vec2f { return vec2f(load2(at), load2(at + 1u)); }
    fn aligned(p: vec2f, power: f32) -> f32 { return p.x * bitcast<f32>(u32(clamp(p.y - power, -127.0, 64.0) + 127.0) << 23u); }
    fn plus(a: vec2f, b: vec2f) -> vec2f { let power = max(a.y, b.y); return vec2f(aligned(a, power) + aligned(b, power), power); }
    fn times(a: vec2f, b: vec2f) -> vec2f {
      let product = vec2f(a.x * b.x, max(a.y + b.y, NEVER));
      let excess = f32(exponent(product.x));
      return select(product, vec2f(f32(significand(product.x)) * 0x1p-23f, product.y + excess), is_finite(product.x));
    }
    fn emission(n: u32, t: u32, state: u32) -> vec2f {
      let x = load0(t * time_stride() + n * sample_stride() + class_of(n, state) * class_stride());
      let power = round(limited(x, 1e30) * ${Math.LOG2E});
      let mantissa = 1.0 + pin(expm1_near_0(limited(minus_ln2s(x, power), 0.35)));
      return vec2f(select(mantissa, nan(), is_nan(x) | (bits(x) == 0x7f800000u)), select(power, NEVER, bits(x) == 0xff800000u));
    }
    // Of the paths that are in a state at a frame, with that frame's probability.
    fn reaching(backward: u32, n: u32, t: u32, state: u32) -> vec2f { return times(stored(cell(backward, n, t, state)), emission(n, t, state)); }
    fn likelihood(n: u32) -> vec2f {
      let frames = entry_of(n, 0u);
      let last = 2u * entry_of(n, 1u);
      if (frames == 0u) { return vec2f(1.0, select(NEVER, 0.0, last == 0u)); }
      var total = reaching(0u, n, frames - 1u, last);
      if (last > 0u) { total = plus(total, reaching(0u, n, frames - 1u, last - 1u)); }
      return total;
    }
    fn impossible(p: vec2f) -> bool { return (p.y < NEVER / 2.0) & !is_nan(p.x); }`;
}

/** A thread for each sample checks its lengths and labels, and fills its row of the table. The operands are those three and the table. */
export function generateTable(shader: Shader): string {
  const names = shader.name(
    'frames_in_all',
    'samples',
    'classes',
    'longest',
    'given',
    'concatenated',
    'packed',
    'row_stride',
    'label_stride',
    'frames_stride',
    'lengths_stride',
  );
  return entry(
    THREADS,
    `${names}
    let n = thread;
    if (n >= samples) { return; }
    let row = n * (longest + ${TABLE_HEADER}u);
    store3(row, 0);
    store3(row + 1u, 0);
    let frames = ${loadIndex(shader, 1, 'n * frames_stride')};
    let length = ${loadIndex(shader, 2, 'n * lengths_stride')};
    if (below(vec2u(frames_in_all, 0u), frames)) { report(0u, n, frames); return; }
    if (below(vec2u(given, 0u), length)) { report(1u, n, length); return; }
    var first = 0u;
    for (var other = 0u; other < n * concatenated; other++) {
      let earlier = ${loadIndex(shader, 2, 'other * lengths_stride')};
      if (below(vec2u(given, 0u), earlier)) { return; }
      first += earlier.x;
    }
    let end = first + length.x;
    if ((concatenated == 1u) & (n == samples - 1u) & (end != given)) { report(2u, 0u, vec2u(end, 0u)); }
    if (end > given) { return; }
    for (var s = 0u; s < length.x; s++) {
      let label = ${loadIndex(shader, 0, 'n * row_stride + (first + s) * label_stride')};
      if (!below(label, vec2u(classes, 0u))) { report(3u, (1u - concatenated) * n * given + first + s, label); return; }
      if (s < longest) { store3(row + ${TABLE_HEADER}u + s, i32(label.x)); }
    }
    // A longer target than the lattice has room for cannot be aligned, and neither can one that is cut to one too many.
    store3(row, i32(frames.x));
    store3(row + 2u, i32(n + 2u * select(n * longest, first, packed == 1u)));
    store3(row + 1u, i32(min(length.x, longest)));`,
  );
}

/** A team of `threads` for each direction and sample takes steps `first_step` to `last_step`, and shares each frame's states. */
export function generateLattice(shader: Shader, threads: number): string {
  const [line, member] = threads > 1 ? ['group', 'lane'] : ['thread', '0u'];
  return (
    common(shader) +
    entry(
      Math.max(threads, THREADS),
      `${shader.name('lines', 'first_step', 'last_step')}
    if (${line} >= lines) { return; }
    let backward = ${line} / samples();
    let n = ${line} % samples();
    let frames = entry_of(n, 0u);
    let last = 2u * entry_of(n, 1u);
    // Adding this to a frame or state goes one back, in this direction.
    let back = select(0xffffffffu, 1u, backward == 1u);
    for (var done = first_step; done < last_step; done++) {
      let t = select(done, frames - 1u - done, backward == 1u);
      for (var s = ${member}; (s <= last) & (done < frames); s += ${threads}u) {
        let state = select(s, last - s, backward == 1u);
        var total = vec2f(1.0, select(NEVER, 0.0, s < 2u));
        if (done > 0u) {
          total = reaching(backward, n, t + back, state);
          if (s > 0u) { total = plus(total, reaching(backward, n, t + back, state + back)); }
          if (s > 1u && class_of(n, state) != class_of(n, state + 2u * back)) { total = plus(total, reaching(backward, n, t + back, state + 2u * back)); }
        }
        store2(cell(backward, n, t, state), total.x);
        store2(cell(backward, n, t, state) + 1u, total.y);
      }
      ${threads > 1 ? 'storageBarrier();' : ''}
    }`,
    )
  );
}

/** A thread for each sample stores its loss in operand 3. */
export function generateLosses(shader: Shader): string {
  return (
    common(shader) +
    entry(
      THREADS,
      `
    if (thread >= samples()) { return; }
    let total = likelihood(thread);
    let loss = 0.0 - (log_f32(total.x) + total.y * ${Math.LN2});
    store3(thread, select(loss, select(infinity(), 0.0, zero_infinity() == 1u), impossible(total)));`,
    )
  );
}

/** A thread for each frame and sample adds its states' shares of operand 3, the gradient, to its row of the zeroed operand 4. */
export function generateGradient(shader: Shader): string {
  return (
    common(shader) +
    entry(
      THREADS,
      `${shader.name('grad_stride')}
    let t = thread / samples();
    let n = thread % samples();
    if (t >= entry_of(n, 0u)) { return; }
    let row = thread * classes();
    let total = likelihood(n);
    if (impossible(total) & (zero_infinity() == 1u)) { return; }
    if (impossible(total) | is_nan(total.x)) {
      for (var c = 0u; c < classes(); c++) { store4(row + c, nan()); }
      return;
    }
    let factor = -load3(n * grad_stride) / total.x;
    for (var state = 0u; state <= 2u * entry_of(n, 1u); state++) {
      let through = times(reaching(0u, n, t, state), stored(cell(1u, n, t, state)));
      let at = row + class_of(n, state);
      store4(at, load4(at) + aligned(through, total.y) * factor);
    }`,
    )
  );
}
