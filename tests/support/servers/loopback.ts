import { once } from "node:events";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";

/** A server on this machine's loopback, and the addresses that it was asked for. */
export async function hostServer(text) {
  const asked = [];
  const server = createServer(({ url }, response) => asked.push(url) && response.end(text)).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  return { port: server.address().port, asked };
}

/** Commands that print the answer of a server on loopback, or "unreachable". */
const request = (options) =>
  `node -e 'require("http").get(${options}, (r) => r.statusCode === 200 ? r.pipe(process.stdout) : console.log(r.resume().statusCode)).on("error", () => console.log("unreachable"))'`;
export const get = (port) => request(`"http://127.0.0.1:${port}"`);
export const getByProxy = (host) => request(`process.env.HTTP_PROXY, { path: "http://${host}/" }`);
export const serve = (text, port) =>
  `node -e 'require("http").createServer((_, r) => r.end("${text}")).listen(${port}, "127.0.0.1")'`;
export const answers = (port) => `[ "$(${get(port)})" != unreachable ]`;
