import { appendFileSync, closeSync, mkdirSync, openSync, readSync, truncateSync } from "node:fs";
import { dirname } from "node:path";
import { sizeOf } from "../../host/files/fs.ts";
import type { Piece } from "../../protocols/remote.ts";
import type { RunFolder } from "../../state/runs/folder.ts";

/** Of a log of JSON lines, only whole lines travel. */
export function readPiece(folder: RunFolder, path: string, from = 0): Piece[] {
  const data = Buffer.alloc(Math.max(0, sizeOf(folder.file(path)) - from));
  if (data.length === 0) return [];
  const file = openSync(folder.file(path), "r");
  readSync(file, data, 0, data.length, from);
  closeSync(file);
  return [
    { path, from, text: data.toString("utf8", 0, path.endsWith(".jsonl") ? data.lastIndexOf("\n") + 1 : undefined) },
  ];
}

export function writePiece(folder: RunFolder, { path, from, text }: Piece): void {
  const file = folder.file(path);
  mkdirSync(dirname(file), { recursive: true });
  if (sizeOf(file) > from) truncateSync(file, from);
  appendFileSync(file, text);
}
