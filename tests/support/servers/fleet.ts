import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { freePort } from "../../../project/environment/network.ts";
import { scratchFolder } from "../environment.ts";
import { makeRepository, startCli, writeFiles } from "../project.ts";

export const hasRedis = spawnSync("redis-server", ["--version"]).status === 0;
export const PASSWORD = "Queue-p@ss-4711";

export async function until(holds) {
  while (!(await holds())) await sleep(25);
}

function isListening(port) {
  const socket = connect(port, "127.0.0.1");
  return once(socket, "connect")
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}

/**
 * A real Redis, a git daemon, and a repository whose `origin` that is. Each machine gets a home of its own,
 * so all that they share is on the network. `redis` gives the server's own arguments for a port.
 */
export async function makeFleet({
  files = undefined,
  password = PASSWORD,
  scheme = "redis",
  redis = (port) => ["--port", port],
} = {}) {
  const children = [];
  const [redisPort, gitPort] = [await freePort(), await freePort()];
  async function listen(port, file, args) {
    const child = spawn(file, args.map(String), { cwd: scratchFolder(), stdio: "ignore" });
    children.push(child);
    await until(() => isListening(port));
    return child;
  }
  const startRedis = () =>
    listen(redisPort, "redis-server", [
      ...redis(redisPort),
      "--bind",
      "127.0.0.1",
      "--save",
      "",
      "--requirepass",
      password,
    ]);
  const repository = makeRepository({ files });
  const served = scratchFolder();
  repository.sh(
    `git init -q --bare ${served}/garden.git && git remote add origin git://127.0.0.1:${gitPort}/garden.git`,
  );
  const daemon = join(repository.sh("git --exec-path"), "git-daemon");
  const startGit = () =>
    listen(gitPort, daemon, [
      `--base-path=${served}`,
      "--export-all",
      "--reuseaddr",
      "--enable=receive-pack",
      "--listen=127.0.0.1",
      `--port=${gitPort}`,
    ]);
  const url = `${scheme}://${password && `:${encodeURIComponent(password)}@`}127.0.0.1:${redisPort}`;

  function start(cwd, args, options) {
    const started = startCli(cwd, [...args, "--queue", url], options);
    children.push(started.child);
    return started;
  }
  return {
    ...repository,
    url,
    redisPort,
    startRedis,
    startGit,
    git: await startGit(),
    redis: await startRedis(),
    remoteRefs: () => repository.sh("git ls-remote origin"),
    async startMachine(name, model, { args = ["--workers", "1"], settings = {}, env = {} } = {}) {
      const HOME = scratchFolder();
      writeFiles(HOME, { "coppice.json": JSON.stringify(settings) });
      const own = { HOME, ANTHROPIC_API_KEY: `Key-of-${name}-123`, ...env };
      const machine = start(HOME, ["worker", "--name", name, ...args], { model, env: own });
      await until(() => machine.output.stdout.includes("offers") || machine.child.exitCode !== null);
      return machine;
    },
    startRun(plan, model, { settings = {}, env = {} } = {}) {
      writeFiles(repository.root, { "plan.json": JSON.stringify(plan), "coppice.json": JSON.stringify(settings) });
      return start(repository.root, ["run", "--plan", "plan.json", "--remote", "origin", "--branch", "result"], {
        model,
        env,
      });
    },
    close() {
      for (const child of children) child.kill("SIGKILL");
    },
  };
}
