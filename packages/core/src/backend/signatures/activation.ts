export type ActivationOps<T> = {};
