import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { patientFetchOptions } from "../../../workers/models/http.ts";
import { until } from "../../support/held.ts";

test("a model's stream is dropped after silence, but not after a gap in which Coppice could not listen", async () => {
  const responses = [];
  const server = createServer((_, response) => responses.push(response) && response.write("begun ")).listen(
    0,
    "127.0.0.1",
  );
  onTestFinished(() => void server.close().closeAllConnections());
  await until(() => server.listening);
  const ask = (ms) => patientFetchOptions(ms).fetch(`http://127.0.0.1:${server.address().port}`, { method: "POST" });

  const text = (await ask(3000)).text();
  await sleep(50);
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 3500);
  await sleep(50);
  responses[0].end("and ended");
  expect(await text).toBe("begun and ended");
  await expect(ask(300).then((response) => response.text())).rejects.toThrow("of silence");
});
