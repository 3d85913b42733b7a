import { loadOptional } from "../../host/optional-packages.ts";
import { QUEUE_PACKAGES, type QueueAddress } from "../../protocols/remote.ts";
import type { Settings, SettingsInput } from "../../protocols/settings/settings.ts";
import type { Resources } from "../engine/create-context.ts";
import type { Coordinator } from "../remote/coordinator/coordinator.ts";
import type { Spans } from "../telemetry/spans.ts";

// The parts of a run that are loaded only for those who use them.

export async function openSpans(
  settings: Settings,
  run: string,
  onFailure: (text: string) => void,
): Promise<Spans | undefined> {
  const {
    OTEL_EXPORTER_OTLP_ENDPOINT: all,
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: own,
    OTEL_SDK_DISABLED: off,
  } = process.env;
  if (!settings.traceUrl && (!(all || own) || off === "true")) return undefined;
  const packages = ["api", "resources", "sdk-trace-base", "exporter-trace-otlp-http@0.223"].map(
    (name) => `@opentelemetry/${name}`,
  );
  return new (await loadOptional(import("../telemetry/spans.ts"), packages.join(" "))).Spans(settings, run, onFailure);
}

export const openCoordinator = async (
  address: QueueAddress,
  resources: Resources,
  given: SettingsInput,
): Promise<Coordinator> =>
  (await loadOptional(import("../remote/coordinator/coordinator.ts"), QUEUE_PACKAGES)).Coordinator.open(
    address,
    resources,
    given,
  );
