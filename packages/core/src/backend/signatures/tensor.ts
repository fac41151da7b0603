export type TensorOps<T> = {};
