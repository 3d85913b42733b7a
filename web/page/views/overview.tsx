import type { VNode } from "preact";
import type { Overview } from "../../../protocols/report/account.ts";
import type { Attention } from "../../../protocols/report/attention.ts";
import { clip } from "../../../protocols/text.ts";
import { Fold, linkTo, Prose, Some, TitledProse } from "../components.tsx";
import { OrderButtons } from "../orders.tsx";
import { Graph } from "./graph.tsx";
import { Timeline } from "./timeline.tsx";

interface ConcernsProps {
  group: Attention;
  overview: Overview;
  titles: ReadonlyMap<string, string>;
}

function Concerns({ group: { kind, title, concerns }, overview, titles }: ConcernsProps): VNode {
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
                {question && <OrderButtons of={overview} place="onQuestion" target={question} />}
              </div>
            )}
          </Some>
        )}
      </Fold>
    </section>
  );
}

export function Summary({ overview }: { overview: Overview }): VNode {
  const { goal, reason, attention, leadNote, features, timeline, state } = overview;
  const [headline = "", ...rest] = goal.replace(/^#+ */, "").split("\n");
  const titles = new Map(features.map(({ id, title }) => [id, title]));
  return (
    <article>
      <div class="heading">
        <h1>{clip(headline, 200)}</h1>
        <div class="buttons">
          <OrderButtons of={overview} place="onOverview" />
        </div>
      </div>
      {(rest.length > 0 || headline.length > 200) && <Fold label="The whole goal">{() => <pre>{goal}</pre>}</Fold>}
      {reason && <Prose class="card held" text={`The run is ${state}. ${reason}`} />}
      <h2>Needs your eyes</h2>
      {attention.length === 0 && <p class="quiet">{state === "finished" ? "Nothing." : "Nothing so far."}</p>}
      {attention.map((group) => (
        <Concerns key={group.kind} group={group} overview={overview} titles={titles} />
      ))}
      <TitledProse title="The lead says" class="card" text={leadNote} />
      <h2>Dependencies</h2>
      {features.length > 0 ? <Graph features={features} /> : <p class="quiet">There is no plan yet.</p>}
      <h2>Timeline</h2>
      <Timeline spans={timeline} />
    </article>
  );
}
