import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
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
