export { approve, type Receipt, retry } from "./orchestrator/orders.ts";
export type { ResumeOptions, RunOptions } from "./orchestrator/request.ts";
export { plan, resume, run } from "./orchestrator/run.ts";
export { Refusal } from "./protocols/errors.ts";
export type { RunEvent } from "./protocols/events.ts";
export type { PlanInput } from "./protocols/plan.ts";
export type { SettingsInput } from "./protocols/settings.ts";
export { type RunChoice, status } from "./state/read-status.ts";
export type { Evidence, FeatureStatus, RunStatus } from "./state/status.ts";
