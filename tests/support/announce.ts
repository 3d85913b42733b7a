import { hasSandbox } from "./environment.ts";

export default function announce() {
  if (hasSandbox) return;
  console.warn("No working sandbox here: runs are tested with --no-sandbox, and the sandbox's own tests are skipped.");
}
