import type { RunStatus } from "../protocols/report/status.ts";
import { unfinishedAmong } from "../protocols/text.ts";

export const EXIT = { allPass: 0, someDoNot: 1, refused: 2, paused: 3, stoppedWatching: 130 };

export function exitStatusOf({ state, features }: RunStatus): number {
  if (state === "planned") return EXIT.allPass;
  if (state !== "finished") return EXIT.paused;
  return unfinishedAmong(features).length === 0 ? EXIT.allPass : EXIT.someDoNot;
}
