import { relative } from "node:path";
import type { Launch, TestResults } from "../../protocols/test-results.ts";
import { quote } from "../../protocols/text.ts";
import { RUNNERS } from "../test-runners/index.ts";
import type { TestRunner } from "../test-runners/test-runner.ts";

const runnerOf = (launch: Launch): TestRunner | undefined => RUNNERS.find(({ name }) => name === launch.runner);

/** A command, for the root of the checkout, that runs `files` with the runners that reported them. */
export function commandForFiles({ launches = [] }: TestResults, files: readonly string[]): string | undefined {
  const chosen = new Map<string, { launch: Launch; paths: string[] }>();
  for (const file of files) {
    const pathFrom = ({ folder }: Launch): string => relative(`/${folder}`, `/${file}`);
    const launch =
      launches.find((launch) => launch.files.includes(file)) ??
      launches.find((launch) => runnerOf(launch)?.unnamedFiles?.test(file) && !pathFrom(launch).startsWith("../"));
    if (!launch) return undefined;
    const key = JSON.stringify([launch.runner, launch.folder, launch.argv]);
    chosen.set(key, { launch, paths: [...(chosen.get(key)?.paths ?? []), pathFrom(launch)] });
  }
  const commands = [...chosen.values()].map(({ launch, paths }) => {
    const command = runnerOf(launch)?.forFiles?.(paths, launch.argv).map(quote).join(" ");
    return command && launch.folder !== "." ? `(cd ${quote(`./${launch.folder}`)} && ${command})` : command;
  });
  return commands.length > 0 && commands.every(Boolean) ? commands.join(" && ") : undefined;
}
