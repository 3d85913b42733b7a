import { realpathSync } from "node:fs";
import { fileURLToPath } from "node:url";

export const programPath = (name) => fileURLToPath(new URL(name, import.meta.url));

/** What a sandbox must show for the programs in this folder to run. */
export const PROGRAM_PATHS = [programPath("."), realpathSync(programPath("../../../node_modules"))];
