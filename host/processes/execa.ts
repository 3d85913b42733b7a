import type { ExecaMethod } from "execa";

/**
 * For one-off processes. It is slow to load. Its own clean-up is off: while a child runs, that would turn a signal
 * which the program handles with `once` into a kill.
 */
export const loadExeca = async (): Promise<ExecaMethod<{ cleanup: false }>> =>
  (await import("execa")).execa({ cleanup: false });
