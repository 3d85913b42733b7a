import type { VNode } from "preact";
import type { CommandRecord } from "../../../protocols/journal/evidence.ts";
import type { FeatureDetail } from "../../../protocols/report/account.ts";
import { notesOn, weaknessOf } from "../../../protocols/report/attention.ts";
import { describeEvidence } from "../../../protocols/report/describe.ts";
import { Fold, Log, Prose, TitledProse } from "../components.tsx";

function countsOf({ tests, exitCode }: CommandRecord): string {
  if (!tests) return `exit ${exitCode}`;
  const kinds = (["passed", "failed", "skipped"] as const).filter((kind) => kind === "passed" || tests[kind] > 0);
  return kinds.map((kind) => `${tests[kind]} ${kind}`).join(", ");
}

function Run({ label, record, isBefore }: { label: string; record: CommandRecord; isBefore?: boolean }): VNode {
  const { command, exitCode, ms, log } = record;
  const summary = (
    <>
      <span class="step">{label}</span>
      <code>{command}</code>
      <span class={isBefore ? "quiet" : exitCode === 0 ? "added" : "removed"}>{countsOf(record)}</span>
      <span class="quiet time">{(ms / 1000).toFixed(1)} s</span>
    </>
  );
  return <Fold label={summary}>{() => <Log path={log} />}</Fold>;
}

/** The gate asks a worker to say why a test must change, and the person needs that to decide. */
export function Evidence({ feature }: { feature: FeatureDetail }): VNode {
  const { evidence, before, summary, failure } = feature;
  const notes = [weaknessOf(feature) ?? [], notesOn(feature)]
    .flat()
    .map((note) => <Prose key={note} class="note" text={note} />);
  if (!evidence) {
    return (
      <>
        {notes.length > 0 && (
          <section class="card">
            <h2>About what has landed</h2>
            {notes}
          </section>
        )}
        {failure && (
          <section class={`card ${feature.state}`}>
            <h2>What the gate told its worker</h2>
            <Prose text={failure.summary} />
            {failure.log && <Fold label="Log">{() => <Log path={failure.log ?? ""} />}</Fold>}
            <TitledProse title="Its worker's reason, unchecked" text={feature.reason} />
          </section>
        )}
      </>
    );
  }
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
      {notes}
      <TitledProse title="The worker's summary" text={summary} />
    </section>
  );
}
