export type AmpOps<T> = {};
