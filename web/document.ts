import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import orders from "../orchestrator/orders/definitions.ts";
import type { Account } from "../protocols/report/account.ts";

// The bundle is in dist/, whether this file runs from there or from the source.
const built = (name: string): string =>
  readFileSync(
    new URL(`${import.meta.url.endsWith(".ts") ? "../dist/web" : "."}/page/${name}`, import.meta.url),
    "utf8",
  );

const hashOf = (text: string): string => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;

const embed = (id: string, value: unknown): string =>
  `<script type="application/json" id="${id}">${JSON.stringify(value).replaceAll("<", "\\u003c")}</script>`;

/** The whole page in one piece. With an account it needs no server. Its policy lets nothing else load or run. */
export function pageDocument(account?: Account): string {
  const [script, style] = [built("main.js"), built("main.css")];
  const policy = `default-src 'none'; script-src ${hashOf(script)}; style-src ${hashOf(style)}; img-src data:; connect-src ${account ? "'none'" : "'self'"}; base-uri 'none'; form-action 'none'`;
  const shortcuts = new Map([...orders.values()].flatMap(({ shortcut }) => (shortcut ? [shortcut] : [])));
  const data = embed("shortcuts", [...shortcuts]) + (account ? embed("account", account) : "");
  return `<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1"><meta name="referrer" content="no-referrer">
<link rel="icon" href="data:,"><title>Coppice</title><style>${style}</style></head>
<body><div id="app"></div>${data}<script type="module">${script}</script></body></html>
`;
}
