/** Prints the rate of each register tile on one core, as JSON. It runs as a process of its own, like the engines. */
import { measureCeiling } from './ceiling.js';

console.log(JSON.stringify(measureCeiling()));
