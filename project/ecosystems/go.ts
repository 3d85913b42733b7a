import type { Ecosystem } from "./ecosystem.ts";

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
};
