import { AsyncLocalStorage } from "node:async_hooks";
import { mkdirSync, rmSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import pLimit from "p-limit";
import { Interrupted } from "../../protocols/errors.ts";
import { resolveSettings, type SettingsInput, settingsInputSchema } from "../../protocols/settings.ts";
import { Inboxes } from "../../state/inbox.ts";
import type { Repository } from "../../state/repository.ts";
import { RunFolder } from "../../state/run-folder.ts";
import type { RunState } from "../../state/run-state.ts";
import { removeWorktrees, workFolder } from "../../state/worktrees/registry.ts";
import type { Connection } from "../../workers/models/anthropic.ts";
import type { Confinement } from "../../workers/sandbox/policy.ts";
import { Sandboxes } from "../../workers/sandbox/sandboxes.ts";
import type { RunContext } from "../context.ts";
import { equip, type Hub, type Kit } from "../equip.ts";
import { surveyRepository } from "../survey.ts";
import { type Brief, SHARED_SETTINGS, seatsOf } from "./brief.ts";
import { Errand } from "./errand.ts";
import type { GitRemote } from "./git-remote.ts";
import type { Link } from "./link.ts";

/** What a machine's owner has decided. Nothing from the queue changes it. */
export interface Host {
  name: string;
  folder: string;
  settings: SettingsInput;
  confinement: Confinement;
  connection: Connection;
}

export const sitesFolder = (repository: Repository): string => join(workFolder(repository), "sites");

/** Worktrees, models and sandboxes are shared by a site's jobs, and each use of them reports to the job that made it. */
const errands = new AsyncLocalStorage<Errand>();

function current(): Errand {
  const errand = errands.getStore();
  if (!errand) throw new Interrupted();
  return errand;
}

function linkedHub(folder: RunFolder): Omit<Hub, "worktrees" | "ending" | "inBackground" | "uses"> {
  const mirror = new Inboxes(folder.inboxes);
  return {
    get state(): RunState {
      return current().state;
    },
    inboxes: {
      read: (agent, from) => mirror.read(agent, from),
      send: async (to, ...drafts) => (await current().link.report({ send: { to, drafts: [...drafts] } })).sent ?? [],
      markDelivered: async (_, messages) => void (await current().link.report({ delivered: [...messages] })),
    },
    record: (event) => void current().link.events.push(event),
    emit: (activity) => void current().link.activities.push(activity),
    act: async (question) => (await current().link.report({ question })).objection,
    halt(error: unknown): void {
      current().fault ??= error;
    },
    keepUp: (seat, save) => current().keepUp(seat, save),
    // The coordinator keeps the time.
    isLate: () => false,
  };
}

/** What a machine keeps for one start of one run, so that its later jobs find warm worktrees. */
export class Site {
  jobs = 0;
  idleSince = performance.now();
  readonly #context: RunContext;
  readonly #path: string;
  readonly #ending = new AbortController();
  readonly #background: Promise<unknown>[] = [];
  /** An attempt that was given up on may still be winding down when the next one at its feature arrives. */
  readonly #seats = new Map<string, ReturnType<typeof pLimit>>();
  #isProven = false;

  private constructor(host: Host, repository: Repository, kit: Pick<Kit, "settings" | "survey">) {
    const { settings, survey } = kit;
    const id = crypto.randomUUID().slice(0, 8);
    const folder = new RunFolder(join(host.folder, "runs", id));
    mkdirSync(folder.inboxes, { recursive: true });
    this.#path = join(sitesFolder(repository), id);
    const sandboxes = new Sandboxes(repository, settings, survey.secrets, host.confinement);
    const hub: Hub = Object.assign(linkedHub(folder), {
      machine: host.name,
      worktrees: this.#path,
      ending: this.#ending.signal,
      inBackground: (work: (signal: AbortSignal) => Promise<unknown>) =>
        void this.#background.push(work(this.#ending.signal).catch(() => {})),
      uses: () => ({ models: [settings.models.worker], hasWorkers: true }),
    });
    this.#context = equip({ ...kit, repository, folder, sandboxes, connection: host.connection }, hub);
  }

  static async open(host: Host, repository: Repository, brief: Brief): Promise<Site> {
    const shared = settingsInputSchema.pick(SHARED_SETTINGS).parse(brief.settings);
    const settings = resolveSettings(host.settings, shared, { skills: [] });
    const survey = await surveyRepository(repository, brief.state.base, settings, host.connection.apiKey);
    const skills = brief.guidance.skills.map((skill) =>
      isAbsolute(skill.folder) ? { ...skill, folder: "a folder that this machine lacks" } : skill,
    );
    return new Site(host, repository, {
      settings,
      survey: { ...survey, guidance: { ...brief.guidance, skills, hasPast: false } },
    });
  }

  /** Resolves to the reason, if this machine turned out unable to do the job. */
  async serve(remote: GitRemote, link: Link, brief: Brief, id: number): Promise<unknown> {
    const errand = new Errand(this.#context, remote, link, brief, id);
    const [seat] = seatsOf(brief.job);
    const inTurn = this.#seats.get(seat ?? "") ?? pLimit(1);
    if (seat) this.#seats.set(seat, inTurn);
    if (await inTurn(() => errands.run(errand, () => errand.run(this.#isProven)))) this.#isProven = true;
    return errand.fault;
  }

  async close(): Promise<void> {
    this.#ending.abort(new Interrupted());
    await Promise.all(this.#background);
    await removeWorktrees(this.#context.repository, this.#path);
    rmSync(this.#context.folder.path, { recursive: true, force: true });
  }
}
