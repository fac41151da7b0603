import { cpu } from '@sconce/backend-cpu';
import { describeBackend } from '@sconce/testkit';

describeBackend(() => cpu());
