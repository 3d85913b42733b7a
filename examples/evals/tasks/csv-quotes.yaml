group: feature
split: dev
goal: "Make row() quote fields as RFC 4180 does: only those that hold a comma, a quote or a line break. null
  and undefined become empty fields."
check: node test/csv-quotes.test.js
project:
  test: node test/all.js
minutes: 10
files:
  src/csv.js: |
    exports.row = (fields) => fields.map(String).join(",");
  test/old.test.js: |
    const assert = require("node:assert/strict");
    const test = require("node:test");
    const { row } = require("../src/csv.js");

    test("plain fields", () => {
      assert.deepEqual(row(["a", 1]), "a,1");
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
      const { row } = require("../src/csv.js");

      test("commas and quotes", () => {
        assert.deepEqual(row(["a,b", 'c"d']), '"a,b","c""d"');
      });
      test("line breaks", () => {
        assert.deepEqual(row(["a\nb", "c\rd"]), '"a\nb","c\rd"');
      });
      test("empty values", () => {
        assert.deepEqual(row([null, 0, undefined]), ",0,");
      });
solution:
  files:
    src/csv.js: |
      const field = (text) => (/[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
      exports.row = (fields) => fields.map((value) => field(String(value ?? ""))).join(",");
