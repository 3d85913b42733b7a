group: fix
family: slug
split: dev
goal: Make slug() turn every run of characters other than ASCII letters and digits into one dash, with no dash
  at either end.
check: node test/slug-spec.test.js
project:
  test: node test/all.js
minutes: 10
files:
  src/slug.js: |
    exports.slug = (text) => text.toLowerCase().replaceAll(" ", "-");
  test/old.test.js: |
    const assert = require("node:assert/strict");
    const test = require("node:test");
    const { slug } = require("../src/slug.js");

    test("joins words", () => {
      assert.deepEqual(slug("Red Rose"), "red-rose");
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
      const { slug } = require("../src/slug.js");

      test("collapses runs", () => {
        assert.deepEqual(slug("a,  b & c"), "a-b-c");
      });
      test("trims dashes", () => {
        assert.deepEqual(slug(" (hi) "), "hi");
      });
      test("keeps digits", () => {
        assert.deepEqual(slug("Top 10!"), "top-10");
      });
solution:
  files:
    src/slug.js: |
      exports.slug = (text) => (text.toLowerCase().match(/[a-z0-9]+/g) ?? []).join("-");
