import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { type AddressInfo, connect, createServer, type Server, type Socket } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import type { Settings } from "../../protocols/settings.ts";
import type { Bridge } from "./policy.ts";

const PROXY_PORT = 31_280;

/** The ways out of a sandbox that the user has allowed. */
export interface Network {
  bridges: Bridge[];
  env: Record<string, string>;
  close(): void;
}

/** Lets through the hosts of a list, or all but one port. */
async function createProxy(rule: string[] | { barredPort: number }): Promise<Server> {
  const [
    { createHttpProxyServer },
    { matchesDomainPatternWithPort },
    { createResolvedAddressGuard },
    { resolveParentProxy },
  ] = await Promise.all([
    import("@anthropic-ai/sandbox-runtime/dist/sandbox/http-proxy.js"),
    import("@anthropic-ai/sandbox-runtime/dist/sandbox/domain-pattern.js"),
    import("@anthropic-ai/sandbox-runtime/dist/sandbox/resolved-address-guard.js"),
    import("@anthropic-ai/sandbox-runtime/dist/sandbox/parent-proxy.js"),
  ]);
  if ("barredPort" in rule)
    return createHttpProxyServer({ filter: (port) => port !== rule.barredPort, parentProxy: resolveParentProxy() });
  const allowedDomains = rule;
  const guard = createResolvedAddressGuard({ allowedDomains });
  return createHttpProxyServer({
    filter: (port, host) => allowedDomains.some((pattern) => matchesDomainPatternWithPort(host, port, pattern)),
    lookupFor: (port) => guard.lookupFor(port),
    parentProxy: resolveParentProxy(),
  });
}

const createForwarder = (port: number): Server =>
  createServer({ allowHalfOpen: true }, (inner) => {
    pipeline(inner, connect({ port, host: "localhost", allowHalfOpen: true }), inner, () => {});
  });

/** Without a loopback of its own a sandbox reaches host ports already, and the proxy listens on one. */
export async function openNetwork(
  { allowHosts = [], forwardPorts = [] }: Pick<Settings, "allowHosts" | "forwardPorts">,
  isolates: boolean,
  barredPort?: number,
): Promise<Network> {
  const servers = new Map(isolates ? forwardPorts.map((port) => [port, createForwarder(port)]) : []);
  if (barredPort || allowHosts.length > 0)
    servers.set(PROXY_PORT, await createProxy(barredPort ? { barredPort } : allowHosts));
  if (servers.size === 0) return { bridges: [], env: {}, close: () => {} };

  const folder = mkdtempSync("/tmp/coppice-net-");
  const connections = new Set<Socket>();
  const bridges = [...servers.keys()].map((port) => ({ port, socket: join(folder, `${port}.sock`) }));
  for (const { port, socket } of bridges) {
    const server = servers.get(port) as Server;
    server.on("connection", (connection) =>
      connections.add(connection.on("close", () => connections.delete(connection))),
    );
    await once(server.listen(isolates ? { path: socket } : { port: 0, host: "127.0.0.1" }), "listening");
  }
  const proxy = servers.get(PROXY_PORT);
  const url = proxy && `http://127.0.0.1:${isolates ? PROXY_PORT : (proxy.address() as AddressInfo).port}`;
  const variables = url
    ? { http_proxy: url, https_proxy: url, no_proxy: "localhost,127.0.0.1,::1", node_use_env_proxy: "1" }
    : {};
  return {
    bridges: isolates ? bridges : [],
    env: Object.fromEntries(
      Object.entries(variables).flatMap(([name, value]) => [
        [name, value],
        [name.toUpperCase(), value],
      ]),
    ),
    close: () => {
      for (const server of servers.values()) server.close();
      for (const connection of connections) connection.destroy();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

/** Starts the inner end of a bridge, and waits until it listens. */
export function bridgeScript({ port, socket }: Bridge): string {
  const listening = `0100007F:${port.toString(16).toUpperCase().padStart(4, "0")}`;
  // By default socat waits only half a second for the answer to a client that has finished sending.
  return `socat -t 60 TCP-LISTEN:${port},bind=127.0.0.1,fork,reuseaddr UNIX-CONNECT:${socket} >/dev/null 2>&1 &
for _ in {1..500}; do grep -q ${listening} /proc/net/tcp && break; sleep 0.01; done`;
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}
