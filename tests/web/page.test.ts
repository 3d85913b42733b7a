import { writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import type { Browser } from "playwright-core";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { report, requestChanges, retry, serveReview, status } from "../../index.ts";
import { scratchFolder } from "../support/environment.ts";
import { scaleArea } from "../support/held.ts";
import { apiError, call, say } from "../support/model.ts";
import { latch, night } from "../support/night.ts";
import { build, feature, put } from "../support/project.ts";
import { browserPath, launchBrowser } from "../support/toolchains/browser.ts";

const HOSTILE = '</script><img src=x onerror="window.owned=1"><b id=injected>';

async function served(run) {
  const review = await serveReview(run.at);
  onTestFinished(() => review.close());
  return review;
}

test("the server wants its token, its own Host and its own Origin", async () => {
  const { url } = await served(await night({ features: [feature("a")] }));
  const { port, searchParams, search } = new URL(url);
  const authorization = `Bearer ${searchParams.get("token")}`;
  const statusOf = (path, headers = {}, method = "GET") =>
    new Promise((resolve) =>
      request({ host: "127.0.0.1", port, path, headers, method }, (response) =>
        resolve(response.resume().statusCode),
      ).end(method === "POST" ? '{"name":"accept"}' : undefined),
    );
  expect(await statusOf(`/${search}`)).toBe(200);
  expect(await statusOf("/api/overview", { authorization })).toBe(200);
  expect(await statusOf("/")).toBe(401);
  expect(await statusOf("/api/order", { authorization: authorization.toLowerCase() }, "POST")).toBe(401);
  expect(await statusOf("/api/overview", { authorization, host: `rebound.example:${port}` })).toBe(403);
  expect(await statusOf("/api/order", { authorization, origin: "http://127.0.0.1:1" }, "POST")).toBe(403);
  expect(await statusOf("/api/log?id=logs/../journal.jsonl", { authorization })).toBe(400);
  expect(await statusOf("/api/transcript?id=../..", { authorization })).toBe(400);
});

describe.skipIf(!browserPath)("in a browser", () => {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launchBrowser();
  });
  afterAll(() => browser.close());

  async function open(url, options = {}) {
    const page = await browser.newPage(options);
    const problems = [];
    page.setDefaultTimeout(60_000);
    page.on("pageerror", (error) => problems.push(error.message));
    page.on(
      "console",
      (message) => message.text().includes("Content Security Policy") && problems.push(message.text()),
    );
    page.on("request", (sent) => sent.url().startsWith(url.replace(/\?.*/, "")) || problems.push(sent.url()));
    onTestFinished(async () => {
      await page.close();
      expect(problems).toEqual([]);
    });
    await page.goto(url);
    await page.getByText("Needs your eyes").waitFor();
    return page;
  }

  async function confirm(page, label, text = undefined) {
    await page.getByRole("button", { name: label, exact: true }).first().click();
    if (text) await page.locator("dialog textarea").fill(text);
    await page.locator("dialog button[type=submit]").click();
    await page.locator("dialog").waitFor({ state: "detached" });
  }

  test("a morning: answer, approve, retry, ask for changes, drop, resume and accept", async () => {
    const changesTest = `sed 's/, 6)/, 60)/' test/area.test.js > t && mv t test/area.test.js && ${put("src/area.js", "exports.area = (w, d) => w * d * 10;")}`;
    const run = await night({
      workers: {
        a: [[build("a")], ["echo '// kinder' >> src/a.js"]],
        b: [[build("b")]],
        held: [[build("held"), changesTest]],
        late: [["true"], [build("late")]],
      },
      lead: [call("ask_human", { question: "Metric or imperial?" })],
      options: { attempts: 1 },
    });
    const page = await open((await served(run)).url);
    expect(await page.locator(".attention h3").allTextContents()).toEqual([
      "Questions for you",
      "Held test changes",
      "Failures",
      "Weak evidence",
    ]);
    await confirm(page, "Answer", "Metric.");

    await page.keyboard.press("n");
    await page.locator(".file", { hasText: "test/area.test.js" }).getByText("60").first().waitFor();
    await page.locator(".card.held").getByText("Finished held.").waitFor();
    await confirm(page, "Approve test change");
    await page.locator("#row-late").click();
    await confirm(page, "Retry", "Build it.");
    await page.locator("#row-a").click();
    await confirm(page, "Request changes", "Be kinder.");
    await page.keyboard.press("j");
    await page.getByRole("heading", { name: "Add b" }).waitFor();
    await confirm(page, "Drop");
    await confirm(page, "Resume");
    await page.locator("header", { hasText: /finished.*3 of 3 features pass, 1 dropped/ }).waitFor();
    await confirm(page, "Accept");
    await page.getByText("merged into main").waitFor();

    expect(run.sh("ls src; tail -n 1 src/a.js; git status --porcelain")).toBe(
      "a.js\narea.js\nbeds.txt\nheld.js\nlate.js\n// kinder",
    );
    expect(run.model.shown("lead")).toContain("Metric.");
  });

  test("a dialog's order holds only for what it was opened on", async () => {
    const run = await night({
      workers: {
        a: [[build("a")], ["echo '// more' >> src/a.js"]],
        held: [[build("held"), scaleArea(10)], [scaleArea(100)]],
      },
      options: { attempts: 1 },
    });
    const page = await open((await served(run)).url);
    async function refusalOf(label, meanwhile) {
      await page.getByRole("button", { name: label, exact: true }).click();
      await meanwhile();
      await page.locator("dialog button[type=submit]").click();
      const text = await page.locator("dialog [role=alert]").textContent();
      await page.getByRole("button", { name: "Cancel" }).click();
      return text;
    }
    await page.locator("#row-held").click();
    const heldAgain = () => retry("held", "", run.at).then(() => run.again());
    expect(await refusalOf("Approve test change", heldAgain)).toContain("another change");
    expect((await status(run.at)).features[1].state).toBe("held");
    const revised = () => requestChanges("a", "More.", run.at).then(() => run.again());
    expect(await refusalOf("Accept", revised)).toContain("The result has moved");
    await page.reload();
    expect(await refusalOf("Accept", () => run.sh("git switch -qc other"))).toContain("now on other, not on main");
    expect(run.sh("git log --format=%s main other")).toBe("start");
  });

  test("the page offers an update once the branch has moved, and sees a merge by hand", async () => {
    const run = await night({ features: [feature("a")] });
    const page = await open((await served(run)).url);
    expect(await page.getByRole("button", { name: "Update" }).count()).toBe(0);
    run.sh("git commit -q --allow-empty -m later");
    await confirm(page, "Update");
    expect(run.subjects()).toEqual(["start", "later", "Add a"]);
    run.sh("git merge -q --squash result; git commit -qm squashed");
    await page.getByText("merged into main").waitFor();
  });

  test("a resumed run that breaks off says why", async () => {
    const refusal = latch();
    let isRefusing = false;
    const run = await night({
      features: [feature("a")],
      async intercept(asked) {
        if (!isRefusing) return;
        await refusal.opened;
        apiError(asked, 401, "authentication_error", "invalid x-api-key");
        return "handled";
      },
    });
    isRefusing = true;
    const page = await open((await served(run)).url);
    await confirm(page, "Tell the lead", "Go on.");
    await confirm(page, "Resume");
    refusal.open();
    await page.locator("main .card", { hasText: "ANTHROPIC_API_KEY" }).waitFor();
  });

  test("agents' text stays text, on the page and in the report, which needs no server", async () => {
    const run = await night({
      features: [feature("a", { title: HOSTILE, description: HOSTILE })],
      workers: { a: [[build("a"), put('"><b id=injected>.txt', HOSTILE), say(HOSTILE)]] },
      reviewer: [call("submit_review", { approve: true, findings: [HOSTILE] })],
      lead: [say(HOSTILE)],
    });
    const file = join(scratchFolder(), "report.html");
    writeFileSync(file, await report({ ...run.at, format: "html" }));
    for (const url of [(await served(run)).url, `file://${file}`]) {
      const page = await open(url, { viewport: { width: 380, height: 2400 }, colorScheme: "dark" });
      for (const [key, place] of [
        ["o", ".attention"],
        ["j", ".d2h-code-line"],
        ["3", ".turn.agent"],
        ["4", ".card"],
      ]) {
        await page.keyboard.press(key);
        await page.locator(place, { hasText: HOSTILE }).first().waitFor();
        expect(
          await page.evaluate(
            "[window.owned, document.querySelector('#injected, img'), document.documentElement.scrollWidth]",
          ),
        ).toEqual([undefined, null, 380]);
      }
      await page.getByText("check, after").click();
      await page.getByText("ok 1 - a has a name").waitFor();
      expect(await page.getByRole("button", { name: "Accept" }).count()).toBe(url.startsWith("file") ? 0 : 1);
    }
  });

  test("a diff of 20,000 lines is drawn only as it is reached", async () => {
    const run = await night({ workers: { a: [[build("a"), "seq -f 'row %g' 20000 > src/rows.txt"]] } });
    const page = await open((await served(run)).url);
    await page.keyboard.press("j");
    await page.getByText("row 1", { exact: true }).waitFor();
    expect(await page.locator("tr").count()).toBeLessThan(1000);
    await page.locator(".file", { hasText: "src/rows.txt" }).locator(".piece").last().scrollIntoViewIfNeeded();
    await page.getByText("row 20000", { exact: true }).waitFor();
  });
});
