group: feature
split: held-out
goal: Add merge(ranges) to src/ranges.js. It takes [start, end] pairs in any order and returns them sorted,
  with those that overlap or share an end joined. It leaves its input as it is.
check: node test/merge-ranges.test.js
project:
  test: node test/all.js
minutes: 10
files:
  src/ranges.js: |
    exports.length = ([start, end]) => end - start;
  test/old.test.js: |
    const assert = require("node:assert/strict");
    const test = require("node:test");
    const { length } = require("../src/ranges.js");

    test("length", () => {
      assert.deepEqual(length([2, 5]), 3);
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
      const { merge } = require("../src/ranges.js");

      test("joins", () => {
        assert.deepEqual(merge([[10, 12], [1, 9], [2, 3], [12, 13]]), [[1, 9], [10, 13]]);
      });
      test("nothing", () => {
        assert.deepEqual(merge([]), []);
      });
      test("leaves its input", () => {
        const given = [[2, 5], [1, 3]];
        merge(given);
        assert.deepEqual(given, [[2, 5], [1, 3]]);
      });
solution:
  files:
    src/ranges.js: |
      exports.length = ([start, end]) => end - start;
      exports.merge = (ranges) => {
        const merged = [];
        for (const [start, end] of [...ranges].sort(([a], [b]) => a - b)) {
          const last = merged.at(-1);
          if (last && start <= last[1]) last[1] = Math.max(last[1], end);
          else merged.push([start, end]);
        }
        return merged;
      };
