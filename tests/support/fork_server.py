"""Loads Pinfold once, and then forks a process for each command that `forks.run` sends."""

import gc
import json
import os
import signal
import socket
import sys
from importlib import import_module

from pinfold.cli import tree
from pinfold.cli.main import main


def load():
    tree.build()
    for name in ("cks", "holepunch", "safetypin", "safetypin.difftest", "scaletrust"):
        package = import_module(f"pinfold.{name}")
        for public in package.__all__:
            getattr(package, public)
    gc.freeze()


def fork_for_each_command(line):
    """Returns only in a command's process, with its order and its three streams."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while files := socket.recv_fds(line, 1, 5)[1]:
        if os.fork() == 0:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            return fork_and_report(*files)
        for each in files:
            os.close(each)
    sys.exit()


def fork_and_report(status, *files):
    if command := os.fork():
        os.write(status, b"%d" % os.waitstatus_to_exitcode(os.waitpid(command, 0)[1]))
        os._exit(0)
    os.close(status)
    return files


def become(order, *streams):
    with open(order, "rb") as file:
        arguments, folder, environment = json.load(file)
    for number, each in enumerate(streams):
        os.dup2(each, number)
        os.close(each)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv[1:] = arguments


if __name__ == "__main__":
    load()
    with socket.socket(fileno=int(sys.argv[1])) as line:
        files = fork_for_each_command(line)
    become(*files)
    main()
