// Finding, installing and building, with stand-ins for LibTorch, Python and the compiler.
import { execFile } from 'node:child_process';
import {
  chmodSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { addonPath, buildAddon, checkCMake } from '../src/toolchain/build.js';
import { install } from '../src/toolchain/install.js';
import { explainLoad } from '../src/toolchain/load.js';
import { findLibTorch, requireLibTorch } from '../src/toolchain/locate.js';
import { describeNative } from './support.js';

let folder = '';

function write(path, text) {
  mkdirSync(dirname(join(folder, path)), { recursive: true });
  writeFileSync(join(folder, path), text);
  chmodSync(join(folder, path), 0o755);
  return join(folder, path);
}

function fakeLibTorch(path, version) {
  const defines = version
    .split('.')
    .map((part, i) => `#define TORCH_VERSION_${['MAJOR', 'MINOR', 'PATCH'][i]} ${part}\r\n`);
  write(`${path}/include/torch/headeronly/version.h`, defines.join(''));
  write(`${path}/lib/README`, '');
  return join(folder, path);
}

const fakePython = (script) => vi.stubEnv('PYTHON', write('python', `#!/bin/sh\n${script}\n`));

beforeEach(() => {
  folder = realpathSync(mkdtempSync(join(tmpdir(), 'sconce é ')));
  vi.stubEnv('SCONCE_CACHE', join(folder, 'cache'));
  vi.stubEnv('LIBTORCH', '');
  fakePython('exit 1');
});

afterEach(() => {
  vi.unstubAllEnvs();
  rmSync(folder, { recursive: true });
});

describe.skipIf(process.platform === 'win32')('the toolchain', () => {
  test('takes LIBTORCH, then Python, then the cache', () => {
    expect(requireLibTorch).toThrow('LibTorch is not installed. Run `npx sconce-libtorch install`');
    fakeLibTorch('cache/libtorch/torch', '2.11.0');
    expect(findLibTorch().version).toBe('2.11.0');
    fakePython(`echo '${fakeLibTorch('site/torch', '2.12.1')}'`);
    expect(findLibTorch().version).toBe('2.12.1');
    vi.stubEnv('LIBTORCH', fakeLibTorch('own', '3.0.0'));
    expect(findLibTorch()).toEqual({ root: join(folder, 'own'), version: '3.0.0' });
  });

  test('refuses a wrong folder and an old version', () => {
    vi.stubEnv('LIBTORCH', folder);
    expect(findLibTorch).toThrow("lacks LibTorch's include and lib folders");
    vi.stubEnv('LIBTORCH', fakeLibTorch('old', '2.9.1'));
    expect(findLibTorch).toThrow(/is version 2\.9\.1.* 2\.11 or later is needed/);
  });

  test('keeps one addon for each LibTorch', () => {
    const root = fakeLibTorch('own', '2.13.0');
    const paths = ['2.13.0', '2.13.0', '2.14.0'].map((version) => addonPath({ root, version }));
    expect(paths[0]).toMatch(/addon\/2\.13\.0-\w+\.node$/);
    expect(new Set(paths).size).toBe(2);
  });

  test('a failed install leaves the cache as it was, and a good one replaces it', async () => {
    fakeLibTorch('cache/libtorch/torch', '2.11.0');
    await expect(install('2.13.0', [])).rejects.toThrow('with pip');
    fakePython('[ "$3" = --version ]');
    await expect(install('2.13.0', [])).rejects.toThrow('pip could not install torch 2.13.0');
    expect(findLibTorch().version).toBe('2.11.0');
    fakePython(
      `[ "$3" = install ] && mkdir "$7" && cp -r '${fakeLibTorch('wheel/torch', '2.13.0')}' "$7" || [ "$3" = --version ]`,
    );
    expect((await install('2.13.0', [])).version).toBe('2.13.0');
    expect(readdirSync(join(folder, 'cache/staging'))).toEqual([]);
  });

  test('says how to get CMake', () => {
    vi.stubEnv('PATH', folder);
    expect(checkCMake).toThrow('`pip install cmake`');
  });

  test.each([
    ["libstdc++.so.6: version `GLIBCXX_3.4.31' not found", 'LD_PRELOAD=/env/lib/libstdc++.so.6'],
    ['addon.node: undefined symbol: _ZN3c106detail', 'npx sconce-libtorch build'],
    ['libcudnn.so.9: cannot open shared object file', 'Add its folder to LD_LIBRARY_PATH'],
    ['file too short', 'Delete it'],
  ])('explains "%s"', (message, advice) => {
    const error = explainLoad(
      message,
      { root: '/env/lib/python3.12/site-packages/torch', version: '2.13.0' },
      'addon.node',
    );
    expect(error.message).toContain(advice);
    expect(error.message).toContain(message);
  });

  test('the command reports a mistake with no stack trace', async () => {
    const bin = new URL('../bin/sconce-libtorch.js', import.meta.url).pathname;
    const failure = await promisify(execFile)(process.execPath, [bin, 'build']).catch((error) => error);
    expect([failure.code, failure.stderr.trim().split('\n').length]).toEqual([1, 1]);
    expect(failure.stderr).toContain('LibTorch is not installed');
  });

  describeNative('with CMake', () => {
    test('a missing compiler and a missing library each name their fix', async () => {
      const libtorch = { root: fakeLibTorch('own', '2.13.0'), version: '2.13.0' };
      await expect(buildAddon(libtorch)).rejects.toThrow(/a library is missing from .*own\/lib/);
      vi.stubEnv('CXX', join(folder, 'no-compiler'));
      await expect(buildAddon(libtorch)).rejects.toThrow('needs a C++20 compiler');
      expect(existsSync(addonPath(libtorch))).toBe(false);
    });
  });
});
