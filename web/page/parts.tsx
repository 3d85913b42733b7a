import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import type { FeatureStatus } from "../../protocols/report/status.ts";
import { type Loaded, loadLog, useLoaded } from "./data.ts";

const MARKS: Record<FeatureStatus["state"], string> = {
  waiting: "○",
  working: "◐",
  testing: "◐",
  passed: "✓",
  satisfied: "✓",
  held: "?",
  failed: "✕",
  blocked: "–",
  dropped: "–",
};

export const linkTo = (id: string): string => `#/${id}`;

export const Mark = ({ state }: Pick<FeatureStatus, "state">): VNode => (
  <span class={`mark ${state}`} role="img" aria-label={state}>
    {MARKS[state]}
  </span>
);

export const Pill = ({ state }: { state: string }): VNode => (
  <span class={`pill ${state}`}>{state === "satisfied" ? "already satisfied" : state}</span>
);

/** Anyone's text, with `spans` set as code. It is never markup. */
export const Prose = ({ text, class: more = "" }: { text: string; class?: string }): VNode => (
  <p class={`prose ${more}`}>
    {text.split(/(?<!`)`([^`\n]+)`/).map((part, i) => (i % 2 ? <code key={i}>{part}</code> : part))}
  </p>
);

export function Await<T>({
  loaded,
  children,
}: {
  loaded: Loaded<T>;
  children: (value: T) => ComponentChildren;
}): VNode {
  if (loaded.value !== undefined) return <>{children(loaded.value)}</>;
  return <p class="quiet">{loaded.error ?? "Loading…"}</p>;
}

/** Builds its content only once it is opened. */
export function Fold({
  label,
  children,
  open = false,
}: {
  label: ComponentChildren;
  children: () => ComponentChildren;
  open?: boolean;
}): VNode {
  const [isOpen, setOpen] = useState(open);
  return (
    <details open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{label}</summary>
      {isOpen && children()}
    </details>
  );
}

export const Log = ({ path }: { path: string }): VNode => (
  <Await loaded={useLoaded(() => loadLog(path), path)}>{(text) => <pre>{text || "(no output)"}</pre>}</Await>
);

/** The first `step` items, and a button for more. */
export function Some<T>({
  items,
  step,
  children,
}: {
  items: readonly T[];
  step: number;
  children: (item: T, index: number) => ComponentChildren;
}): VNode {
  const [shown, setShown] = useState(step);
  return (
    <>
      {items.slice(0, shown).map(children)}
      {items.length > shown && (
        <button type="button" class="more" onClick={() => setShown(shown * 4)}>
          Show more ({items.length - shown} left)
        </button>
      )}
    </>
  );
}
