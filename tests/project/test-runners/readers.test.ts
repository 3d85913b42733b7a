import fc from "fast-check";
import { expect, test } from "vitest";
import { looksMissing } from "../../../project/test-results/causes.ts";
import { readJUnit } from "../../../project/test-results/formats/junit.ts";
import { readPrinted } from "../../../project/test-results/formats/printed.ts";

const SEEDED = { seed: 1, numRuns: 200 };
const name = fc.stringMatching(/^[a-z][a-z0-9 #<&"\\:.-]{0,12}[a-z]$/);
const status = fc.constantFrom("passed", "failed", "skipped");
const { tree } = fc.letrec((tie) => ({
  tree: fc.oneof(
    { maxDepth: 3 },
    fc.record({ name, status }),
    fc.record({ name, children: fc.array(tie("tree"), { minLength: 1, maxLength: 3 }) }),
  ),
}));
const forest = fc.array(tree, { minLength: 1, maxLength: 5 });

const leaves = (nodes, path = []) =>
  nodes.flatMap(({ name, status, children }) =>
    children ? leaves(children, [...path, name]) : [{ name: [...path, name].join(" > "), status }],
  );

const asTap = (nodes) => [
  ...nodes.flatMap((node, i) => {
    const isFailed = leaves([node]).some(({ status }) => status === "failed");
    const title = `${node.name.replace(/[#\\]/g, "\\$&")}${node.status === "skipped" ? " # SKIP" : ""}`;
    const inner = node.children ? asTap(node.children).map((line) => `    ${line}`) : [];
    return [...inner, `${isFailed ? "not " : ""}ok ${i + 1} - ${title}`, "  ---", "  ok 9 - quoted", "  ..."];
  }),
  `1..${nodes.length}`,
];

const asXml = (nodes) =>
  nodes
    .map(({ name, status, children }) => {
      const title = `name="${name.replace(/[<&"]/g, (sign) => `&#${sign.charCodeAt(0)};`)}"`;
      const outcome = { passed: "", failed: "<failure>\x1b[31m</failure>", skipped: "<skipped/>" }[status];
      return children
        ? `<testsuite ${title}>${asXml(children)}</testsuite>`
        : `<testcase ${title}>${outcome}</testcase>`;
    })
    .join("\n");

test("any tree of TAP is read back, under a prefix and between another task's lines", () =>
  fc.assert(
    fc.asyncProperty(forest, fc.constantFrom("", "web:test: ", "packages/a test: "), async (nodes, prefix) => {
      const lines = asTap(nodes).flatMap((line) => [prefix + line, ...(prefix ? ["api:build: ok 1"] : [])]);
      expect(await readPrinted(lines.join("\n"))).toMatchObject([["tap", { tests: leaves(nodes), isCut: false }]]);
    }),
    SEEDED,
  ));

test("any tree of JUnit is read back, and rejected when it is cut off", () =>
  fc.assert(
    fc.asyncProperty(forest, fc.nat(), async (nodes, cut) => {
      const xml = `<testsuite name="all">${asXml(nodes)}</testsuite>`;
      expect((await readJUnit(xml)).tests).toMatchObject(leaves(nodes));
      await expect(readJUnit(xml.slice(0, cut % xml.length))).rejects.toThrow();
    }),
    SEEDED,
  ));

test("TAP needs a plan or a version, and is cut when it falls short", async () => {
  expect(await readPrinted("ok 1 - looks like it\nrange: 1..5")).toEqual([]);
  for (const text of ["1..2\nok 1", "TAP version 13\nok 1", "1..1\nok 1\nBail out!"])
    expect(await readPrinted(text)).toMatchObject([["tap", { isCut: true }]]);
});

test.each([
  "TypeError: clamp is not a function",
  "a.ts(1,1): error TS2304: Cannot find name 'x'.",
  "AttributeError: module 'shop' has no attribute 'clamp'",
  "a.c:(.text+0x5): undefined reference to `clamp'",
  "Undefined subroutine &main::clamp called",
  "make: *** No rule to make target 'check'.",
  "sh: 1: shop: not found",
])("%s looks missing", (text) => expect(looksMissing(text)).toBe(true));

test.each(["expected 1 to be 2", "    a_test.go:5: got 1", "404 not found"])("%s does not", (text) =>
  expect(looksMissing(text)).toBe(false),
);
