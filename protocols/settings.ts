import { z } from "zod";
import { relativePath } from "./plan.ts";

export const roles = ["initializer", "worker", "reviewer", "lead", "summarizer"] as const;
export type Role = (typeof roles)[number];

const model = z.string().trim().min(1).max(200);
const whole = (max: number): z.ZodNumber => z.number().int().min(1).max(max);
const positive = z.number().positive();
const perMillion = z.number().min(0);
const path = z.string().trim().min(1);
const variables = z.array(z.string().regex(/^[A-Za-z_]\w*$/, "must be the name of an environment variable"));

/** What `coppice.json` may hold. Flags and the library's options take the same shape. */
export const settingsInputSchema = z
  .strictObject({
    model,
    models: z.partialRecord(z.enum(["initializer", "worker", "reviewer", "lead"]), model),
    fallbackModel: model,
    prices: z.record(
      model,
      z.strictObject({
        input: perMillion,
        output: perMillion,
        cacheRead: perMillion.optional(),
        cacheWrite: perMillion.optional(),
      }),
    ),
    workers: whole(128),
    suites: whole(64),
    attempts: whole(20),
    conflicts: whole(100),
    budget: positive,
    hours: positive,
    until: z.string().regex(/^([01]?\d|2[0-3]):[0-5]\d$/, "must be a time of day on the 24-hour clock, such as 07:00"),
    featureBudget: positive,
    featureTurns: whole(100_000),
    contextTokens: z.number().int().min(8000),
    gateSeconds: positive.max(86_400),
    test: z.string().trim().min(1),
    playbook: path,
    prompts: z.partialRecord(z.enum(["initializer", "worker", "reviewer", "lead"]), path),
    skills: z.array(path),
    sandbox: z.boolean(),
    notifyUrl: z.url({ protocol: /^https?$/ }),
    notifyCommand: z.string().trim().min(1),
    copy: z.array(relativePath),
    env: variables,
    setupEnv: variables,
    readPaths: z.array(z.string().regex(/^(\/|~\/)./, "must start with / or ~/")),
    allowHosts: z.array(
      z.string().regex(/^(\*\.)?[\w.-]+(:\d+)?$/, "must be a host such as example.com or *.example.com:443"),
    ),
    forwardPorts: z.array(z.number().int().min(1024).max(65_535)),
  })
  .partial();

export type SettingsInput = z.output<typeof settingsInputSchema>;

const DEFAULTS = {
  workers: 4,
  suites: 2,
  attempts: 3,
  conflicts: 5,
  budget: 100,
  hours: 12,
  featureBudget: 15,
  featureTurns: 400,
  contextTokens: 200_000,
  sandbox: true as boolean,
} satisfies SettingsInput;

const DEFAULT_MODELS = {
  initializer: "claude-opus-5-5",
  worker: "claude-sonnet-5-5",
  reviewer: "claude-sonnet-5-5",
  lead: "claude-opus-5-5",
};

export type Settings = SettingsInput & typeof DEFAULTS & { models: typeof DEFAULT_MODELS };

export const withoutUndefined = <T extends object>(values: T): T =>
  Object.fromEntries(Object.entries(values).filter(([, value]) => value !== undefined)) as T;

/** Later layers win. Within a layer `model` sets every role, and `models` overrides it. */
export function resolveSettings(...layers: SettingsInput[]): Settings {
  let settings: Settings = { ...DEFAULTS, models: DEFAULT_MODELS };
  for (const { model, models, ...rest } of layers) {
    const all = model ? { initializer: model, worker: model, reviewer: model, lead: model } : settings.models;
    settings = { ...settings, ...withoutUndefined(rest), models: { ...all, ...models } };
  }
  return settings;
}

/** The settings that `decide` needs, as recorded at each start. */
export const limitsSchema = z.object({
  workers: z.number(),
  suites: z.number(),
  attempts: z.number(),
  conflicts: z.number(),
  budget: z.number(),
  hours: z.number(),
  featureBudget: z.number(),
  featureTurns: z.number(),
  until: z.string().optional(),
  deadline: z.number().optional(),
  planOnly: z.boolean(),
  /** This start does only what needs no model. */
  gateOnly: z.boolean().optional(),
});
export type Limits = z.output<typeof limitsSchema>;
