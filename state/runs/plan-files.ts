import { digestOf } from "../../host/digest.ts";
import { readIfPresent, replaceFile, sizeOf } from "../../host/files/fs.ts";
import { MAX_PLAN_BYTES, readUserJson, readUserText } from "../../host/files/user-text.ts";
import { type Plan, parsePlan } from "../../protocols/plan/plan.ts";
import { describeEvidence } from "../../protocols/report/describe.ts";
import type { RunningCommand, RunStatus } from "../../protocols/report/status.ts";
import { oneLine, tally } from "../../protocols/text.ts";
import type { RunState } from "../run-state.ts";
import { statusOf } from "../status.ts";
import type { RunFolder } from "./folder.ts";
import type { StatusSnapshot } from "./read-status.ts";

export const planOf = ({ project, features }: RunState): Plan | undefined =>
  project && { ...project, features: features.map(({ spec }) => spec) };

function progressText({ goal, features }: RunStatus, notes: string | undefined): string {
  const lines = features.flatMap(({ id, title, state, summary, evidence, failure }) => [
    `[${state}] ${id}: ${oneLine(title)}`,
    ...[summary, evidence && describeEvidence(evidence), failure?.summary].flatMap((text) =>
      text ? [`    ${oneLine(text, 600)}`] : [],
    ),
  ]);
  return `${[`Goal: ${oneLine(goal, 1000)}`, notes, `${tally(features)}.`, lines.join("\n")].filter(Boolean).join("\n\n")}\n`;
}

/** Keeps the initializer's three files current, without ever writing over a person's edit. */
export class PlanFiles {
  readonly #folder: RunFolder;
  /** Digests of what Coppice wrote. After a crash, either the old text or the new may be on disk. */
  #ours: string[];

  constructor(folder: RunFolder) {
    this.#folder = folder;
    this.#ours = readIfPresent(folder.file("written"))?.split("\n") ?? [];
  }

  /** Identifies the edit that is on disk, if there is one. */
  edit(): string | undefined {
    const theirs = this.#digests().filter((digest) => !this.#ours.includes(digest));
    return theirs.join() || undefined;
  }

  /** The plan as a person has edited it. Throws a refusal if that is not valid. */
  readEdited(current: Plan): Plan {
    const { plan, init } = this.#folder;
    const isEdited = (path: string): boolean =>
      sizeOf(path) > 0 && !this.#ours.includes(digestOf(readIfPresent(path) ?? ""));
    const edited = isEdited(plan) ? parsePlan(readUserJson(plan, MAX_PLAN_BYTES), plan) : current;
    return isEdited(init) ? parsePlan({ ...edited, init: readUserText(init, MAX_PLAN_BYTES) }, init) : edited;
  }

  /** Call once an edit is in the journal. */
  acceptEdit(): void {
    this.#ours = this.#digests();
  }

  write(state: RunState, running: RunningCommand[] = []): void {
    const folder = this.#folder;
    const status = statusOf(state, folder.path);
    if (state.project && !this.edit()) {
      const features = state.features.map(({ spec, phase }) => ({ ...spec, passes: phase === "passed" }));
      const texts = [
        `${JSON.stringify({ ...state.project, features }, null, 2)}\n`,
        `${state.project.init}\n`,
      ] as const;
      const digests = texts.map(digestOf);
      if (digests.join() !== this.#digests().join()) {
        replaceFile(folder.file("written"), [...this.#digests(), ...digests].join("\n"));
        replaceFile(folder.plan, texts[0]);
        replaceFile(folder.init, texts[1], 0o755);
      }
      this.#ours = digests;
      replaceFile(folder.file("written"), digests.join("\n"));
    }
    if (state.project) replaceFile(folder.progress, progressText(status, state.project.notes));
    this.writeStatus(state, running, status);
  }

  writeStatus(state: RunState, running: RunningCommand[], status = statusOf(state, this.#folder.path)): void {
    const snapshot: StatusSnapshot = { journalBytes: sizeOf(this.#folder.journal), status: { ...status, running } };
    replaceFile(this.#folder.status, JSON.stringify(snapshot));
  }

  #digests(): string[] {
    return [this.#folder.plan, this.#folder.init].flatMap((path) =>
      sizeOf(path) > 0 ? [digestOf(readIfPresent(path) ?? "")] : [],
    );
  }
}
