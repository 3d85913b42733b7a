import { basename } from "node:path";
import { isDeepStrictEqual } from "node:util";

// Some manifests mix dependencies with the settings of test runners.

const RUNNER_KEYS = ["jest", "mocha", "ava", "tap", "vitest", "babel", "config"];
const RUNNER_SECTION = /^\[+\s*(tool[.:])?(pytest|tox)\b/;

type PackageManifest = Record<string, unknown> & { scripts?: Record<string, unknown> };

export function parseManifest(text: string | undefined): PackageManifest {
  try {
    return Object(JSON.parse(text?.replace(/^\ufeff/, "") ?? ""));
  } catch {
    return {};
  }
}

export const holdsRunnerSettings = (path: string): boolean =>
  /^(package\.json|pyproject\.toml|setup\.cfg)$/.test(basename(path));

function withOldSections(old: string, now: string): string {
  const sections = (source: string, wanted: boolean): string =>
    source
      .split(/^(?=[ \t]*\[+[\w.:" -]+\]+\s*$)/m)
      .filter((part) => RUNNER_SECTION.test(part.trimStart()) === wanted)
      .map((part) => `${part.trimEnd()}\n`)
      .join("");
  return sections(old, true) === sections(now, true) ? now : sections(now, false) + sections(old, true);
}

/** The manifest `now`, with the runners' settings and the named `scripts` of `old`. */
export function withOldSettings(path: string, old: string, now: string, scripts: ReadonlySet<string>): string {
  if (basename(path) !== "package.json") return withOldSections(old, now);
  const [before, after] = [parseManifest(old), parseManifest(now)];
  const pick = (from: unknown, keys: Iterable<string>): object =>
    Object.fromEntries([...keys].map((key) => [key, Object(from)[key]]));
  const settingsOf = (manifest: PackageManifest): [object, object] => [
    pick(manifest, RUNNER_KEYS),
    pick(manifest.scripts, scripts),
  ];
  if (isDeepStrictEqual(settingsOf(before), settingsOf(after))) return now;
  const [keys, oldScripts] = settingsOf(before);
  // The suite may check formatting.
  const indent = now.match(/^[ \t]+/m)?.[0];
  const merged = { ...after, ...keys, scripts: { ...after.scripts, ...oldScripts } };
  return JSON.stringify(merged, null, indent) + now.slice(now.trimEnd().length);
}
