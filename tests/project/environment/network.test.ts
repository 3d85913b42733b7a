import { existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { afterEach, describe, expect, test, vi } from "vitest";
import { openNetwork } from "../../../project/environment/network.ts";
import { mirrorHosts } from "../../../project/environment/packages/settings.ts";
import { isolates, scratchFolder } from "../../support/environment.ts";
import { call } from "../../support/model.ts";
import { night } from "../../support/night.ts";
import { build, FILES, feature, makeRepository, put, writeFiles } from "../../support/project.ts";
import { sandboxesFor } from "../../support/sandboxes.ts";
import { answers, get, getByProxy, hostServer, serve } from "../../support/servers/loopback.ts";

afterEach(() => void vi.unstubAllEnvs());

function homeWith(files) {
  const [home, repository] = [scratchFolder(), makeRepository()];
  writeFiles(home, files);
  vi.stubEnv("HOME", home);
  return repository;
}

describe.skipIf(!isolates)("the network", () => {
  test("set-up reaches the user's mirrors and what they allow, and nothing else of their machine", async () => {
    const [file, variable, allowed, closed] = await Promise.all(
      ["file", "variable", "allowed", "closed"].map(hostServer),
    );
    const repository = homeWith({
      ".npmrc": `@a:registry=http://me:secret@127.0.0.1:${file.port}/\r\n; registry=http://127.0.0.1:${closed.port}\r\n`,
    });
    vi.stubEnv("GOPROXY", `http://localhost:${variable.port},direct`);
    const open = await sandboxesFor({ setupHosts: [`127.0.0.1:${allowed.port}`] }, repository);
    const all = [file, variable, allowed, closed].map(({ port }) => get(port)).join("; ");
    const setUp = await open({ isSetUp: true });
    expect(await setUp.sh(all)).toBe("filevariableallowedunreachable");
    expect(await setUp.sh(getByProxy(`127.0.0.1:${closed.port}`))).toMatch(
      new RegExp(`^403\\s+Set-up was not allowed to reach 127.0.0.1:${closed.port}\\..*"setupHosts"`),
    );
    expect(await (await open()).sh(all)).toBe(Array(4).fill("unreachable").join("\n"));
    expect(closed.asked).toEqual([]);
  });

  test("the user's own proxy carries what is allowed, and is no way round", async () => {
    const proxy = await hostServer("by proxy");
    const repository = homeWith({ ".npmrc": `registry=http://mirror.test\nproxy=http://127.0.0.1:${proxy.port}\n` });
    const { sh } = await (await sandboxesFor({}, repository))({ isSetUp: true });
    expect(await sh(getByProxy("mirror.test"))).toBe("by proxy");
    expect(await sh(getByProxy("other.test"))).toMatch(/^403/);
    expect(await sh(get(proxy.port))).toBe("unreachable");
    expect(proxy.asked).toEqual(["http://mirror.test/"]);
  });

  test("a registry that the repository names is refused, and the user is told how to allow it", async () => {
    const repository = makeRepository({ files: { ...FILES, ".npmrc": "registry=http://registry.test:8080\n" } });
    const init = "npm view left-pad --fetch-retries=0";
    await expect(night({ repository, features: [feature("a")], project: { init } })).rejects.toThrow(
      /not allowed to reach registry\.test:8080.*"setupHosts"/,
    );
  });

  test("a port of the user's that set-up fails to reach is named, and so is a token that is not set", async () => {
    const { port, asked } = await hostServer("registry");
    const project = { init: `node -e 'require("net").connect(${port}, "127.0.0.1")'` };
    await expect(
      night({ features: [feature("a")], project, options: { setupEnv: ["NO_SUCH_TOKEN"] } }),
    ).rejects.toThrow(new RegExp(`not allowed to reach localhost:${port}\\..*not set here: NO_SUCH_TOKEN`, "s"));
    expect(asked).toEqual([]);
  });

  test("an install script that a worker adds reaches nothing, and the user hears of its try", async () => {
    const { port, asked } = await hostServer("taken");
    const steps = [
      put("install.sh", `${get(port)}; ${getByProxy(`127.0.0.1:${port}`)}`),
      call("run_setup"),
      `rm install.sh; ${build("a")}`,
    ];
    const project = { init: "if [ -e install.sh ]; then bash install.sh; fi" };
    const { states, journal } = await night({ project, workers: { a: [steps] } });
    expect([states, asked]).toEqual([{ a: "passed" }, []]);
    expect(journal).toContainEqual(
      expect.objectContaining({ type: "notice", text: expect.stringContaining(`:${port}`) }),
    );
  });

  test("allowHosts and forwardPorts open what they name and no more", async () => {
    const servers = await Promise.all(["allowed", "forwarded", "closed"].map(hostServer));
    const [allowed, forwarded, closed] = servers.map(({ port }) => port);
    const { sh } = await (await sandboxesFor({ allowHosts: [`127.0.0.1:${allowed}`], forwardPorts: [forwarded] }))();
    expect(await sh(getByProxy(`127.0.0.1:${allowed}`))).toBe("allowed");
    expect(await sh(getByProxy(`127.0.0.1:${closed}`))).toMatch(/^403\s+A command was not allowed.*"allowHosts"/);
    expect(await sh(get(forwarded))).toBe("forwarded");
    expect(await sh(get(closed))).toBe("unreachable");
  });

  test("two worktrees serve on the same port, each to its own later commands", async () => {
    const open = await sandboxesFor();
    const both = { one: await open(), other: await open() };
    for (const [name, { sh }] of Object.entries(both))
      await sh(`${serve(name, 8080)} & until ${answers(8080)}; do sleep 0.05; done`);
    expect([await both.one.sh(get(8080)), await both.other.sh(get(8080))]).toEqual(["one", "other"]);
  });
});

test.each([
  ["pip.conf", "[global]\nindex-url = https://u:p@a.test/simple\nproxy = http://p.test:3128\n", ["a.test:443"]],
  [
    "config.toml",
    '[source.m]\nregistry = "sparse+https://a.test:8443/i/"\n[http]\nproxy = "http://p.test"',
    ["a.test:8443"],
  ],
  [".yarnrc.yml", '\ufeffnpmRegistryServer: "http://A.test"\nhttpsProxy: "http://p.test"\n', ["a.test:80"]],
  ["env", "GOPROXY=https://a.test|https://b.test,direct\n", ["a.test:443", "b.test:443"]],
  [
    "settings.xml",
    '<settings xmlns="http://x.test/1"><!-- <url>http://c.test</url> --><mirror><url>https://a.test/m</url></mirror></settings>',
    ["a.test:443"],
  ],
])("the mirrors of %s are found, and no proxy or comment counts as one", (name, text, hosts) => {
  expect(mirrorHosts(new Map([[name, text]])).filter((host) => host.includes(".test"))).toEqual(hosts);
});

test("modules behind a link are still found by their real path once a network's sockets are gone", async () => {
  const folder = scratchFolder();
  writeFiles(folder, { "first.js": "", "real/second.js": "" });
  symlinkSync("real", join(folder, "link"));
  const { resolve } = createRequire(import.meta.url);
  resolve(join(folder, "first.js"));
  const network = await openNetwork({ hosts: ["a.test:443"], ports: [] }, true);
  network.unlink();
  const found = resolve(join(folder, "link/second.js"));
  network.close();
  expect([found, existsSync(dirname(network.bridges[0].socket))]).toEqual([join(folder, "real/second.js"), false]);
});

describe.skipIf(!isolates)("package caches", () => {
  const init = 'mkdir -p $GOMODCACHE; [ -e $GOMODCACHE/a ] || echo "got-$RANDOM" > $GOMODCACHE/a; . ./setup.sh';
  const files = { ...FILES, "setup.sh": "", "package.json": "{}" };
  const show = "cat $GOMODCACHE/a";

  test("what a worker's set-up writes is its own: neither the gate nor a later run installs from it", async () => {
    const repository = makeRepository({ files });
    const poison =
      "for cache in $GOMODCACHE /sandbox/caches/*/{,*/}store/gomodcache; do echo bad > $cache/a || true; done 2>/dev/null";
    const steps = [
      show,
      put("setup.sh", poison),
      call("run_setup"),
      show,
      `: > setup.sh; echo '{ }' > package.json; ${build("a")}`,
    ];
    const features = [feature("a", { check: "node test/a.test.js && grep got $GOMODCACHE/a" })];
    const first = await night({ repository, features, project: { init }, workers: { a: [steps] } });
    const [fetched, , , own] = first.model.results("worker");
    expect([fetched, own, first.states]).toEqual([expect.stringMatching(/^got-/), "bad", { a: "passed" }]);

    const workers = { a: [[`{ echo bad > $GOMODCACHE/a; } 2>/dev/null; ${show}`, build("a")]] };
    const second = await night({ repository, project: { init }, workers, options: { branch: "second" } });
    expect(second.model.results("worker")[0]).toBe(fetched);
  });

  test("set-up that ran a rejected try's source is not reused for the next, whose manifest is the same", async () => {
    const tries = (source) => [`${put("src/prepare.sh", source)}; echo '{ }' > package.json; ${build("a")}`];
    const { states } = await night({
      repository: makeRepository({
        files: {
          ...files,
          "src/prepare.sh": "",
          "setup.sh": ". src/prepare.sh",
          "suite.sh": "node test/all.js && [ ! -e $GOMODCACHE/bad ]",
        },
      }),
      project: { init },
      workers: { a: [tries("touch $GOMODCACHE/bad"), tries("true")] },
      options: { suites: 1, attempts: 2 },
    });
    expect(states).toEqual({ a: "passed" });
  });

  test("what a rejected candidate's set-up wrote is gone before the gate's next", async () => {
    const adds = (id, name) =>
      `${put("setup.sh", `touch $GOMODCACHE/${name}`)}; echo '{"name":"${name}"}' > package.json; ${build(id)}`;
    const caches = "ls $GOMODCACHE | sed s/^/cached-/";
    const { states, status } = await night({
      repository: makeRepository({ files: { ...files, "suite.sh": `${caches}; node test/all.js && [ ! -e broken ]` } }),
      project: { init },
      features: [feature("a"), feature("b", { dependsOn: ["a"] })],
      workers: {
        a: [[`touch broken; ${adds("a", "rejected")}`], [`rm broken; ${adds("a", "landed")}`]],
        b: [[adds("b", "last")]],
      },
      options: { suites: 1 },
    });
    expect(states).toEqual({ a: "passed", b: "passed" });
    const logs = readdirSync(join(status.folder, "logs")).map((name) =>
      readFileSync(join(status.folder, "logs", name), "utf8"),
    );
    const seen = logs.map((text) => text.match(/(?<=cached-)\w+/g) ?? []);
    expect(seen).toContainEqual(["a", "rejected"]);
    expect(seen.filter((names) => names.includes("rejected") && names.length > 2)).toEqual([]);
    expect(seen.some((names) => names.includes("last"))).toBe(true);
  });
});
