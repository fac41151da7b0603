import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

const PRELUDE = `
  import * as torch from '@sconce/core';
  import { cpu } from '@sconce/backend-cpu';
  const { nn, optim } = torch;
  const MB = 2 ** 20;
  const report = (value) => console.log(JSON.stringify(value));
  const baseline = process.memoryUsage.rss();
  const growthInMB = () => (process.resourceUsage().maxRSS * 1024 - baseline) / MB;
`;

/** Runs a program on the built packages in a Node process of its own, and gives what it passed to `report`. */
export async function runProgram(source, flags = []) {
  const args = [...flags, '--input-type=module', '--eval', PRELUDE + source];
  const { stdout } = await promisify(execFile)(process.execPath, args, {
    cwd: new URL('..', import.meta.url),
    timeout: 280_000,
  });
  return JSON.parse(stdout);
}
