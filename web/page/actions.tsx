import type { VNode } from "preact";
import type { FeatureDetail } from "../../protocols/report/account.ts";
import { list } from "../../protocols/text/format.ts";
import { OrderButton } from "./orders.tsx";

/** What a person can do to a feature in its present state. */
export function Actions({ feature: { id, state, dependants, failure, change } }: { feature: FeatureDetail }): VNode {
  const along = dependants.length > 0 ? ` and what depends on it (${list(dependants)})` : "";
  return (
    <div class="buttons">
      {state === "held" && (
        <OrderButton
          name="approve"
          target={id}
          shown={{ change }}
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
          shown={{ dependants }}
          label="Drop"
          tone="danger"
          shortcut="d"
          explanation={`The result is rebuilt without ${id}${along}, and tested again. If that fails, nothing changes. The work stays on its own branch.`}
        />
      )}
    </div>
  );
}
