import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { quote } from "../../protocols/text/format.ts";
import { RUNNERS } from "../ecosystems/index.ts";

// The kit is a folder in the sandbox's TMPDIR: `bin` has the shims, `out` a report for each process of a runner,
// and `keep-going` is a flag. A report is named `<runner>.<anything>`, and its first line is the runner's folder.
// All of it is in files because task runners empty the environment.

const BUILT = new URL(import.meta.url.endsWith(".ts") ? "../../dist/project/results/" : "./", import.meta.url);
const PROBES = ["probe.cjs", "python/sitecustomize.py"];
export const MAX_BYTES = 100_000_000;

// A version manager's own shim may hand back to this one, in the same process. Then the next on PATH is meant.
const SHIM_START = `
name=\${0##*/} real= rest=":$PATH:"
rest=\${rest#*":$kit/bin:"}
[[ $COPPICE_SHIM == "$$:$name:"* && $rest == *"\${COPPICE_SHIM#*:*:}:"* ]] && rest=\${rest#*"\${COPPICE_SHIM#*:*:}:"}:$rest
IFS=: read -ra folders <<<"$rest"
for folder in "\${folders[@]}"; do
  [[ $folder != "$kit/bin" && -f $folder/$name && -x $folder/$name ]] && real=$folder/$name && break
done
[ -n "$real" ] || { echo "$name: command not found" >&2; exit 127; }
export COPPICE_SHIM=$$:$name:$folder
keeps_going() { [ -e "$kit/keep-going" ]; }
report() {
  out=$kit/out/$1.$$-$RANDOM xml=$kit/out/.$$-$RANDOM.xml; pwd -P >"$out"
  # Tests see an ordinary environment, and the runners that they start are not counted.
  PATH=\${PATH//"$kit/bin:"} NODE_OPTIONS=\${NODE_OPTIONS//" --require \\"$kit/probe.cjs\\""}
  PYTHONPATH=\${PYTHONPATH//"$kit/python"}; PYTHONPATH=\${PYTHONPATH#:}
  for variable in NODE_OPTIONS PYTHONPATH {,p}npm_config_script_shell; do
    [[ \${!variable} && \${!variable} != "$kit"* ]] || unset $variable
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
export const kitFiles = (): string =>
  [
    ...RUNNERS.flatMap(({ shims = {} }) => Object.entries(shims)).map(([name, body]) => [
      `bin/${name}`,
      `${SHIM_START}\n${body}\nexec "$real" "$@"\n`,
    ]),
    ...PROBES.map((path) => [path, readFileSync(new URL(path, BUILT), "utf8")]),
  ]
    .map(([path, text]) => `${path}\0${text}\0`)
    .join("");

/** Prints the kit's path and the checkout's real path. A program that is not installed gets no shim. */
export const INSTALL = `set -e
kit=$(mktemp -d "\${TMPDIR:-/tmp}/coppice-results-XXXXXX")
mkdir "$kit"/{bin,out,python}
# From a pipe, bash would read a byte at a time.
cat >"$kit/files"
while IFS= read -rd '' path && IFS= read -rd '' text; do
  if [[ $path != bin/* ]]; then printf %s "$text" >"$kit/$path"
  elif type -P "\${path#bin/}" >/dev/null; then printf '#!%s\\nkit=%q%s' "$BASH" "$kit" "$text" >"$kit/$path"; fi
done <"$kit/files"
printf '#!%s\\nexec %q -o pipefail "$@"\\n' "$BASH" "$BASH" >"$kit/bin/bash-pipefail"
chmod +x "$kit"/bin/*
printf '%s\\0%s' "$kit" "$(pwd -P)"`;

const declared = (path: string): string => `find ${quote(`./${path}`)} -type f -name '*.xml'`;

/** Fails if the kit is gone, as it is when the sandbox has started anew. */
export const beforeScript = (kit: string, keepGoing?: boolean, junit?: string): string => `kit=${quote(kit)}
[ -f "$kit/probe.cjs" ] && [ -d "$kit/out" ] || exit 1
shopt -s nullglob
set -- "$kit"/out/{*,.[0-9]*} "$kit"/keep-goin[g]; [ $# = 0 ] || rm -rf "$@"
: >"$kit/began" ${keepGoing ? '>"$kit/keep-going"' : ""}
{ ${[...fromTable("before"), junit ? `${declared(junit)} -delete` : ":"].join("\n")}
} 2>/dev/null; true`;

export const prelude = (kit: string): string =>
  [
    `kit=${quote(kit)}`,
    'export PATH="$kit/bin:$PATH"',
    ...fromTable("environment"),
    "unset kit COPPICE_REPORTING",
  ].join("; ");

/** Prints each report under the heading that `head` gives it. */
export const afterScript = (kit: string, junit?: string): string => `kit=${quote(kit)}
shopt -s nullglob
xml() { local n=0; while IFS= read -r file; do { echo .; cat "$file"; } >"$kit/out/$1.$((n++))"; done; }
{ ${[...fromTable("after"), ...(junit ? [`${declared(junit)} | xml junit`] : [])].join("\n")}
cd "$kit/.." && set -- "\${kit##*/}"/out/*
[ $# = 0 ] || head -c ${MAX_BYTES} /dev/null "$@" | head -c ${MAX_BYTES}
} 2>/dev/null`;

/** Takes apart what `afterScript` printed. */
export const splitReports = (kit: string, printed: string): { runner: string; cwd: string; text: string }[] =>
  printed.split(`\n==> ${basename(kit)}/out/`).flatMap((part) => {
    const [head, runner = "", cwd = ""] = /^([^./]+)\..* <==\n(.+)\n/.exec(part) ?? [];
    return head ? [{ runner, cwd, text: part.slice(head.length) }] : [];
  });
