import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { gitAsUser, runAsUser } from "../../../orchestrator/ship/as-user.ts";
import { CLI, makeRepository } from "../../support/project.ts";

test("a failure is a refusal, even if the program says nothing", async () => {
  const repository = makeRepository();
  await expect(gitAsUser(repository, ["rev-parse", "-q", "--verify", "none"])).rejects.toThrow(/rev-parse -q` failed/);
  await expect(runAsUser(repository, ["false"])).rejects.toThrow("`false` failed");
  await expect(runAsUser(repository, ["no-such-program"])).rejects.toThrow("is not installed");
});

test("git has the user's variables, and an input that ends", async () => {
  const repository = makeRepository();
  const variables = { COUNT: "1", KEY_0: "core.sshCommand", VALUE_0: "mine" };
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(`GIT_CONFIG_${name}`, value);
  expect(await gitAsUser(repository, ["config", "--get", "core.sshCommand"])).toBe("mine");
  expect(await gitAsUser(repository, ["hash-object", "--stdin"])).toMatch(/^e69de29/);
});

/** Runs a script that has this module as `user`, in a process of its own. */
function inProcess(script, env = {}) {
  const path = JSON.stringify(join(CLI, "../../orchestrator/ship/as-user.js"));
  const args = ["--input-type=module", "-e", `const user = await import(${path}); ${script}`];
  return spawnSync(process.execPath, args, { encoding: "utf8", env: { ...process.env, ...env } });
}

test("DEBUG=* prints none of the environment", () => {
  const script = 'console.log(await user.gitAsUser({ root: "/" }, ["--version"]));';
  const { stdout, stderr } = inProcess(script, { DEBUG: "*", SOME_KEY: "not-for-logs" });
  expect(stdout).toContain("git version");
  expect(stdout + stderr).not.toContain("not-for-logs");
});

test("a signal that the program handles once does not kill it while a child runs", () => {
  const script = `process.once("SIGTERM", () => console.log("handled"));
    await user.runAsUser({ root: "/" }, ["bash", "-c", "kill $PPID; sleep 0.5"]);`;
  expect(inProcess(script)).toMatchObject({ status: 0, stdout: "handled\n" });
});
