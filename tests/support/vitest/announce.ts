import { hasSandbox } from "../environment.ts";
import { hasRedis } from "../servers/fleet.ts";
import { browserPath } from "../toolchains/browser.ts";
import { missingToolchains } from "../toolchains/installed.ts";

export default function announce() {
  if (!hasSandbox)
    console.warn(
      "No working sandbox here: runs are tested with --no-sandbox, and the sandbox's own tests are skipped.",
    );
  if (!hasRedis) console.warn("No redis-server on PATH: the tests of queues are skipped.");
  if (!browserPath) console.warn("No Chromium on PATH: the review page's browser tests are skipped.");
  const missing = missingToolchains();
  if (missing.length > 0) console.warn(`Not found, so their runners' tests are skipped: ${missing.join(", ")}.`);
}
