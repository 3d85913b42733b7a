import fc from "fast-check";
import { expect, test } from "vitest";
import { followMoves, followRenames, renamesIn } from "../../../project/source/follow-edits.ts";
import { tokensOf } from "../../../project/source/tokens.ts";

const MOVED = ["garden/area.x", "garden/geo/area.x"];

test.each([
  ['import { area } from "../src/area.js";', 'import { area } from "../src/geo/area.js";'],
  ['const { area } = require("../src/area");', 'const { area } = require("../src/geo/area");'],
  ['equal(require("../src/area.js").area(1), 1);', 'equal(require("../src/geo/area.js").area(1), 1);'],
  ["from garden.area import area", "from garden.geo.area import area"],
  ["from garden import area, beds", "from garden import beds\nfrom garden.geo import area"],
  ["package garden;\n\nimport garden.area.Area;", "package garden;\n\nimport garden.geo.area.Area;"],
  ['import (\n\t"testing"\n\t"x/area"\n)', 'import (\n\t"testing"\n\t"x/geo/area"\n)'],
  ["is(garden.area.of(1), 1)", "is(garden.geo.area.of(1), 1)"],
  ["use garden::area;", "use garden::geo::area;"],
  ['#include "area.h"', '#include "geo/area.h"'],
])("a test follows a move from %j to %j, and keeps what it expects", (old, now) => {
  const followed = followMoves(`${old}\ncheck(6, "red");\n`, `${now}\ncheck(5, "blue");\nmore();\n`, MOVED);
  expect(followed).toBe(`${now}\ncheck(6, "red");\n`);
});

test.each([
  ["function area() {}", "function size() {}", true],
  ["exports.area = 1;", "exports.size = 1;", true],
  ["def area(): pass", "def size(): pass", true],
  ["func (b Bed) area() int {}", "func (b Bed) size() int {}", true],
  ["int area(int w) { }", "int size(int w) { }", true],
  ["area = 5", "size = 5", true],
  ["throw new area();", "throw new size();", false],
  ["return area;", "return size;", false],
  ['say("def area")', 'say("def size")', false],
  ["area = 1\nsize = 2\nf(area)", "size = 2\nf(size)", false],
])("from %j to %j is a rename that a test may follow: %s", (old, now, isRename) => {
  const using = (name, text) => `import { ${name} } from "a";\nis(${name}(), "${text}");`;
  const followed = followRenames(using("area", "area"), using("size", "size"), renamesIn([{ old, now }]));
  expect(followed).toBe(using(isRename ? "size" : "area", "area"));
});

test("whatever a test becomes, following it changes no number and no plain string", () => {
  const pieces = ["area", "size", "(", ")", " ", "\n", ";", " 1 ", " 2 ", '"red"', '"blue"', "\nimport garden.area;\n"];
  const code = fc.array(fc.constantFrom(...pieces), { maxLength: 30 }).map((parts) => parts.join(""));
  const values = (text) => text.match(/\d|"\w+"/g);
  const holds = (old, now, any) => {
    expect(values(followRenames(followMoves(old, now, ["area.x"]), now, () => true))).toEqual(values(old));
    expect(
      tokensOf(any)
        .map(({ text }) => text)
        .join(""),
    ).toBe(any);
  };
  fc.assert(fc.property(code, code, fc.string({ unit: "binary-ascii" }), holds), { seed: 1, numRuns: 500 });
});
