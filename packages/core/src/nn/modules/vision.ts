export * from './vision/rearrange.js';
export * from './vision/upsample.js';
