/** What is known against a change: nothing, that it could make tests come and go, or that it has been seen to. */
export const SUSPICIONS = ["none", "possible", "seen"] as const;
export type Suspicion = (typeof SUSPICIONS)[number];

export interface TestRun {
  failed: boolean;
  ms: number;
  /** It was made without the change, as `rerun_without` asks. */
  isWithout?: boolean;
}

/** All that is known of one test, or of a command as a whole. */
export interface TestHistory {
  /** The oldest first. */
  runs: readonly TestRun[];
  /** What it did before the change. */
  past?: "new" | "passed" | "flaky";
  suspicion?: Suspicion;
  /** The most runs that may go into confirming a failure. At 1 the first is believed, as a timeout is. */
  maxFailures?: number;
}

export type Assessment = "passes" | "fails" | "old_flake" | "new_flake" | "rerun" | "rerun_without";

/** At least `min` runs, then more up to `max` while they fit into `seconds`. */
function isShortOf(runs: readonly TestRun[], min: number, max: number, seconds: number): boolean {
  const spent = runs.reduce((sum, { ms }) => sum + ms, 0);
  return runs.length < max && (runs.length < min || spent + spent / runs.length <= seconds * 1000);
}

/** Says what a test's history shows, or which run is needed to know. */
export function assess({ runs: all, past = "new", suspicion, maxFailures = Infinity }: TestHistory): Assessment {
  const runs = all.filter(({ isWithout }) => !isWithout);
  const without = all.filter(({ isWithout }) => isWithout);
  const failures = runs.filter(({ failed }) => failed).length;
  const isInDoubt =
    suspicion === "seen" ? isShortOf(runs, 3, 20, 60) : isShortOf(runs, 1, suspicion === "possible" ? 10 : 1, 20);
  if (failures === 0) return isInDoubt ? "rerun" : "passes";
  if (failures === runs.length) {
    const mayPass = past === "flaky" ? isInDoubt || isShortOf(runs, 6, 12, 20) : isShortOf(runs, 2, 6, 8);
    return mayPass && failures < maxFailures ? "rerun" : "fails";
  }
  if (past === "new") return "new_flake";
  if (past === "flaky" || without.some(({ failed }) => failed)) return "old_flake";
  if (isShortOf(without, 2, 20, 120)) return "rerun_without";
  if (failures > 1) return "new_flake";
  // One failure that cannot be had again on either side is too rare to blame on anyone.
  const since = all.slice(all.findLastIndex(({ isWithout }) => isWithout) + 1);
  return since.length < 2 || isShortOf(runs, 2, 20, 120) ? "rerun" : "old_flake";
}
