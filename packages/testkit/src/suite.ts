/** `@sconce/testkit/suite`: the suite with no test runner, for any JS runtime. */
import { type Backend, registerBackend } from '@sconce/core';
import { type Case, expand } from './case/case.js';
import { ConformanceError } from './checks/compare.js';
import { checkCase } from './checks/index.js';
import { type Devices, Subject } from './checks/subject.js';
import { Ledger, watch } from './checks/watch.js';
import { minimalBackend } from './minimal/backend.js';
import { TABLES } from './tables/index.js';

export { type Case, ConformanceError, minimalBackend };

/** Makes the backend to test. */
export type BackendFactory = () => Backend | Promise<Backend>;

/** Every case, by the name of its table. The tables that test primitives come first. */
export function listCases(): Map<string, Case[]> {
  return new Map(Object.entries(TABLES).map(([name, rows]) => [name, expand(rows)]));
}

/** A started backend that cases can run on. */
export interface Harness {
  /**
   * Runs every check on one case, and changes the default device to do so. Cases must run one at a time.
   *
   * Rejects with a `ConformanceError` that names the case, the check and the first wrong element. `skipped` names the
   * capability that the case needs and the backend does not declare.
   */
  run(given: Case): Promise<{ readonly skipped?: string }>;
}

function missingCapability({ given, dtypes }: Subject, backend: Backend): string | undefined {
  if (given.reads === 'sync' && !backend.readSync) return 'readSync';
  return dtypes.find((dtype) => !backend.dtypes.includes(dtype));
}

/** Makes and starts a backend. Rejects if it cannot start. */
export async function startHarness(factory: BackendFactory): Promise<Harness> {
  const backend = await factory();
  await registerBackend(backend);
  const ledger = new Ledger();
  const devices: Devices = {
    tested: watch(backend, backend.name, ledger, true),
    decomposed: watch(backend, `${backend.name}:decomposed`, ledger, false),
    minimal: watch(minimalBackend(), 'minimal:reference', ledger, false),
    ledger,
  };
  await registerBackend(devices.decomposed);
  return {
    async run(given) {
      try {
        const subject = new Subject(given, devices);
        const skipped = missingCapability(subject, backend);
        if (!skipped) await checkCase(subject);
        return { skipped };
      } catch (error) {
        const { message, cause } = error as Error;
        throw new ConformanceError(`${message}\n  in ${given.title}`, cause ? { cause } : undefined);
      }
    },
  };
}
