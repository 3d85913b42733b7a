import type { VNode } from "preact";
import type { Overview } from "../../../protocols/report/account.ts";
import { dollars, duration, tally } from "../../../protocols/text.ts";
import { Pill } from "../components.tsx";
import { OrderButtons } from "../orders.tsx";

function switchTheme(): void {
  const { dataset } = document.documentElement;
  const isDark = (dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light")) === "dark";
  dataset.theme = isDark ? "light" : "dark";
}

export function Header({ overview }: { overview: Overview }): VNode {
  const { state, branch, features, spendUsd, estimated, budgetUsd, seconds, acceptedInto } = overview;
  return (
    <header>
      <a href="#/" class="brand">
        Coppice
      </a>
      <Pill state={state} />
      <strong>{tally(features)}</strong>
      <span class="quiet">
        {estimated && "about "}
        {dollars(spendUsd)} of {dollars(budgetUsd)} · {duration(seconds)} · <code>{branch}</code>
      </span>
      <div class="buttons">
        {acceptedInto && <Pill state={`merged into ${acceptedInto}`} />}
        <OrderButtons of={overview} place="inHeader" />
        <button type="button" aria-label="Switch between light and dark" aria-keyshortcuts="t" onClick={switchTheme}>
          ◑
        </button>
      </div>
    </header>
  );
}
