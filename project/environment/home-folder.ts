import { mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, relative } from "node:path";
import { identityOf, type Repository } from "../../host/git/repository.ts";
import { gitConfigText } from "../../host/worktrees/history-copy.ts";
import { readHomeSettings, sanitized } from "./packages/settings.ts";

// What a private home folder starts with: the user's settings, without their credentials.

/** Mirrors and certificates, so that set-up finds the user's registries. `home` must be new. */
export function copyPackageSettings(home: string, hasNetwork: boolean): void {
  for (const [from, text] of readHomeSettings()) {
    const to = join(home, relative(homedir(), from));
    mkdirSync(dirname(to), { recursive: true });
    writeFileSync(to, sanitized(from, text, hasNetwork), { flag: "wx" });
  }
}

/** Tests that commit in a scratch repository need an identity, and may count on the first branch's name. */
export function writeGitIdentity(home: string, { config }: Repository): void {
  const branch = config.get("init.defaultbranch");
  const text = gitConfigText(
    Object.entries({ ...identityOf(config), ...(branch && { "init.defaultBranch": branch }) }),
  );
  writeFileSync(join(home, ".gitconfig"), text, { flag: "wx" });
}
