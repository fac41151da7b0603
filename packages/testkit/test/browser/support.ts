import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { fileURLToPath } from 'node:url';
import { listCases } from '@sconce/testkit/suite';
import { build } from 'esbuild';
import { type Browser, chromium, type Page } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, inject, test } from 'vitest';
import { findChromium } from './chromium.js';

const NO_CHROMIUM = 'Chromium is not on PATH. Install it, or set SCONCE_CHROMIUM to its path';
const PAGE = '<!doctype html><title>Sconce</title><script type="module" src="/main.js"></script>';
const FLAGS = ['--enable-unsafe-webgpu', '--disable-quic'];
const FAILURES_SHOWN = 20;
const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2;
/** About the fewest cases that stand for a table. */
const LEAST_SAMPLE = 6;

/** The headers that make a page cross-origin isolated. */
export const ISOLATION = {
  'Cross-Origin-Opener-Policy': 'same-origin',
  'Cross-Origin-Embedder-Policy': 'require-corp',
};

const executablePath = findChromium();

/** Bundles the built packages as a user would, with nothing said about how to resolve them. */
async function bundle(backend, options) {
  const contents = `
    import { ${backend} } from '@sconce/backend-${backend}';
    import { serve } from '../testkit/test/browser/guest.js';
    serve(() => ${backend}(${JSON.stringify(options) ?? ''}));`;
  const resolveDir = fileURLToPath(new URL(`../../../backend-${backend}`, import.meta.url));
  const built = await build({
    stdin: { contents, resolveDir },
    bundle: true,
    minify: true,
    format: 'esm',
    write: false,
  });
  return built.outputFiles[0].contents;
}

async function listen(script, headers) {
  const server = createServer((request, response) => {
    const [type, body] = request.url === '/main.js' ? ['text/javascript', script] : ['text/html', PAGE];
    response.writeHead(200, { ...headers, 'Content-Type': `${type}; charset=utf-8` }).end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server;
}

/** Chromium finds its own adapter, and must not load the libraries of Dawn's. */
function launch() {
  const forDawn = inject('adapter')?.env ?? {};
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !(name in forDawn)));
  return chromium.launch({ executablePath, args: FLAGS, env });
}

/**
 * Declares tests of a backend that is made with `options` in headless Chromium, on a page served with `headers` or in
 * its `worker`. `body` gets a guest: `call` runs an action of `guest.js`, and `started` is what `start` gave.
 *
 * Without Chromium the tests are skipped with the reason, except in CI, where they fail.
 */
export function describeInChromium(name, { backend, options, headers, worker }, body) {
  if (!executablePath) {
    test(name, ({ skip }) => {
      if (process.env.CI === 'true') throw new Error(NO_CHROMIUM);
      skip(NO_CHROMIUM);
    });
    return;
  }
  describe(name, () => {
    let server: Server;
    let browser: Browser;
    let page: Page;
    const uncaught = [];
    const guest = { call: (...message) => page.evaluate((given) => globalThis.call(...given), message) };
    beforeAll(async () => {
      server = await listen(await bundle(backend, options), headers);
      browser = await launch();
      page = await browser.newPage();
      page.on('pageerror', (error) => uncaught.push(error.stack));
      await page.goto(`http://127.0.0.1:${server.address().port}/${worker ? '?worker' : ''}`);
      guest.started = await guest.call('start');
    }, 120_000);
    afterAll(async () => {
      await browser?.close();
      server?.close();
      expect(uncaught, 'errors that nothing caught').toEqual([]);
    }, 60_000);
    body(guest);
  });
}

/** The tables of the suite that `SCONCE_TABLES` lists with commas, or else all of them. */
function chosenTables(tables) {
  const names = process.env.SCONCE_TABLES ? process.env.SCONCE_TABLES.split(',') : [...tables.keys()];
  const unknown = names.find((name) => !tables.has(name));
  if (unknown === undefined) return names;
  throw new Error(`SCONCE_TABLES must list some of ${[...tables.keys()].join(', ')}, got '${unknown}'`);
}

/**
 * The positions of about one in `every` of `length` cases, or of all with `SCONCE_BROWSER_CASES=all`. Steps of the golden
 * ratio spread them evenly, and never fall in with the period of a row's dtypes.
 */
function sample(length, every) {
  const all = Array.from({ length }, (_, i) => i);
  const chosen = process.env.SCONCE_BROWSER_CASES || 'sample';
  if (chosen === 'all') return all;
  if (chosen !== 'sample') throw new Error(`SCONCE_BROWSER_CASES must be all or sample, got '${chosen}'`);
  return all.filter((i) => (i * GOLDEN_RATIO) % 1 < Math.max(1 / every, LEAST_SAMPLE / length));
}

/**
 * Declares a test for each table of the suite, or those in `only`. Node runs every case on the same kernels, so here one
 * in `every` is enough. A case may be skipped just for what is in `lacks`.
 */
export function testTables(guest, { only, every = 1, lacks = [] } = {}) {
  const tables = listCases();
  for (const name of only ?? chosenTables(tables)) {
    const { length } = tables.get(name);
    test(name, { timeout: 600_000 }, async () => {
      const positions = sample(length, every);
      const { cases, passed, skipped, failures } = await guest.call('runTable', { name, positions });
      expect(cases, 'cases in the built suite').toBe(length);
      if (failures.length > 0)
        throw new Error(
          [`${failures.length} of ${positions.length} cases failed`, ...failures.slice(0, FAILURES_SHOWN)].join('\n'),
        );
      expect(lacks).toEqual(expect.arrayContaining([...new Set(skipped)]));
      expect(passed + skipped.length).toBe(positions.length);
      expect(passed).toBeGreaterThan(0);
    });
  }
}
