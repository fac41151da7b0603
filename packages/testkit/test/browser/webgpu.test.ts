import { describeInChromium, testTables } from './support.js';

describeInChromium('backend-webgpu on a page', { backend: 'webgpu' }, (guest) => {
  testTables(guest, { every: 25, lacks: ['float64', 'readSync'] });
});
