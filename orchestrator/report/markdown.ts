import type { CommandRecord } from "../../protocols/journal/evidence.ts";
import { attentionOf, describeWait, notesOn } from "../../protocols/report/attention.ts";
import { describeEvidence } from "../../protocols/report/describe.ts";
import type { FeatureStatus, RunStatus } from "../../protocols/report/status.ts";
import { dollars, oneLine, paragraphs, printable, short, tally } from "../../protocols/text.ts";

/** One line that Markdown shows as it is. On GitHub it also mentions nobody and closes no issue. */
const plain = (text: string, limit = 1000): string =>
  oneLine(text, limit)
    .replace(/[\\`*_[\]<>|~&!$]/g, "\\$&")
    .replace(/[@#]|:(?=\/\/)|(?<=www)\.|(?<=GH)-/gi, "$&\u2060");

const quoted = (text: string): string =>
  printable(text)
    .split("\n")
    .map((line) => `> ${plain(line, 4000)}  `)
    .join("\n");

function row(label: string, { command, exitCode, tests }: CommandRecord): string {
  const counts = tests ? `${tests.passed} passed, ${tests.failed} failed, ${tests.skipped} skipped` : "not counted";
  return `| ${label} | ${plain(command, 200)} | ${exitCode} | ${counts} |`;
}

export function featureMarkdown(feature: FeatureStatus): string {
  const { id, title, state, summary, reason, landsWith, evidence, failure, failedAttempts, spendUsd } = feature;
  const rows = evidence && [
    ...(evidence.check ? [row("check", evidence.check)] : []),
    ...evidence.steps.map((record) => row(record.step, record)),
    ...evidence.asTheyStood.map((record) => row(`${record.step}, as it stood`, record)),
  ];
  return paragraphs(
    `### ${plain(id)}: ${plain(title)}`,
    `**${state === "satisfied" ? "already satisfied" : state}** · failed attempts: ${failedAttempts} · ${plain(dollars(spendUsd))}`,
    summary && quoted(summary),
    evidence && describeEvidence(evidence),
    rows && ["| Step | Command | Exit | Tests |", "|---|---|---|---|", ...rows].join("\n"),
    notesOn(feature)
      .map((text) => `- ${plain(text)}`)
      .join("\n"),
    failure && plain(failure.summary),
    reason && `Its worker's reason, unchecked:\n\n${quoted(reason)}`,
    landsWith && plain(describeWait(landsWith)),
  );
}

export function runMarkdown(status: RunStatus): string {
  const { run, goal, branch, base, tip, state, spendUsd, estimated, features, leadNote } = status;
  const attention = attentionOf(status).map(({ title, concerns }) =>
    paragraphs(
      `### ${title}`,
      concerns.map(({ feature, text }) => `- ${feature ? `**${plain(feature)}**: ` : ""}${plain(text)}`).join("\n"),
    ),
  );
  return `${paragraphs(
    `# Coppice run ${plain(run)}`,
    quoted(goal.slice(0, 2000).toWellFormed()),
    `${tally(features)} on ${plain(branch)} (${short(base)}..${short(tip)}), for ${estimated ? "an estimated " : ""}${plain(dollars(spendUsd))}. The run is ${state}.`,
    leadNote && `The lead says:\n\n${quoted(leadNote)}`,
    attention.length > 0 && "## Needs attention",
    ...attention,
    "## Features",
    ...features.map(featureMarkdown),
  )}\n`;
}
