/** `optim.lrScheduler`: learning-rate schedulers. Each is also in `optim` itself, as in C++. */
export * from './one-cycle.js';
export * from './plateau.js';
export { LRScheduler, type PerGroup, type SchedulerOptions, type SchedulerStateDict } from './scheduler.js';
export * from './sequential.js';
export * from './simple.js';
