import { webgpu } from '@sconce/backend-webgpu';
import { describeBackend } from '@sconce/testkit';
import { describeGpu } from './support.js';

describeGpu('backend-webgpu', () => describeBackend(() => webgpu()));
