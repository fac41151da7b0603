export * from './pool/average.js';
export type { FractionalPooler, MaxPooler, Pooler, Unpooler } from './pool/bodies.js';
export * from './pool/maximum.js';
