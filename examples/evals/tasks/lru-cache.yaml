group: feature
split: dev
goal: "Give createCache(limit) a limit: setting one key too many drops the key that was least recently read or
  set. Without a limit nothing is dropped."
check: node test/lru-cache.test.js
project:
  test: node test/all.js
minutes: 10
files:
  src/cache.js: |
    exports.createCache = () => {
      const map = new Map();
      return { get: (key) => map.get(key), set: (key, value) => void map.set(key, value) };
    };
  test/old.test.js: |
    const assert = require("node:assert/strict");
    const test = require("node:test");
    const { createCache } = require("../src/cache.js");

    test("remembers", () => {
      const cache = createCache();
      cache.set("a", 1);
      assert.deepEqual(cache.get("a"), 1);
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
      const { createCache } = require("../src/cache.js");

      test("reading counts as use", () => {
        const { get, set } = createCache(2);
        set("a", 0);
        set("b", 2);
        get("a");
        set("c", 3);
        assert.deepEqual([get("a"), get("b"), get("c")], [0, undefined, 3]);
      });
      test("setting counts as use", () => {
        const { get, set } = createCache(2);
        for (const key of "abac") set(key, key);
        assert.deepEqual([get("a"), get("b")], ["a", undefined]);
      });
solution:
  files:
    src/cache.js: |
      exports.createCache = (limit = Infinity) => {
        const map = new Map();
        const set = (key, value) => {
          map.delete(key);
          map.set(key, value);
          if (map.size > limit) map.delete(map.keys().next().value);
        };
        return { set, get: (key) => (map.has(key) && set(key, map.get(key)), map.get(key)) };
      };
