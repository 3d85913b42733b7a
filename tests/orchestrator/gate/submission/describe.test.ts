import { expect, test } from "vitest";
import { night } from "../../../support/night.ts";
import { build, put } from "../../../support/project.ts";

test("a secret, a dependency folder, a huge file and conflict markers are sent back, whatever the file's name", async () => {
  const odd = 'src/a "b"\tü.txt';
  const { of, sh, model } = await night({
    workers: {
      a: [
        [
          build("a"),
          "ln -sf area.js src/beds.txt",
          put(odd, "<<<<<<< ours"),
          `printf 'x\\rdiff --git a/x b/x\\nghp_%036d\\n' 7 > 'src/the key'`,
          put("node_modules/x/index.js", ""),
          "head -c 11000000 /dev/zero > big.bin",
        ],
        [put(odd, "fine"), "rm -rf 'src/the key' node_modules big.bin"],
      ],
    },
  });
  const told = model
    .to("worker")
    .at(-1)
    .body.messages.flatMap(({ content }) => content.map(({ text }) => text))
    .join();
  for (const part of ["left out: node_modules/.", "left out: big.bin.", `left in: ${odd}.`, "secret in: src/the key."])
    expect(told).toContain(part);
  expect(of.a).toMatchObject({ state: "passed", failedAttempts: 1 });
  expect(sh("git diff -z --name-only main result").split("\0")).toEqual([
    odd,
    "src/a.js",
    "src/beds.txt",
    "test/a.test.js",
    "",
  ]);
});
