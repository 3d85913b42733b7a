import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Secrets } from "../../../host/secrets.ts";
import { fileTools } from "../../../workers/tools/files/write-edit.ts";
import { hasSandbox, scratchFolder } from "../../support/environment.ts";
import { sandboxesFor } from "../../support/sandboxes.ts";

const LARGE = "é 'a' $(b) \\n\r\n".repeat(100_000);

test("a helper's failure throws, unless the caller says what it means", async () => {
  const { runner } = await (await sandboxesFor())();
  await expect(runner.helper("echo why; exit 3")).rejects.toThrow(/exited with 3: why/);
  expect(await runner.helper("echo why; exit 3", { onFailure: (...failure) => failure })).toEqual(["why\n", 3]);
});

test.each([hasSandbox, false])(
  "input arrives whole, even after one that was not read (sandbox: %s)",
  async (sandbox) => {
    const { runner, sh } = await (await sandboxesFor({ sandbox }))();
    for (const input of ["short", LARGE]) {
      for (const script of ["exit 1", "head -c 2; exit 1", ":"]) await runner.helper(script, { input, onFailure() {} });
      expect(String(await runner.helper("cat", { input })) === input).toBe(true);
    }
    expect(await sh("{ : <&3; } 2>/dev/null || echo closed")).toBe("closed");
  },
);

test.skipIf(!hasSandbox)("write stays in the worktree while a command swaps a folder for a link", async () => {
  const { runner, worktree, sh } = await (await sandboxesFor())();
  const outside = scratchFolder();
  const write = fileTools(runner, [], new Secrets({})).find(({ spec }) => spec.name === "write");
  await sh(`(while :; do rm -rf d; mkdir d; sleep 0.01; rm -rf d; ln -s ${outside} d; done) >/dev/null 2>&1 &`);
  for (let i = 0; i < 40; i++) await write.run({ path: `d/${i}`, content: "text" }).catch(() => {});
  expect(readdirSync(outside)).toEqual([]);
  await write.run({ path: "large", content: LARGE });
  expect(readFileSync(join(worktree.path, "large"), "utf8") === LARGE).toBe(true);
});
