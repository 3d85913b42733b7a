import { execFileSync } from "node:child_process";
import { afterAll } from "vitest";
import { removalScript } from "../../state/files.ts";
import { isolate } from "./environment.ts";

const scratch = isolate();
afterAll(() => void execFileSync("bash", ["-c", removalScript(scratch)]));
