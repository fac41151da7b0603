/** Installs the peers on first use. They are no part of the workspace's install. */
import { execFileSync, execSync, spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const TORCH = 'torch==2.13.0';
/** An installer's output goes to stderr, so that stdout has only the results. */
const SHOW_PROGRESS = { stdio: ['ignore', 2, 2] as ['ignore', number, number] };

/** The path of a file in the benchmark's folder. */
export const benchPath = (path: string): string => fileURLToPath(new URL(`../${path}`, import.meta.url));

let peersAreBuilt = false;

/** Installs the JS peers unless their pinned versions are there, and compiles their engines against their types. */
export function buildPeers(): void {
  if (peersAreBuilt) return;
  const cwd = benchPath('peers');
  if (spawnSync('npm ls', { cwd, shell: true }).status !== 0) {
    console.error(`Installing the JS peers in ${cwd}`);
    execSync('npm install --no-package-lock --ignore-scripts --no-audit --no-fund', { cwd, ...SHOW_PROGRESS });
  }
  execSync('npm run --silent build', { cwd, ...SHOW_PROGRESS });
  peersAreBuilt = true;
}

const hasTorch = (python: string) => spawnSync(python, ['-c', 'import torch']).status === 0;

/** A Python that has PyTorch: `PYTHON` if it is set, else `python3`, else that of a virtual environment made here. */
export function findPython(): string {
  const chosen = process.env.PYTHON;
  if (chosen) {
    if (hasTorch(chosen)) return chosen;
    throw new Error(`PYTHON is ${chosen}, which does not run or cannot import torch`);
  }
  if (hasTorch('python3')) return 'python3';

  const venv = benchPath('.venv');
  const python = benchPath(process.platform === 'win32' ? '.venv/Scripts/python.exe' : '.venv/bin/python');
  if (existsSync(python) && hasTorch(python)) return python;
  console.error(`Installing PyTorch in ${venv} (about 3 GB on Linux). Set PYTHON to use one that you already have.`);
  execFileSync('python3', ['-m', 'venv', venv], SHOW_PROGRESS);
  execFileSync(python, ['-m', 'pip', 'install', TORCH], SHOW_PROGRESS);
  return python;
}
