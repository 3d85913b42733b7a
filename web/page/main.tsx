import "diff2html/bundles/css/diff2html.min.css";
import "./styles/theme.css";
import "./styles/layout.css";
import "./styles/content.css";
import "./styles/diff.css";
import { render, type VNode } from "preact";
import { useEffect, useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { Button, Overview } from "../../protocols/report/account.ts";
import { tally } from "../../protocols/text.ts";
import { useOverview } from "./api.ts";
import { Await, linkTo, Prose } from "./components.tsx";
import { OrderDialog, ProposeOrder } from "./orders.tsx";
import { Feature, TABS } from "./views/feature.tsx";
import { Header } from "./views/header.tsx";
import { Summary } from "./views/overview.tsx";
import { Sidebar } from "./views/sidebar.tsx";

const TOAST_MS = 8000;

const readRoute = (): string[] => location.hash.split("/").slice(1);

function useRoute(): string[] {
  const [route, setRoute] = useState(readRoute);
  useLayoutEffect(() => addEventListener("hashchange", () => setRoute(readRoute())), []);
  return route;
}

/** Keys step through lists of features. Any other key presses the control that names it. */
function useKeys(steps: Record<string, [ids: readonly string[], by: number]>): void {
  useLayoutEffect(() => {
    function onKey(event: KeyboardEvent): void {
      const target = event.target as HTMLElement;
      if (target.matches("input") && ["Enter", "Escape"].includes(event.key)) target.blur();
      if (event.ctrlKey || event.metaKey || event.altKey || target.closest("input, dialog")) return;
      const [ids = [], by = 0] = steps[event.key] ?? [];
      const next = ids[Math.max(0, ids.indexOf(readRoute()[0] ?? "") + by)];
      const control = document.querySelector<HTMLElement>(`[aria-keyshortcuts="${CSS.escape(event.key)}"]`);
      if (next) location.hash = linkTo(next);
      else if (control?.matches("input")) control.focus();
      else control?.click();
      if (next || control) event.preventDefault();
    }
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  });
}

function Review({ overview, problem }: { overview: Overview; problem?: string }): VNode {
  const [id, tabName] = useRoute();
  const [filter, setFilter] = useState("");
  const [order, setOrder] = useState<Button>();
  const [toast, setToast] = useState<string>();
  const shown = useMemo(() => {
    const wanted = filter.trim().toLowerCase();
    return overview.features.filter(({ id, title, state }) => `${id} ${title} ${state}`.toLowerCase().includes(wanted));
  }, [overview, filter]);
  const ids = shown.map((each) => each.id);
  const concerns = overview.attention.flatMap((group) => group.concerns);
  const concerned = [...new Set(concerns.flatMap(({ feature }) => feature ?? []))];
  useKeys({ j: [ids, 1], k: [ids, -1], n: [concerned, 1] });
  useEffect(() => {
    document.title = `${tally(overview.features)} · Coppice`;
  }, [overview]);
  useEffect(() => scrollTo(0, 0), [id]);
  useEffect(() => {
    const timer = setTimeout(() => setToast(undefined), TOAST_MS);
    return () => clearTimeout(timer);
  }, [toast]);

  // The last order's receipt must not pass for the next one's.
  function show(next?: Button, message?: string): void {
    setOrder(next);
    setToast(message);
  }

  const summary = overview.features.find((each) => each.id === id);
  const tab = TABS.find((each) => each === tabName) ?? "diff";
  return (
    <ProposeOrder.Provider value={show}>
      <Header overview={overview} />
      <div class={summary ? "columns on-feature" : "columns"}>
        <Sidebar features={shown} current={summary?.id} filter={filter} onFilter={setFilter} />
        <main>
          {summary ? (
            <Feature key={summary.id} summary={summary} tab={tab} overview={overview} />
          ) : (
            <Summary overview={overview} />
          )}
        </main>
      </div>
      {order && <OrderDialog order={order} onClose={(message) => show(undefined, message)} />}
      <div role="status">{(problem ?? toast) && <Prose class="toast" text={problem ?? toast ?? ""} />}</div>
    </ProposeOrder.Provider>
  );
}

function App(): VNode {
  const loaded = useOverview();
  return <Await loaded={loaded}>{(overview) => <Review overview={overview} problem={loaded.error} />}</Await>;
}

render(<App />, document.getElementById("app") as HTMLElement);
