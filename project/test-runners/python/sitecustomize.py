"""Reports each test of pytest and unittest, in the lines of JSON that formats/records.ts reads.

Every Python process of a test command loads this, so it imports nothing until a runner appears.
"""

import os
import sys

HERE = os.path.dirname(__file__)
COLLECTOR = os.path.dirname(HERE)


def keeps_going():
    return os.path.exists(os.path.join(COLLECTOR, "keep-going"))


def begin(runner):
    """Starts a report. Tests then see an ordinary environment, and the runners that they start are not counted."""
    from json import dumps

    for name, value in list(os.environ.items()):
        if COLLECTOR in value:
            parts = value.replace(' --require "%s/probe.cjs"' % COLLECTOR, "").split(":")
            os.environ[name] = ":".join(part for part in parts if not part.startswith(COLLECTOR))
            if not os.environ[name]:
                del os.environ[name]
    os.environ.pop("COPPICE_SHIM", None)
    os.environ["COPPICE_REPORTING"] = "1"
    out = open(os.path.join(COLLECTOR, "out", "%s.%s" % (runner, os.urandom(8).hex())), "w", 1, "utf-8")
    sys.coppice_report = out  # Open until the process ends, without a warning.
    out.write(os.getcwd() + "\n")

    def write(**record):
        out.write(dumps(record) + "\n")

    path = os.environ.get("PYTHONPATH")
    with_path = ["sh", "-c", 'PYTHONPATH=$PYTHONPATH:$0 exec "$@"', path] if path else []
    write(argv=with_path + [sys.executable])
    return write


def describe(kind, error):
    try:
        return ("%s: %s" % (kind.__name__, error))[:2000]
    except Exception:
        return kind.__name__


class PytestPlugin:
    def pytest_configure(self, config):
        self.write = begin("pytest")
        self.running = {}
        self.failed = set()
        self.root = str(getattr(config, "rootpath", None) or config.rootdir)
        if keeps_going():
            config.option.maxfail = 0
            config.option.continue_on_collection_errors = True

    def pytest_sessionstart(self):
        self.write(isCut=True)

    def report(self, node, status, error=None):
        file, _, rest = node.partition("::")
        name, bracket, parameters = rest.partition("[")
        name = name.replace("::", " > ") + bracket + parameters
        if status == "failed":
            self.failed.add(node)
        self.write(test=dict(file=os.path.join(self.root, file), name=name, status=status, error=error))

    def pytest_collectreport(self, report):
        if report.failed and report.nodeid not in self.failed:
            self.report(report.nodeid, "failed", report.longreprtext[-2000:])

    def pytest_runtest_logreport(self, report):
        # Set-up, subtests, the call and tear-down each have a report, and the worst decides.
        status, error = self.running.pop(report.nodeid, ("skipped", None))
        if report.outcome == "rerun":
            status = "rerun"
        elif report.failed and status != "failed":
            crash = getattr(report.longrepr, "reprcrash", None)
            text = crash.message if crash else report.longreprtext
            is_example = "Expected" in text and "Got" in text and not crash
            status, error = "failed", "AssertionError" if is_example else text[:2000]
        elif report.when == "call" and report.passed and status != "failed" and not hasattr(report, "wasxfail"):
            status = "passed"
        if report.when in ("setup", "call"):
            self.running[report.nodeid] = status, error
        elif status != "rerun":
            self.report(report.nodeid, status, error)

    def pytest_sessionfinish(self, session, exitstatus):
        is_cut = bool(exitstatus not in (0, 1, 5) or session.shouldfail or session.shouldstop)
        self.write(isCut=is_cut)
        if keeps_going() and self.failed and not is_cut:
            session.exitstatus = 0


def attach_pytest(module):
    original = module.PytestPluginManager.__init__

    def __init__(self, *args, **options):
        original(self, *args, **options)
        if "COPPICE_REPORTING" not in os.environ:
            self.register(PytestPlugin(), "coppice")

    module.PytestPluginManager.__init__ = __init__


def name_unittest(test):
    """Its file and name. A module that did not load, or a fixture that failed, has a stand-in for a test."""
    name = test.id()
    if name.startswith("unittest.loader."):
        module = name.split(".", 3)[-1]
        paths = [os.path.join(folder, *module.split(".")) + ".py" for folder in sys.path]
        return dict(next(({"file": path} for path in paths if os.path.isfile(path)), {"group": module}), name="")
    if name.endswith(")") and " (" in name:
        fixture, owner = name[:-1].split(" (", 1)
        name = owner + "." + fixture
    parts = name.split(".")
    for end in range(len(parts), 0, -1):
        file = getattr(sys.modules.get(".".join(parts[:end])), "__file__", None)
        if file:
            return dict(file=os.path.abspath(file), name=" > ".join(parts[end:]) or name)
    return dict(name=name)


def watch_unittest(result, write):
    failed = set()

    def report(test, status, error=None):
        if test.id() not in failed:
            write(test=dict(name_unittest(test), status=status, error=error and describe(*error[:2])))
        if status == "failed":
            failed.add(test.id())

    def watch(method, action):
        original = getattr(result, method)

        def watched(*args):
            action(*args)
            return original(*args)

        setattr(result, method, watched)

    watch("addSuccess", lambda test: report(test, "passed"))
    watch("addFailure", lambda test, error: report(test, "failed", error))
    watch("addError", lambda test, error: report(test, "failed", error))
    watch("addUnexpectedSuccess", lambda test: report(test, "failed"))
    watch("addExpectedFailure", lambda test, _: report(test, "skipped"))
    watch("addSkip", lambda test, _: report(getattr(test, "test_case", test), "skipped"))
    watch("addSubTest", lambda test, _, error: error and report(test, "failed", error))
    return result


def attach_unittest(module):
    original = module.TextTestRunner.run

    def run(self, *args, **options):
        if "COPPICE_REPORTING" in os.environ:
            return original(self, *args, **options)
        write, make = begin("unittest"), self._makeResult
        write(isCut=True)
        self._makeResult = lambda: watch_unittest(make(), write)
        self.failfast = self.failfast and not keeps_going()
        try:
            result = original(self, *args, **options)
        finally:
            del self._makeResult, os.environ["COPPICE_REPORTING"]  # A script may run several suites in turn.
        write(isCut=result.shouldStop)
        if keeps_going() and not result.shouldStop:
            result.wasSuccessful = lambda: True
        return result

    module.TextTestRunner.run = run


class Finder:
    """Lets the usual finders import a runner, and then attaches to it."""

    waiting = {"_pytest.config": attach_pytest, "unittest.runner": attach_unittest}

    def find_spec(self, name, path=None, target=None):
        attach = self.waiting.pop(name, None)
        if not attach:
            return None
        from importlib.util import find_spec

        spec = find_spec(name)
        if spec and spec.loader:
            load = spec.loader.exec_module

            def exec_module(module):
                load(module)
                if module.__name__ == name:
                    attach(module)

            spec.loader.exec_module = exec_module
        return spec


if sys.version_info[0] > 2 and "COPPICE_REPORTING" not in os.environ and not hasattr(sys, "coppice_report"):
    sys.coppice_report = None
    sys.meta_path.insert(0, Finder())

if __name__ == "sitecustomize":
    # This file stands in front of any that the project or the system has.
    sys.path[:] = [folder for folder in sys.path if folder != HERE]
    this = sys.modules.pop(__name__)
    try:
        import sitecustomize  # noqa: F401
    except ImportError:
        sys.modules[__name__] = this
