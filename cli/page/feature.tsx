import type { VNode } from "preact";
import type { FeatureBrief, FeatureDetail, Overview, Said } from "../../protocols/account.ts";
import { weaknessOf } from "../../protocols/attention.ts";
import { describeEvidence } from "../../protocols/describe.ts";
import type { CommandRecord } from "../../protocols/evidence.ts";
import { count, dollars, list, oneLine, short } from "../../protocols/text.ts";
import { loadFeature, loadTranscript, useLoaded } from "./data.ts";
import { Diff } from "./diff.tsx";
import { OrderButton } from "./orders.tsx";
import { Await, Fold, Log, linkTo, Pill, Some } from "./parts.tsx";

export const TABS = ["diff", "attempts", "transcript", "plan"] as const;
export type Tab = (typeof TABS)[number];

function Actions({ feature: { id, state, dependants, failure } }: { feature: FeatureDetail }): VNode {
  const along = dependants.length > 0 ? ` and what depends on it (${list(dependants)})` : "";
  return (
    <div class="buttons">
      {state === "held" && (
        <OrderButton
          name="approve"
          target={id}
          label="Approve test change"
          tone="primary"
          shortcut="y"
          explanation={`${id} may change what these expect: ${list(failure?.files ?? [], 30)}. It then goes through the gate again.`}
        />
      )}
      {["passed", "satisfied"].includes(state) && (
        <OrderButton
          name="revise"
          target={id}
          label="Request changes"
          shortcut="c"
          field="Comment"
          explanation="Its worker gets your comment. The change goes through the gate, and lands as a further commit."
        />
      )}
      {["failed", "held", "dropped"].includes(state) && (
        <OrderButton
          name="retry"
          target={id}
          label="Retry"
          shortcut="r"
          field="Advice (optional)"
          isTextOptional
          explanation="Its worker goes on in the same conversation, with two more attempts."
        />
      )}
      {["waiting", "working", "testing"].includes(state) && (
        <OrderButton
          name="tell"
          target={id}
          label="Tell its worker"
          shortcut="c"
          field="Message"
          explanation="It reads this before its next model call."
        />
      )}
      {state !== "dropped" && (
        <OrderButton
          name="drop"
          target={id}
          label="Drop"
          tone="danger"
          shortcut="d"
          explanation={`The result is rebuilt without ${id}${along}, and tested again. If that fails, nothing changes. The work stays on its own branch.`}
        />
      )}
    </div>
  );
}

function Run({
  label,
  record: { command, exitCode, tests, ms, log },
  isBefore,
}: {
  label: string;
  record: CommandRecord;
  isBefore?: boolean;
}): VNode {
  const counts = tests
    ? [
        `${tests.passed} passed`,
        tests.failed > 0 && `${tests.failed} failed`,
        tests.skipped > 0 && `${tests.skipped} skipped`,
      ]
        .filter(Boolean)
        .join(", ")
    : `exit ${exitCode}`;
  const summary = (
    <>
      <span class="step">{label}</span>
      <code>{command}</code>
      <span class={isBefore ? "quiet" : exitCode === 0 ? "added" : "removed"}>{counts}</span>
      <span class="quiet time">{(ms / 1000).toFixed(1)} s</span>
    </>
  );
  return <Fold label={summary}>{() => <Log path={log} />}</Fold>;
}

function Evidence({ feature }: { feature: FeatureDetail }): VNode | null {
  const { evidence, before, summary, failure } = feature;
  if (!evidence) {
    return failure ? (
      <section class={`card ${feature.state}`}>
        <h2>What the gate found</h2>
        <p class="prose">{failure.summary}</p>
        {failure.log && <Fold label="Log">{() => <Log path={failure.log ?? ""} />}</Fold>}
      </section>
    ) : null;
  }
  const notes = [
    weaknessOf(feature),
    ...evidence.flags,
    ...evidence.findings.map((finding) => `Reviewer: ${finding}`),
  ].filter(Boolean);
  return (
    <section class="card">
      <h2>Evidence</h2>
      <p>{describeEvidence(evidence)}</p>
      <div class="runs">
        {before && <Run label="check, before" record={before} isBefore />}
        {evidence.check && <Run label="check, after" record={evidence.check} />}
        {evidence.steps.map((record) => (
          <Run key={record.log} label={record.step} record={record} />
        ))}
        {evidence.asTheyStood.map((record) => (
          <Run key={record.log} label={`${record.step} as it stood`} record={record} />
        ))}
      </div>
      {notes.map((note) => (
        <p key={note} class="note prose">
          {note}
        </p>
      ))}
      {summary && (
        <>
          <h2>The worker's summary</h2>
          <p class="prose">{summary}</p>
        </>
      )}
    </section>
  );
}

const Attempts = ({ feature: { setbacks } }: { feature: FeatureDetail }): VNode => (
  <>
    {setbacks.length === 0 && <p class="quiet">It has not been sent back.</p>}
    {setbacks.map(({ kind, summary, output }, i) => (
      <section key={i} class="card">
        <h2>
          {i + 1}. Sent back: {kind.replace("_", " ")}
        </h2>
        <p class="prose">{summary}</p>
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
      {isFolded ? <Fold label={oneLine(text, 120)}>{() => <pre>{text}</pre>}</Fold> : <pre>{text}</pre>}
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
    <p class="prose">{spec.description || spec.title}</p>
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

export function Feature({ brief, tab, overview }: { brief: FeatureBrief; tab: Tab; overview: Overview }): VNode {
  const { id, title, state, dependsOn, spendUsd } = brief;
  const version = `${state} ${spendUsd} ${overview.tip} ${overview.state}`;
  return (
    <Await loaded={useLoaded(() => loadFeature(id), version)}>
      {(feature) => (
        <article>
          <div class="heading">
            <h1>{title}</h1>
            <Actions feature={feature} />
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
              <a
                key={name}
                href={`${linkTo(id)}/${name}`}
                aria-current={name === tab}
                aria-keyshortcuts={String(i + 1)}
              >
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
