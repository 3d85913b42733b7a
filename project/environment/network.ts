import { once } from "node:events";
import { mkdtempSync, rmdirSync, unlinkSync } from "node:fs";
import { type AddressInfo, connect, createServer, type Server, type Socket } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { unlessMissing } from "../../host/files/fs.ts";
import type { Bridge } from "../../host/sandbox/policy.ts";
import { messageOf } from "../../protocols/errors.ts";
import { oneLine } from "../../protocols/text.ts";
import { ECOSYSTEMS } from "../ecosystems/index.ts";

const PROXY_PORT = 31_280;
const LOOPBACK = /^(?:localhost|127\.0\.0\.1|\[::1\]):(\d+)$/;
const FIRST_FREE_PORT = 1024;
const MAX_REFUSALS = 20;

const USUAL_NAMES = new Set(ECOSYSTEMS.flatMap(({ hosts = [] }) => hosts));
export const USUAL_HOSTS = [...USUAL_NAMES].flatMap((host) => [`${host}:443`, `${host}:80`]);

/** What one sandbox may reach. */
export interface Reach {
  hosts: readonly string[];
  /** Of the user's loopback. */
  ports: readonly number[];
  /** The user's own proxy, if their environment names none. */
  proxy?: string;
}

/** The ways out of one sandbox. */
export interface Network {
  bridges: Bridge[];
  env: Record<string, string>;
  /** The hosts that were refused since the last call. */
  takeRefused(): string[];
  /** A sandbox that has started holds its sockets, so a kill need leave nothing behind. */
  unlink(): void;
  close(): void;
}

async function loadProxy({ hosts, proxy }: Reach, refused: Set<string>): Promise<Server> {
  const { createHttpProxyServer } = await import("@anthropic-ai/sandbox-runtime/dist/sandbox/http-proxy.js");
  const { matchesDomainPatternWithPort } = await import("@anthropic-ai/sandbox-runtime/dist/sandbox/domain-pattern.js");
  const guards = await import("@anthropic-ai/sandbox-runtime/dist/sandbox/resolved-address-guard.js");
  const { resolveParentProxy } = await import("@anthropic-ai/sandbox-runtime/dist/sandbox/parent-proxy.js");
  const { lookup } = await import("node:dns");
  const guard = guards.createResolvedAddressGuard({ allowedDomains: hosts });
  return createHttpProxyServer({
    filter(port, host) {
      const isAllowed = hosts.some((pattern) => matchesDomainPatternWithPort(host, port, pattern));
      if (!isAllowed && refused.size < MAX_REFUSALS) refused.add(oneLine(`${host}:${port}`, 100));
      return isAllowed;
    },
    // Anyone may own a name under a wildcard, and point it at this machine. A mirror named in full may well be here.
    lookupFor: (port) => (host, options, done) =>
      (hosts.includes(`${host}:${port}`) ? lookup : guard.lookupFor(port))(host, options, done),
    parentProxy: resolveParentProxy() ?? resolveParentProxy({ http: proxy }),
  });
}

/** The library is slow to load, and many set-ups ask for nothing. */
function createProxy(reach: Reach, refused: Set<string>): Server {
  let proxy: Promise<Server> | undefined;
  return createServer({ allowHalfOpen: true }, (connection) => {
    connection.on("error", () => {});
    proxy ??= loadProxy(reach, refused);
    // An answer, since some clients try again for ever if there is none.
    proxy.then(
      (server) => server.emit("connection", connection),
      (error) => connection.resume().end(`HTTP/1.1 502 Coppice's proxy failed: ${oneLine(messageOf(error))}\r\n\r\n`),
    );
  });
}

const createForwarder = (port: number): Server =>
  createServer({ allowHalfOpen: true }, (inner) => {
    pipeline(inner, connect({ port, host: "localhost", allowHalfOpen: true }), inner, () => {});
  });

