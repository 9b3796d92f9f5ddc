"""Writes a report of a pytest run, in the format that collect.go reads.

No hook here may raise: a report that cannot be written must cost only the results.
"""

import json
import os
import time

import pytest

FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
RUNS_NO_TESTS = {"-V", "--version", "-h", "--help", "--markers", "--fixtures", "--co", "--collect-only"}
claimed = False


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config, args):
    """Starts the report before any of the project's code can end the process."""
    global claimed
    if claimed or "PYTEST_CURRENT_TEST" in os.environ or RUNS_NO_TESTS.intersection(args):
        return  # a test is running pytest for its own ends
    claimed = True
    try:
        leave_environment()
        if "PYTEST_XDIST_WORKER" not in os.environ:  # else the controller hears of every test
            early_config.pluginmanager.register(Reporter(early_config))
        with open(os.path.join(FOLDER, "only.json"), encoding="utf-8") as file:
            early_config.pluginmanager.register(Narrower(json.load(file).get("pytest", {})))
    except Exception:
        pass


def leave_environment():
    """Keeps the collector from the programs that the tests start."""
    for name in ("PATH", "PYTHONPATH", "NODE_OPTIONS"):
        value = os.environ.get(name, "")
        if "epicloop-results-" not in value:
            continue
        if name == "NODE_OPTIONS":
            script = os.path.join(FOLDER, "hooks", "preload.cjs").replace(os.sep, "/")
            value = value.replace('--require "%s"' % script, "").strip()
        else:
            value = os.pathsep.join(entry for entry in value.split(os.pathsep) if "epicloop-results-" not in entry)
        if value:
            os.environ[name] = value
        else:
            del os.environ[name]


class Reporter:
    def __init__(self, config):
        self.config = config
        self.running = {}
        self.stopped = False
        # Tests may replace open, so the file is opened once.
        name = "%d-%d" % (time.time() * 1000, os.getpid())
        self.file = open(os.path.join(FOLDER, "reports", name), "w", buffering=1, encoding="utf-8")
        self.dumps = json.dumps
        self.write({"runner": "pytest", "dir": os.getcwd()})

    def write(self, line):
        try:
            self.file.write((line if isinstance(line, str) else self.dumps(line)) + "\n")
        except Exception:
            pass

    def test(self, nodeid, outcome):
        file, _, name = nodeid.partition("::")
        file = "%s/%s" % (self.root, file)
        return {"suite": file, "file": file, "name": name, "outcome": outcome}

    def pytest_sessionstart(self):
        self.root = str(getattr(self.config, "rootpath", None) or self.config.rootdir)

    def pytest_collectreport(self, report):
        if report.failed:
            self.write(dict(self.test(report.nodeid, "failed"), message=message(report), unbuilt=True))

    def pytest_runtest_logreport(self, report):
        """Joins a test's set-up, call and teardown, any of which can fail it."""
        test = self.running.setdefault(report.nodeid, self.test(report.nodeid, "passed"))
        if test["outcome"] != "failed" and report.failed:
            test.update(outcome="failed", message=message(report))
        elif test["outcome"] != "failed" and report.skipped and not hasattr(report, "context"):  # not a subtest's skip
            test["outcome"] = "skipped"
        if report.when not in ("setup", "call"):
            self.write(self.running.pop(report.nodeid))

    def pytest_keyboard_interrupt(self):
        """Hears of pytest.exit too, and of a stop for errors in collection."""
        self.stopped = True

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session):
        if not self.stopped and not getattr(session, "shouldfail", False):
            self.write("end")

    def pytest_unconfigure(self):
        try:
            self.file.close()
        except Exception:
            pass


def message(report):
    """Returns the error, and then its place."""
    try:
        crash = getattr(report.longrepr, "reprcrash", None)
        if crash:
            return "%s\n%s:%d" % (crash.message, crash.path, crash.lineno)
        text = report.longreprtext
        return "\n".join(line[1:].strip() for line in text.splitlines() if line.startswith("E ")) or text
    except Exception:
        return ""


class Narrower:
    def __init__(self, wanted):
        self.wanted = wanted

    def pytest_configure(self, config):
        config.option.continue_on_collection_errors = True
        config.option.maxfail = 0

    if int(pytest.__version__.split(".")[0]) >= 7:  # before that, the argument has another name

        def pytest_ignore_collect(self, collection_path):
            path = os.path.realpath(collection_path)
            if collection_path.name != "__init__.py" and not any((file + os.sep).startswith(path + os.sep) for file in self.wanted):
                return True

    def pytest_collection_modifyitems(self, items):
        def is_wanted(item):
            names = self.wanted.get(os.path.realpath(str(getattr(item, "path", None) or item.fspath)), ())
            return "" in names or item.nodeid.partition("::")[2].partition("[")[0] in names

        items[:] = filter(is_wanted, items)

    def pytest_sessionfinish(self, session):
        if session.exitstatus == 5:  # none of the wanted tests is this start's, and the next step must run
            session.exitstatus = 0
