export { logSoftmax, softmax } from './nn/softmax.js';
