import { describeBackend, minimalBackend } from '@sconce/testkit';

describeBackend(minimalBackend);
