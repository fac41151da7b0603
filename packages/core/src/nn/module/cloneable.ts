/** LibTorch's protocol: a module that `reset()` builds from its options. */
import type { Members } from './members.js';
import { Module } from './module.js';
import { membersOf } from './tree.js';

/** Runs `reset` on a module emptied of what the last one registered. If it throws, the module is left as it was. */
function rebuild(members: Members, reset: () => unknown): unknown {
  if (members.building) return reset();
  const { target } = members;
  const before = [...members.entries.values()];
  const saved = before.map((entry) => ({ ...entry }));
  const fields = Object.getOwnPropertyDescriptors(target);
  for (const entry of before) if (entry.built) members.remove(entry);
  members.building = true;
  try {
    const result = reset();
    // What was registered after the built entries stays after them.
    const firstBuilt = before.findIndex((entry) => entry.built);
    const later = new Set(firstBuilt < 0 ? [] : before.slice(firstBuilt));
    const entries = [...members.entries.values()];
    members.setEntries(entries.sort((a, b) => Number(later.has(a)) - Number(later.has(b))));
    if (!members.training) for (const { built, value } of members.list('module')) if (built) (value as Module).eval();
    return result;
  } catch (error) {
    members.setEntries(saved);
    for (const key of Reflect.ownKeys(target)) if (!Object.hasOwn(fields, key)) Reflect.deleteProperty(target, key);
    Object.defineProperties(target, fields);
    for (const key of members.builtFields) {
      members.fillSlot(key, saved.some((entry) => entry.field === key) ? undefined : target[key]);
    }
    throw error;
  } finally {
    members.building = false;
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
