import { z } from "zod";
import { relativePath } from "../plan/plan.ts";

export const roles = ["initializer", "worker", "reviewer", "lead", "explorer", "summarizer"] as const;
export type Role = (typeof roles)[number];

const model = z.string().trim().min(1).max(200);
const whole = (max: number): z.ZodNumber => z.number().int().min(1).max(max);
const positive = z.number().positive();
const perMillion = z.number().min(0);
const path = z.string().trim().min(1);
const variable = z.string().regex(/^[A-Za-z_]\w*$/, "must be the name of an environment variable");
const variables = z.array(variable);
const outerPath = z.string().regex(/^(\/|~\/)./, "must start with / or ~/");
const shortName = z.string().regex(/^[\w-]{1,40}$/, 'must be up to 40 letters, digits, "-" or "_"');
const webAddress = z.url({ protocol: /^https?$/ });
const hosts = z.array(
  z.string().regex(/^(\*\.)?[\w.-]+(:\d+)?$/, "must be a host such as example.com or *.example.com:443"),
);
const texts = z.record(z.string(), z.string());

/** `easy` and `strong` are workers: for easy features, and after a failed attempt. */
const DEFAULT_MODELS = {
  initializer: "claude-opus-5-5",
  worker: "claude-sonnet-5-5",
  reviewer: "claude-sonnet-5-5",
  lead: "claude-opus-5-5",
  explorer: "claude-haiku-5-5",
  easy: "claude-haiku-5-5",
  strong: "claude-opus-5-5",
};
type ModelUse = keyof typeof DEFAULT_MODELS;
const MODEL_USES = Object.keys(DEFAULT_MODELS) as ModelUse[];
const BESIDE_THE_WORKER = ["worker", "explorer", "easy", "strong"] as const;

/** The shape that other tools' `.mcp.json` has. */
const mcpServerSchema = z
  .strictObject({
    type: z.enum(["stdio", "http"]),
    command: path,
    args: z.array(z.string()),
    env: texts,
    url: path,
    headers: texts,
  })
  .partial()
  .refine(({ command, url }) => !command !== !url, "needs either a command or a url");
export type McpServerSetting = z.output<typeof mcpServerSchema>;

/** Flags, the library's options and settings files. From a repository, each needs trust unless `harmless.ts` marks it. */
export const settingsInputSchema = z
  .strictObject({
    model,
    models: z.partialRecord(z.enum(MODEL_USES), model),
    agent: z.string().trim().min(1).max(1000),
    agentEnv: variables,
    agentLogin: z.array(outerPath),
    providers: z.record(shortName, z.strictObject({ baseUrl: webAddress, keyVariable: variable.optional() })),
    mcpServers: z.record(shortName, mcpServerSchema),
    bestOf: whole(8),
    remote: path.refine((name) => !name.startsWith("-"), "must be a git remote or its address"),
    leaseSeconds: z.number().min(1).max(3600),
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
    workers: whole(1000),
    suites: whole(1000),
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
    allowFailing: z.boolean(),
    playbook: path,
    prompts: z.partialRecord(z.enum(["initializer", "worker", "reviewer", "lead"]), path),
    skills: z.array(path),
    sandbox: z.boolean(),
    traceUrl: webAddress,
    traceContent: z.boolean(),
    notifyUrl: webAddress,
    notifyCommand: z.string().trim().min(1),
    copy: z.array(relativePath),
    env: variables,
    setupEnv: variables,
    readPaths: z.array(outerPath),
    hidePaths: z.array(outerPath),
    allowHosts: hosts,
    setupHosts: hosts,
    forwardPorts: z.array(z.number().int().min(1024).max(65_535)),
    memoryGb: positive,
    diskGb: positive,
    processes: z.number().int().min(20),
  })
  .partial();

export type SettingsInput = z.output<typeof settingsInputSchema>;

const onlyAs = (where: string): z.ZodOptional<z.ZodNever> => z.never({ error: where }).optional();
const onlyYours = onlyAs("cannot be set in a repository. Give it as a flag, or in your own coppice/settings.json");

export const userFileSchema = settingsInputSchema.extend({
  sandbox: onlyAs('a file cannot set "sandbox". Remove it, and give --no-sandbox each time'),
});

/** What runs outside the sandbox, or sends out code or a log-in, is not for a project to choose, even a trusted one. */
export const projectFileSchema = userFileSchema.extend({
  notifyCommand: onlyYours,
  agentLogin: onlyYours,
  traceContent: onlyYours,
});

export const DEFAULTS = {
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

export type Settings = SettingsInput & typeof DEFAULTS & { models: typeof DEFAULT_MODELS };

export const withoutUndefined = <T extends object>(values: T): T =>
  Object.fromEntries(Object.entries(values).filter(([, value]) => value !== undefined)) as T;

/** An outside agent goes wherever a model's id does. */
export const AGENT = "agent:";

/**
 * Later layers win. Within a layer `model` sets every role, `agent` the worker, and `models` overrides both.
 * Whoever chooses the worker has chosen its helpers too, and an agent takes each role that has no model named.
 */
export function resolveSettings(...layers: SettingsInput[]): Settings {
  const each = (uses: readonly ModelUse[], id: string | undefined): SettingsInput["models"] =>
    id ? Object.fromEntries(uses.map((use) => [use, id])) : {};
  let settings: SettingsInput & typeof DEFAULTS = DEFAULTS;
  let chosen: SettingsInput["models"] = {};
  for (const { model, models, ...rest } of layers) {
    const worker = models?.worker ?? (rest.agent && AGENT + rest.agent);
    chosen = { ...chosen, ...each(MODEL_USES, model), ...each(BESIDE_THE_WORKER, worker), ...models };
    settings = { ...settings, ...withoutUndefined(rest) };
  }
  return {
    ...settings,
    models: { ...DEFAULT_MODELS, ...each(MODEL_USES, settings.agent && AGENT + settings.agent), ...chosen },
  };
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
  bestOf: z.number().optional(),
  /** Attempts and gate runs go to other machines. */
  queued: z.boolean().optional(),
});
export type Limits = z.output<typeof limitsSchema>;
