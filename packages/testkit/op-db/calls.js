/** Turns a sample of PyTorch's into a call of Sconce's: required arguments and dims in order, and the rest in one object. */
import * as torch from '@sconce/core';

const functionsOf = (owner, prefix = '') =>
  Object.entries(Object.getOwnPropertyDescriptors(owner))
    .filter(([name, { value }]) => /^[a-z]/.test(name) && typeof value === 'function')
    .map(([name]) => prefix + name);

/** Sconce's functions and methods. An in-place or async twin goes with the op that it is a form of. */
export function listOps() {
  const names = new Set([
    ...functionsOf(torch),
    ...functionsOf(torch.Tensor.prototype),
    ...functionsOf(torch.linalg, 'linalg.'),
    ...functionsOf(torch.nn.functional, 'nn.functional.'),
    ...['T', 'mT'],
  ]);
  return [...names].filter((name) => !/(_|Async)$/.test(name) || !names.has(name.replace(/(_|Async)$/, ''))).sort();
}

/** The optional arguments that stay positional in a tensor op. */
const DIMS = ['dim'];

/** The same for the ops that have their own. */
const POSITIONAL = {
  flatten: ['startDim', 'endDim'],
  norm: ['p', 'dim'],
  'linalg.norm': [],
  'linalg.vectorNorm': [],
  normal: ['std'],
  ...Object.fromEntries(['diff', 'unique', 'uniqueConsecutive'].map((name) => [name, []])),
  ...Object.fromEntries(['softmax', 'softmin', 'logSoftmax'].map((name) => [`nn.functional.${name}`, ['dim']])),
  'nn.functional.embeddingBag': ['offsets'],
};

/** The options that C++ names differently, or that a sample gives by one of NumPy's names. */
const RENAMED = { lambd: 'lambda', axis: 'dim', keepdims: 'keepdim' };

/** Changes `[positional, options]` for the calls that do not follow by rule. */
const RESPELLED = {
  where: ([input, condition, other]) => [[condition, input, other]],
  sumToSize: ([input, ...shape]) => [[input, shape.flat()]],
  eye: ([n, m], options) => [[n], { m, ...options }],
};

/** A function of no arguments that makes the call. */
export function prepareCall(name, required, optional) {
  const given = Object.entries(optional).filter(([key, value]) => value !== null && key !== 'device');
  const named = Object.fromEntries(given.map(([key, value]) => [RENAMED[key] ?? key, value]));
  const ordered = [...required.map((value) => value ?? undefined)];
  const positional = POSITIONAL[name] ?? (name.startsWith('nn.') ? [] : DIMS);
  const count = positional.findLastIndex((key) => key in named) + 1;
  // A default keeps its place before a later argument, and `offsets` before the options.
  for (const key of positional.slice(0, name.endsWith('embeddingBag') ? 1 : count)) {
    ordered.push(named[key]);
    delete named[key];
  }
  const [args, options = {}] = RESPELLED[name]?.(ordered, named) ?? [ordered, named];
  if (Object.values(options).some((value) => value !== undefined)) args.push(options);
  const found = name.split('.').reduce((owner, key) => owner[key], torch);
  if (name === 'item') return () => args[0].newFull([], args[0].item());
  if (found) return () => found(...args);
  const [receiver, ...rest] = args;
  if (typeof receiver[name] !== 'function') return () => receiver[name];
  return () => (name.endsWith('_') ? receiver.clone() : receiver)[name](...rest);
}
