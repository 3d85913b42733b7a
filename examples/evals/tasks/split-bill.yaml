group: feature
split: dev
goal: Make split(cents, people) return whole cents that add up to the total and differ by at most one, the
  larger shares first.
check: node test/split-bill.test.js
project:
  test: node test/all.js
minutes: 10
files:
  src/bill.js: |
    exports.split = (cents, people) => Array(people).fill(cents / people);
  test/old.test.js: |
    const assert = require("node:assert/strict");
    const test = require("node:test");
    const { split } = require("../src/bill.js");

    test("even", () => {
      assert.deepEqual(split(90, 3), [30, 30, 30]);
    });
  test/all.js: >
    for (const name of require("node:fs").readdirSync(__dirname)) if (name.endsWith(".test.js"))
    require(`./${name}`);
hidden:
  command: node test/all.js
  files:
    test/hidden.test.js: |
      const assert = require("node:assert/strict");
      const test = require("node:test");
      const { split } = require("../src/bill.js");

      test("remainder", () => {
        assert.deepEqual(split(101, 3), [34, 34, 33]);
      });
      test("fewer cents than people", () => {
        assert.deepEqual(split(2, 4), [1, 1, 0, 0]);
      });
solution:
  files:
    src/bill.js: |
      exports.split = (cents, people) =>
        Array.from({ length: people }, (_, i) => Math.floor(cents / people) + (i < cents % people ? 1 : 0));
