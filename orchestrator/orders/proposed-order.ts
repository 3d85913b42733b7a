import { resolve } from "node:path";
import type { Shown } from "../../protocols/report/account.ts";
import { describeHold } from "../../protocols/report/attention.ts";
import { list, short } from "../../protocols/text/format.ts";
import { runToOwn } from "../../state/runs/choose.ts";
import { commonDirOf } from "../../state/runs/read-status.ts";
import { RunReader } from "../report/reader.ts";
import type { OrderName } from "./named-orders.ts";

export interface ProposedOrder {
  run: string;
  /** Lines for the person who is asked. */
  about: string;
  /** What those say, to be given with the order. */
  shown: Shown;
}

async function describe(
  reader: RunReader,
  name: OrderName | "resume",
  target: string,
): Promise<Omit<ProposedOrder, "run">> {
  if (name === "accept" || name === "update") {
    const { tip, checkedOut } = await reader.overview();
    const about = `The result is at ${short(tip)}, and you are on ${checkedOut ?? "no branch"}.\n`;
    return { about, shown: { tip, into: checkedOut } };
  }
  if (name !== "approve" && name !== "drop") return { about: "", shown: {} };
  const { change, failure, dependants, changes } = await reader.feature(target);
  if (name === "drop")
    return { about: dependants.length > 0 ? `These go with it: ${list(dependants, 30)}\n` : "", shown: { dependants } };
  const about = change ? `${describeHold(failure)}\nSee: git show ${short(changes.at(-1)?.commit ?? "")}\n` : "";
  // With nothing held now, a yes must not fall to what is held by the time that it is given.
  return { about, shown: { change: change ?? "" } };
}

/** What to ask a person before an order is given for them. */
export async function proposeOrder(name: OrderName | "resume", target: string, cwd = "."): Promise<ProposedOrder> {
  const mustOwn = ["resume", "accept", "update"].includes(name);
  const run = mustOwn ? (await runToOwn(commonDirOf(resolve(cwd)), undefined)).id : undefined;
  const reader = await RunReader.open({ cwd, run });
  try {
    return { run: reader.folder.id, ...(await describe(reader, name, target)) };
  } finally {
    await reader.close();
  }
}
