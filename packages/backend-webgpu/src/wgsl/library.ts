/** Adds to a shader just the helper functions that it calls. */
import { FLOAT_FUNCTIONS } from './floats.js';
import { INTEGER_FUNCTIONS } from './integers.js';
import { mathFunctions } from './math.js';

let functions: Map<string, string> | undefined;

function splitFunctions(source: string): Map<string, string> {
  const code = source.replace(/\/\/.*/g, '');
  return new Map(
    code
      .split(/(?=^fn )/m)
      .slice(1)
      .map((text) => [text.slice(3, text.indexOf('(')), text]),
  );
}

export function withLibrary(code: string): string {
  functions ??= splitFunctions(FLOAT_FUNCTIONS + INTEGER_FUNCTIONS + mathFunctions());
  // Iterating a Set also visits what the loop adds.
  const pieces = new Set([code]);
  for (const piece of pieces) {
    for (const [, name] of piece.matchAll(/(\w+)\(/g)) {
      const text = functions.get(name);
      if (text) pieces.add(text);
    }
  }
  return [...pieces].join('\n');
}
