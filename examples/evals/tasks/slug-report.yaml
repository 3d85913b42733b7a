group: fix
family: slug
split: dev
goal: A user reports that the post " Hello, World! " gets the slug "-hello,-world!-" and not "hello-world".
  Slugs should be ASCII letters and digits joined by single dashes.
check: node test/slug-report.test.js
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
