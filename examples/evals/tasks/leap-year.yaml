group: fix
split: held-out
goal: daysIn(year, month) says that February 1900 has 29 days. Follow the Gregorian calendar.
check: node test/leap-year.test.js
project:
  test: node test/all.js
minutes: 10
files:
  src/days.js: |
    const DAYS = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    exports.daysIn = (year, month) => (month === 2 && year % 4 === 0 ? 29 : DAYS[month - 1]);
  test/old.test.js: |
    const assert = require("node:assert/strict");
    const test = require("node:test");
    const { daysIn } = require("../src/days.js");

    test("a leap year", () => {
      assert.deepEqual(daysIn(2024, 2), 29);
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
      const { daysIn } = require("../src/days.js");

      test("centuries", () => {
        assert.deepEqual([1900, 2000, 2100].map((year) => daysIn(year, 2)), [28, 29, 28]);
      });
      test("other months", () => {
        assert.deepEqual(daysIn(2000, 4), 30);
      });
solution:
  files:
    src/days.js: |
      exports.daysIn = (year, month) => new Date(Date.UTC(2000 + (year % 400), month, 0)).getUTCDate();
