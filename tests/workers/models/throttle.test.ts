import { expect, test } from "vitest";
import { Throttle } from "../../../workers/models/throttle.ts";

test("pushback halves the requests in flight, and success brings them back", async () => {
  const throttle = new Throttle();
  const { signal } = new AbortController();
  const admitted = async (wanted) => {
    const stop = new AbortController();
    const tickets = Array.from({ length: wanted }, () => throttle.enter(stop.signal).catch(() => undefined));
    stop.abort();
    return (await Promise.all(tickets)).filter(Boolean);
  };
  for (const ticket of await admitted(8)) throttle.leave(ticket, { pauseMs: 0 });
  const fewer = await admitted(8);
  expect(fewer).toHaveLength(4);
  for (const ticket of fewer) throttle.leave(ticket);
  for (let i = 0; i < 4; i++) throttle.leave(await throttle.enter(signal));
  expect(await admitted(8)).toHaveLength(8);
});
