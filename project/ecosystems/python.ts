import type { Ecosystem } from "./ecosystem.ts";

const inVenv = (packages: string): string => `python3 -m venv .venv && .venv/bin/pip install ${packages} pytest`;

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
};
