import { createContext, type VNode } from "preact";
import { useContext, useEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../../protocols/errors.ts";
import type { Button, WithButtons } from "../../protocols/report/account.ts";
import { sendOrder } from "./api.ts";

export const ProposeOrder = createContext<(order: Button) => void>(() => {});

type ButtonsProps = { of: WithButtons<object> } & Pick<Button, "place" | "target">;

export function OrderButtons({ of: { buttons = [] }, place, target }: ButtonsProps): VNode[] {
  const propose = useContext(ProposeOrder);
  return buttons
    .filter((each) => each.place === place && (!target || each.target === target))
    .map((each) => (
      <button
        key={each.name}
        type="button"
        class={each.tone}
        aria-keyshortcuts={each.shortcut}
        onClick={() => propose(each)}
      >
        {each.label}
      </button>
    ));
}

export function OrderDialog({ order, onClose }: { order: Button; onClose: (message?: string) => void }): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const [text, setText] = useState("");
  const [progress, setProgress] = useState<{ isBusy?: boolean; error?: string }>({});
  useEffect(() => dialog.current?.showModal(), []);

  async function submit(event: Event): Promise<void> {
    event.preventDefault();
    if (progress.isBusy) return;
    setProgress({ isBusy: true });
    try {
      onClose((await sendOrder(order, text)).message);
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
