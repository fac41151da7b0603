import * as torch from '@sconce/core';
import { beforeEach, expect, test } from 'vitest';
import { ints, useProbe } from '../losses/probe.js';

const { beamSearchDecode, forcedAlign } = torch.ctc;

let counts: { live: number };
beforeEach(async () => {
  counts = await useProbe({ readSync: undefined });
});

const draw = (...shape) => torch.randn(shape, { dtype: 'float64' }).mul(2).logSoftmax(-1);
const rowsOf = async (tensor) => (await tensor.read()).tolist();
const spell = (path, blank) => path.filter((label, t) => label !== blank && label !== path[t - 1]);

/** Every path through some frames, with its log-probability. */
const allPaths = (frames) =>
  frames.reduce(
    (paths, frame) =>
      paths.flatMap(({ path, score }) => frame.map((p, c) => ({ path: [...path, c], score: score + p }))),
    [{ path: [], score: 0 }],
  );

/** The textbook search, which extends every prefix by every class. Its values are probabilities. */
function plainSearch(frames, blank, width) {
  let beam = [['', [1, 0]]];
  for (const frame of frames) {
    const next = new Map();
    const add = (prefix, end, p) =>
      next.set(
        prefix,
        (next.get(prefix) ?? [0, 0]).map((q, i) => (i === end ? q + p : q)),
      );
    for (const [prefix, [inBlank, inLabel]] of beam) {
      for (const [c, p] of frame.map(Math.exp).entries()) {
        const repeats = prefix.endsWith(c);
        if (c === blank) add(prefix, 0, (inBlank + inLabel) * p);
        else add(prefix + c, 1, (repeats ? inBlank : inBlank + inLabel) * p);
        if (repeats) add(prefix, 1, inLabel * p);
      }
    }
    beam = [...next].sort(([, a], [, b]) => b[0] + b[1] - a[0] - a[1]).slice(0, width);
  }
  return beam.map(([prefix, [a, b]]) => ({
    labels: [...prefix].map(Number),
    score: expect.closeTo(Math.log(a + b), 9),
  }));
}

test.each([0, 2])('with blank %i, both agree with going through every path', async (blank) => {
  const [x, inputLengths] = [draw(5, 4, 3), [5, 0, 3, 4]];
  const found = await beamSearchDecode(x, { blank, inputLengths: ints(inputLengths), beamWidth: 100, nbest: 100 });
  for (const [n, hypotheses] of found.entries()) {
    const frames = x.select(1, n).narrow(0, 0, inputLengths[n]);
    const paths = allPaths(await rowsOf(frames));
    expect(hypotheses.length).toBe(new Set(paths.map(({ path }) => `${spell(path, blank)}`)).size);
    expect(hypotheses).toEqual(hypotheses.toSorted((a, b) => b.score - a.score));
    for (const { labels, score } of hypotheses) {
      const own = paths.filter(({ path }) => `${spell(path, blank)}` === `${labels}`).sort((a, b) => b.score - a.score);
      expect(score).toBeCloseTo(Math.log(own.reduce((sum, path) => sum + Math.exp(path.score), 0)), 9);
      expect(await forcedAlign(frames, labels, { blank })).toMatchObject(own[0]);
    }
  }
});

test.each([1, 2, 5])('a beam of %i keeps what the plain search keeps', async (beamWidth) => {
  const x = draw(25, 12, 9);
  const expected = (await rowsOf(x.transpose(0, 1))).map((frames) => plainSearch(frames, 0, beamWidth));
  expect(await beamSearchDecode(x, { beamWidth, nbest: beamWidth })).toEqual(expected);
});

test('forcedAlign gives spans, for targets in every form', async () => {
  const best = ints([
    [1, 2],
    [1, 2],
    [0, 0],
    [1, 0],
    [2, 0],
  ]);
  const x = torch.nn.functional.oneHot(best, 3).sub(1).half();
  const inputLengths = [5, 3];
  const expected = [
    {
      path: [1, 1, 0, 1, 2],
      spans: [
        [0, 2],
        [3, 4],
        [4, 5],
      ],
      score: 0,
    },
    { path: [2, 2, 0], spans: [[0, 2]], score: 0 },
  ];
  expect(await forcedAlign(x, [[1, 1, 2], [2]], { inputLengths })).toEqual(expected);
  for (const targets of [
    ints([
      [1, 1, 2],
      [2, -1, 9],
    ]),
    ints([1, 1, 2, 2]),
  ]) {
    const before = counts.live;
    expect(await forcedAlign(x, targets, { inputLengths, targetLengths: [3, 1] })).toEqual(expected);
    expect(counts.live).toBe(before);
  }
});

test('both use their arguments as they are at the call', async () => {
  const [x, targets] = [draw(6, 3), ints([1, 2])];
  const run = () => Promise.all([beamSearchDecode(x), forcedAlign(x, targets)]);
  const [expected, pending] = [await run(), run()];
  for (const tensor of [x, targets]) tensor.zero_().dispose();
  expect(await pending).toEqual(expected);
});

test('bad input is refused, with its cause', async () => {
  const x = draw(2, 3);
  await expect(forcedAlign(x, [1, 1])).rejects.toThrow('the labels of sample 0 need 3 frames, got 2');
  for (const label of [0, 3, -1]) await expect(forcedAlign(x, [label])).rejects.toThrow(torch.IndexError);
  await expect(forcedAlign(x.sub(Infinity), [1])).rejects.toThrow('has probability 0');
  await expect(forcedAlign(draw(2, 2, 3), [1, 2])).rejects.toThrow('for each of the 2 samples');
  await expect(beamSearchDecode(x.log())).rejects.toThrow('got NaN in frame 0 of sample 0');
  await expect(beamSearchDecode(x, { nbest: 17 })).rejects.toThrow('at most the beamWidth of 16');
  expect(await beamSearchDecode(x.sub(Infinity))).toEqual([]);
});
