import { accessSync, constants } from "node:fs";
import { delimiter } from "node:path";
import { codeOf } from "../../protocols/errors.ts";

function isSearchable(folder: string): boolean {
  try {
    accessSync(`${folder || "."}/`, constants.X_OK);
    return true;
  } catch (error) {
    return codeOf(error) === "ENOENT";
  }
}

/** PATH without files, loops and other people's folders. A shell passes over them, but `spawn` can give up there. */
export const usablePath = (path = process.env.PATH): string | undefined =>
  path?.split(delimiter).filter(isSearchable).join(delimiter);
