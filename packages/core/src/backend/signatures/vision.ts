export type VisionOps<T> = {};
