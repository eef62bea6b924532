# SPDX-License-Identifier: GPL-2.0
"""Convert between the series as this repository stores it and git commits.

docs/workflow.md describes the stored form.
"""
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

KCONFIG = "Kconfig"
KERNEL_KCONFIG = "drivers/infiniband/core/Kconfig"
NEW_FILE_ROOTS = ("drivers/", "include/", "Documentation/", "tools/")
SERIES = "patches/series"
COVER_LETTER = "patches/cover-letter"
PATCH = re.compile(r"From: (.+)\nDate: (.+)\nSubject: (.+?\n)---\n(.*)", re.S)


class SeriesError(Exception):
    """A problem that the user can act on."""


class File(NamedTuple):
    data: bytes
    executable: bool = False


Store = dict[str, File]


@dataclass
class Entry:
    patch: str
    files: list[str] = field(default_factory=list)
    # None if the commit leaves Kconfig alone
    options: list[str] | None = None


@dataclass
class Git:
    path: Path
    index: str | None = None

    def raw(self, *args: str, data: bytes = b"") -> bytes:
        env = os.environ | ({"GIT_INDEX_FILE": self.index}
                            if self.index else {})
        done = subprocess.run(["git", "-C", str(self.path), *args], env=env,
                              input=data, capture_output=True)
        if done.returncode:
            raise SeriesError(done.stderr.decode(errors="replace").strip())
        return done.stdout

    def __call__(self, *args: str, data: bytes = b"") -> str:
        return self.raw(*args, data=data).decode().rstrip("\n")


def parse_series(text: str) -> tuple[str, list[Entry]]:
    version = ""
    entries: list[Entry] = []
    for number, line in enumerate(text.splitlines(), 1):
        words = line.split()
        if not words or words[0].startswith("#"):
            continue
        indented = line[0].isspace() and bool(entries)
        if words[0] == "base" and len(words) == 2:
            version = words[1]
        elif words[0].endswith(".patch") and len(words) == 1:
            entries.append(Entry("patches/" + words[0]))
        elif indented and words[0] == KCONFIG:
            entries[-1].options = words[1:]
        elif indented and len(words) == 1 and \
                words[0].startswith(NEW_FILE_ROOTS):
            entries[-1].files.append(words[0])
        else:
            raise SeriesError(f"{SERIES}:{number}: cannot read '{line}'")
    if not version:
        raise SeriesError(f"{SERIES} has no 'base' line")
    return version, entries


def read_store(root: Path) -> Store:
    """Read the files that the series lists, and insist that there are no more."""
    _, entries = parse_series((root / SERIES).read_text("utf-8-sig"))
    listed = [SERIES]
    for entry in entries:
        listed += [entry.patch, *entry.files]
    if any(entry.options is not None for entry in entries):
        listed.append(KCONFIG)

    for name in listed:
        if listed.count(name) > 1:
            raise SeriesError(f"{SERIES} lists {name} twice")
        if not (root / name).is_file():
            raise SeriesError(f"{SERIES} lists {name}, which does not exist")
    for top in (*NEW_FILE_ROOTS, "patches/"):
        for path in (root / top).rglob("*"):
            name = path.relative_to(root).as_posix()
            editor_backup = name.endswith(("~", ".swp", ".orig"))
            if path.is_file() and not editor_backup and \
                    name not in (*listed, COVER_LETTER):
                raise SeriesError(f"{name} is not listed in {SERIES}")
    return {name: File((root / name).read_bytes(),
                       bool((root / name).stat().st_mode & 0o100))
            for name in listed}


def kconfig_blocks(text: bytes) -> dict[str, bytes]:
    """Split Kconfig by option. What precedes the first is under ''."""
    head, *blocks = re.split(rb"^(?=config )", text, flags=re.M)
    return {"": head} | {block.split()[1].decode(): block for block in blocks}


def kconfig_with(text: bytes, options: list[str]) -> bytes:
    return b"\n".join(block.rstrip(b"\n") + b"\n"
                      for name, block in kconfig_blocks(text).items()
                      if not name or name in options)


def check_kconfig_owners(store: Store, entries: list[Entry]) -> None:
    owned = {name for entry in entries for name in entry.options or []}
    defined = set(kconfig_blocks(store.get(KCONFIG, File(b"")).data)) - {""}
    if owned != defined:
        raise SeriesError(f"{KCONFIG} and {SERIES} disagree about " +
                          ", ".join(sorted(owned ^ defined)))


def import_data(data: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(data), data)


def import_file(path: str, file: File) -> bytes:
    mode = 755 if file.executable else 644
    return f"M {mode} inline {path}\n".encode() + import_data(file.data)


