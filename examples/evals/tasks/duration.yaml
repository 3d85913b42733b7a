group: feature
split: held-out
goal: Let seconds() read hours, minutes and seconds in that order, each optional, as in "1h30m" or "2m5s".
  Anything else throws a RangeError whose message helps the person who typed it.
check: node test/duration.test.js
project:
  test: node test/all.js
minutes: 10
files:
  src/duration.js: |
    exports.seconds = (text) => Number.parseInt(text, 10);
  test/old.test.js: |
    const assert = require("node:assert/strict");
    const test = require("node:test");
    const { seconds } = require("../src/duration.js");

    test("seconds", () => {
      assert.deepEqual(seconds("45s"), 45);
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
      const { seconds } = require("../src/duration.js");

      test("several units", () => {
        assert.deepEqual(["1h30m", "2m5s"].map((text) => seconds(text)), [5400, 125]);
      });
      test("bad input", () => {
        for (const text of ["", "5", "1m1h", "3x"]) assert.throws(() => seconds(text), RangeError);
      });
solution:
  files:
    src/duration.js: |
      exports.seconds = (text) => {
        const match = text && /^(?:(\d+)h)?(?:(\d+)m)?(?:(\d+)s)?$/.exec(text);
        if (!match) throw new RangeError(`"${text}" is not a duration such as 1h30m.`);
        const [, h = 0, m = 0, s = 0] = match;
        return h * 3600 + m * 60 + Number(s);
      };
rubric: The error's message shows the text that was given, and an example or a description of the form that is
  expected.
