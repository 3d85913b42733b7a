import { createContext, type VNode } from "preact";
import { useContext, useEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../../protocols/errors.ts";
import type { Shown } from "../../protocols/report/account.ts";
import { canAct, sendOrder } from "./data.ts";

export interface Order {
  name: string;
  target?: string;
  label: string;
  /** What will happen, shown before it does. */
  explanation: string;
  /** As it was when the dialog opened. */
  shown?: Shown;
  /** The label of a text that goes with it. */
  field?: string;
  isTextOptional?: boolean;
  tone?: "primary" | "danger";
  shortcut?: string;
}

export const ProposeOrder = createContext<(order: Order) => void>(() => {});

export function OrderButton(order: Order): VNode | null {
  const propose = useContext(ProposeOrder);
  if (!canAct) return null;
  return (
    <button type="button" class={order.tone} aria-keyshortcuts={order.shortcut} onClick={() => propose(order)}>
      {order.label}
    </button>
  );
}

export function OrderDialog({ order, onClose }: { order: Order; onClose: (message?: string) => void }): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const [text, setText] = useState("");
  const [progress, setProgress] = useState<{ isBusy?: boolean; error?: string }>({});
  useEffect(() => dialog.current?.showModal(), []);

  async function submit(event: Event): Promise<void> {
    event.preventDefault();
    if (progress.isBusy) return;
    setProgress({ isBusy: true });
    try {
      onClose((await sendOrder({ name: order.name, target: order.target, text, shown: order.shown })).message);
    } catch (error) {
      setProgress({ error: messageOf(error) });
    }
  }

  return (
    <dialog
      ref={dialog}
      onClose={() => onClose()}
      onCancel={(event) => progress.isBusy && event.preventDefault()}
      aria-labelledby="order-title"
    >
      <form
        onSubmit={submit}
        onKeyDown={(event) =>
          event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.currentTarget.requestSubmit()
        }
      >
        <h2 id="order-title">
          {order.label} {order.target !== "lead" && <code class="quiet">{order.target}</code>}
        </h2>
        <p class="prose">{order.explanation}</p>
        {order.field && (
          <label>
            {order.field}
            <textarea
              rows={5}
              required={!order.isTextOptional}
              value={text}
              onInput={(event) => setText(event.currentTarget.value)}
            />
          </label>
        )}
        {progress.error && (
          <pre class="problem" role="alert">
            {progress.error}
          </pre>
        )}
        <div class="buttons">
          <button type="submit" class={order.tone ?? "primary"} disabled={progress.isBusy}>
            {progress.isBusy ? "Working…" : order.label}
          </button>
          <button type="button" disabled={progress.isBusy} onClick={() => onClose()}>
            Cancel
          </button>
        </div>
      </form>
    </dialog>
  );
}
