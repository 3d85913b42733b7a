import { call, say, turnOf } from "../../tests/support/model.ts";
import { BREAK_AREA, build, FILES, feature, KEEP_BOTH, MEND_AREA, planOf, put } from "../../tests/support/project.ts";

// A run with a bit of everything: a plan, a dependency, a conflict, a failing suite, and a worker whom the lead sends back.

export const PLAN = planOf(
  [feature("ash"), feature("beech"), feature("breaker"), feature("child", { dependsOn: ["ash"] }), feature("quitter")],
  { init: "mkdir -p vendor && echo set up > vendor/stamp" },
);

/** What the story itself costs, with no kill. */
export const FAILED_ATTEMPTS = { ash: 0, beech: 0, breaker: 1, child: 0, quitter: 1 };

const DONE = say("Done.");
const PAUSE = "sleep 0.05";
const plant = (id) => `{ grep -qx ${id} src/beds.txt || echo ${id} >> src/beds.txt; }`;
const scaffold = Object.entries(FILES).map(([path, text]) => put(path, text));

/** The steps up to the first claim of success, and those that repeat after it. */
const STEPS = {
  ash: [
    [build("ash"), plant("ash"), DONE],
    [KEEP_BOTH, DONE],
  ],
  beech: [
    [plant("beech"), build("beech"), DONE],
    [KEEP_BOTH, DONE],
  ],
  breaker: [
    [build("breaker"), BREAK_AREA, DONE],
    [MEND_AREA, DONE],
  ],
  child: [[build("child"), PAUSE, DONE], [DONE]],
  quitter: [[PAUSE, () => call("give_up", { reason: "Too hard" }), build("quitter"), DONE], [DONE]],
};

export const isInterrupted = ({ type, content }) => type === "tool_result" && /^interrupted/.test(content);

/** Like a real model, it tries a step again when told that it was interrupted. */
const stepsDone = (asked) =>
  turnOf(asked) - asked.body.messages.filter(({ content }) => content.some(isInterrupted)).length;

/** Every command also appends a line that no other command does, so a loss or a repeat shows in the result. */
function play(step, name, asked) {
  if (typeof step === "function") return step();
  if (typeof step !== "string") return step;
  return `${step} && mkdir -p marks && echo mark-${name}-${turnOf(asked)} >> marks/${name}.txt && ${PAUSE}`;
}

function lead({ body }) {
  const last = body.messages.at(-1).content;
  const isStuck = last.some((block) => isInterrupted(block) || block.text?.includes("quitter is stuck"));
  return isStuck ? call("retry", { feature: "quitter", advice: "Try again." }) : DONE;
}

/** The model's answer to a request. With `isEmpty`, the initializer builds the project first. */
export function answer(asked, isEmpty) {
  const { role, feature: id } = asked;
  const done = stepsDone(asked);
  if (role === "lead") return lead(asked);
  if (role === "reviewer")
    return done === 0 ? call("read", { path: `src/${id}.js` }) : call("submit_review", { approve: true });
  if (role === "initializer") {
    const steps = isEmpty ? [scaffold.slice(0, 3).join(" && "), scaffold.slice(3).join(" && ")] : ["ls"];
    return play(steps[done] ?? call("submit_plan", PLAN), role, asked);
  }
  const [first, again] = STEPS[id];
  return play(first[done] ?? again[(done - first.length) % again.length], id, asked);
}
