/**
 * Builds the body of a WebAssembly function with ordinary calls.
 *
 * A `Value` is an expression tree, computed wherever it is used, so one that is used twice belongs in a `local`.
 * Statements go to the function that `assemble` is building.
 */
import { type Code, encodeModule, unsigned, type ValueType } from './encoding.js';

/** An expression. */
export interface Value {
  readonly type: ValueType;
  readonly code: Code;
}

/** A variable. */
export interface Local extends Value {
  set(value: Value): void;
}

/** What the engine and memory that will run the code allow. */
export interface Target {
  readonly sharedMemory: boolean;
  /** Whether relaxed SIMD, and so a fused multiply-add, is there. */
  readonly relaxed: boolean;
}

interface Draft {
  readonly target: Target;
  readonly types: ValueType[];
  readonly constants: Map<string, Local>;
  readonly prologue: Code[];
  readonly body: Code[];
}

let draft: Draft;

const [BLOCK, LOOP, IF, ELSE, END, BRANCH_IF, NO_RESULT, GET, SET, IS_ZERO] = [
  0x02, 0x03, 0x04, 0x05, 0x0b, 0x0d, 0x40, 0x20, 0x21, 0x45,
];

/** The target of the function being built. */
export function target(): Target {
  return draft.target;
}

/** Appends a statement. */
export function emit(code: Code): void {
  draft.body.push(code);
}

function declare(type: ValueType, statements: Code[], initial?: Value): Local {
  const index = unsigned(draft.types.push(type) - 1);
  if (initial) statements.push([initial.code, SET, index]);
  return { type, code: [GET, index], set: (value) => emit([value.code, SET, index]) };
}

/** A new variable, set here. */
export function local(initial: Value): Local {
  return declare(initial.type, draft.body, initial);
}

/** A constant that is built once, on entry. V8 would otherwise rebuild a vector constant on every turn of a loop. */
export function hoisted(value: Value): Value {
  const key = String(value.code);
  const constant = draft.constants.get(key) ?? declare(value.type, draft.prologue, value);
  draft.constants.set(key, constant);
  return constant;
}

/** `if`, with an optional `else`. */
export function when(condition: Value, then: () => void, otherwise?: () => void): void {
  emit([condition.code, IF, NO_RESULT]);
  then();
  if (otherwise) {
    emit(ELSE);
    otherwise();
  }
  emit(END);
}

/** Runs `body` again for as long as the condition that it returns holds. */
export function repeat(body: () => Value): void {
  emit([LOOP, NO_RESULT]);
  emit([body().code, BRANCH_IF, 0, END]);
}

/** `while`. */
export function loopWhile(condition: Value, body: () => void): void {
  emit([BLOCK, NO_RESULT, condition.code, IS_ZERO, BRANCH_IF, 0]);
  repeat(() => {
    body();
    return condition;
  });
  emit(END);
}

/** Assembles a module whose function takes `params` i32s and runs the statements that `build` emits. */
export function assemble(on: Target, params: number, build: (...params: Local[]) => void): Uint8Array<ArrayBuffer> {
  draft = { target: on, types: [], constants: new Map(), prologue: [], body: [] };
  build(...Array.from({ length: params }, () => declare('i32', draft.body)));
  return encodeModule(params, draft.types.slice(params), [draft.prologue, draft.body], on.sharedMemory);
}
