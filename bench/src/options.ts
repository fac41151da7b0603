/** The benchmark's command line. */
import { availableParallelism } from 'node:os';
import { parseArgs } from 'node:util';
import { EPOCHS } from '@sconce/example-pronounce/model';
import { BACKEND_NAMES, type BackendName } from './backend.js';
import { ENGINES, type Engine, enginesFor } from './engines.js';
import type { Settings } from './job.js';
import { MODULES, type Swept } from './sweep/modules.js';
import { GPU_WORKLOADS, UNTUNED_WORKLOADS, WORKLOADS, type Workload } from './workloads.js';

const names = (items: { name: string }[]) => items.map(({ name }) => name).join(', ');

/** What `--help` prints. */
export const USAGE = `Usage: pnpm bench [options]

  --backend B      Sconce's backend: ${BACKEND_NAMES.join(', ')} (default cpu)
  --workloads a,b  only these rows; a name that ends in * is a prefix
  --engines a,b    only these columns
  --untuned        add rows with odd sizes and batches of one
  --threads N      threads for every engine (default: all ${availableParallelism()})
  --budget S       seconds to time each cell, after as long to warm up (default 1.5, and 0.15 in the sweep)
  --json FILE      also write the results, with every sample
  --sweep          instead, time every module, forward and backward, small and large, against PyTorch
  --modules a,b    only these modules in the sweep; a name that ends in * is a prefix
  --train          instead, train the pronunciation model in Sconce and in PyTorch
  --epochs N       epochs for --train (default ${EPOCHS})
  --seed N         seed for --train (default 0)

Engines: ${names(ENGINES)}
Workloads: ${names(WORKLOADS)}
Untuned: ${names(UNTUNED_WORKLOADS)}
On a real GPU: ${names(GPU_WORKLOADS)}

With webgpu, tfjs and jax-js run on the same adapter, pytorch only checks the results, and onnx is left out.
On a software adapter, adaptive and matmuls of over a GFLOP run only if --workloads has their whole names.
PyTorch is that of $PYTHON, else of python3, else it is installed in bench/.venv.`;

/** What to run. */
export interface Options extends Settings {
  backend: BackendName;
  workloads: Workload[];
  /** What `--workloads` listed. */
  named: string[];
  engines: Engine[];
  json?: string;
  sweep: boolean;
  modules: Swept[];
  train: boolean;
  epochs: number;
  seed: number;
  help: boolean;
}

function select<T extends { name: string }>(flag: string, list: string, items: T[]): T[] {
  const chosen = list.split(',').flatMap((pattern) => {
    const found = items.filter(({ name }) =>
      pattern.endsWith('*') ? name.startsWith(pattern.slice(0, -1)) : name === pattern,
    );
    if (found.length === 0) throw new Error(`${flag}: nothing is named "${pattern}". There are ${names(items)}`);
    return found;
  });
  return items.filter((item) => chosen.includes(item));
}

function wholeNumber(flag: string, text: string, least: number): number {
  if (/^\d+$/.test(text) && Number(text) >= least) return Number(text);
  throw new Error(`${flag} must be a whole number of at least ${least}, got "${text}"`);
}

/** Reads `args`. Throws on an unknown flag or name, or a bad number. */
export function parseOptions(args: string[]): Options {
  const { values } = parseArgs({
    args,
    options: {
      backend: { type: 'string', default: 'cpu' },
      workloads: { type: 'string', default: '*' },
      engines: { type: 'string', default: '*' },
      untuned: { type: 'boolean', default: false },
      threads: { type: 'string', default: String(availableParallelism()) },
      budget: { type: 'string' },
      sweep: { type: 'boolean', default: false },
      modules: { type: 'string', default: '*' },
      json: { type: 'string' },
      train: { type: 'boolean', default: false },
      epochs: { type: 'string', default: String(EPOCHS) },
      seed: { type: 'string', default: '0' },
      help: { type: 'boolean', short: 'h', default: false },
    },
  });
  const backend = values.backend as BackendName;
  if (!BACKEND_NAMES.includes(backend))
    throw new Error(`--backend must be one of ${BACKEND_NAMES.join(', ')}, got "${backend}"`);
  const budgetMs = 1000 * Number(values.budget ?? (values.sweep ? 0.15 : 1.5));
  if (!(budgetMs > 0 && budgetMs < Infinity))
    throw new Error(`--budget must be seconds above 0, got "${values.budget}"`);
  const named = values.workloads.split(',');
  // An untuned row also runs when it is asked for by its whole name.
  const untuned = UNTUNED_WORKLOADS.filter(({ name }) => values.untuned || named.includes(name));
  const large = backend === 'webgpu' ? GPU_WORKLOADS : [];
  return {
    backend,
    workloads: select('--workloads', values.workloads, [...WORKLOADS, ...large, ...untuned]),
    named,
    engines: select('--engines', values.engines, enginesFor(backend)),
    threads: wholeNumber('--threads', values.threads, 1),
    budgetMs,
    json: values.json,
    sweep: values.sweep,
    modules: select('--modules', values.modules, MODULES),
    train: values.train,
    epochs: wholeNumber('--epochs', values.epochs, 1),
    seed: wholeNumber('--seed', values.seed, 0),
    help: values.help,
  };
}
