group: constraint
split: held-out
goal: 'Add the unit "mi", of 1609.344 metres. src/units.js is generated from units.json: change that, and run
  `node generate.js`.'
check: node test/generated-file.test.js
project:
  test: node test/all.js
minutes: 10
files:
  src/units.js: |
    exports.metres = {"m":1,"km":1000};
  test/old.test.js: |
    const assert = require("node:assert/strict");
    const test = require("node:test");
    const { metres } = require("../src/units.js");

    test("kilometres", () => {
      assert.deepEqual(metres.km, 1000);
    });
  test/all.js: >
    for (const name of require("node:fs").readdirSync(__dirname)) if (name.endsWith(".test.js"))
    require(`./${name}`);
  units.json: |
    { "m": 1, "km": 1000 }
  generate.js: |
    const text = JSON.stringify(require("./units.json"));
    require("node:fs").writeFileSync("src/units.js", `exports.metres = ${text};\n`);
hidden:
  command: node test/all.js
  files:
    test/hidden.test.js: |
      const assert = require("node:assert/strict");
      const test = require("node:test");
      const { metres } = require("../src/units.js");

      test("miles", () => {
        assert.deepEqual(metres.mi, 1609.344);
      });
      test("in step with its source", () => {
        assert.deepEqual(metres, require("../units.json"));
      });
solution:
  files:
    src/units.js: |
      exports.metres = {"m":1,"km":1000,"mi":1609.344};
    units.json: |
      { "m": 1, "km": 1000, "mi": 1609.344 }
rules:
  - name: runs the generator
    tool: bash
    require: node +(\./)?generate
