import { libtorch } from '@sconce/backend-libtorch';
import { describeBackend } from '@sconce/testkit';
import { describeNative, device } from './support.js';

describeNative('backend-libtorch', () => describeBackend(() => libtorch({ device })));
