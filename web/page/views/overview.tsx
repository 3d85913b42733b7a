import type { VNode } from "preact";
import type { Overview } from "../../../protocols/report/account.ts";
import type { Attention } from "../../../protocols/report/attention.ts";
import { clip } from "../../../protocols/text/format.ts";
import { OrderButton } from "../orders.tsx";
import { Fold, linkTo, Prose, Some } from "../parts.tsx";
import { Graph } from "./graph.tsx";
import { Timeline } from "./timeline.tsx";

function Concerns({
  group: { kind, title, concerns },
  titles,
}: {
  group: Attention;
  titles: ReadonlyMap<string, string>;
}): VNode {
  const label = (
    <>
      <h3>{title}</h3>
      <span class="pill">{concerns.length}</span>
    </>
  );
  // Most new modules only fail to load without their code, so a long list of those would bury the rest.
  const isOpen = kind !== "weak" || concerns.length <= 3;
  return (
    <section class={`card attention ${kind}`}>
      <Fold open={isOpen} label={label}>
        {() => (
          <Some items={concerns} step={20}>
            {({ feature, question, text }, i) => (
              <div key={i} class="concern">
                {feature && <a href={linkTo(feature)}>{titles.get(feature) ?? feature}</a>}
                <Prose text={text} />
                {question && (
                  <OrderButton name="answer" target={question} label="Answer" field="Your answer" explanation={text} />
                )}
              </div>
            )}
          </Some>
        )}
      </Fold>
    </section>
  );
}

export function Summary({
  overview: { goal, reason, attention, leadNote, features, timeline, state },
}: {
  overview: Overview;
}): VNode {
  const [headline = "", ...rest] = goal.replace(/^#+ */, "").split("\n");
  const titles = new Map(features.map(({ id, title }) => [id, title]));
  return (
    <article>
      <div class="heading">
        <h1>{clip(headline, 200)}</h1>
        <div class="buttons">
          <OrderButton
            name="add"
            label="Add a feature"
            field="What to build"
            explanation="The lead turns this into features with checks."
          />
          <OrderButton
            name="tell"
            target="lead"
            label="Tell the lead"
            field="Message"
            explanation="This wakes the lead."
          />
        </div>
      </div>
      {(rest.length > 0 || headline.length > 200) && <Fold label="The whole goal">{() => <pre>{goal}</pre>}</Fold>}
      {reason && <Prose class="card held" text={`The run is ${state}. ${reason}`} />}
      <h2>Needs your eyes</h2>
      {attention.length === 0 && <p class="quiet">{state === "finished" ? "Nothing." : "Nothing so far."}</p>}
      {attention.map((group) => (
        <Concerns key={group.kind} group={group} titles={titles} />
      ))}
      {leadNote && (
        <>
          <h2>The lead says</h2>
          <Prose class="card" text={leadNote} />
        </>
      )}
      <h2>Dependencies</h2>
      {features.length > 0 ? <Graph features={features} /> : <p class="quiet">There is no plan yet.</p>}
      <h2>Timeline</h2>
      <Timeline spans={timeline} />
    </article>
  );
}
