import { stripVTControlCharacters } from "node:util";

const MISSING_IMPORT = [
  /Cannot find (?:module|package) \\?['"]/,
  /does not provide an export named |Failed to (?:resolve import|load url) /,
  /\b(?:ModuleNotFound|Import)Error(?:: | while )/,
];

const CANNOT_START = [
  /^\s*(?:Syntax|Indentation|Tab)Error: /,
  /: No module named |^Could not find '/,
  /\berror TS\d+: /,
  /^(?:vet: )?\S+\.go:\d+:\d+: |\[(?:build|setup) failed\]$/,
  /^error(?:\[E\d+\]: |: could not compile |: no test target named )/,
  /no such file|file or directory not found/i,
];

/** Narrow enough to apply to the message of a test that did run. */
export function isMissingImport(text: string): boolean {
  return MISSING_IMPORT.some((pattern) => pattern.test(text));
}

/** Whether a line shows a module, import or compile error. Meant for output that holds no runner summary. */
export function looksLikeLoadError(line: string): boolean {
  const text = stripVTControlCharacters(line).trimEnd();
  return isMissingImport(text) || CANNOT_START.some((pattern) => pattern.test(text));
}
