export { looksMissing } from "./causes.ts";
export { commandForFiles } from "./chosen-files.ts";
export { runTests } from "./run-tests.ts";
