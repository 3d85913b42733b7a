import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { quote } from "../../protocols/text.ts";
import { RUNNERS } from "../test-runners/index.ts";

// The collector is a folder in the sandbox's TMPDIR: `bin` has the shims, `out` a report for each process of a runner,
// and `keep-going` is a flag. A report is named `<runner>.<anything>`, and its first line is the runner's folder.
// All of it is in files because task runners empty the environment.

const BUILT = new URL(import.meta.url.endsWith(".ts") ? "../../dist/project/" : "../", import.meta.url);
const PROBES = ["probe.cjs", "python/sitecustomize.py"];
export const MAX_BYTES = 100_000_000;

// A version manager's own shim may hand back to this one, in the same process. Then the next on PATH is meant.
const SHIM_START = `
name=\${0##*/} real= rest=":$PATH:"
rest=\${rest#*":$collector/bin:"}
[[ $COPPICE_SHIM == "$$:$name:"* && $rest == *"\${COPPICE_SHIM#*:*:}:"* ]] && rest=\${rest#*"\${COPPICE_SHIM#*:*:}:"}:$rest
IFS=: read -ra folders <<<"$rest"
for folder in "\${folders[@]}"; do
  [[ $folder != "$collector/bin" && -f $folder/$name && -x $folder/$name ]] && real=$folder/$name && break
done
[ -n "$real" ] || { echo "$name: command not found" >&2; exit 127; }
export COPPICE_SHIM=$$:$name:$folder
keeps_going() { [ -e "$collector/keep-going" ]; }
report() {
  out=$collector/out/$1.$$-$RANDOM xml=$collector/out/.$$-$RANDOM.xml; pwd -P >"$out"
  # Tests see an ordinary environment, and the runners that they start are not counted.
  PATH=\${PATH//"$collector/bin:"} NODE_OPTIONS=\${NODE_OPTIONS//" --require \\"$collector/probe.cjs\\""}
  PYTHONPATH=\${PYTHONPATH//"$collector/python"}; PYTHONPATH=\${PYTHONPATH#:}
  for variable in NODE_OPTIONS PYTHONPATH {,p}npm_config_script_shell; do
    [[ \${!variable} && \${!variable} != "$collector"* ]] || unset $variable
  done
  unset COPPICE_SHIM; export COPPICE_REPORTING=1
}
without() {
  local word; args=()
  for word in "\${@:2}"; do [[ $word =~ $1 ]] || args+=("$word"); done
}
# Not a pipe, which would be waited for as long as a process that a test left behind holds it.
copying() {
  exec 7> >(tee -a "$1"); local tee=$! tries=0 status
  "\${@:2}" >&7 2>&7 7>&-; status=$?
  exec 7>&-
  while kill -0 $tee 2>/dev/null && ((tries++ < 200)); do sleep 0.01; done
  return $status
}
finish() {
  [ ! -e "$xml" ] || cat "$xml" >>"$out"
  [ "$1" != 0 ] && keeps_going && grep -Eq "$2" "$out" && exit 0
  exit "$1"
}
[ -z "$COPPICE_REPORTING" ] || exec "$real" "$@"`;

const fromTable = (part: "environment" | "before" | "after"): string[] =>
  RUNNERS.flatMap((runner) => runner[part] ?? []);

/** The input of `INSTALL`: each file's path and text, ended with NUL. */
export function collectorFiles(): string {
  const shims = RUNNERS.flatMap(({ shims = {} }) => Object.entries(shims));
  return [
    ...shims.map(([name, body]) => `bin/${name}\0${SHIM_START}\n${body}\nexec "$real" "$@"\n\0`),
    ...PROBES.map((path) => `${path}\0${readFileSync(new URL(`test-runners/${path}`, BUILT), "utf8")}\0`),
  ].join("");
}

/** Prints the collector's path and the checkout's real path. A program that is not installed gets no shim. */
export const INSTALL = `set -e
collector=$(mktemp -d "\${TMPDIR:-/tmp}/coppice-results-XXXXXX")
mkdir "$collector"/{bin,out,python}
# From a pipe, bash would read a byte at a time.
cat >"$collector/files"
while IFS= read -rd '' path && IFS= read -rd '' text; do
  if [[ $path != bin/* ]]; then printf %s "$text" >"$collector/$path"
  elif type -P "\${path#bin/}" >/dev/null; then printf '#!%s\\ncollector=%q%s' "$BASH" "$collector" "$text" >"$collector/$path"; fi
done <"$collector/files"
printf '#!%s\\nexec %q -o pipefail "$@"\\n' "$BASH" "$BASH" >"$collector/bin/bash-pipefail"
chmod +x "$collector"/bin/*
printf '%s\\0%s' "$collector" "$(pwd -P)"`;

const declared = (path: string): string => `find ${quote(`./${path}`)} -type f -name '*.xml'`;

/** Fails if the collector is gone, as it is when the sandbox has started anew. */
export const beforeScript = (
  collector: string,
  keepGoing?: boolean,
  junit?: string,
): string => `collector=${quote(collector)}
[ -f "$collector/probe.cjs" ] && [ -d "$collector/out" ] || exit 1
shopt -s nullglob
set -- "$collector"/out/{*,.[0-9]*} "$collector"/keep-goin[g]; [ $# = 0 ] || rm -rf "$@"
: >"$collector/began" ${keepGoing ? '>"$collector/keep-going"' : ""}
{ ${[...fromTable("before"), junit ? `${declared(junit)} -delete` : ":"].join("\n")}
} 2>/dev/null; true`;

export const prelude = (collector: string): string =>
  [
    `collector=${quote(collector)}`,
    'export PATH="$collector/bin:$PATH"',
    ...fromTable("environment"),
    "unset collector COPPICE_REPORTING",
  ].join("; ");

/** Prints each report under the heading that `head` gives it. */
export const afterScript = (collector: string, junit?: string): string => `collector=${quote(collector)}
shopt -s nullglob
xml() { local n=0; while IFS= read -r file; do { echo .; cat "$file"; } >"$collector/out/$1.$((n++))"; done; }
{ ${[...fromTable("after"), ...(junit ? [`${declared(junit)} | xml junit`] : [])].join("\n")}
cd "$collector/.." && set -- "\${collector##*/}"/out/*
[ $# = 0 ] || head -c ${MAX_BYTES} /dev/null "$@" | head -c ${MAX_BYTES}
} 2>/dev/null`;

/** Takes apart what `afterScript` printed. */
export const splitReports = (collector: string, printed: string): { runner: string; cwd: string; text: string }[] =>
  printed.split(`\n==> ${basename(collector)}/out/`).flatMap((part) => {
    const [head, runner = "", cwd = ""] = /^([^./]+)\..* <==\n(.+)\n/.exec(part) ?? [];
    return head ? [{ runner, cwd, text: part.slice(head.length) }] : [];
  });
