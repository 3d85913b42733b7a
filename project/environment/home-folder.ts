import { mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, relative } from "node:path";
import type { Repository } from "../../host/git/repository.ts";
import { gitConfigText } from "../../host/worktrees/history-copy.ts";
import { readHomeSettings, withoutCredentials, withoutProxies } from "./packages/settings.ts";

// What a private home folder starts with: the user's settings, without their credentials.

/** Mirrors and certificates, so that set-up finds the user's registries. `home` must be new. */
export function copyPackageSettings(home: string, hasNetwork: boolean): void {
  for (const [from, text] of readHomeSettings()) {
    const to = join(home, relative(homedir(), from));
    mkdirSync(dirname(to), { recursive: true });
    writeFileSync(to, withoutCredentials(from, hasNetwork ? text : withoutProxies(text)), { flag: "wx" });
  }
}

/** Tests that commit in a scratch repository need an identity, and may count on the first branch's name. */
export function writeGitIdentity(home: string, { config }: Repository): void {
  const branch = config.get("init.defaultbranch");
  const text = gitConfigText([
    ["user.name", config.get("user.name") || "Coppice"],
    ["user.email", config.get("user.email") || "coppice@localhost"],
    ...(branch ? [["init.defaultBranch", branch] as const] : []),
  ]);
  writeFileSync(join(home, ".gitconfig"), text, { flag: "wx" });
}
