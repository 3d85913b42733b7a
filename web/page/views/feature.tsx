import type { VNode } from "preact";
import type { FeatureDetail, FeatureSummary, Overview, Said } from "../../../protocols/report/account.ts";
import { count, dollars, oneLine, short } from "../../../protocols/text.ts";
import { loadFeature, loadTranscript, useLoaded } from "../api.ts";
import { Await, Fold, linkTo, Pill, Prose, Some } from "../components.tsx";
import { OrderButtons } from "../orders.tsx";
import { Diff } from "./diff.tsx";
import { Evidence } from "./evidence.tsx";

export const TABS = ["diff", "attempts", "transcript", "plan"] as const;
export type Tab = (typeof TABS)[number];

const Attempts = ({ feature: { setbacks } }: { feature: FeatureDetail }): VNode => (
  <>
    {setbacks.length === 0 && <p class="quiet">It has not been sent back.</p>}
    {setbacks.map(({ kind, summary, output }, i) => (
      <section key={i} class="card">
        <h2>
          {i + 1}. Sent back: {kind.replaceAll("_", " ")}
        </h2>
        <Prose text={summary} />
        {output && <pre>{output}</pre>}
      </section>
    ))}
  </>
);

function Turn({ by, text }: Said): VNode {
  const isFolded = by === "system" || (by !== "agent" && text.length > 800);
  return (
    <div class={`turn ${by}`}>
      <span class="step">{by}</span>
      {isFolded ? <Fold label={oneLine(text, 90)}>{() => <pre>{text}</pre>}</Fold> : <pre>{text}</pre>}
    </div>
  );
}

const Transcript = ({ id, version }: { id: string; version: string }): VNode => (
  <Await loaded={useLoaded(() => loadTranscript(id), version)}>
    {(said) =>
      said.length === 0 ? (
        <p class="quiet">No worker has been on it.</p>
      ) : (
        <Some items={said} step={200}>
          {(turn, i) => <Turn key={i} {...turn} />}
        </Some>
      )
    }
  </Await>
);

const Definition = ({ feature: { spec } }: { feature: FeatureDetail }): VNode => (
  <section class="card">
    <Prose text={spec.description || spec.title} />
    {spec.steps && (
      <ol>
        {spec.steps.map((step) => (
          <li key={step}>{step}</li>
        ))}
      </ol>
    )}
    <h2>Check</h2>
    <pre>{spec.check}</pre>
  </section>
);

export function Feature({ summary, tab, overview }: { summary: FeatureSummary; tab: Tab; overview: Overview }): VNode {
  const { id, title, state, dependsOn, spendUsd, change } = summary;
  const version = `${state} ${spendUsd} ${change} ${overview.tip} ${overview.state}`;
  return (
    <Await loaded={useLoaded(() => loadFeature(id), version)}>
      {(feature) => (
        <article>
          <div class="heading">
            <h1>{title}</h1>
            <div class="buttons">
              <OrderButtons of={feature} place="onFeature" />
            </div>
          </div>
          <p class="facts">
            <Pill state={state} />
            <code>{id}</code>
            {feature.commit && <code>{short(feature.commit)}</code>}
            <span>{dollars(spendUsd)}</span>
            <span>{count(feature.turns, "turn")}</span>
            {feature.failedAttempts > 0 && <span>{count(feature.failedAttempts, "failed attempt")}</span>}
            {feature.conflicts > 0 && <span>{count(feature.conflicts, "conflict")}</span>}
            {dependsOn.length > 0 && (
              <span>
                after{" "}
                {dependsOn.slice(0, 20).map((other) => (
                  <a key={other} href={linkTo(other)}>
                    {other}
                  </a>
                ))}
              </span>
            )}
          </p>
          <Evidence feature={feature} />
          <nav class="tabs" aria-label="Views of the feature">
            {TABS.map((name, i) => (
              <a key={name} href={`${linkTo(id)}/${name}`} aria-current={name === tab} aria-keyshortcuts={`${i + 1}`}>
                {name}
                {name === "attempts" && feature.setbacks.length > 0 && ` (${feature.setbacks.length})`}
              </a>
            ))}
          </nav>
          {tab === "diff" &&
            feature.changes.map((change) => (
              <Diff key={change.commit} change={change} first={feature.failure?.files} />
            ))}
          {tab === "diff" && feature.changes.length === 0 && <p class="quiet">There is no change to show.</p>}
          {tab === "attempts" && <Attempts feature={feature} />}
          {tab === "transcript" && <Transcript id={id} version={version} />}
          {tab === "plan" && <Definition feature={feature} />}
        </article>
      )}
    </Await>
  );
}
