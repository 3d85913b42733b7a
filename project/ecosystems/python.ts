import type { Ecosystem } from "./ecosystem.ts";

const inVenv = (packages: string): string => `python3 -m venv .venv && .venv/bin/pip install ${packages} pytest`;

const PROBE = `[[ :$PYTHONPATH: == *":$kit/python:"* ]] || export PYTHONPATH="$kit/python\${PYTHONPATH:+:$PYTHONPATH}"`;

// A virtual environment's programs are called by their paths, past the shims, and often with PYTHONPATH replaced.
const SITES = "{.venv,venv,.tox/*,.nox/*}/lib/python*/site-packages";
const ADD_PTH = `for site in ${SITES}; do
  echo "import os; p = '$kit/python/sitecustomize.py'; os.path.exists(p) and exec(open(p).read(), {'__file__': p, '__name__': 'coppice'})" >"$site/coppice.pth"
done`;

export const python: Ecosystem = {
  usual: [
    { markers: ["uv.lock"], init: "uv sync", test: "uv run --no-sync pytest" },
    { markers: ["poetry.lock"], init: "poetry install", test: "poetry run pytest" },
    { markers: ["pyproject.toml", "setup.py"], init: inVenv("-e ."), test: ".venv/bin/pytest" },
    { markers: ["requirements.txt"], init: inVenv("-r requirements.txt"), test: ".venv/bin/python -m pytest" },
  ],
  testSupport: ["{conftest,sitecustomize,usercustomize,pytest,unittest}.py", "*.pth"],
  settings: ["{,.}pytest.{ini,toml}", "{tox.ini,noxfile.py}"],
  lintSettings: ["{,.}{ruff.toml,pylintrc,mypy.ini}", "{.flake8,pyrightconfig.json}"],
  manifests: [
    "{pyproject.toml,setup.py,setup.cfg,Pipfile,Pipfile.lock,environment.yml,environment.yaml}",
    "{*requirements*,constraints}.{txt,in}",
    "requirements/**/*.txt",
  ],
  lockfiles: {
    "uv.lock": { manifest: "pyproject.toml", update: "uv lock" },
    "poetry.lock": { manifest: "pyproject.toml", update: "poetry lock" },
  },
  failingTest: { py: 'raise RuntimeError("This test was made to fail.")' },
  flags: /^(PYTEST_ADDOPTS|PYTHON(HASHSEED|WARNINGS|UTF8)|PYENV_VERSION|UV_PYTHON)$/,
  mirrors:
    /^(PIP_((EXTRA_)?INDEX_URL|FIND_LINKS|TRUSTED_HOST|(DEFAULT_)?TIMEOUT)|UV_((DEFAULT_|EXTRA_)?INDEX(_URL)?|FIND_LINKS|NATIVE_TLS|SYSTEM_CERTS|HTTP_TIMEOUT)|POETRY_REPOSITORIES_\w+_URL)$/i,
  homeFiles: [
    ".config/pip/pip.conf",
    ".pip/pip.conf",
    ".config/uv/uv.toml",
    ".config/pypoetry/config.toml",
    ".condarc",
  ],
  systemFiles: ["/etc/pip.conf", "/etc/xdg/pip/pip.conf", "/etc/uv/uv.toml", "pip.conf", ".condarc"],
  hosts: [
    ...["pypi.org", "pypi.python.org", "files.pythonhosted.org", "www.python.org", "bootstrap.pypa.io"],
    ...["releases.astral.sh", "download.pytorch.org", "conda.anaconda.org", "repo.anaconda.com"],
  ],
  runners: [
    {
      name: "pytest",
      // These serve unittest too: see results/python.
      shims: { python: PROBE, python3: PROBE, pytest: PROBE, uv: PROBE, poetry: PROBE },
      environment: PROBE,
      before: ADD_PTH,
      after: `for file in ${SITES}/coppice.pth; do rm -f "$file"; done`,
      forFiles: (files, argv) => [...argv, "-m", "pytest", ...files],
    },
    { name: "unittest", forFiles: (files, argv) => [...argv, "-m", "unittest", ...files] },
  ],
};
