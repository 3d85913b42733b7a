import { z } from "zod";
import { Refusal } from "./errors.ts";
import { type Activity, eventSchema, orderSchema, resultSchema } from "./journal/events.ts";
import { savedSchema } from "./journal/evidence.ts";
import { messageSchema } from "./message.ts";
import type { Settings } from "./settings/settings.ts";

/** A machine offers slots of each. Checks without the change have their own, so that they wait behind no suite. */
export const LANES = { attempt: "attempts", trial: "suites", audit: "suites", prove: "checks" } as const;
export type Lane = (typeof LANES)[keyof typeof LANES];

/** One machine with no server is the default, so users of a queue install these themselves. */
export const QUEUE_PACKAGES = "bullmq@6 ioredis@6";

export const machineName = z.string().regex(/^[\w][\w.-]{0,62}$/, 'must be up to 63 letters, digits, ".", "-" or "_"');

/** What machines and coordinators say of themselves every few seconds. Its shape is the same in all versions. */
export const presenceSchema = z.object({
  name: z.string(),
  version: z.string(),
  attempts: z.number(),
  suites: z.number(),
});
export type Presence = z.output<typeof presenceSchema>;

/** All that the queue stores of a job. The rest is asked of the coordinator. */
export const ticketSchema = z.object({ coordinator: z.uuid(), job: z.number(), leaseMs: z.number() });
export type Ticket = z.output<typeof ticketSchema>;

const agentName = z.string().regex(/^\w[\w.+-]*$/);

/** Text to put in one of the run's files, from a byte offset on. */
export const pieceSchema = z.object({
  path: z.string().regex(/^((logs|reviews|inbox|agents\/\w[\w.+-]*)\/)?\w[\w.+-]*$/),
  from: z.number().int().min(0),
  text: z.string(),
});
export type Piece = z.output<typeof pieceSchema>;

/** From a machine to the coordinator. It is sent again, with the same `n`, until it is answered. */
export const reportSchema = z.object({
  job: z.number(),
  /** If two machines get the same job, this tells them apart. The coordinator keeps to the one that reports first. */
  claim: z.uuid(),
  machine: machineName,
  n: z.number(),
  /** How much of its worker's inbox it has. */
  inboxBytes: z.number(),
  events: z.array(eventSchema.refine(({ type }) => ["spent", "ran", "notice"].includes(type))),
  activities: z.array(z.custom<Activity>((activity) => /^(tool|turn)_(start|end)$/.test(Object(activity).type))),
  pieces: z.array(pieceSchema).optional(),
  send: z
    .object({
      to: agentName,
      drafts: z.array(
        messageSchema
          .pick({ from_agent: true, content: true, kind: true })
          .extend({ request_id: z.string().optional() }),
      ),
    })
    .optional(),
  delivered: z.array(messageSchema).optional(),
  question: orderSchema.refine(({ type }) => type === "asked").optional(),
  checkpoint: z.object({ worker: agentName, saved: savedSchema.optional() }).optional(),
  result: resultSchema.optional(),
  /** Why the machine cannot do such work. */
  fault: z.string().optional(),
});
export type MachineReport = z.output<typeof reportSchema>;

export interface QueueAddress {
  url: string;
  /** Without the password. */
  shown: string;
}

export function readQueueAddress(url: string, settings: Settings): QueueAddress {
  const { forwardPorts = [], allowHosts = [], setupHosts = [] } = settings;
  if (!/^rediss?:\/\/[^/]/.test(url) || !URL.canParse(url))
    throw new Refusal(
      "--queue must be like redis://:PASSWORD@HOST:6379, or rediss:// for TLS. Percent-encode odd characters in the password.",
    );
  const { protocol, hostname, port: given } = new URL(url);
  const port = Number(given || 6379);
  const isQueue = (host: string): boolean => host === hostname || host.endsWith(`:${port}`);
  if (forwardPorts.includes(port) || [...allowHosts, ...setupHosts].some(isQueue))
    throw new Refusal(
      `"forwardPorts", "allowHosts" or "setupHosts" would let agents' commands reach the queue. Take it out, or run the queue on another port.`,
    );
  return { url, shown: `${protocol}//${hostname}:${port}` };
}
