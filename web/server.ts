import { randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { getRequestListener } from "@hono/node-server";
import { Hono, type MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { secureHeaders } from "hono/secure-headers";
import { z } from "zod";
import type { ResumeOptions } from "../orchestrator/lifecycle/request.ts";
import orders from "../orchestrator/orders/definitions.ts";
import { giveConfirmedOrder, howItBegins } from "../orchestrator/orders/give.ts";
import { RunReader } from "../orchestrator/report/reader.ts";
import { messageOf, Refusal } from "../protocols/errors.ts";
import { parse } from "../protocols/parse.ts";
import type { RunStatus } from "../protocols/report/status.ts";
import { buttonsAt } from "./buttons.ts";
import { pageDocument } from "./document.ts";

const MAX_BODY_BYTES = 200_000;
const orderSchema = z.object({
  name: z.enum([...orders.keys()]),
  target: z.string().default(""),
  text: z.string().default(""),
  shown: z
    .object({ change: z.string(), dependants: z.array(z.string()), tip: z.string(), into: z.string() })
    .partial()
    .catchall(z.union([z.string(), z.array(z.string())]))
    .optional(),
});

export interface ReviewPage {
  /** Holds the token. */
  url: string;
  /** A file that only this user can read, and that leads a browser to `url`. */
  redirectFile(): string;
  /** Pauses a run that the page has resumed. */
  close(): Promise<void>;
}

/** Host stops DNS rebinding, Origin stops other sites, and the token stops other users of the machine. */
function guard(token: string): MiddlewareHandler {
  return async (context, next) => {
    const { req } = context;
    const host = req.header("host") ?? "";
    // Any port is accepted, so that the page works through an SSH tunnel.
    const isOwn =
      /^(127\.0\.0\.1|localhost)(:\d+)?$/.test(host) && (req.header("origin") ?? `http://${host}`) === `http://${host}`;
    if (!isOwn) return context.text("This page answers only to itself, on loopback.", 403);
    const given = Buffer.from(
      (req.path === "/" ? req.query("token") : req.header("authorization")?.replace("Bearer ", "")) ?? "",
    );
    if (given.length !== token.length || !timingSafeEqual(given, Buffer.from(token))) {
      return context.text("Open the whole address that `coppice review` printed, token included.", 401);
    }
    context.header("cache-control", "no-store");
    return next();
  };
}

function createApp(reader: RunReader, token: string, options: ResumeOptions, working: Set<Promise<unknown>>): Hono {
  function track<T>(work: Promise<T>): Promise<T> {
    const settled: Promise<unknown> = work.catch(() => {}).finally(() => working.delete(settled));
    working.add(settled);
    return work;
  }

  /** Why the run that the page resumed broke off. The journal does not say, and no terminal is watching. */
  let breakage: string | undefined;

  /** Waits a moment, so that a refusal reaches the person who asked. */
  function keep(resumed: Promise<RunStatus>): Promise<string> {
    breakage = undefined;
    track(resumed).catch((error) => {
      breakage = messageOf(error);
    });
    return howItBegins(resumed, "The run goes on for as long as `coppice review` does.");
  }

  const page = pageDocument();
  return new Hono()
    .use(secureHeaders({ xFrameOptions: "DENY", strictTransportSecurity: false }), guard(token))
    .get("/", (context) => context.html(page))
    .get("/api/overview", async (context) => {
      const version = `${(await reader.refresh()).version}${breakage ? "-broken" : ""}`;
      if (version === context.req.query("version")) return context.body(null, 204);
      const overview = await reader.overview();
      const buttons = [
        ...buttonsAt("inHeader", overview),
        ...buttonsAt("onOverview", overview),
        ...overview.questions.flatMap((question) => buttonsAt("onQuestion", question)),
      ];
      const reason = overview.state === "interrupted" ? breakage : overview.reason;
      return context.json({ ...overview, version, buttons, reason });
    })
    .get("/api/feature", async (context) => {
      const feature = await reader.feature(context.req.query("id") ?? "");
      return context.json({ ...feature, buttons: buttonsAt("onFeature", feature) });
    })
    .get("/api/transcript", (context) => context.json(reader.transcript(context.req.query("id") ?? "").said))
    .get("/api/log", (context) => context.json(reader.log(context.req.query("id") ?? "")))
    .post("/api/order", bodyLimit({ maxSize: MAX_BODY_BYTES }), async (context) => {
      const order = parse(orderSchema, await context.req.json().catch(() => undefined), "The order");
      return context.json(await track(giveConfirmedOrder(order, options, keep)));
    })
    .onError((error, context) => context.text(messageOf(error), error instanceof Refusal ? 400 : 500));
}

/** Serves the review page of a run on loopback. */
export async function serveReview({
  port = 0,
  ...options
}: Omit<ResumeOptions, "signal" | "onEvent"> & { port?: number } = {}): Promise<ReviewPage> {
  const reader = await RunReader.open(options);
  const token = randomBytes(24).toString("base64url");
  const closing = new AbortController();
  const working = new Set<Promise<unknown>>();
  const app = createApp(reader, token, { ...options, run: reader.folder.id, signal: closing.signal }, working);
  const server = createServer(getRequestListener(app.fetch, { overrideGlobalObjects: false }));
  try {
    await once(server.listen(port, "127.0.0.1"), "listening");
  } catch (error) {
    throw new Refusal(`Cannot listen on port ${port}: ${messageOf(error)}. Choose another with --port.`);
  }
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/?token=${token}`;
  let folder: string | undefined;
  return {
    url,
    redirectFile(): string {
      folder ??= mkdtempSync(join(tmpdir(), "coppice-review-"));
      writeFileSync(join(folder, "open.html"), `<meta http-equiv="refresh" content="0; url=${url}">`);
      return join(folder, "open.html");
    },
    async close(): Promise<void> {
      closing.abort();
      server.close();
      server.closeAllConnections();
      await Promise.all(working);
      await reader.close();
      if (folder) rmSync(folder, { recursive: true, force: true });
    },
  };
}
