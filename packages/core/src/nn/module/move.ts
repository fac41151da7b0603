/** Moves a module's tensors to another dtype or device. All are converted before any changes, so a failure loses nothing. */
import { withGradMode } from '../../autograd/mode.js';
import { ArgumentError, DTypeError } from '../../errors.js';
import { type Destination, resolveDestination } from '../../ops/destination.js';
import { type DType, isFloating } from '../../tensor/dtype.js';
import { temporaries } from '../../tensor/scope.js';
import { checkTensor, type Tensor } from '../../tensor/tensor.js';
import type { Members } from './members.js';
import { checkedSubtree, tensorsOf } from './tree.js';

/** Tensors that have to move, each with its destination. */
export type Moves = ReadonlyMap<Tensor, { dtype: DType; device: string }>;

/** What `to` has to do for a module's parameters, buffers and gradients. */
export function planMoves(caller: string, root: Members, destination: Destination): Moves {
  const { dtype, device, copy } = resolveDestination(caller, destination);
  if (copy) throw new ArgumentError(`${caller}: a module moves in place. Use clone() for a copy`);
  if (dtype && !isFloating(dtype))
    throw new DTypeError(`${caller}: a module's dtype must be floating-point, got ${dtype}`);
  const modules = checkedSubtree(root);
  const moves = new Map<Tensor, { dtype: DType; device: string }>();
  for (const [owner, name] of [...tensorsOf(modules, 'parameter'), ...tensorsOf(modules, 'buffer')]) {
    checkTensor(caller, `'${name}'`, owner);
    const target = {
      dtype: isFloating(owner.dtype) ? (dtype ?? owner.dtype) : owner.dtype,
      device: device?.name ?? owner.device,
    };
    if (target.dtype === owner.dtype && (!device || device === owner.storage.device)) continue;
    moves.set(owner, target);
    if (owner.gradient?.isDisposed === false) moves.set(owner.gradient, target);
  }
  return moves;
}

function commit(moves: Moves, moved: readonly Tensor[]): void {
  for (const [i, tensor] of [...moves.keys()].entries()) {
    if (tensor.isDisposed) continue;
    if (!tensor.isLeaf) {
      tensor.unlink();
      tensor.setHistory(undefined);
    }
    tensor.setData(moved[i]);
  }
}

/** Moves tensors in place. */
export function move(moves: Moves): void {
  const convert = () => [...moves].map(([tensor, target]) => tensor.to(target));
  temporaries(() => commit(moves, withGradMode(false, convert)));
}

/** Like `move`, from any device. */
export async function moveAsync(moves: Moves): Promise<void> {
  const sources = [...moves.keys()].map((tensor) => tensor.alias());
  const results = await Promise.allSettled([...moves.values()].map((target, i) => sources[i].toAsync(target)));
  const moved = results.flatMap((result) => (result.status === 'fulfilled' ? [result.value] : []));
  try {
    for (const result of results) if (result.status === 'rejected') throw result.reason;
    commit(moves, moved);
  } finally {
    for (const tensor of [...sources, ...moved]) tensor.dispose();
  }
}
