import { scratchFolder } from "../../tests/support/environment.ts";
import { turnOf } from "../../tests/support/model.ts";
import { FILES, writeFiles } from "../../tests/support/project.ts";
import { FAILED_ATTEMPTS, isInterrupted } from "./story.ts";

// Each check looks at a finished run and yields what is wrong with it.

const marksIn = (text) => text.match(/mark-\w+-\d+/g) ?? [];
const repeated = (values) => values.filter((value, i) => values.indexOf(value) !== i);
const lines = (text) => text.split("\n").filter(Boolean);

function* noWorkLost({ sh, requests, isEmpty }) {
  const landed = marksIn(sh("git grep -h mark- result -- marks"));
  const recorded = new Set();
  // In a project that has tests, what the initializer writes is thrown away.
  for (const { body } of requests.filter(({ role }) => isEmpty || role !== "initializer")) {
    const blocks = body.messages.flatMap(({ content }) => content);
    for (const { id, input } of blocks.filter(({ name }) => name === "bash")) {
      if (blocks.some((block) => block.tool_use_id === id && !isInterrupted(block)))
        recorded.add(marksIn(input.command)[0]);
    }
  }
  if (recorded.size === 0) yield "no edit was recorded";
  for (const mark of recorded) if (!landed.includes(mark)) yield `the edit ${mark} was lost`;
  for (const mark of repeated(landed)) yield `the edit ${mark} was made twice`;
  const beds = lines(sh("git show result:src/beds.txt")).sort().join();
  if (beds !== "ash,beech,roses") yield `the conflict was settled as ${beds}`;
}

function* noCommandRanTwice({ journal }) {
  const marks = journal.flatMap(({ type, command }) => (type === "ran" ? marksIn(command) : []));
  for (const mark of repeated(marks)) yield `the command ${mark} ran twice`;
}

function* eachLandedOnce({ sh }) {
  const landed = lines(sh("git log --format='%(trailers:key=Coppice-Feature,valueonly)' result")).sort();
  if (landed.join() !== Object.keys(FAILED_ATTEMPTS).join()) yield `the branch holds ${landed}`;
}

function* everyTipTested({ sh, journal }) {
  const passed = new Set(journal.map(({ trial, baseline }) => (trial ?? baseline)?.commit));
  const history = lines(sh("git rev-list result"));
  const tips = lines(sh("git log -g --format=%H result"));
  const positions = tips.map((tip) => history.indexOf(tip));
  if (positions.some((position, i) => position < (positions[i - 1] ?? 0))) yield "the branch did not only move forward";
  const original = Object.entries(FILES).filter(([path]) => path === "suite.sh" || path.startsWith("test/"));
  for (const tip of new Set(tips)) {
    if (!passed.has(tip)) yield `no passed trial names the tip ${tip}`;
    const folder = scratchFolder();
    sh(`git archive ${tip} | tar -xC '${folder}'`);
    writeFiles(folder, Object.fromEntries(original));
    if (sh("sh suite.sh >/dev/null 2>&1 || echo failed", folder)) yield `the tip ${tip} fails the original suite`;
  }
}

/** The requests that asked for a turn which had been asked for before, each with the conversation's previous one. */
export function askedAgain(requests) {
  const latest = new Map();
  return requests.flatMap((request) => {
    const { role, feature, body } = request;
    const key = [role, feature, role === "reviewer" && body.messages[0].content[0].text].join();
    const previous = latest.get(key);
    latest.set(key, request);
    return previous && turnOf(request) <= turnOf(previous) ? [{ request, previous }] : [];
  });
}

function* onlyTurnsInFlightPaidAgain({ requests }) {
  for (const { request, previous } of askedAgain(requests)) {
    if (turnOf(request) < turnOf(previous) || request.start === previous.start)
      yield `${request.role} ${request.feature} paid again for turn ${turnOf(request)}, after turn ${turnOf(previous)}`;
  }
}

function* noAttemptUsedUp({ status }) {
  for (const { id, failedAttempts } of status.features)
    if (failedAttempts !== FAILED_ATTEMPTS[id]) yield `${id} failed ${failedAttempts} attempts`;
}

function* repositoryLeftWhole({ sh }) {
  const litter = sh("git status --porcelain; find .git -name '*.lock' -not -path '.git/coppice/*'");
  const worktrees = sh("ls .git/worktrees 2>/dev/null || true");
  const damage = sh("git fsck --no-dangling 2>&1 | grep -v ^notice: || true");
  for (const found of [litter, worktrees, damage]) if (found) yield `the repository was left with: ${found}`;
}

export const problemsOf = (run) =>
  [
    noWorkLost,
    noCommandRanTwice,
    eachLandedOnce,
    everyTipTested,
    onlyTurnsInFlightPaidAgain,
    noAttemptUsedUp,
    repositoryLeftWhole,
  ].flatMap((check) => [...check(run)]);
