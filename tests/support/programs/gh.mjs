#!/usr/bin/env node
// Stands in for `gh pr list|create|edit|close`, as their manual describes them, for the bare repository `origin`.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { parseArgs } from "node:util";

const git = (...args) => execFileSync("git", args, { encoding: "utf8" }).trim();
const remote = git("remote", "get-url", "origin");
const store = `${remote}/pulls.json`;
const pulls = existsSync(store) ? JSON.parse(readFileSync(store, "utf8")) : [];
const tipOf = (branch) => git("-C", remote, "for-each-ref", "--format=%(objectname)", `refs/heads/${branch}`);

function fail(message) {
  console.error(message);
  process.exit(1);
}

const text = { type: "string" };
const FLAGS = {
  list: { head: text, state: text, json: text },
  create: { head: text, base: text, title: text, "body-file": text, draft: { type: "boolean" } },
  edit: { base: text, title: text, "body-file": text },
  close: { comment: text },
};
const [, verb, ...args] = process.argv.slice(2);
const { values, positionals } = parseArgs({ args, options: FLAGS[verb], allowPositionals: true });
const { head, base, title, draft = false } = values;

if (verb === "list") {
  const found = pulls.filter((pull) => pull.head === head && (values.state === "all" || pull.state === "OPEN"));
  const fields = (pull) =>
    Object.fromEntries(values.json.split(",").map((key) => [key, { headRefOid: tipOf(head), ...pull }[key]]));
  console.log(JSON.stringify(found.map(fields)));
} else {
  const pull =
    verb === "create"
      ? { url: `https://example.com/pull/${pulls.length + 1}`, head, draft, state: "OPEN" }
      : pulls.find(({ url }) => url === positionals[0]);
  if (verb === "create" && pulls.some((other) => other.head === head && other.state === "OPEN"))
    fail("a pull request already exists");
  if (verb === "create") pulls.push(pull);
  if (verb === "close") pull.state = "CLOSED";
  else {
    if (!tipOf(pull.head) || !tipOf(base)) fail("Head sha can't be blank, Base sha can't be blank");
    Object.assign(pull, {
      base,
      title,
      body: readFileSync(values["body-file"] === "-" ? 0 : values["body-file"], "utf8"),
    });
  }
  writeFileSync(store, JSON.stringify(pulls));
  console.log(pull.url);
}
