import type { RunStatus } from "../protocols/report/status.ts";

export const EXIT = { allPass: 0, someDoNot: 1, refused: 2, paused: 3, stoppedWatching: 130 };

export function exitStatusOf({ state, features }: RunStatus): number {
  if (state === "planned") return EXIT.allPass;
  if (state !== "finished") return EXIT.paused;
  return features.every(({ passes, state }) => passes || state === "dropped") ? EXIT.allPass : EXIT.someDoNot;
}
