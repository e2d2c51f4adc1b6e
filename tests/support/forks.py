"""Real Python processes that start at once, because they are forked from one that has imported the bot.

    forks.run(["-c", "print(1)"], env=…, cwd=…)   # as subprocess.run([sys.executable, …]), with text captured
    forks.Process([script, "run"], env=…, …)      # as subprocess.Popen, for signals and exit codes
    forks.command(script, "mcp")                  # a command line, for code that starts the process itself

Each has its own environment, folder, streams and signals. A test of what a program imports must start Python afresh.
"""

import json
import os
import select
import signal
import socket
import sys
from contextlib import suppress

# The rest is imported where it is used, since `command` runs this file, which has to start quickly.

# Beside the adapters, which import these only when they are needed.
_ALSO_PRELOADED = ("app.model.providers.compatible_sdk", "jsonschema", "uvicorn")
_servers = [os.environ["TEST_FORK_SERVER"]] if "TEST_FORK_SERVER" in os.environ else []


class Process:
    """`streams` are the descriptors of its input, output and errors. It is killed if this object goes away."""

    def __init__(self, argv, *, env=os.environ, cwd=None, streams=(0, 1, 2), server=None):
        self.returncode = None
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.connect(server or _server())
        socket.send_fds(self._socket, [b"\n"], streams)
        self._socket.sendall(json.dumps([argv, dict(env), cwd or os.getcwd()], default=os.fspath).encode() + b"\n")
        self.pid = self._number()

    def poll(self):
        return self.wait() if select.select([self._socket], [], [], 0)[0] else self.returncode

    def wait(self, timeout=None):
        if self.returncode is None:
            self._socket.settimeout(timeout)
            self.returncode = self._number()
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def kill(self):
        """Returns once it has ended."""
        self.send_signal(signal.SIGKILL)
        self.wait()

    def __del__(self):
        self._socket.close()

    def _number(self):
        return int(self._socket.recv(16))


def run(argv, *, env=os.environ, cwd=None, input="", timeout=None, preexec_fn=None):
    import subprocess
    from tempfile import TemporaryFile

    if preexec_fn:  # only a child of this process can call it
        options = {"env": env, "cwd": cwd, "input": input, "timeout": timeout, "preexec_fn": preexec_fn}
        return subprocess.run([sys.executable, *argv], capture_output=True, text=True, **options)
    with TemporaryFile("w+") as stdin, TemporaryFile("w+") as stdout, TemporaryFile("w+") as stderr:
        stdin.write(input)
        stdin.seek(0)
        code = Process(argv, env=env, cwd=cwd, streams=[each.fileno() for each in (stdin, stdout, stderr)]).wait(
            timeout
        )
        stdout.seek(0)
        stderr.seek(0)
        return subprocess.CompletedProcess(argv, code, stdout.read(), stderr.read())


def command(*argv):
    return [sys.executable, "-IS", __file__, "relay", _server(), *map(str, argv)]


def share():
    """Starts the server, and has the workers that this process starts use it too."""
    os.environ["TEST_FORK_SERVER"] = _server()


def _server():
    """The address of the server. With none yet, it starts one that ends with this process."""
    import atexit
    import subprocess
    import tempfile

    if not _servers:
        folder = tempfile.TemporaryDirectory(dir="/tmp")  # a socket's path must be short
        address = os.path.join(folder.name, "forks")
        with socket.create_server(address, family=socket.AF_UNIX) as listener:
            argv = [sys.executable, "-I", "-Xutf8", __file__, "serve", str(listener.fileno())]
            server = subprocess.Popen(argv, env={}, stdin=subprocess.PIPE, pass_fds=[listener.fileno()])
        atexit.register(lambda: (server.communicate(), folder.cleanup()))
        _servers.append(address)
    return _servers[0]


def _relay(server, *argv):
    """Stands for the forked process before a parent that needs a child of its own."""
    process = Process(argv, server=server)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: process.send_signal(number))
    if (code := process.wait()) < 0:
        if -code != signal.SIGKILL:
            signal.signal(-code, signal.SIG_DFL)
        signal.raise_signal(-code)
    sys.exit(code)


def _serve(descriptor):
    import gc
    import importlib
    import pkgutil

    sys.path.insert(0, os.path.normpath(f"{__file__}/../../.."))
    gc.disable()
    adapters = pkgutil.walk_packages(importlib.import_module("adapters").__path__, "adapters.")
    for name in [*(module.name for module in adapters), *_ALSO_PRELOADED]:
        importlib.import_module(name)
    _build_ahead()
    assert "huggingface_hub.constants" not in sys.modules, "It would ignore each process's HF_ variables."
    gc.freeze()  # or a child's first collection would copy every page
    gc.enable()
    signal.signal(signal.SIGCHLD, _reap)
    listener = socket.socket(fileno=int(descriptor))
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as connection:
            if not os.fork():
                try:
                    listener.close()
                    _supervise(connection)
                finally:
                    os._exit(0)
    os._exit(0)


def _build_ahead():
    import pkgutil

    import pytest
    import typer.main

    from adapters.cli.main import cli
    from tests.support import reuse

    reuse.certificates(patch := pytest.MonkeyPatch())
    reuse.command_tree(patch)
    pkgutil.resolve_name("httpcore2.default_ssl_context")(_trust_env=True)
    typer.main.get_command(cli)


def _reap(*_):
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _supervise(connection):
    """Forks the process that is asked for, and tells its id and then its exit code."""
    import threading

    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    streams = socket.recv_fds(connection, 1, 3)[1]
    with connection.makefile() as lines:
        argv, env, cwd = json.loads(lines.readline())
    if not (pid := os.fork()):
        connection.close()
        _become(argv, env, cwd, streams)
    for stream in streams:
        os.close(stream)

    def kill_if_abandoned():
        with suppress(OSError):
            connection.recv(1)
        if not ended.is_set():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    ended = threading.Event()
    threading.Thread(target=kill_if_abandoned, daemon=True).start()
    connection.sendall(b"%16d" % pid)
    status = os.waitpid(pid, 0)[1]
    ended.set()
    connection.sendall(b"%16d" % os.waitstatus_to_exitcode(status))


def _become(argv, env, cwd, streams):
    """Does what Python does with these arguments, but for taking every module apart at the end."""
    import atexit
    import runpy
    import threading

    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    sys.stdin = open(0, closefd=False, errors="surrogateescape")  # noqa: SIM115
    sys.stdout = open(1, "w", closefd=False, errors="surrogateescape")  # noqa: SIM115
    sys.stderr = open(2, "w", 1, closefd=False, errors="backslashreplace")  # noqa: SIM115
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    code = 0
    try:
        if argv[0] == "-c":
            sys.argv = ["-c", *argv[2:]]
            exec(argv[1], {"__name__": "__main__"})
        else:
            sys.argv = argv
            runpy.run_path(argv[0], run_name="__main__")
    except SystemExit as ending:
        code = ending.code or 0
    except BaseException:
        code = 1
        sys.excepthook(*sys.exc_info())
    if not isinstance(code, int):
        print(code, file=sys.stderr)
        code = 1
    threading._shutdown()
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.__stdout__, sys.stderr):
        if not stream.closed:
            stream.flush()
    os._exit(code)


if __name__ == "__main__":
    {"relay": _relay, "serve": _serve}[sys.argv[1]](*sys.argv[2:])
