group: fix
split: held-out
goal: pageCount(items, size) loses the last, partly filled page. Mend it. An empty list still has one page.
check: node test/page-count.test.js
project:
  test: node test/all.js
minutes: 10
files:
  src/pages.js: |
    exports.pageCount = (items, size) => Math.floor(items / size);
  test/old.test.js: |
    const assert = require("node:assert/strict");
    const test = require("node:test");
    const { pageCount } = require("../src/pages.js");

    test("full pages", () => {
      assert.deepEqual(pageCount(20, 10), 2);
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
      const { pageCount } = require("../src/pages.js");

      test("a partial page", () => {
        assert.deepEqual(pageCount(21, 10), 3);
      });
      test("no items", () => {
        assert.deepEqual(pageCount(0, 10), 1);
      });
solution:
  files:
    src/pages.js: |
      exports.pageCount = (items, size) => Math.max(1, Math.ceil(items / size));
