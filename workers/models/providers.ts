import { loadOptional } from "../../host/optional-packages.ts";
import type { Launcher } from "../../project/environment/outside-programs.ts";
import type { Settings } from "../../protocols/settings/settings.ts";
import type { Connection } from "./anthropic.ts";
import type { Provider } from "./provider.ts";
import { type Route, routeOf } from "./routes.ts";

/** Loads each provider's SDK when one of its models is first needed. */
export class Providers {
  readonly #opened = new Map<string, Promise<Provider>>();
  readonly #settings: Settings;
  readonly #connection: Connection;
  readonly #launch: Launcher;

  constructor(settings: Settings, connection: Connection, launch: Launcher) {
    this.#settings = settings;
    this.#connection = connection;
    this.#launch = launch;
  }

  /** The provider of a model, and its own name for it. */
  async of(model: string): Promise<{ provider: Provider; name: string }> {
    const route = routeOf(model, this.#settings);
    const key = route.provider === "agent" ? model : JSON.stringify({ ...route, name: undefined });
    const opening = this.#opened.get(key) ?? this.#open(route);
    this.#opened.set(key, opening);
    return { provider: await opening, name: route.name };
  }

  async end(conversation: string): Promise<void> {
    await Promise.allSettled([...this.#opened.values()].map(async (provider) => (await provider).end?.(conversation)));
  }

  async #open(route: Route): Promise<Provider> {
    if (route.provider === "anthropic") return (await import("./anthropic.ts")).anthropicProvider(this.#connection);
    if (route.provider === "compatible")
      return (await loadOptional(import("./openai.ts"), "openai@6")).openAiProvider(route.server);
    const { agentProvider } = await loadOptional(
      import("../outside/provider.ts"),
      "@agentclientprotocol/sdk @modelcontextprotocol/sdk",
    );
    return agentProvider(route.name, this.#settings, this.#launch);
  }
}
