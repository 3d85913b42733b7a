import { dirname } from "node:path";
import { readGo } from "../results/readers/go.ts";
import type { Ecosystem } from "./ecosystem.ts";

// Turns the events back into what `go test` prints, which without -v is only the output of tests that fail.
const AS_TEXT = `function field(name) {
  return match($0, "\\"" name "\\":\\"([^\\"\\\\\\\\]|\\\\\\\\.)*\\"") ? substr($0, RSTART + length(name) + 4, RLENGTH - length(name) - 5) : ""
}
!/^[{]/ { print; next }
{ text = field("Output"); test = field("Test"); key = field("Package") " " test; action = field("Action")
  gsub(/\\\\\\\\/, "\\001", text); gsub(/\\\\n/, "\\n", text); gsub(/\\\\t/, "\\t", text); gsub(/\\\\"/, "\\"", text)
  gsub(/\\\\u003c/, "<", text); gsub(/\\\\u003e/, ">", text); gsub(/\\\\u0026/, "\\\\&", text); gsub(/\\001/, "\\\\", text) }
verbose || (test == "" && text != "PASS\\n") { printf "%s", text; fflush(); next }
test != "" && text !~ /^=== / { held[key] = held[key] text }
action == "fail" { printf "%s", held[key]; fflush() }
action ~ /^(pass|fail|skip)$/ { delete held[key] }
END { for (key in held) printf "%s", held[key] }`;

// -count=1 keeps Go's cache from replaying a run. The user's own flags come later, and so win.
const GO = `first=(); [ "$1" = -C ] && first=("\${@:1:2}")
if [[ \${@:\${#first[@]}+1:1} == test && ! " $* " =~ \\ --?(c|n|h|help|list)[\\ =] ]]; then
  shift $((\${#first[@]} + 1)); [ "$1" = -C ] && first=("\${@:1:2}") && shift 2
  keeps_going && without '^--?(test.)?failfast' "$@" && set -- -failfast=false "\${args[@]}"
  show=(awk); type -P mawk >/dev/null && show=(mawk -W interactive) # Or it holds lines back.
  show+=(-v verbose=$([[ " $* $GOFLAGS " =~ \\ --?(v|v=true|bench.*)\\  ]] && echo 1) '${AS_TEXT}')
  [[ " $* $GOFLAGS " == *" -json "* ]] && show=(cat)
  report 'go test'
  "$real" "\${first[@]}" test -json -count=1 "$@" | tee -a "$out" | "\${show[@]}"
  finish $PIPESTATUS '"Action":"fail"|^FAIL'
fi`;

export const go: Ecosystem = {
  usual: [{ markers: ["go.mod"], init: "go mod download", test: "go test ./..." }],
  lintSettings: [".golangci.*"],
  manifests: ["go.{mod,work}"],
  lockfiles: { "go.sum": { manifest: "go.mod", update: "go mod tidy" } },
  flags: /^(GO(ROOT|TOOLCHAIN|FLAGS|EXPERIMENT|DEBUG)|CGO_\w+)$/,
  mirrors: /^GO(PROXY|SUMDB|PRIVATE|NOSUMDB|NOPROXY|INSECURE)$/,
  homeFiles: [".config/go/env"],
  systemFiles: ["go.env"],
  hosts: ["proxy.golang.org", "sum.golang.org", "golang.org", "go.dev", "dl.google.com", "storage.googleapis.com"],
  runners: [
    {
      name: "go test",
      shims: { go: GO },
      read: readGo,
      // Go builds a package's files together.
      forFiles: (files) => ["go", "test", ...new Set(files.map((file) => `./${dirname(file)}`))],
      unnamedFiles: /_test\.go$/,
    },
  ],
};
