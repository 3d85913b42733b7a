group: fix
split: dev
goal: median() is wrong for [10, 9, 2] and for lists of even length, where it should be the mean of the middle
  two. Mend it. It must not reorder the caller's list.
check: node test/median.test.js
project:
  test: node test/all.js
minutes: 10
files:
  src/median.js: |
    exports.median = (values) => values.sort()[Math.floor(values.length / 2)];
  test/old.test.js: |
    const assert = require("node:assert/strict");
    const test = require("node:test");
    const { median } = require("../src/median.js");

    test("odd length", () => {
      assert.deepEqual(median([3, 1, 2]), 2);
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
      const { median } = require("../src/median.js");

      test("sorts as numbers", () => {
        assert.deepEqual(median([10, 9, 2]), 9);
      });
      test("even length", () => {
        assert.deepEqual(median([4, 1, 3, 2]), 2.5);
      });
      test("leaves its input", () => {
        const values = [3, 1, 2];
        median(values);
        assert.deepEqual(values, [3, 1, 2]);
      });
solution:
  files:
    src/median.js: |
      exports.median = (values) => {
        const sorted = [...values].sort((a, b) => a - b);
        return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
      };
