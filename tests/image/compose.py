"""Starts a service of docker-compose.yml as Compose would, but with buildah in place of an engine.

Compose itself reads the file. All services share one container's files and one network, which is loopback alone. So
every host name leads to 127.0.0.1, and a service listens on the port that Compose would have published.
"""

import asyncio
import json
import os
import shlex
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import aiohttp
import psutil

from tests.support.paths import ROOT


def output_of(*argv, **options):
    done = subprocess.run([*map(str, argv)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Image:
    def __init__(self, container):
        self.container = container
        self.root = Path(output_of("buildah", "mount", container).strip())
        self.config = json.loads(output_of("buildah", "inspect", container))["Docker"]["config"]


class Project:
    """The folder in which a user runs `docker compose`."""

    def __init__(self, image, folder):
        self.image, self.folder, self.services = image, folder, []

    def config(self):
        compose = [*shlex.split(os.environ["TEST_COMPOSE"]), "--file", ROOT / "docker-compose.yml"]
        words = ["--project-directory", self.folder, "--profile", "*", "config", "--format", "json"]
        shell = {name: os.environ[name] for name in ("PATH", "HOME", "EXTRAS") if name in os.environ}
        return json.loads(output_of(*compose, *words, env=shell))["services"]

    def service(self, name, port=None):
        self.services.append(made := Service(self, name, port))
        return made

    def volume(self, name, target):
        """A new volume starts as a copy of the image's folder, with its owner and mode."""
        if not (volume := self.folder / "volumes" / name).exists():
            volume.parent.mkdir(exist_ok=True)
            output_of("cp", "--archive", f"{self.image.root}{target}", volume)
        return volume

    def down(self):
        for service in self.services:
            service.kill()


class Service:
    def __init__(self, project, name, port):
        services = project.config()
        self.image, self.config, self.process = project.image, services[name], None
        self.log_file = project.folder / f"{name}.log"
        (mapping,) = self.config["ports"]
        port = port or mapping["published"]
        self.url = f"http://{mapping['host_ip']}:{port}"
        self.environment = {name: value for name, value in self.config["environment"].items() if value is not None}
        self.environment["SKILLBOOK_HTTP__PORT"] = port
        self.hosts = [each.partition("=")[0] for each in self.config["extra_hosts"]] + [
            other for other, its in services.items() if its["networks"].keys() & self.config["networks"].keys()
        ]
        self.mounts = {}
        for each in self.config["volumes"]:
            source = each["source"] if each["type"] == "bind" else project.volume(each["source"], each["target"])
            self.mounts[each["target"]] = Path(source), "ro" if each.get("read_only") else "rw"

    @property
    def log(self):
        return self.log_file.read_text()

    def _argv(self, command):
        options = [
            *(f"--env={name}={value}" for name, value in self.environment.items()),
            *(f"--volume={source}:{target}:{mode}" for target, (source, mode) in self.mounts.items()),
            *(f"--cap-drop={name}" for name in self.config["cap_drop"]),
        ]
        hosts = self.log_file.with_suffix(".hosts")
        hosts.write_text(f"127.0.0.1 localhost {' '.join(self.hosts)}\n")
        confined = ["setpriv", "--no-new-privs"] * ("no-new-privileges:true" in self.config["security_opt"])
        buildah = ["buildah", "run", "--no-hosts", f"--volume={hosts}:/etc/hosts:ro", *options]
        return [*confined, *buildah, self.image.container, "--", *command]

    async def run(self, *words, entrypoint=None, check=True):
        """As `docker compose run`."""
        argv = self._argv([*([entrypoint] if entrypoint else self.image.config["Entrypoint"]), *words])
        done = await asyncio.to_thread(subprocess.run, argv, input="", capture_output=True, text=True)
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    async def is_healthy(self):
        """By the image's HEALTHCHECK."""
        kind, program, *words = self.image.config["Healthcheck"]["Test"]
        assert kind == "CMD"
        return (await self.run(*words, entrypoint=program, check=False)).returncode == 0

    async def up(self):
        argv = self._argv([*self.image.config["Entrypoint"], *self.config["command"]])
        with self.log_file.open("w") as log:
            self.process = psutil.Popen(argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        async with aiohttp.ClientSession(raise_for_status=True) as session:
            while True:
                assert self.process.poll() is None, self.log
                with suppress(aiohttp.ClientError):
                    async with session.get(f"{self.url}/readyz"):
                        return
                await asyncio.sleep(0.1)

    @property
    def main_process(self):
        return next(each for each in self.process.children(recursive=True) if each.name() == "skillbook")

    async def stop(self):
        """As `docker compose stop`. Gives the exit code."""
        self.main_process.send_signal(signal.SIGTERM)
        return await asyncio.to_thread(self.process.wait, int(self.config["stop_grace_period"].removesuffix("s")))

    def kill(self):
        if self.process and self.process.poll() is None:
            for each in (*self.process.children(recursive=True), self.process):
                with suppress(psutil.NoSuchProcess):
                    each.kill()
            self.process.wait()
