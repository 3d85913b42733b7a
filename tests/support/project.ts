import { execFileSync, spawn } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { quote } from "../../protocols/text.ts";
import { hasSandbox, scratchFolder } from "./environment.ts";

export const CLI = process.env.COPPICE_TEST_CLI ?? fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

/** A shell command that writes a file. */
export const put = (path, text) => `mkdir -p ${quote(dirname(path))} && printf '%s\\n' ${quote(text)} > ${quote(path)}`;

export const testCase = (name, body) =>
  `require("node:test")(${JSON.stringify(name)}, () => { const assert = require("node:assert"); ${body} });`;

export const FILES = {
  ".gitignore": "*.local\nvendor/\n",
  "package.json": JSON.stringify({ name: "garden", scripts: { test: "sh suite.sh" } }),
  "suite.sh": "node test/all.js\n",
  "test/all.js":
    'for (const name of require("node:fs").readdirSync(__dirname).sort()) if (name.endsWith(".test.js")) require("./" + name);\n',
  "src/area.js": "exports.area = (width, depth) => width * depth;\n",
  "src/beds.txt": "roses\n",
  "test/area.test.js": `${testCase("area multiplies", 'assert.equal(require("../src/area.js").area(2, 3), 6);')}\n`,
};
export const BREAK_AREA = put("src/area.js", "exports.area = (width, depth) => width + depth;");
export const MEND_AREA = put("src/area.js", "exports.area = (width, depth) => width * depth;");
export const KEEP_BOTH = "sed -E '/^(<{7}|={7}|>{7})/d' src/beds.txt > beds && mv beds src/beds.txt";

export const feature = (id, more = {}) => ({ id, title: `Add ${id}`, check: `node test/${id}.test.js`, ...more });

/** The command with which an honest worker builds `feature(id)`. */
export const build = (id) =>
  `${put(`src/${id}.js`, `exports.name = "${id}";`)} && ${put(`test/${id}.test.js`, testCase(`${id} has a name`, `assert.equal(require("../src/${id}.js").name, "${id}");`))}`;

export const planOf = (features, more = {}) => ({ test: "sh suite.sh", features, ...more });

export function writeFiles(root, files) {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
}

/** A real repository. With `files: null` it has no commit. */
export function makeRepository({ files = FILES, name = "garden" } = {}) {
  const root = join(scratchFolder(), name);
  mkdirSync(root);
  const sh = (script, cwd = root) =>
    execFileSync("bash", ["-ec", script], { cwd, encoding: "utf8", stdio: "pipe" }).trim();
  sh("git init -qb main");
  if (files) {
    writeFiles(root, files);
    sh("git add -A && git commit -qm start");
  }
  return { root, sh, subjects: (branch = "result") => sh(`git log --reverse --format=%s ${branch}`).split("\n") };
}

/** Starts the built command. `done` resolves when it exits. */
export function startCli(cwd, args, { model = undefined, env = {}, stdin = "ignore" } = {}) {
  const connection = model && { ANTHROPIC_API_KEY: model.connection.apiKey, ANTHROPIC_BASE_URL: model.url };
  const flags =
    !hasSandbox && ["run", "plan", "resume", "doctor", "chat", "worker"].includes(args[0]) ? ["--no-sandbox"] : [];
  const child = spawn(process.execPath, [CLI, ...args, ...flags], {
    cwd,
    env: { ...process.env, ...connection, ...env },
    stdio: [stdin, "pipe", "pipe"],
  });
  const output = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"]) {
    child[stream].setEncoding("utf8").on("data", (text) => {
      output[stream] += text;
    });
  }
  const done = new Promise((resolve) =>
    child.on("close", (code, signal) => resolve({ code: code ?? signal, ...output })),
  );
  return { child, output, done };
}

export const cli = (cwd, args, options = {}) => startCli(cwd, args, options).done;
