import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { Interrupted } from "../../../protocols/errors.ts";
import type { Activity, Event } from "../../../protocols/journal/events.ts";
import type { MachineReport, Ticket } from "../../../protocols/remote.ts";
import type { CoordinatorReply } from "../job-payload.ts";
import type { QueueServer } from "../queue-server.ts";

const RESEND_MS = 1000;
/** A coordinator that is frozen must not hold slots that other runs could use. */
const PATIENT_LEASES = 3;
const MAX_HEARTBEAT_MS = 1000;

export type Says = Omit<MachineReport, "job" | "claim" | "machine" | "n" | "inboxBytes" | "events" | "activities">;

/** A machine's line to the coordinator, for one delivery of one job. */
export class JobChannel {
  readonly claim = crypto.randomUUID();
  readonly abort = new AbortController();
  readonly stop = new AbortController();
  /** They go with the next report. */
  readonly events: Event[] = [];
  readonly activities: Activity[] = [];
  inboxBytes = 0;
  onNews: (news: NonNullable<CoordinatorReply["news"]>) => void = () => {};
  readonly #cut = new AbortController();
  readonly #server: QueueServer;
  readonly #ticket: Ticket;
  readonly #machine: string;
  readonly #inTurn = pLimit(1);
  readonly #heartbeat: NodeJS.Timeout;
  #waiting: { n: number; take: (answer: CoordinatorReply) => void } | undefined;
  #reports = 0;

  constructor(server: QueueServer, ticket: Ticket, machine: string) {
    this.#server = server;
    this.#ticket = ticket;
    this.#machine = machine;
    const beat = (): void => void (this.#inTurn.activeCount === 0 && this.report({}).catch(() => {}));
    this.#heartbeat = setInterval(beat, Math.min(MAX_HEARTBEAT_MS, ticket.leaseMs / 4));
  }

  /** Aborted once the coordinator has given the job to another, or is gone itself. */
  get ended(): AbortSignal {
    return this.#cut.signal;
  }

  hear(answer: CoordinatorReply): void {
    if (answer.n === this.#waiting?.n) this.#waiting.take(answer);
  }

  /** Waits out the server's absence. Throws `Interrupted` once the job is no longer this machine's. */
  report(says: Says): Promise<CoordinatorReply> {
    return this.#inTurn(async () => {
      const { job } = this.#ticket;
      const news = {
        events: this.events.splice(0),
        activities: this.activities.splice(0),
        inboxBytes: this.inboxBytes,
      };
      const answer = await this.#send({
        ...says,
        ...news,
        job,
        claim: this.claim,
        machine: this.#machine,
        n: this.#reports++,
      });
      if (!answer?.news) {
        this.cut();
        throw new Interrupted();
      }
      if (answer.news.isStopping) this.stop.abort(new Interrupted());
      this.onNews(answer.news);
      return answer;
    });
  }

  interrupt(): void {
    for (const controller of [this.stop, this.abort]) controller.abort(new Interrupted());
  }

  cut(): void {
    this.#cut.abort(new Interrupted());
    clearInterval(this.#heartbeat);
    this.interrupt();
  }

  async #send(report: MachineReport): Promise<CoordinatorReply | undefined> {
    const { coordinator, leaseMs } = this.#ticket;
    const answered = new Promise<CoordinatorReply>((take) => {
      this.#waiting = { n: report.n, take };
    });
    for (let unheard = 0, unanswered = 0; !this.ended.aborted && unanswered < PATIENT_LEASES * leaseMs; ) {
      const isHeard = await this.#server.tell(coordinator, report);
      unheard = isHeard === false ? unheard + RESEND_MS : 0;
      unanswered = isHeard ? unanswered + RESEND_MS : 0;
      // After a restart of the server, the coordinator takes a moment to listen again. A job not yet begun it offers anew.
      if (unheard > (report.n === 0 ? 0 : leaseMs)) break;
      const answer = await Promise.race([answered, sleep(RESEND_MS, undefined, { ref: false })]);
      if (answer) return answer;
    }
    return undefined;
  }
}
