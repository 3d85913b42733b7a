import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { delimiter, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { hasSandbox, scratchFolder } from "../support/environment.ts";
import { cli, makeRepository, startCli } from "../support/project.ts";

const WHOLE_DEMO_MS = 300_000;
const SUBJECTS = [
  "Set up the project and its tests",
  "Read expenses from CSV",
  "Print the total from a command",
  "Allow commas in quoted fields",
  "Report by category",
  "Report by month",
];

/** No git identity, and a temporary folder whose name needs quoting. */
const newcomer = () => ({ HOME: scratchFolder(), TMPDIR: scratchFolder("it's here-") });
const sh = (script) => execFileSync("bash", ["-ec", script], { encoding: "utf8", stdio: "pipe" });

test(
  "the demo builds a working program, and leaves the user's repository, home and API alone",
  async () => {
    let requests = 0;
    const api = createServer((_, response) => response.writeHead(500).end(String(++requests)));
    await once(api.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void api.close());
    const mine = makeRepository();
    const env = {
      ...newcomer(),
      ANTHROPIC_API_KEY: "the-user's-own-key",
      ANTHROPIC_BASE_URL: `http://127.0.0.1:${api.address().port}`,
      GIT_DIR: join(mine.root, ".git"),
    };
    const { code, stdout, stderr } = await cli(mine.root, ["demo"], { env });

    expect({ code, stderr, requests }).toEqual({ code: 0, stderr: "", requests: 0 });
    expect(stdout).toMatch(/^This is a demo.*recording that a model wrote/);
    expect(stdout).toMatch(/quotes: The check of quotes fails.*\n +months: It conflicts .* src\/report\.js/);
    expect(stdout).toContain("All five features landed.");
    expect(stdout).toContain("$0.00");
    expect(stdout.includes("runs without one")).toBe(!hasSandbox);
    expect(mine.sh("git status --porcelain --ignored; git branch --format='%(refname:short)'")).toBe("main");
    expect(readdirSync(env.HOME)).toEqual([]);

    const steps = stdout.match(/Try what it built:\n((?: .*\n)+)/)[1];
    // The page stays open until it is closed.
    const tried = sh(`${steps.replace(/ review$/m, " status")}git log --reverse --format=%s`);
    expect(tried).toContain("5 of 5 features pass");
    expect(tried.slice(tried.indexOf("Spent "))).toBe(`Spent 300.14 in all

By category
  food      144.65  ####################
  travel    113.00  ################
  garden     42.49  ######

By month
  2026-03   122.60  ####################
  2026-04   113.74  ###################
  2026-05    63.80  ##########
${SUBJECTS.join("\n")}
`);
  },
  WHOLE_DEMO_MS,
);

test.skipIf(process.platform !== "linux")(
  "where the sandbox does not work the demo says so, and tells the same story as JSON",
  async () => {
    const bin = scratchFolder();
    writeFileSync(join(bin, "bwrap"), "#!/bin/sh\necho 'No permissions to create a namespace' >&2; exit 1\n", {
      mode: 0o755,
    });
    const env = { ...newcomer(), PATH: bin + delimiter + process.env.PATH };
    const { code, stdout, stderr } = await cli(scratchFolder(), ["demo", "--json"], { env });
    const events = stdout.trimEnd().split("\n").map(JSON.parse);

    expect(code).toBe(0);
    expect(stderr).toMatch(/a recording.*No permissions to create a namespace.*runs without one/s);
    const sentBack = events.filter(({ type }) => type === "send_back");
    expect(sentBack.map(({ feature, failure }) => [feature, failure.kind])).toEqual([
      ["quotes", "check"],
      ["months", "conflict"],
    ]);
    expect(events.filter(({ type, isError }) => type === "tool_end" && isError)).toEqual([]);
    const status = events.at(-1);
    expect(status).toMatchObject({ type: "status", state: "finished", spendUsd: 0, estimated: false });
    const log = execFileSync("git", ["log", "--reverse", "--format=%s", status.branch], { cwd: status.folder });
    expect(log.toString().trimEnd().split("\n")).toEqual(SUBJECTS);
  },
  WHOLE_DEMO_MS,
);

test("Ctrl-C ends the demo while replies are held", async () => {
  const { child, output, done } = startCli(scratchFolder(), ["demo", "--json"], { env: newcomer() });
  while (!/"feature":"quotes"/.test(output.stdout)) await once(child.stdout, "data");
  child.kill("SIGINT");
  const { code, stderr } = await done;
  expect(code).toBe(3);
  expect(stderr).toContain("cannot be resumed");
});

test("without a temporary folder the demo is refused", async () => {
  const { code, stderr } = await cli(scratchFolder(), ["demo"], { env: { TMPDIR: join(scratchFolder(), "gone") } });
  expect(code).toBe(2);
  expect(stderr).toMatch(/temporary folder.*gone/);
});
