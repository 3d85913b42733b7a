import { decide } from "../../orchestrator/decide/index.ts";
import { limitsSchema, resolveSettings } from "../../protocols/settings/settings.ts";
import { objection } from "../../state/reduce/actions.ts";
import { initialState, reduce } from "../../state/reduce/index.ts";
import { featureOf } from "../../state/run-state.ts";
import { seededRandom } from "./random.ts";

const FLAWS = ["suite", "check", "changed_tests", "flaky"];
const spec = (id, dependsOn = []) => ({ id, title: id, description: "", check: id, dependsOn });

/**
 * A world for `decide` and `reduce` with no git in it. A commit is the list of works that it holds, a work is
 * good or bad, and jobs end in random order. It keeps its own books, and throws when a promise is broken.
 */
export class Simulation {
  events = [];
  /** The works on the result branch, in order. */
  branch = [];
  /** The works that were sent back for failing a trial. */
  blamed = [];
  /** The conflicts that went back to a worker or failed a feature, and whether their cause had landed by then. */
  conflicts = [];
  trials = 0;
  #commits = new Map([["base", []]]);
  #works = new Map();
  #tested = new Map();
  #proved = new Set();
  #approved = new Set();
  #allowed = new Set();
  #insisting = new Set();
  #revised = new Set();
  #passing = new Set();
  #serial = 0;
  #humanActs = 0;

  constructor({ graph, seed, odds = {}, limits = {} }) {
    this.random = seededRandom(seed);
    this.odds = odds;
    this.limits = limitsSchema.parse({
      ...resolveSettings(),
      budget: 1e9,
      featureBudget: 1e9,
      planOnly: false,
      ...limits,
    });
    const header = {
      type: "created",
      version: 1,
      id: "run",
      goal: "",
      source: "",
      branch: "result",
      base: "base",
      unborn: false,
      worktrees: "",
      at: 0,
    };
    this.initial = initialState(header);
    this.state = this.initial;
    const features = graph.map((dependencies, i) =>
      spec(
        `f${i}`,
        dependencies.map((j) => `f${j}`),
      ),
    );
    this.#record({ type: "amended", plan: { test: "suite", init: "", features } });
    this.#record({ type: "opened", limits: this.limits, flags: {} });
  }

