// Writes ../ops.md. It needs all three backends.
import { writeFileSync } from 'node:fs';
import { cpu } from '@sconce/backend-cpu';
import { libtorch } from '@sconce/backend-libtorch';
import { DTYPES } from '@sconce/core/backend';
import { Aten } from '../../packages/backend-libtorch/dist/aten.js';
import { webgpu } from '../../packages/backend-webgpu/dist/index.js';
import { listOps, probe } from './probe.js';

let atenCalls = 0;
const { invoke } = Aten.prototype;
Aten.prototype.invoke = function (...args) {
  atenCalls++;
  return invoke.apply(this, args);
};

const ops = listOps();
const columns = [await probe(cpu(), ops), await probe(libtorch(), ops, () => atenCalls), await probe(webgpu(), ops)];

const code = (text) => `\`${text}\``;
const groups = new Map();
for (const name of [...ops.keys()].sort((a, b) => a.startsWith('F.') - b.startsWith('F.') || (a < b ? -1 : 1))) {
  const results = columns.map((column) => column.get(name));
  const kernels = [...new Set(results.flatMap((result) => [...result.kernels]))].map(code).join(', ');
  const cells = [...results.map(({ statuses }) => code(statuses.replace(/^(.)(.{5})/, '$1 $2 '))), kernels].join(' | ');
  const key = `${name.startsWith('F.')} ${cells}`;
  groups.set(key, { cells, names: [...(groups.get(key)?.names ?? []), code(name)] });
}

writeFileSync(
  new URL('../ops.md', import.meta.url),
  `# Ops by backend and dtype

Each cell has a letter for each dtype, in this order: ${DTYPES.join(', ')}.

- \`K\`: the backend's own kernel. That is one primitive, or the fused kernels in the last column.
- \`D\`: a decomposition into several primitives.
- \`V\`: no kernel is needed, as for a view, or for values that the host works out.
- \`-\`: unsupported.

\`F\` is \`nn.functional\`, which the modules call. An in-place form runs as its plain one does. The letters are those of each
op's simplest conformance case, and a kernel can leave an unusual call to the decomposition. On a real GPU,
backend-webgpu also has \`flash_attention\`, which it does not use on the software adapter that made this page.

\`npm run op-table\` writes this page.

| Ops | cpu | libtorch | webgpu | Fused kernels |
| --- | --- | --- | --- | --- |
${[...groups.values()].map(({ names, cells }) => `| ${names.join(', ')} | ${cells} |`).join('\n')}
`,
);
