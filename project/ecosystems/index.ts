import { existsSync } from "node:fs";
import { join } from "node:path";
import { readIfPresent } from "../../host/files/fs.ts";
import { parseManifest } from "../source/manifests.ts";
import { c } from "./c.ts";
import type { Ecosystem, UsualCommands } from "./ecosystem.ts";
import { go } from "./go.ts";
import { javascript } from "./javascript.ts";
import { jvm } from "./jvm.ts";
import { other } from "./other.ts";
import { perl } from "./perl.ts";
import { python } from "./python.ts";
import { rust } from "./rust.ts";

export const ECOSYSTEMS: readonly Ecosystem[] = [javascript, rust, go, python, jvm, c, perl, other];

export function usualCommands(root: string): { init?: string; build?: string; test?: string } {
  const fits = ({ markers }: UsualCommands): boolean => markers.some((name) => existsSync(join(root, name)));
  const { init, build, test, run } = ECOSYSTEMS.flatMap(({ usual }) => usual).find(fits) ?? {};
  const { scripts = {} } = run ? parseManifest(readIfPresent(join(root, "package.json"))) : {};
  return { init, build: scripts.build ? `${run} build` : build, test: scripts.test ? `${run} test` : test };
}
