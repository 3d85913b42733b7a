import { execFileSync } from "node:child_process";
import { afterAll } from "vitest";
import { removalScript } from "../../../host/files/fs.ts";
import { isolate } from "../environment.ts";

const scratch = isolate();
afterAll(() => void execFileSync("bash", ["-c", removalScript(scratch)]));
