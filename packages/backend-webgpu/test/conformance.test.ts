import { webgpu } from '@sconce/backend-webgpu';
import { describeBackend } from '@sconce/testkit';
import { describeGpu, sleepBetweenPolls } from './support.js';

sleepBetweenPolls();
describeGpu('backend-webgpu', () => describeBackend(() => webgpu()));
