import type { TestRunner } from "../test-runner.ts";

const PROBE = `[[ :$PYTHONPATH: == *":$collector/python:"* ]] || export PYTHONPATH="$collector/python\${PYTHONPATH:+:$PYTHONPATH}"`;

// A virtual environment's programs are called by their paths, past the shims, and often with PYTHONPATH replaced.
const SITES = "{.venv,venv,.tox/*,.nox/*}/lib/python*/site-packages";
const ADD_PTH = `for site in ${SITES}; do
  echo "import os; p = '$collector/python/sitecustomize.py'; os.path.exists(p) and exec(open(p).read(), {'__file__': p, '__name__': 'coppice'})" >"$site/coppice.pth"
done`;

export const python: TestRunner[] = [
  {
    name: "pytest",
    // These serve unittest too: see sitecustomize.py.
    shims: { python: PROBE, python3: PROBE, pytest: PROBE, uv: PROBE, poetry: PROBE },
    environment: PROBE,
    before: ADD_PTH,
    after: `for file in ${SITES}/coppice.pth; do rm -f "$file"; done`,
    forFiles: (files, argv) => [...argv, "-m", "pytest", ...files],
  },
  { name: "unittest", forFiles: (files, argv) => [...argv, "-m", "unittest", ...files] },
];
