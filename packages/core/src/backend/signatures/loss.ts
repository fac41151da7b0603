export type LossOps<T> = {};
