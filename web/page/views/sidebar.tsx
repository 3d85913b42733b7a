import type { VNode } from "preact";
import { useEffect, useMemo } from "preact/hooks";
import type { FeatureSummary } from "../../../protocols/report/account.ts";
import { embedded } from "../api.ts";
import { linkTo, Mark } from "../components.tsx";

const KEYS = [
  ["j k", "next, previous"],
  ["n", "next concern"],
  ["o", "overview"],
  ["/", "filter"],
  ["1–4", "tabs"],
  ...(embedded<string[][]>("shortcuts") ?? []),
  ["t", "theme"],
];

interface SidebarProps {
  features: readonly FeatureSummary[];
  current: string | undefined;
  filter: string;
  onFilter: (text: string) => void;
}

export function Sidebar({ features, current, filter, onFilter }: SidebarProps): VNode {
  const rows = useMemo(
    () =>
      features.map(({ id, title, state }) => (
        <a key={id} id={`row-${id}`} href={linkTo(id)} class={state} title={`${id}: ${title}`} tabIndex={-1}>
          <Mark state={state} />
          <span class="title">{title}</span>
        </a>
      )),
    [features],
  );
  // Marked by hand, so that moving through thousands of rows draws none of them again.
  useEffect(() => {
    const row = document.getElementById(`row-${current}`);
    row?.setAttribute("aria-current", "true");
    row?.scrollIntoView({ block: "nearest" });
    return () => row?.removeAttribute("aria-current");
  }, [current, rows]);
  return (
    <nav class="sidebar" aria-label="Features">
      <a href="#/" aria-current={!current} aria-keyshortcuts="o">
        Overview
      </a>
      <input
        type="search"
        placeholder="Filter by name or state"
        aria-label="Filter features"
        aria-keyshortcuts="/"
        value={filter}
        onInput={(event) => onFilter(event.currentTarget.value)}
      />
      <div class="rows">{rows}</div>
      <p class="quiet keys">
        {KEYS.map(([key, effect]) => (
          <span key={key}>
            <kbd>{key}</kbd> {effect}
          </span>
        ))}
      </p>
    </nav>
  );
}
