export * from './vision/grid.js';
export * from './vision/interpolate.js';
export * from './vision/rearrange.js';
