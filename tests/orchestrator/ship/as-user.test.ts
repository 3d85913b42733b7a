import { expect, test, vi } from "vitest";
import { gitAsUser, runAsUser } from "../../../orchestrator/ship/as-user.ts";
import { makeRepository } from "../../support/project.ts";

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
