import { setTimeout as sleep } from "node:timers/promises";
import { Queue } from "bullmq";
import { awakeMs, awakeTimeout } from "../../../host/clock.ts";
import { VERSION } from "../../../host/version.ts";
import { Pause, Refusal } from "../../../protocols/errors.ts";
import type { Job } from "../../../protocols/journal/decisions.ts";
import { notice } from "../../../protocols/journal/events.ts";
import { LANES, type Lane, type QueueAddress, reportSchema, type Ticket } from "../../../protocols/remote.ts";
import type { SettingsInput } from "../../../protocols/settings/settings.ts";
import { oneLine } from "../../../protocols/text.ts";
import type { Finish, Scope } from "../../engine/context.ts";
import type { Resources } from "../../engine/create-context.ts";
import type { LocalAccess } from "../../engine/wiring.ts";
import { reportLoss } from "../../lifecycle/recover.ts";
import { commitsFor, payloadFor, type RemoteJob } from "../job-payload.ts";
import { PRESENCE_MS, QUEUE_PREFIX, QueueServer } from "../queue-server.ts";
import { Assignment, type AssignmentEnd } from "./assignment.ts";
import { Roster } from "./roster.ts";
import { SharedRefs } from "./shared-refs.ts";

const LEASE_SECONDS = 30;
const SWEEP_MS = 10_000;
const TICK_MS = 500;
const INTERRUPTED: Finish = { type: "interrupted" };

const isRemote = (job: Job): job is RemoteJob => job.kind in LANES;

/** Sends attempts and gate runs to other machines. All else, and all that is decided, stays here. */
export class Coordinator {
  readonly #id = crypto.randomUUID();
  readonly #server: QueueServer;
  readonly #resources: Resources;
  readonly #leaseMs: number;
  readonly #given: SettingsInput;
  readonly #queues = new Map<Lane, Queue<Ticket>>();
  readonly #assignments = new Map<number, Assignment>();
  readonly #awaited = new Set<string>();
  #roster = new Roster(() => {});
  #opened: { run: LocalAccess; sharedRefs: SharedRefs; tell: (text: string) => void } | undefined;
  #tickedAt = 0;
  #clock: NodeJS.Timeout | undefined;
  #ticks = 0;
  #upSince = 0;

