/** The WebAssembly ceiling: the rate of a matmul's innermost loop alone, on one core, with its data in the L1 cache. */
import { forRange } from '../../packages/backend-cpu/dist/codegen/loops.js';
import { Stream } from '../../packages/backend-cpu/dist/codegen/stream.js';
import { multiplyPanels } from '../../packages/backend-cpu/dist/kernels/matmul-kernel.js';
import { addressOf, blank, Runtime } from '../../packages/backend-cpu/dist/runtime.js';

const TILES = [
  [4, 8],
  [5, 8],
  [6, 8],
  [3, 12],
  [4, 12],
];
const DEPTH = 256;
const REPEATS = 2000;

/** The best rate of each register tile over a fifth of a second. */
export function measureCeiling(): { tile: string; gflops: number }[] {
  const runtime = new Runtime(1);
  return TILES.map(([rows, columns]) => {
    const tile = `${rows}x${columns}`;
    const kernel = runtime.kernel(measureCeiling, tile, (params) => {
      const [left, right, output] = params.ints(3).map((address) => new Stream('float32', address));
      const depth = params.int();
      forRange(params.begin, params.end, 1, () => {
        const sums = multiplyPanels(left, right, depth, rows, columns / 4).flat();
        for (const [i, sum] of sums.entries()) output.store(4 * i, sum);
      });
    });
    const operands = [rows * DEPTH, columns * DEPTH, rows * columns].map((length) => blank('float32', [length]));
    for (const { buffer, shape } of operands) runtime.arena.write(buffer, new Float32Array(shape[0]).fill(0.5));
    const args = [...operands.map(addressOf), DEPTH];
    let fastest = Infinity;
    for (const stop = performance.now() + 200; performance.now() < stop; ) {
      const start = performance.now();
      runtime.launch(kernel, args, REPEATS, 0);
      fastest = Math.min(fastest, performance.now() - start);
    }
    return { tile, gflops: (2 * rows * columns * DEPTH * REPEATS) / fastest / 1e6 };
  });
}
