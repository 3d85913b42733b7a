import { fileURLToPath } from "node:url";
import { quote } from "../../protocols/text.ts";
import { BREAK_AREA, build, FILES, feature, KEEP_BOTH, MEND_AREA } from "../../tests/support/project.ts";
import { seededRandom } from "../../tests/support/random.ts";

const LATENCY_MS = 500;
const WORKERS = 8;
const SUITE_SECONDS = 3;
const WAITS = `sleep ${SUITE_SECONDS}`;
const COMPUTES = `node -e 'while (process.cpuUsage().user < ${SUITE_SECONDS}e6) for (let i = 0; i < 1e6; i++);'`;
const NODE_MODULES = fileURLToPath(new URL("../../node_modules", import.meta.url));

/** `trouble` gives the attempts of a troubled feature, and `share` says how many are. */
function workload(
  seed,
  { size = 40, suite = WAITS, share = 0, trouble = undefined, files = {}, project = {}, settings = {} },
) {
  const random = seededRandom(seed);
  const features = [];
  const workers = {};
  for (let i = 0; i < size; i++) {
    const id = `f${i}`;
    const dependsOn = i > WORKERS && random() < 0.4 ? [`f${Math.floor(random() * i)}`] : [];
    const looks = Array.from({ length: 2 + Math.floor(random() * 12) }, (_, n) => `seq -f 'line %g of file ${n}' 100`);
    const first = [...looks, build(id), `node test/${id}.test.js`];
    const isTroubled = Math.floor((i + 1) * share) > Math.floor(i * share);
    features.push(feature(id, { dependsOn }));
    workers[id] = isTroubled ? trouble(id, first) : [first];
  }
  // No schedule beats this, even with no second attempts: the longest chain or the evenly shared turns, and one suite.
  const own = ({ id }) => ((workers[id][0].length + 1) * LATENCY_MS) / 1000;
  const chain = (each) => own(each) + Math.max(0, ...each.dependsOn.map((id) => chain(features[Number(id.slice(1))])));
  const floor =
    Math.max(...features.map(chain), features.reduce((sum, each) => sum + own(each), 0) / WORKERS) + SUITE_SECONDS;
  return {
    files: { ...FILES, "suite.sh": `${suite}\n${FILES["suite.sh"]}`, ...files },
    plan: { test: "sh suite.sh", ...project, features },
    script: { workers, latencyMs: LATENCY_MS, keep: false },
    settings: { workers: WORKERS, ...settings },
    floor,
  };
}

const manyFiles = () =>
  Object.fromEntries(Array.from({ length: 50_000 }, (_, i) => [`lib/m${i % 500}/file${i}.js`, `exports.n = ${i};\n`]));

export const WORKLOADS = {
  small: (seed) => workload(seed, { size: 3 }),
  steady: (seed) => workload(seed, {}),
  cpu: (seed) => workload(seed, { suite: COMPUTES }),
  bad: (seed) => workload(seed, { share: 0.2, trouble: (_, first) => [[...first, BREAK_AREA], [MEND_AREA]] }),
  conflicts: (seed) =>
    workload(seed, { share: 0.3, trouble: (id, first) => [[...first, `echo ${id} >> src/beds.txt`], [KEEP_BOTH]] }),
  large: (seed) =>
    workload(seed, {
      files: { ...manyFiles(), ".gitignore": "node_modules/\n" },
      project: { init: `[ -d node_modules ] || cp -R ${quote(NODE_MODULES)} node_modules` },
      settings: { readPaths: [NODE_MODULES] },
    }),
};
