// Prints every case as JSON, with the elements of its inputs, for generate.py. Arguments name the only tables to do.
import { drawInputs, expand, fingerprint, request } from '../dist/case/case.js';
import { serialize } from '../dist/case/program.js';
import { TABLES } from '../dist/tables/index.js';

function describe(given) {
  const elements = drawInputs(given);
  const { title, dtype, variant, program } = given;
  return {
    ...request(given),
    key: fingerprint(given, elements),
    label: `${program.calls.at(-1).target.path.at(-1)} ${variant ?? dtype}`,
    title,
    // The cases of one row share their program, and at least one of them has to run.
    family: variant ? undefined : serialize(program),
    elements: elements.map(({ buffer }) => Buffer.from(buffer).toString('base64')),
  };
}

const asked = process.argv.slice(2);
const tables = Object.entries(TABLES).map(([name, rows]) => [
  name,
  asked.length === 0 || asked.includes(name) ? expand(rows).map(describe) : null,
]);
process.stdout.write(serialize(Object.fromEntries(tables)));