function proxyVariables(url: URL, direct: string): Record<string, string> {
  const usual = { http_proxy: url.origin, https_proxy: url.origin, no_proxy: direct };
  const upper = Object.fromEntries(Object.entries(usual).map(([name, value]) => [name.toUpperCase(), value]));
  return Object.assign(usual, upper, ...ECOSYSTEMS.map(({ proxy }) => proxy?.(url)));
}

/** Without a loopback of its own a sandbox reaches host ports already, and the proxy listens on one. */
export async function openNetwork(reach: Reach, isolates: boolean): Promise<Network | undefined> {
  const refused = new Set<string>();
  // Programs do not ask a proxy for the loopback.
  const local = reach.hosts.map((host) => Number(host.match(LOOPBACK)?.[1]));
  const bridged = local.filter((port) => port >= FIRST_FREE_PORT);
  // Nothing inside may listen on a low port, so then they have to ask.
  const direct = isolates && local.some((port) => port < FIRST_FREE_PORT) ? "" : "localhost,127.0.0.1,::1";
  const servers = new Map(isolates ? [...reach.ports, ...bridged].map((port) => [port, createForwarder(port)]) : []);
  if (reach.hosts.length > 0) servers.set(PROXY_PORT, createProxy(reach, refused));
  if (servers.size === 0) return undefined;

  const folder = mkdtempSync("/tmp/coppice-net-");
  const connections = new Set<Socket>();
  const bridges = [...servers.keys()].map((port) => ({ port, socket: join(folder, `${port}.sock`) }));
  // Not `rmSync`: after a `stat` of a socket, Node's loader follows no links, and so loads some modules twice.
  function unlink(): void {
    for (const { socket } of bridges) unlessMissing(() => unlinkSync(socket));
    unlessMissing(() => rmdirSync(folder));
  }
  for (const { port, socket } of bridges) {
    const server = servers.get(port) as Server;
    server.on("connection", (connection) =>
      connections.add(connection.on("close", () => connections.delete(connection))),
    );
    await once(server.listen(isolates ? { path: socket } : { port: 0, host: "127.0.0.1" }), "listening");
  }
  const proxy = servers.get(PROXY_PORT);
  const port = proxy && (isolates ? PROXY_PORT : (proxy.address() as AddressInfo).port);
  return {
    bridges: isolates ? bridges : [],
    env: port ? proxyVariables(new URL(`http://127.0.0.1:${port}`), direct) : {},
    takeRefused(): string[] {
      const hosts = [...refused];
      refused.clear();
      return hosts;
    },
    unlink,
    close(): void {
      for (const server of servers.values()) server.close();
      for (const connection of connections) connection.destroy();
      unlink();
    },
  };
}

/** Programs go straight to the sandbox's own loopback, so only their complaints show that they meant the user's. */
export function closedPorts(output: string, bridges: readonly Bridge[]): string[] {
  const complaints = output.match(/^.*(ECONNREFUSED|Connection refused|Failed to connect).*$/gim) ?? [];
  const ports = [...complaints.join("\n").matchAll(/(?:localhost|127\.0\.0\.1)\W{1,3}(?:port[ =])?(\d+)/g)];
  return [...new Set(ports.map(([, port]) => Number(port)))]
    .filter((port) => !bridges.some((bridge) => bridge.port === port))
    .map((port) => `localhost:${port}`);
}

/** Starts the inner end of a bridge, and waits until it listens. */
export function bridgeScript({ port, socket }: Bridge): string {
  const listening = `0100007F:${port.toString(16).toUpperCase().padStart(4, "0")}`;
  // By default socat waits only half a second for the answer to a client that has finished sending.
  return `socat -b 65536 -t 60 TCP-LISTEN:${port},bind=127.0.0.1,fork,reuseaddr,backlog=1024,nodelay UNIX-CONNECT:${socket} >/dev/null 2>&1 &
for _ in {1..1000}; do grep -q ${listening} /proc/net/tcp && break; sleep 0.005; done`;
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}
