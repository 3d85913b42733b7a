import { appendFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { cutTornLine, replayLog } from "../../host/files/jsonl.ts";
import { Refusal } from "../../protocols/errors.ts";
import { RunFolder } from "../../state/runs/folder.ts";
import { becomeOwner } from "../../state/runs/owner.ts";
import { type Configuration, versionOf, versionsOf } from "../configuration.ts";
import {
  EVAL_FORMAT,
  type EvalLine,
  type Judgement,
  type LineOf,
  lineSchema,
  type TrialKey,
  type TrialRecord,
} from "./records.ts";

const IF_DAMAGED = "Restore it from a backup, or move its folder away to start the eval again.";

const keyOf = ({ task, version, trial }: TrialKey): string => `${task}-${version.slice(0, 8)}-${trial}`;

/** Another configuration is another eval, so results never mix. */
export const evalId = (configuration: Configuration): string =>
  `${configuration.name}-${versionOf(versionsOf(configuration)).slice(0, 8)}`;

/** One configuration's results: an append-only log, and a folder for each trial. */
export class Store {
  readonly folder: string;
  /** All that this eval has spent, on whatever task, over all starts. */
  spentUsd = 0;
  readonly #path: string;
  readonly #lines: EvalLine[] = [];
  readonly #trials = new Map<string, TrialRecord>();
  readonly #judgements = new Map<string, Judgement>();
  readonly #end: number;

  constructor(folder: string) {
    this.folder = folder;
    this.#path = join(folder, "results.jsonl");
    const take = (record: unknown): void => {
      const { format } = Object(record);
      if (format > EVAL_FORMAT)
        throw new Refusal(`${this.#path} has format ${format}, from a newer Coppice. Upgrade Coppice to open it.`);
      this.#apply(lineSchema.parse(record));
    };
    this.#end = replayLog(this.#path, take, IF_DAMAGED);
  }

  /** Opens a configuration's store for writing, which one process may do at a time. */
  static async own(parent: string, configuration: Configuration): Promise<{ store: Store; release: () => void }> {
    const folder = new RunFolder(join(parent, evalId(configuration)));
    mkdirSync(folder.path, { recursive: true });
    const release = await becomeOwner(
      folder,
      (owner) => `The eval ${folder.id} is live in ${owner}. Wait for it, or stop it.`,
    );
    try {
      const store = new Store(folder.path);
      cutTornLine(store.#path, store.#end);
      const header = { format: EVAL_FORMAT, id: folder.id, name: configuration.name };
      if (store.#end === 0) store.append({ type: "created", ...header, versions: versionsOf(configuration) });
      return { store, release };
    } catch (error) {
      release();
      throw error;
    }
  }

  get header(): LineOf<"created"> {
    const [header] = this.linesOf("created");
    if (!header) throw new Refusal(`${this.folder} holds no results. Name a folder that \`coppice eval\` printed.`);
    return header;
  }

  append(line: EvalLine): void {
    appendFileSync(this.#path, `${JSON.stringify(line)}\n`);
    this.#apply(line);
  }

  linesOf<Type extends EvalLine["type"]>(type: Type): LineOf<Type>[] {
    return this.#lines.filter((line): line is LineOf<Type> => line.type === type);
  }

  trial(key: TrialKey): TrialRecord | undefined {
    return this.#trials.get(keyOf(key));
  }

  judgement(key: TrialKey, grader: string): Judgement | undefined {
    return this.#judgements.get(keyOf(key) + grader);
  }

  trialFolder(key: TrialKey): string {
    return join(this.folder, "trials", keyOf(key));
  }

  #apply(line: EvalLine): void {
    this.#lines.push(line);
    if (line.type === "spent") this.spentUsd += line.usd;
    if (line.type === "trial") this.#trials.set(keyOf(line), line);
    if (line.type === "judged") this.#judgements.set(keyOf(line) + line.grader, line);
  }
}
