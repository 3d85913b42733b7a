import { once } from "node:events";
import { realpathSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";

/** A loopback server for the current test. `answer` gets the parsed body, and returns JSON or writes the response. */
export async function serve(answer) {
  const server = createServer(async (request, response) => {
    const reply = await answer(await json(request).catch(() => undefined), request, response);
    if (reply) response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(reply));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return `http://127.0.0.1:${server.address().port}`;
}

export const supportFile = (name) => fileURLToPath(new URL(name, import.meta.url));

/** What a sandbox must show for the programs in this folder to run. */
export const SUPPORT_PATHS = [supportFile("."), realpathSync(supportFile("../../node_modules"))];
