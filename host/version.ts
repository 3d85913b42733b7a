import { readFileSync } from "node:fs";

// The built file is one folder deeper than its source.
const manifest = new URL(`${import.meta.url.endsWith(".ts") ? ".." : "../.."}/package.json`, import.meta.url);

export const VERSION: string = JSON.parse(readFileSync(manifest, "utf8")).version;
