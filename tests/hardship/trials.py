"""One row of the table on one disk, and what each hardship requires of it."""

import json
import re
import shlex
import shutil
from contextlib import contextmanager

from hardship.processes import Fork, Orphans, command, interrupt
from support import needs
from support.devices import needs_backend

_NO_ROOM, _READ_ONLY = r"No space|no room|is full|are free", r"[Rr]ead-?only"


class Trial:
    def __init__(self, row, spelling, disk, copies):
        """`copies` is a folder in which each world is kept, once it has been made."""
        self.row, self.spelling, self.disk = row, spelling, disk
        self.world, self._copy = row.world(spelling), copies / f"{row.world.__name__}-{spelling}"
        self._beside = None
        if self.world.backend:
            needs_backend(self.world.backend)
        if self.world.program:
            needs(shutil.which(self.world.program), self.world.program)
        if not self._copy.exists():
            disk.clear()
            self.call(self.world.build)
            disk.save(self._copy)

    def call(self, job):
        done = Fork(self.disk.root, job).finish()
        assert done.status == 0, done.said

    @contextmanager
    def afresh(self):
        row = self.row
        self.disk.restore(self._copy)
        with Orphans():
            try:
                if row.before:
                    done = self._start(row.before, row.typed).finish()
                    assert done.status == 0, done.said
                if row.beside:
                    self._beside = self._start(row.beside.line, row.beside.typed)
                    assert self._beside.wait_for(row.beside.ready), self._beside.read(2)
                yield
            finally:
                self.disk.relieve()
                self._stop_beside()
                if self.world.program:
                    self.call(self.world.tidy)

    def run(self, *flags, **how):
        done = self._start(self.row.line, self.row.typed, flags, **how).finish(self.row.ready)
        assert not re.search("Traceback|Exception ignored|panicked", done.said), done.said
        return done

    def verify(self, *, whole=True):
        """That the command has had its effect, and has lost nothing and left nothing behind."""

        def job():
            assert self.row.then(self.world)
            if whole:
                self.world.check()

        self._stop_beside()
        left = [*self.disk.root.rglob("*.partial"), *self.disk.temporary.iterdir()]
        left = [path for path in left if not path.name.startswith("dask-scratch-space")]  # Dask's
        assert not left, left
        self.call(job)

    def has_taken_effect(self, done):
        refused = done.status in (1, 2) and self.row.done and re.search(self.row.done, done.said)
        return done.status == 0 or refused

    def _start(self, line, typed, flags=(), **how):
        words = list(map(self._spelt, shlex.split(line)))
        end = words.index("--") if "--" in words else len(words)
        job = command([*words[:end], *flags, *words[end:]])
        return Fork(self.disk.root, job, "".join(f"{each}\n" for each in typed.split()), **how)

    def _spelt(self, word):
        if word == "<beside":
            return self._beside.read(1).strip()
        if word.startswith("<"):
            return (self.disk.root / word[1:]).read_text()
        return f"./{self.world(word[1:])}" if word.startswith("@") else word

    def _stop_beside(self):
        beside, self._beside = self._beside, None
        if beside:
            assert "Traceback" not in beside.finish(self.row.beside.ready).said


def says_why(done, status, cause):
    """Notes and progress may come first, and so may the cause, from a device that stops."""
    errors = [line for line in done.said.splitlines() if line.startswith("error: ")]
    assert (done.status, errors) == (status, done.said.splitlines()[-1:]), done.said
    assert re.search(cause, "\n".join(done.said.splitlines()[-2:])), done.said
    assert "damaged" not in done.said


def odd_paths(trial, *flags):
    with trial.afresh():
        done = trial.run(*flags)
        if trial.spelling in trial.row.refuses:
            says_why(done, 2, "UTF-8|cannot use")
            new = trial.disk.root / trial.world("new")
            assert not new.exists() or not any(new.iterdir())
        else:
            assert done.status == 0, done.said
            trial.verify(whole=False)
    return done


def measure(trial):
    done = odd_paths(trial, "--json")
    json.loads(done.out)
    return done


def lost_output(trial, stdout):
    with trial.afresh():
        says_why(trial.run("--json", stdout=stdout), 1, "standard output")
        trial.verify(whole=False)


def read_only(trial):
    with trial.afresh(), trial.disk.read_only():
        if (done := trial.run()).status:
            says_why(done, 1, _READ_ONLY)


def full_disk(trial, steps):
    """At step 0, it is full from the start."""

    def attempt(step):
        if not step:
            trial.disk.fill()
        done = trial.run(fault=trial.disk.fill, at=step)
        trial.disk.relieve()
        if not trial.has_taken_effect(done):
            says_why(done, 1, _NO_ROOM)
        return done

    _persevere(trial, attempt, steps)


def ctrl_c(trial, moments):
    def attempt(moment):
        done = trial.run(fault=interrupt, at=moment)
        if not trial.has_taken_effect(done):
            assert done.status == 130, done.said
            assert done.said.splitlines()[-1].startswith("interrupted"), done.said
            assert "error: " not in done.said
        return done

    _persevere(trial, attempt, moments)


def _persevere(trial, attempt, moments):
    """Each try meets what the last one left. The last of all is left in peace, and must work."""
    moments = list(moments)
    while moments:
        with trial.afresh():
            while moments:
                if trial.has_taken_effect(attempt(moments.pop(0))):
                    break
            else:
                done = trial.run()
                assert trial.has_taken_effect(done), done.said
            trial.verify()
