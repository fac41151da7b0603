export type PoolingOps<T> = {};
