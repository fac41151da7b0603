/** LibTorch's protocol: a module that `reset()` builds from its options. */
import type { Members } from './members.js';
import { Module } from './module.js';
import { membersOf } from './tree.js';

/** A module with the lasting parts that its `reset` may fill, such as a ModuleList that a field initializer made. */
function partsOf(root: Members): Set<Members> {
  const parts = new Set([root]);
  for (const part of parts) {
    for (const { built, value } of part.list('module')) {
      const child = membersOf(value as Module);
      if (!built && !child.rebuild) parts.add(child);
    }
  }
  return parts;
}

/** Removes what the last `reset` registered in one module. The result ends the rebuild, one way or the other. */
function empty(members: Members): { commit(): void; undo(): void } {
  const { target } = members;
  const before = [...members.entries.values()];
  const saved = before.map((entry) => ({ ...entry }));
  const fields = Object.getOwnPropertyDescriptors(target);
  const firstBuilt = before.findIndex((entry) => entry.built);
  for (const entry of before) if (entry.built) members.remove(entry);
  return {
    commit() {
      if (!members.training) for (const { built, value } of members.list('module')) if (built) (value as Module).eval();
      if (firstBuilt < 0) return;
      // What was registered after the built entries stays after them.
      const later = new Set(before.slice(firstBuilt));
      members.setEntries([...members.entries.values()].sort((a, b) => Number(later.has(a)) - Number(later.has(b))));
      members.renumber();
    },
    undo() {
      members.setEntries(saved);
      for (const key of Reflect.ownKeys(target)) if (!Object.hasOwn(fields, key)) Reflect.deleteProperty(target, key);
      Object.defineProperties(target, fields);
      for (const key of members.builtFields) {
        members.fillSlot(key, saved.some((entry) => entry.field === key) ? undefined : target[key]);
      }
    },
  };
}

/** Runs `reset` on a module emptied of what the last one registered. If it throws, the module is left as it was. */
function rebuild(members: Members, reset: () => unknown): unknown {
  if (members.building) return reset();
  const parts = [...partsOf(members)];
  const emptied = parts.map(empty);
  for (const part of parts) part.building = true;
  try {
    const result = reset();
    for (const { commit } of emptied) commit();
    return result;
  } catch (error) {
    for (const { undo } of emptied) undo();
    throw error;
  } finally {
    for (const part of parts) part.building = false;
  }
}

/** A module that builds its parameters, buffers and submodules in `reset()`, which its constructor must call. */
export abstract class Cloneable extends Module {
  constructor(name?: string) {
    super(name);
    membersOf(this).rebuild = rebuild;
  }

  /**
   * Builds the module from its current options, with new parameters. What the last call registered is removed first,
   * and comes back if this one throws.
   */
  abstract reset(): void;
}
