import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import type { FeatureStatus } from "../../protocols/report/status.ts";
import { type Loaded, loadLog, useLoaded } from "./api.ts";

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

type Draw<Args extends unknown[] = []> = (...args: Args) => ComponentChildren;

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

/** Nothing if there is no text. */
export const TitledProse = ({ title, text, ...rest }: { title: string; text?: string; class?: string }): VNode[] =>
  text ? [<h2 key="title">{title}</h2>, <Prose key="text" text={text} {...rest} />] : [];

export function Await<T>({ loaded, children }: { loaded: Loaded<T>; children: Draw<[value: T]> }): VNode {
  if (loaded.value !== undefined) return <>{children(loaded.value)}</>;
  return <p class="quiet">{loaded.error ?? "Loading…"}</p>;
}

/** Builds its content only once it is opened. */
export function Fold({ label, children, open }: { label: ComponentChildren; children: Draw; open?: boolean }): VNode {
  const [isOpen, setOpen] = useState(open ?? false);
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
export function Some<T>({ items, step, children }: { items: T[]; step: number; children: Draw<[T, number]> }): VNode {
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
