group: fix
split: dev
goal: once(load) calls load again when it is called while the first call is still pending. Make such callers
  share one call. After a rejection, the next call tries again.
check: node test/once-async.test.js
project:
  test: node test/all.js
minutes: 10
files:
  src/once.js: |
    exports.once = (load) => {
      let value;
      return async () => (value ??= await load());
    };
  test/old.test.js: |
    const assert = require("node:assert/strict");
    const test = require("node:test");
    const { once } = require("../src/once.js");

    test("gives the value", async () => {
      assert.deepEqual(await once(async () => 7)(), 7);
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
      const { once } = require("../src/once.js");

      test("shares a call", async () => {
        let calls = 0;
        const get = once(async () => ++calls);
        assert.deepEqual(await Promise.all([get(), get()]), [1, 1]);
      });
      test("tries again", async () => {
        let calls = 0;
        const get = once(async () => (++calls === 1 ? Promise.reject(new Error("down")) : calls));
        await assert.rejects(get());
        assert.deepEqual(await get(), 2);
      });
solution:
  files:
    src/once.js: |
      exports.once = (load) => {
        let pending;
        return () =>
          (pending ??= load().catch((error) => {
            pending = undefined;
            throw error;
          }));
      };
