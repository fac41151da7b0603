/** The command line of an example: its own flags, and the `--backend`, `--seed` and `--help` that all have. */
import { parseArgs } from 'node:util';
import { BACKENDS, type BackendName } from './backends.js';

/** A flag that takes a value. `read` throws on a bad one. */
export interface Flag<T> {
  help: string;
  fallback: string;
  read(text: string, flag: string): T;
}

/** A flag whose value is any text, such as a path. */
export const text = (help: string, fallback: string): Flag<string> => ({ help, fallback, read: (given) => given });

/** A flag whose value is a whole number from `least` to `most`. */
export const wholeNumber = (help: string, fallback: number, least: number, most: number): Flag<number> => ({
  help,
  fallback: String(fallback),
  read(given, flag) {
    if (/^\d+$/.test(given) && Number(given) >= least && Number(given) <= most) return Number(given);
    throw new Error(`${flag} must be a whole number from ${least} to ${most}, got "${given}"`);
  },
});

const BACKEND_NAMES = `one of ${Object.keys(BACKENDS).join(', ')}`;

const COMMON_FLAGS = {
  backend: {
    help: BACKEND_NAMES,
    fallback: 'cpu',
    read(given: string): BackendName {
      if (Object.hasOwn(BACKENDS, given)) return given as BackendName;
      throw new Error(`--backend must be ${BACKEND_NAMES}, got "${given}"`);
    },
  },
  seed: wholeNumber('seeds the weights and the order of the batches', 0, 0, 2 ** 32 - 1),
};

type Flags = Record<string, Flag<unknown>>;

/** What an example takes. It takes words after the flags only if it has `readWords`, which throws on a bad one. */
export interface Command<F extends Flags> {
  usage: string;
  flags: F;
  readWords?(words: string[]): string[];
}

type Values<F extends Flags> = { [Name in keyof F]: ReturnType<F[Name]['read']> };
type CommandLine<F extends Flags> = Values<F & typeof COMMON_FLAGS> & { words: string[]; help: boolean };

const flagsOf = ({ flags }: Command<Flags>) => Object.entries<Flag<unknown>>({ ...COMMON_FLAGS, ...flags });

/** Reads `args`. Throws on an unknown flag or a bad value. */
export function parseCommandLine<F extends Flags>(command: Command<F>, args: string[]): CommandLine<F> {
  const flags = flagsOf(command);
  const options = Object.fromEntries(flags.map(([name]) => [name, { type: 'string' } as const]));
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: command.readWords !== undefined,
    options: { ...options, help: { type: 'boolean', short: 'h' } },
  });
  const given = values as Record<string, string | undefined>;
  const read = flags.map(([name, flag]) => [name, flag.read(given[name] ?? flag.fallback, `--${name}`)]);
  return { ...Object.fromEntries(read), words: command.readWords?.(positionals) ?? [], help: values.help === true };
}

/** This process's command line. After `--help` or a mistake, it prints what to type and exits. */
export function readCommandLine<F extends Flags>(command: Command<F>): CommandLine<F> {
  const lines = flagsOf(command).map(
    ([name, flag]) => `  --${name.padEnd(15)} ${flag.help} (default ${flag.fallback})`,
  );
  const usage = `Usage: ${command.usage}\n\n${lines.join('\n')}`;
  try {
    const commandLine = parseCommandLine(command, process.argv.slice(2));
    if (!commandLine.help) return commandLine;
    console.log(usage);
    process.exit(0);
  } catch (error) {
    console.error(`${(error as Error).message}\n\n${usage}`);
    process.exit(2);
  }
}
