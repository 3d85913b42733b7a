export * from "./evals/index.ts";
export { type Cleaning, clean } from "./orchestrator/lifecycle/clean.ts";
export { type Diagnosis, type DoctorEvent, doctor } from "./orchestrator/lifecycle/doctor.ts";
export type { ResumeOptions, RunOptions } from "./orchestrator/lifecycle/request.ts";
export { plan, resume, run } from "./orchestrator/lifecycle/run.ts";
export { type Chat, type ChatOptions, chat } from "./orchestrator/orders/chat/index.ts";
export {
  add,
  answer,
  approve,
  drop,
  type Receipt,
  requestChanges,
  retry,
  stop,
  tell,
} from "./orchestrator/orders/orders.ts";
export { serveQueue, type WorkerOptions } from "./orchestrator/remote/machine/serve.ts";
export { memory, searchMemory } from "./orchestrator/report/memory.ts";
export { RunReader } from "./orchestrator/report/reader.ts";
export type { Exchange, TurnRecord } from "./orchestrator/report/traces.ts";
export { type WatchOptions, watch } from "./orchestrator/report/watch.ts";
export { type Acceptance, accept } from "./orchestrator/ship/accept.ts";
export { openPullRequests, type PullRequest, type PullRequestOptions } from "./orchestrator/ship/pull-requests.ts";
export { type Update, update } from "./orchestrator/ship/update.ts";
export { type Trust, type TrustOptions, trust } from "./project/settings/trust.ts";
export { Refusal } from "./protocols/errors.ts";
export type { RunEvent } from "./protocols/journal/events.ts";
export type { PlanInput } from "./protocols/plan/plan.ts";
export type { Account, FeatureDetail, Overview, Shown } from "./protocols/report/account.ts";
export type { Evidence, FeatureStatus, RunningCommand, RunStatus } from "./protocols/report/status.ts";
export type { SettingsInput } from "./protocols/settings/settings.ts";
export { type RunChoice, runs, status } from "./state/runs/read-status.ts";
export { type ReportFormat, report } from "./web/report.ts";
export { type ReviewPage, serveReview } from "./web/server.ts";
