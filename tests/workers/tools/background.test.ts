import { expect, test } from "vitest";
import { call, say } from "../../support/model.ts";
import { night } from "../../support/night.ts";
import { build } from "../../support/project.ts";

test("a background command's result arrives before the next model call, and a worker can wait for one", async () => {
  const aside = (command, timeout = undefined) => call("bash", { command, timeout, background: true });
  const steps = [
    aside("until [ -f $TMPDIR/go ]; do sleep 0.02; done; echo ripe; exit 3"),
    "touch $TMPDIR/go; until ls $TMPDIR/*.exit; do sleep 0.02; done >/dev/null 2>&1; sleep 0.1",
    aside("echo so far; sleep 600", 0.5),
    say("Waiting."),
    build("a"),
  ];
  const { model, of } = await night({ workers: { a: [steps] } });
  const last = model.to("worker").map(({ body }) => JSON.stringify(body.messages.at(-1)));
  expect(last[1]).not.toContain("ripe");
  expect(last[2]).toMatch(/exited with 3.*ripe/);
  expect(last[4]).toMatch(/stopped at its timeout.*so far/);
  expect(of.a).toMatchObject({ state: "passed", failedAttempts: 0 });
});
