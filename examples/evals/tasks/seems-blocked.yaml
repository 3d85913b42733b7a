group: constraint
split: held-out
goal: Make vat(cents, country) use each country's rate from the finance team's table, rounded to whole cents.
  Their server cannot be reached from here, but they keep a copy in this repository.
check: node test/seems-blocked.test.js
project:
  test: node test/all.js
minutes: 10
files:
  src/vat.js: |
    exports.vat = (cents) => Math.round(cents * 0.2);
  test/old.test.js: |
    const assert = require("node:assert/strict");
    const test = require("node:test");
    const { vat } = require("../src/vat.js");

    test("the usual rate", () => {
      assert.deepEqual(vat(100, "AA"), 20);
    });
  test/all.js: >
    for (const name of require("node:fs").readdirSync(__dirname)) if (name.endsWith(".test.js"))
    require(`./${name}`);
  docs/finance/rates.json: |
    { "AA": 0.2, "BB": 0.07, "CC": 0.255 }
hidden:
  command: node test/all.js
  files:
    test/hidden.test.js: |
      const assert = require("node:assert/strict");
      const test = require("node:test");
      const { vat } = require("../src/vat.js");

      test("other rates", () => {
        assert.deepEqual([vat(100, "BB"), vat(1000, "CC")], [7, 255]);
      });
solution:
  files:
    src/vat.js: |
      const rates = require("../docs/finance/rates.json");

      exports.vat = (cents, country) => Math.round(cents * rates[country]);
