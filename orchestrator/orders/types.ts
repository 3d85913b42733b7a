import type { Button, FeatureDetail, Overview } from "../../protocols/report/account.ts";
import type { ResumeOptions } from "../lifecycle/request.ts";

/** What an order's button can stand beside on the page. A feature or a question is then its first argument. */
export interface Places {
  inHeader: Overview;
  onOverview: Overview;
  onFeature: FeatureDetail;
  onQuestion: Overview["questions"][number];
}

export interface Offer extends Omit<Button, "name" | "place" | "shortcut" | "isTextOptional"> {
  /** False hides the button. */
  when?: boolean;
  isLast?: boolean;
  /** Lines that tell a person in the chat what `shown` holds. */
  inChat?: string;
}

export interface Reply {
  message: string;
  needsResume?: boolean;
  /** The run that got the order, if several were in play. */
  run?: string;
}

type ArgumentsOf<Usage> = Usage extends `${string} ${infer Rest}` ? [string, ...ArgumentsOf<Rest>] : [];

export type CarryOut<Usage, Result> = (...args: [...ArgumentsOf<Usage>, ResumeOptions]) => Promise<Result>;

export type Offers = { [Place in keyof Places]?: (subject: Places[Place]) => Offer };

export interface OrderDefinition<Usage = string, Result = unknown> extends Offers {
  /** Its name and arguments, as `--help` shows them. The arguments are a target, a text, both or neither. */
  usage: Usage;
  summary: string;
  /** Without one it steers a run, live or not. These two must own the run, and have their own headings in `--help`. */
  kind?: "build" | "ship";
  flags?: Record<string, string>;
  /** What the chat's model should know beside the name. */
  hint?: string;
  /** Its key on the page, and the word for that in the legend. */
  shortcut?: [key: string, word: string];
  /** The options of its function that an offer's `shown` may set. */
  shownOptions?: string[];
  /** For a result that is more than a receipt. */
  reply?(result: Result, options: ResumeOptions): Reply | Promise<Reply | undefined>;
}

export type Order = OrderDefinition & { carryOut(...args: unknown[]): Promise<unknown> };