  private constructor(server: QueueServer, resources: Resources, given: SettingsInput) {
    this.#resources = resources;
    this.#server = server;
    this.#leaseMs = (resources.settings.leaseSeconds ?? LEASE_SECONDS) * 1000;
    this.#given = given;
    for (const lane of new Set(Object.values(LANES)))
      this.#queues.set(
        lane,
        new Queue<Ticket>(lane, { connection: server.connection, prefix: QUEUE_PREFIX }).on("error", () => {}),
      );
  }

  /** `given` holds the settings that the user chose. The numbers of workers and suites otherwise follow the machines. */
  static async open(address: QueueAddress, resources: Resources, given: SettingsInput): Promise<Coordinator> {
    if (!resources.settings.remote)
      throw new Refusal("--queue needs --remote: the git remote through which commits reach the other machines.");
    if (resources.facts.gitlinks.length > 0 || resources.facts.filters.includes("lfs"))
      throw new Refusal("Submodules and Git LFS files cannot be sent to other machines. Leave out --queue.");
    return new Coordinator(await QueueServer.open(address), resources, given);
  }

  async begin(run: LocalAccess, signal: AbortSignal): Promise<void> {
    const tell = (text: string): void => run.record(notice(text));
    this.#opened = { run, sharedRefs: await SharedRefs.open(this.#resources, run, signal), tell };
    this.#roster = new Roster(tell);
    await this.#server.listen(this.#id, (message) => {
      const report = reportSchema.parse(message);
      const answer = this.#assignments.get(report.job)?.answer(report) ?? { claim: report.claim, n: report.n };
      void Promise.resolve(answer).then((value) => this.#server.tell(`machine:${report.machine}`, value));
    });
    await this.#server.listen("machines", (message) => {
      if (run.state.outcome) return;
      this.#roster.hear(message);
      this.#resize(run);
    });
    const tick = (): void => {
      try {
        if (!run.state.outcome) this.#tick(run);
      } catch (error) {
        run.halt(error);
      }
    };
    this.#clock = setInterval(tick, TICK_MS);
    tick();
  }

  /** Nothing, for a job that stays here. */
  readonly send = (job: Job, scope: Scope): Promise<Finish> | undefined =>
    this.#opened && isRemote(job) ? this.#assign(this.#opened.run, this.#opened.sharedRefs, job, scope) : undefined;

  async #assign(run: LocalAccess, sharedRefs: SharedRefs, job: RemoteJob, scope: Scope): Promise<Finish> {
    const { state } = run;
    const { commits, branches } = await commitsFor(this.#resources.repository, state, job);
    await sharedRefs.put(commits, scope.abort);
    const refs = commits.map((commit): [string, string] => [commit, sharedRefs.refOf(commit)]);
    const assignment = new Assignment(this.#resources, run, job, scope, sharedRefs, () => ({
      ...payloadFor(this.#resources, state, job),
      remote: sharedRefs.address,
      namespace: sharedRefs.namespace,
      commits: refs,
      branches,
    }));
    const stop = (): void => {
      // A machine heeds a stop before its next model call.
      if (scope.abort.aborted || (scope.stop.aborted && !assignment.holder)) assignment.end({ finish: INTERRUPTED });
    };
    for (const signal of [scope.abort, scope.stop]) signal.addEventListener("abort", stop);
    stop();
    this.#assignments.set(scope.id, assignment);
    this.#offer(scope.id, job);
    const outcome = await assignment.outcome;
    await assignment.working;
    this.#assignments.delete(scope.id);
    if (!assignment.holder)
      this.#queues
        .get(LANES[job.kind])
        ?.remove(`${this.#id}-${scope.id}`)
        .catch(() => {});
    sharedRefs.release([...refs.map(([, ref]) => ref), ...assignment.refs]);
    return this.#conclude(run, scope.id, assignment, outcome);
  }

  async close(): Promise<void> {
    clearInterval(this.#clock);
    const closing = Promise.allSettled([...this.#queues.values()].map((queue) => queue.close()));
    const { sharedRefs, tell } = this.#opened ?? {};
    await sharedRefs
      ?.sweep(awakeTimeout(SWEEP_MS))
      .catch(() =>
        tell?.(`The refs under ${sharedRefs.namespace} are still on the remote. The next start removes them.`),
      );
    await Promise.race([closing, sleep(PRESENCE_MS, undefined, { ref: false })]);
    this.#server.close();
  }

  async #conclude(run: LocalAccess, id: number, { job, holder }: Assignment, outcome: AssignmentEnd): Promise<Finish> {
    if ("error" in outcome) throw outcome.error;
    const machine = holder?.machine ?? "";
    const finish = ("finish" in outcome && outcome.finish) || INTERRUPTED;
    if ("isLost" in outcome)
      run.record(
        notice(`The machine ${machine} went silent. Its ${job.kind} goes to another, at no cost in attempts.`),
      );
    const hasLostEdits =
      job.kind === "attempt" &&
      finish === INTERRUPTED &&
      run.state.jobs.find((each) => each.id === id)?.hasUnsavedEdits;
    if (hasLostEdits)
      await reportLoss({ folder: this.#resources.folder, record: run.record }, { id, feature: job.feature });
    if ("fault" in outcome) {
      const problem = `The machine ${machine} cannot do its ${job.kind}: ${this.#resources.facts.secrets.redact(outcome.fault)}`;
      if (this.#roster.note(LANES[job.kind], machine, true)) run.record(notice(oneLine(problem, 1000)));
      else run.halt(new Pause(`${problem}\nNo other machine can do it, so the run waits for you.`));
    } else if (finish !== INTERRUPTED) this.#roster.note(LANES[job.kind], machine, false);
    return finish;
  }

  /** Adding a job that the queue holds already changes nothing, so this is repeated in case the server has lost it. */
  #offer(id: number, { kind }: RemoteJob): void {
    if (!this.#server.isUp) return;
    const ticket = { coordinator: this.#id, job: id, leaseMs: this.#leaseMs };
    const options = { jobId: `${this.#id}-${id}`, removeOnComplete: true, removeOnFail: true };
    this.#queues
      .get(LANES[kind])
      ?.add(kind, ticket, options)
      .catch(() => {});
  }

  #resize({ state: { limits }, record }: LocalAccess): void {
    const { workers = this.#roster.slots("attempts") || 1, suites = this.#roster.slots("suites") || 1 } = this.#given;
    if (workers !== limits.workers || suites !== limits.suites) record({ type: "resized", workers, suites });
  }

  #tick(run: LocalAccess): void {
    const now = awakeMs();
    const isRound = this.#ticks++ % (PRESENCE_MS / TICK_MS) === 0;
    // Nobody can be heard while the server is away or this process is held up, so no lease runs out then.
    if (!this.#server.isUp || now - this.#tickedAt > this.#leaseMs) this.#upSince = now;
    this.#tickedAt = now;
    this.#await(run, "The queue's server is away. Waiting for it.", !this.#server.isUp);
    const silentSince = now - this.#upSince > this.#leaseMs ? now - this.#leaseMs : Number.NEGATIVE_INFINITY;
    for (const [id, assignment] of this.#assignments) {
      const { holder, heardAt, working, job } = assignment;
      if (holder && !working && heardAt < silentSince) assignment.end({ isLost: true });
      if (!holder && isRound) this.#offer(id, job);
    }
    if (!isRound) return;
    void this.#server.tell("coordinators", {
      name: this.#resources.folder.id,
      version: VERSION,
      attempts: 0,
      suites: 0,
    });
    this.#roster.forgetSilent(silentSince - PRESENCE_MS);
    this.#resize(run);
    for (const lane of ["attempts", "suites"] as const)
      this.#await(
        run,
        `No machine offers ${lane}. Start one with: coppice worker --queue URL`,
        this.#ticks > 1 && this.#roster.slots(lane) === 0,
      );
  }

  /** Says once what the run is waiting for. */
  #await({ record }: LocalAccess, text: string, isMissing: boolean): void {
    if (isMissing && !this.#awaited.has(text)) record(notice(text));
    if (isMissing) this.#awaited.add(text);
    else this.#awaited.delete(text);
  }
}
