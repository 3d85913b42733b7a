import { stripVTControlCharacters } from "node:util";
import type { TestResult } from "../../protocols/test-results.ts";

const MISSING = [
  // JavaScript and TypeScript
  /Cannot find (?:module|package) |MODULE_NOT_FOUND|Module not found|Could not (?:resolve "|find ')|Missing script: /,
  /does not provide an export named |[Ee]xport (?:named )?'[^'\n]+' not found|ERR_PACKAGE_PATH_NOT_EXPORTED/,
  / is not (?:a function|a constructor|defined)\b|\b(?:Reference|Syntax)Error\b|\bTS\d{4,5}\b(?::| \[ERROR)/,
  /Failed to (?:resolve (?:import|entry)|load url|parse source)|Transform failed|Parse failure|PARSE_ERROR/,
  // Python
  /\b(?:ModuleNotFound|Import|Name|Attribute|Indentation|Tab)Error\b|No module named |unexpected keyword argument/,
  /file or directory not found|fixture '\w+' not found/,
  // Go and Rust
  /^(?:vet: )?\S+\.go:\d+:\d+: |\[(?:build|setup) failed\]|no required module provides/m,
  /^error(?:\[E\d+\]: |: could not compile |: no test target named )|Couldn't compile the test/m,
  // C and the JVM
  /:\d+: (?:fatal )?error: |undefined (?:reference to|symbol)|Undefined symbols|No rule to make target/,
  /Unable to find executable|Cannot find source file|cannot find symbol|COMPILATION ERROR|Compilation failed/,
  /Unresolved reference|\b(?:NoClassDefFound|NoSuchMethod|NoSuchField)Error|ClassNotFoundException/,
  // Perl and the shell
  /Can't locate |Undefined subroutine |is not exported by |Compilation failed in require|syntax error (?:at|near) /,
  /command not found|: \d+: \S+: not found|no such file or directory/i,
];

const ASSERTION =
  /^[\w.]*(?:Assertion\w*|ComparisonFailure)\b|^(?:Error: )?(?:expect(?:ed\b|\()|assert|Snapshot |Failed: )/i;

/** Whether the text shows code that does not exist, load or compile. */
export function looksMissing(text: string): boolean {
  const plain = stripVTControlCharacters(text);
  return MISSING.some((pattern) => pattern.test(plain));
}

/** `error` begins with the error's type, so an assertion that only quotes another error stays an assertion. */
export function causeOf(error: string, otherwise?: TestResult["cause"]): TestResult["cause"] {
  if (ASSERTION.test(stripVTControlCharacters(error).trimStart())) return "assertion";
  return looksMissing(error) ? "missing" : otherwise;
}
