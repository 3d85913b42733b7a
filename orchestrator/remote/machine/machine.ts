import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { Worker } from "bullmq";
import { VERSION } from "../../../host/version.ts";
import { Interrupted } from "../../../protocols/errors.ts";
import { type Lane, presenceSchema, type Ticket, ticketSchema } from "../../../protocols/remote.ts";
import { list, oneLine } from "../../../protocols/text.ts";
import { proverCount } from "../../../state/caps.ts";
import { reasonFor } from "../../lifecycle/open-run.ts";
import type { CoordinatorReply, JobPayload } from "../job-payload.ts";
import { PRESENCE_MS, QUEUE_PREFIX, type QueueServer } from "../queue-server.ts";
import type { Clones } from "./clones.ts";
import { JobChannel } from "./job-channel.ts";
import { type Host, RunReplica } from "./run-replica.ts";

const IDLE_MS = 15 * 60_000;
const FIRST_REST_MS = 10_000;
const MAX_REST_MS = 10 * 60_000;
const LEAVING_MS = 20_000;

export interface Offer {
  attempts: number;
  suites: number;
}

/** Takes jobs from the queue, for any run, until it is told to leave. */
export class Machine {
  readonly #host: Host;
  readonly #server: QueueServer;
  readonly #clones: Clones;
  readonly #tell: (text: string) => void;
  readonly #channels = new Map<string, JobChannel>();
  readonly #replicas = new Map<string, Promise<RunReplica>>();
  readonly #serving = new Set<Promise<unknown>>();
  readonly #faults = new Map<Lane, number>();

  constructor(host: Host, server: QueueServer, clones: Clones, tell: (text: string) => void) {
    this.#host = host;
    this.#server = server;
    this.#clones = clones;
    this.#tell = tell;
  }

  async run(offer: Offer, signal: AbortSignal): Promise<void> {
    const server = this.#server;
    const { name } = this.#host;
    const announce = (slots: Offer): Promise<unknown> => server.tell("machines", { name, version: VERSION, ...slots });
    const met = new Set<string>();
    await server.listen(`machine:${name}`, (answer) =>
      this.#channels.get((answer as CoordinatorReply).claim)?.hear(answer as CoordinatorReply),
    );
    await server.listen("coordinators", (message) => {
      const { name: run, version } = presenceSchema.parse(message);
      if (met.has(run + version) || signal.aborted) return;
      met.add(run + version);
      void announce(offer);
      if (version !== VERSION)
        this.#tell(
          `The run ${oneLine(run)} has Coppice ${oneLine(version)}, and this is ${VERSION}. Install the same version to work for it.`,
        );
    });
    const checks = offer.suites > 0 ? proverCount({ suites: offer.suites, workers: offer.attempts }) : 0;
    const workers = Object.entries({ ...offer, checks })
      .filter(([, slots]) => slots > 0)
      .map(([lane, concurrency]) => {
        const worker: Worker = new Worker(
          lane,
          ({ data }) => this.#track(this.#take(worker, lane as Lane, data, signal)),
          {
            connection: server.connection,
            prefix: QUEUE_PREFIX,
            concurrency,
            // A ticket that a machine took and never claimed goes back soon. Once it is claimed, the lease is what counts.
            lockDuration: 10_000,
            stalledInterval: 5000,
            drainDelay: 2,
            runRetryDelay: 500,
          },
        ).on("error", () => {});
        return worker;
      });
    const clock = setInterval(() => Promise.allSettled([announce(offer), this.#closeReplicas(IDLE_MS)]), PRESENCE_MS);
    await announce(offer);
    if (!signal.aborted) await once(signal, "abort");

    clearInterval(clock);
    for (const channel of this.#channels.values()) channel.interrupt();
    const paused = Promise.allSettled(workers.map((worker) => worker.pause(true)));
    // Work is handed back, unless the coordinator cannot be reached for that.
    await Promise.race([
      Promise.all([...this.#serving, paused]),
      sleep(server.isUp ? LEAVING_MS : 0, undefined, { ref: false }),
    ]);
    for (const channel of this.#channels.values()) channel.cut();
    await Promise.all([...this.#serving, announce({ attempts: 0, suites: 0 })]);
    await Promise.race([
      Promise.allSettled(workers.map((worker) => worker.close(true))),
      sleep(PRESENCE_MS, undefined, { ref: false }),
    ]);
    await this.#closeReplicas(0);
  }

  #track(work: Promise<void>): Promise<void> {
    const tracked: Promise<void> = work
      .catch((error) => this.#tell(reasonFor(error)))
      .finally(() => this.#serving.delete(tracked));
    this.#serving.add(tracked);
    return tracked;
  }

  async #take(worker: Worker, lane: Lane, data: unknown, signal: AbortSignal): Promise<void> {
    if (signal.aborted) return;
    const ticket = ticketSchema.parse(data);
    const channel = new JobChannel(this.#server, ticket, this.#host.name);
    this.#channels.set(channel.claim, channel);
    let fault: unknown;
    try {
      const { payload } = await channel.report({});
      if (payload) fault = await this.#serve(channel, ticket, payload);
    } catch (error) {
      if (error instanceof Interrupted) return;
      fault = error;
      await channel.report({ fault: reasonFor(error) }).catch(() => {});
    } finally {
      channel.cut();
      this.#channels.delete(channel.claim);
    }
    if (fault === undefined) return void this.#faults.delete(lane);

    // It rests, so that machines which work get the jobs, and starts afresh with its replica.
    const faults = this.#faults.get(lane) ?? 0;
    const ms = Math.min(MAX_REST_MS, FIRST_REST_MS * 2 ** faults);
    this.#faults.set(lane, faults + 1);
    this.#tell(`${reasonFor(fault)}\nThis machine takes no ${lane} for ${ms / 1000} s.`);
    await worker.pause(true);
    await this.#closeReplicas(0);
    void sleep(ms, undefined, { signal }).then(
      () => worker.resume(),
      () => {},
    );
  }

  async #serve(channel: JobChannel, ticket: Ticket, payload: JobPayload): Promise<unknown> {
    const { job, state } = payload;
    this.#tell(`${state.header.id}: ${job.kind} of ${"feature" in job ? job.feature : list(job.features)}`);
    const remote = await this.#clones.for(payload, channel.ended);
    const opening = this.#replicas.get(ticket.coordinator) ?? RunReplica.open(this.#host, remote.repository, payload);
    this.#replicas.set(ticket.coordinator, opening);
    const replica = await opening.catch((error) => {
      this.#replicas.delete(ticket.coordinator);
      throw error;
    });
    replica.jobs++;
    return replica.serve(remote, channel, payload, ticket.job).finally(() => {
      replica.jobs--;
      replica.idleSince = performance.now();
    });
  }

  async #closeReplicas(idleMs: number): Promise<void> {
    for (const [id, opening] of [...this.#replicas]) {
      const replica = await opening.catch(() => undefined);
      if (
        !replica ||
        replica.jobs > 0 ||
        performance.now() - replica.idleSince < idleMs ||
        this.#replicas.get(id) !== opening
      )
        continue;
      this.#replicas.delete(id);
      await replica.close();
    }
  }
}
