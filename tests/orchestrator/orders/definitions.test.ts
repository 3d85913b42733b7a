import { expect, onTestFinished, test } from "vitest";
import { MARKS } from "../../../cli/view/summary.ts";
import * as library from "../../../index.ts";
import { act } from "../../../orchestrator/orders/chat/act.ts";
import orders from "../../../orchestrator/orders/definitions.ts";
import { giveConfirmedOrder } from "../../../orchestrator/orders/give.ts";
import { buttonsAt } from "../../../web/buttons.ts";
import { night } from "../../support/night.ts";
import { cli, feature } from "../../support/project.ts";

const names = [...orders.keys()];

test("every order is a command", async () => {
  const help = (await cli(".", ["--help"])).stdout.replace(/\s+/g, " ");
  for (const { usage, summary } of orders.values()) expect(help).toContain(` ${usage} ${summary} `);
});

test("every order is a function of the library, and their table is not", () => {
  const exported: unknown[] = Object.values(library);
  for (const [name, { carryOut }] of orders) expect(name in library || exported.includes(carryOut), name).toBe(true);
  expect(exported.filter((each) => typeof each !== "function")).toEqual([]);
});

test("every order is an action of the chat's tool", () => {
  const { description, input_schema } = act(async () => "").spec;
  expect(Object(input_schema.properties).action.enum.toSorted()).toEqual(names.toSorted());
  for (const name of names) expect(description).toMatch(new RegExp(`[:,] ${name}\\b`));
});

test("every order has a button in some state of a run", async () => {
  const reader = await library.RunReader.open((await night({ features: [feature("a")] })).at);
  onTestFinished(() => reader.close());
  const [overview, detail] = [await reader.overview(), await reader.feature("a")];
  const runs = (["running", "paused", "finished"] as const).map((state) => ({ ...overview, state, hasMoved: true }));
  const buttons = [
    ...runs.flatMap((run) => [...buttonsAt("inHeader", run), ...buttonsAt("onOverview", run)]),
    ...Object.keys(MARKS).flatMap((state) => buttonsAt("onFeature", { ...detail, state })),
    ...buttonsAt("onQuestion", { id: "q1", from: "lead", question: "Which?" }),
  ];
  expect(new Set(buttons.map(({ name }) => name))).toEqual(new Set(names));
  for (const { name, shown = {} } of buttons) expect(Object.keys(shown)).toEqual(orders.get(name).shownOptions ?? []);
});

test("what a person was shown sets no other option", async () => {
  const { at, sh } = await night({ features: [feature("a")] });
  const shown = { into: "main", run: "another", cwd: "elsewhere" };
  await giveConfirmedOrder({ name: "accept", target: "", text: "", shown }, at, async () => "");
  expect(sh("git log -1 --format=%s main")).toBe("Add a");
});