  run(maxSteps = 100_000) {
    for (let step = 0; step < maxSteps; step++) {
      this.#tick();
      if (this.state.outcome) return this;
      this.#require(this.state.jobs.length > 0, "the run neither ends nor does anything");
      const job = this.#pick(this.state.jobs);
      if (this.#humanActs < 5 && this.#happens("humanActs")) this.#humanAct();
      else if (this.#happens("crash")) this.#crash();
      else this.#record({ ...this.#finish(job), job: job.id });
    }
    throw new Error("the run does not end");
  }

  resume(limits) {
    this.limits = { ...this.limits, ...limits };
    this.#record({ type: "opened", limits: this.limits, flags: {} });
    return this.run();
  }

  /** Says yes to all that is held, and goes on with no model. */
  approveAll() {
    for (const { spec, phase } of this.state.features) if (phase === "held") this.#approve(spec.id);
    return this.resume({ gateOnly: true });
  }

  #approve(feature) {
    if (this.#act({ type: "approved", feature, files: ["test"] })) this.#allowed.add(this.#workOf(feature));
  }

  #happens = (name) => this.random() < (this.odds[name] ?? 0);
  #pick = (items) => items[Math.floor(this.random() * items.length)];

  #require(condition, problem) {
    if (!condition) throw new Error(problem);
  }

  #record(event) {
    const entry = { ...event, seq: this.state.seq + 1, at: this.state.seq };
    const isBlame = event.type === "send_back" && FLAWS.includes(event.failure.kind);
    if (isBlame) this.blamed.push(this.#workOf(event.feature));
    const before = this.state;
    this.events.push(entry);
    this.state = reduce(this.state, entry);
    if (event.type !== "send_back" || event.failure.kind !== "conflict") return;
    const { conflicts, spec, saved } = featureOf(before, event.feature);
    const { cause } = this.#workOf(event.feature);
    this.conflicts.push({
      hasLanded: this.branch.includes(cause),
      isCounted: featureOf(this.state, event.feature).conflicts > conflicts || event.to === "failed",
      wasBuiltOn: this.#commits.get(saved.base).includes(cause) || spec.dependsOn.includes(cause?.feature),
    });
  }

  #tick() {
    for (
      let rounds = 0, commands = decide(this.state, this.state.at);
      commands.length > 0;
      commands = decide(this.state, this.state.at)
    ) {
      this.#require(++rounds < 1000, "decide does not settle");
      for (const command of commands) this.#record(command);
    }
    const running = (kind) => this.state.jobs.filter((job) => job.kind === kind);
    const attempts = running("attempt").map(({ feature }) => feature);
    this.#require(
      attempts.length <= this.limits.workers && running("trial").length <= this.limits.suites,
      "too much runs at once",
    );
    this.#require(new Set(attempts).size === attempts.length, "two workers share a feature");
    const claimed = this.state.features.filter(({ phase }) => phase === "passed").map(({ spec: { id } }) => id);
    this.#require(claimed.sort().join() === [...this.#passing].sort().join(), "passes is not what has landed");
  }

  /** The branch may have moved just before the crash, and recovery then finds that out. */
  #crash() {
    const landing = this.state.jobs.find(({ kind }) => kind === "land");
    if (landing && this.random() < 0.5) this.#record({ ...this.#land(landing), job: landing.id });
    this.#record({ type: "opened", limits: this.limits, flags: {} });
  }

  #commit(works) {
    const id = `c${++this.#serial}`;
    this.#commits.set(id, works);
    return id;
  }

  #workOf = (id) => this.#works.get(featureOf(this.state, id).submission.digest);

  #finish(job) {
    const failed = (kind, more = {}) => ({ type: "failed", failure: { kind, summary: kind, ...more } });
    if (job.isStopping && this.random() < 0.8) return { type: "interrupted" };
    switch (job.kind) {
      case "baseline":
        return { type: "baselined", baseline: { commit: job.commit, checks: [], flaky: [] } };
      case "rebuild":
        return this.#happens("bad") ? failed("suite") : this.#rebuild(job);
      case "branch":
        this.#require(job.commit === "base" || this.#tested.has(job.commit), "the branch moves to an untested commit");
        return { type: "branched" };
      case "attempt":
        return this.#attempt(job, failed);
      case "prove":
        if (this.#happens("vacuous")) return failed("vacuous");
        this.#proved.add(this.#workOf(job.feature));
        return { type: "proved", proof: { before: "failed" } };
      case "review": {
        const [work, approve] = [this.#workOf(job.feature), !this.#happens("rejection")];
        if (approve) this.#approved.add(work);
        return { type: "reviewed", review: { digest: work.digest, approve, findings: [] } };
      }
      case "stack":
        return this.#stack(job);
      case "trial":
        return this.#trial(job, failed);
      case "land":
        return this.#happens("outdated") ? { type: "outdated" } : this.#land(job);
      case "audit": {
        const broken = job.features.filter(() => this.#happens("regression"));
        if (!job.early) for (const id of broken) this.#passing.delete(id);
        return {
          type: "audited",
          broken: broken.map((feature) => ({ feature, failure: failed("regressed").failure })),
        };
      }
      default:
        while (this.#happens("leadActs")) this.#leadActs();
        return { type: "led", note: "note" };
    }
  }

  #attempt({ feature, base }, failed) {
    this.#record({ type: "spent", role: "worker", feature, usd: 1 });
    if (this.#happens("surrender")) return failed(this.#pick(["gave_up", "hygiene", "stuck"]));
    const standsBy = this.odds.expectations && (this.#insisting.has(feature) || this.#happens("expectations"));
    if (standsBy) this.#insisting.add(feature);
    const flaw = standsBy ? "changed_tests" : this.#happens("bad") ? this.#pick(FLAWS) : undefined;
    const work = { feature, flaw, digest: `w${++this.#serial}`, isOnSharedLine: this.#happens("sharedLine") };
    this.#works.set(work.digest, work);
    const submission = {
      digest: work.digest,
      summary: "",
      files: [work.isOnSharedLine ? "shared" : this.#pick(["x", "y", "z"])],
      editedTests: [],
      flags: [],
    };
    return { type: "submitted", saved: { base, commit: this.#commit([...this.#commits.get(base), work]) }, submission };
  }

  /** The first work on the shared line that only one of two commits holds. */
  #difference(base, parent) {
    const [then, now] = [base, parent].map((commit) => this.#commits.get(commit).filter((work) => work.isOnSharedLine));
    return now.find((work) => !then.includes(work)) ?? then.find((work) => !now.includes(work));
  }

  #stack({ features, onto }) {
    const candidates = [];
    for (const feature of features) {
      const { submission, saved, baseGone } = featureOf(this.state, feature);
      const parent = candidates.at(-1)?.commit ?? onto;
      const isAfterBase = this.#commits.get(saved.base).every((work, i) => this.#commits.get(parent)[i] === work);
      this.#require(baseGone || isAfterBase, "a merge would bring in work that was taken back");
      const ahead = [...this.state.queue, ...candidates];
      const work = this.#workOf(feature);
      work.cause = work.isOnSharedLine ? this.#difference(saved.base, parent) : undefined;
      if (work.cause || (saved.base !== parent && this.#happens("conflict"))) {
        const behind = work.cause
          ? ahead.find(({ commit }) => this.#commits.get(commit).at(-1) === work.cause)
          : this.#pick([undefined, ...ahead]);
        return {
          type: "stacked",
          candidates,
          stopped: {
            feature,
            failure: { kind: "conflict", summary: "", files: submission.files },
            behind: behind?.feature,
          },
        };
      }
      const commit = this.#commit([...this.#commits.get(parent), this.#workOf(feature)]);
      candidates.push({ feature, parent, commit, saved: baseGone ? { base: parent, commit } : undefined });
    }
    return { type: "stacked", candidates };
  }

  #trial({ features, also, commit }, failed) {
    this.trials++;
    const works = this.#commits.get(commit);
    const checked = [...features, ...also];
    const ownCheck = works.find(({ feature, flaw }) => flaw === "check" && checked.includes(feature));
    if (ownCheck) return failed("check", { feature: ownCheck.feature });
    const hasLeave = (work) => this.#allowed.has(work) || featureOf(this.state, work.feature).phase === "held";
    const flawed = works.find((work) => work.flaw && !(work.flaw === "changed_tests" && hasLeave(work)));
    // The name of the test that fails points to a file, which may be anyone's.
    if (flawed)
      return failed(flawed.flaw === "check" ? "suite" : flawed.flaw, {
        tests: [this.#pick(["x", "w"])],
        files: ["test"],
      });
    this.#tested.set(commit, checked);
    return { type: "tried", trial: { commit, checks: [], flaky: [] } };
  }

  #land({ features, from, to }) {
    const works = this.#commits.get(to);
    const fresh = works.slice(this.branch.length);
    this.#require(
      this.#commits.get(from).length === this.branch.length && this.branch.every((work, i) => works[i] === work),
      "not a fast-forward",
    );
    this.#require(fresh.map(({ feature }) => feature).join() === features.join(), "the commit does not hold the batch");
    for (const work of fresh) {
      this.#require(this.#tested.get(to)?.includes(work.feature), `${work.feature} lands untested`);
      this.#require(
        (this.#proved.has(work) || this.#revised.has(work.feature)) && this.#approved.has(work),
        `${work.feature} lands unproved or unreviewed`,
      );
      this.#require(!work.flaw || this.#allowed.has(work), `${work.feature} lands flawed, or with no yes`);
      this.#require(!this.#passing.has(work.feature), `${work.feature} lands twice`);
      const isOnBranch = (id) => this.branch.some(({ feature }) => feature === id);
      this.#require(
        featureOf(this.state, work.feature).spec.dependsOn.every(isOnBranch),
        `${work.feature} lands before a dependency`,
      );
      this.#passing.add(work.feature);
      this.branch.push(work);
    }
    return { type: "landed" };
  }

  #rebuild({ without }) {
    const kept = this.branch.filter(({ feature }) => !without.includes(feature));
    const untouched = kept.filter((work, i) => this.branch[i] === work).length;
    const commits = kept.map((_, i) =>
      i < untouched ? this.state.history[i].commit : this.#commit(kept.slice(0, i + 1)),
    );
    const tip = commits.at(-1) ?? "base";
    const trial = tip === "base" || this.#tested.has(tip) ? undefined : { commit: tip, checks: [], flaky: [] };
    if (trial) this.#tested.set(tip, []);
    this.branch = kept;
    for (const id of without) this.#passing.delete(id);
    return { type: "rebuilt", commits, trial };
  }

  /** Returns whether the action was allowed. */
  #act(action) {
    const isAllowed =
      !this.state.jobs.some(({ kind }) => kind === "land" || kind === "branch") && !objection(this.state, action);
    if (isAllowed) this.#record(action);
    return isAllowed;
  }

  #humanAct() {
    this.#humanActs++;
    const feature = this.#pick(this.state.features).spec.id;
    if (this.random() < 0.25) return this.#approve(feature);
    const action = this.#pick([
      { type: "dropped", feature },
      { type: "reopened", feature, comment: "" },
      { type: "retried", by: "human", feature, advice: "" },
    ]);
    if (this.#act(action) && action.type === "reopened") {
      this.#passing.delete(feature);
      this.#revised.add(feature);
    }
  }

  #leadActs() {
    const feature = this.#pick(this.state.features).spec.id;
    const action = this.#pick([
      { type: "retried", by: "lead", feature, advice: "" },
      { type: "abandoned", by: "lead", feature, reason: "" },
      { type: "prioritized", by: "lead", feature },
      { type: "added", by: "lead", features: [spec(`n${++this.#serial}`)], partsOf: feature },
      { type: "added", by: "lead", features: [spec(`n${++this.#serial}`, [feature])] },
    ]);
    this.#act(action);
  }
}