def make_commits(git: Git, base: str, store: Store) -> str:
    """Commit the series on top of base, moving no branch. Return the tip."""
    _, entries = parse_series(store[SERIES].data.decode("utf-8-sig"))
    check_kconfig_owners(store, entries)
    added = [name for entry in entries for name in entry.files]
    clash = git("ls-tree", "--name-only", base, KERNEL_KCONFIG, *added)
    if clash:
        raise SeriesError("the kernel already has " + clash.split()[0] +
                          "; is the series already applied?")
    edited = {path.decode() for entry in entries for path in re.findall(
        rb"^--- a/(\S+)$", store[entry.patch].data, re.M)}

    ref = "refs/rdma-insight/import"
    parent = f"from {git('rev-parse', base + '^{commit}')}\n".encode()
    stream = b""
    options: list[str] = []
    with tempfile.TemporaryDirectory() as scratch:
        # An index of just the edited files is far quicker than the kernel's.
        small = Git(git.path, scratch + "/index")
        small("update-index", "--index-info",
              data=git.raw("ls-tree", base, KERNEL_KCONFIG, *edited))
        for entry in entries:
            patch = PATCH.fullmatch(store[entry.patch].data.decode())
            if not patch:
                raise SeriesError(f"{entry.patch} needs From, Date, Subject, "
                                  "a message and a '---' line")
            author, date, message, diff = patch.groups()
            try:
                if diff:
                    small("apply", "--cached", "--whitespace=nowarn",
                          data=diff.encode())
            except SeriesError as error:
                raise SeriesError(f"{entry.patch} does not apply:\n{error}")

            stream += (f"commit {ref}\nauthor {author} {date}\n"
                       f"committer {author} {date}\n").encode()
            stream += import_data(message.encode()) + parent
            parent = b""
            stream += small.raw("ls-files",
                                "--format=M %(objectmode) %(objectname) %(path)")
            for name in entry.files:
                stream += import_file(name, store[name])
            if entry.options is not None:
                options += entry.options
                stream += import_file(KERNEL_KCONFIG, File(
                    kconfig_with(store[KCONFIG].data, options)))

    git("fast-import", "--quiet", "--force", "--date-format=rfc2822",
        data=stream)
    tip = git("rev-parse", ref)
    git("update-ref", "-d", ref)
    return tip


def export_patch(git: Git, commit: str, edited: list[str]) -> bytes:
    head = git("log", "-1", "--format=From: %an <%ae>%nDate: %aD%nSubject: %B",
               commit).encode()
    diff = git.raw("diff-tree", "-p", "--no-commit-id", commit, "--",
                   *edited) if edited else b""
    # Blob hashes would change with every edit to an earlier patch.
    return head + b"\n---\n" + re.sub(rb"^index \w+\.\.\w+.*\n", b"", diff,
                                      flags=re.M)


def export_commits(git: Git, base: str, version: str) -> Store:
    """Return the stored form of base..HEAD, having checked that it is exact."""
    store: Store = {}
    series = ["# Patches in order, each with the files and options it adds.",
              f"base {version}", ""]
    options = [""]
    for commit in git("rev-list", "--reverse", f"{base}..HEAD").split():
        subject, slug = git("log", "-1", "--format=%s%n%f", commit).split("\n")
        name = slug.lower() + ".patch"
        if subject.startswith(("fixup!", "squash!", "amend!")):
            raise SeriesError(f"fold '{subject}' in first: "
                              "git rebase -i --autosquash base")
        if "patches/" + name in store:
            raise SeriesError(f"two commits are called '{subject}'")
        series.append(name)

        edited = []
        for line in git("diff-tree", "-r", "--no-commit-id",
                        commit).splitlines():
            _, mode, _, blob, status, path = line.split(maxsplit=5)
            if status == "M" and path not in (*store, KERNEL_KCONFIG):
                edited.append(path)
            elif path == KERNEL_KCONFIG:
                store[KCONFIG] = File(git.raw("cat-file", "blob", blob))
                new = [option for option in kconfig_blocks(store[KCONFIG].data)
                       if option not in options]
                options += new
                series.append("\t" + " ".join([KCONFIG, *new]))
            elif status == "A" and path.startswith(NEW_FILE_ROOTS):
                store[path] = File(git.raw("cat-file", "blob", blob),
                                   mode == "100755")
                series.append("\t" + path)
            else:
                raise SeriesError(
                    f"'{subject}' cannot be stored because of {path}: a new "
                    "file enters whole in one commit, under " +
                    " or ".join(NEW_FILE_ROOTS) + ", and none is deleted")
        store["patches/" + name] = File(export_patch(git, commit, edited))
    store[SERIES] = File("\n".join(series + [""]).encode())

    def history(tip: str) -> list[str]:
        return git("log", "--reverse", "-z", "--format=%s%n%T%n%B",
                   f"{base}..{tip}").split("\0")

    for ours, stored in zip(history("HEAD"),
                            history(make_commits(git, base, store))):
        if ours != stored:
            raise SeriesError(
                f"'{ours.splitlines()[0]}' would not come back as it is. Has "
                "it a '---' line, or a Kconfig block that is changed later?")
    return store
