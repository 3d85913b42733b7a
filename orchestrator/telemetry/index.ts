import { loadOptional } from "../../host/optional-packages.ts";
import type { RunEvent } from "../../protocols/journal/events.ts";
import type { RunStatus } from "../../protocols/report/status.ts";
import type { Settings } from "../../protocols/settings/settings.ts";
import { Notifier } from "./notify.ts";

/** Those who follow a run from outside: a person to notify, and a collector of spans if there is one. */
export async function openListeners(
  settings: Settings,
  run: string,
  tell: (text: string) => void,
): Promise<{ onEvent(event: RunEvent, status: () => RunStatus): void; close(): Promise<unknown> }[]> {
  const { env } = process;
  const isInEnvironment = env.OTEL_EXPORTER_OTLP_ENDPOINT || env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT;
  const notifier = new Notifier(settings, tell);
  if (!settings.traceUrl && (!isInEnvironment || env.OTEL_SDK_DISABLED === "true")) return [notifier];
  const packages = ["api", "resources", "sdk-trace-base", "exporter-trace-otlp-http@0.223"];
  const { Spans } = await loadOptional(
    import("./spans.ts"),
    packages.map((name) => `@opentelemetry/${name}`).join(" "),
  );
  return [notifier, new Spans(settings, run, tell)];
}
