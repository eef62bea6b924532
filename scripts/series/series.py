# SPDX-License-Identifier: GPL-2.0
"""series.py tree|topic-tree|refresh|series|topics|tip|apply KERNEL_DIR

Moves the series about. In the environment, TOPIC narrows it and BASE picks a backport.
"""
import hashlib
import json
import os
import re
import shutil
import sys
from pathlib import Path

from backport import BACKPORTS, count_lines, parse_backport, read_backport
from commits import make_commits
from export import export_commits, topic_branch
from export_backport import export_backport
from gitcmd import Git, SeriesError
from store import COVER_LETTER, SERIES, Entry, Store, parse_series, read_store

ROOT = Path(__file__).resolve().parents[2]
BASE = os.environ.get("BASE", "")
# Empty for the series' own base
BACKPORT = BASE if BASE in (path.name for path in ROOT.glob(BACKPORTS + "*")) else ""
BUILD = ROOT / "build" / BACKPORT
WORK = Git(BUILD / "linux")
TOPIC = os.environ.get("TOPIC", "")
# What both sides held when they last agreed
STATE = WORK.path / ".git/series-state"


def say(message: str) -> None:
    print("==", message, file=sys.stderr)


def release_line(store: Store) -> str:
    version = parse_backport(store).version or parse_series(store).version
    return version.rsplit(".", 1)[0]


def read_stored() -> Store:
    store = read_store(ROOT)
    if BACKPORT:
        return store | read_backport(ROOT, BACKPORT, store)
    if BASE not in ("", release_line(store)):
        raise SeriesError(f"BASE is '{BASE}'; use " + " or ".join(
            [release_line(store), *(path.name for path in ROOT.glob(BACKPORTS + "*"))]))
    return store


def entries(store: Store) -> list[Entry]:
    omitted = parse_backport(store).omitted
    return [entry for entry in parse_series(store).entries
            if entry.patch not in omitted]


def export(old: Store) -> Store:
    return export_backport(WORK, "base", old) if BACKPORT else \
        export_commits(WORK, "base", old[SERIES])


def digest(store: Store) -> str:
    """The lists of topics and omissions are only edited here, so cannot conflict."""
    lists = (SERIES, f"{BACKPORTS}{BACKPORT}/series")
    files = sorted(item for item in store.items()
                   if item[0] not in lists and item[1].data)
    return hashlib.sha256(repr(files).encode()).hexdigest()


def load_state() -> dict[str, str]:
    return dict(json.loads(STATE.read_text())) if STATE.exists() else {}


def omissions(store: Store) -> str:
    return " ".join(sorted(parse_backport(store).omitted))


def save_state(store: Store) -> None:
    draft = STATE.with_suffix(".new")
    draft.write_text(json.dumps({"stored": digest(store),
                                 "omitted": omissions(store),
                                 "base": WORK("rev-parse", "base"),
                                 "head": WORK("rev-parse", "HEAD")}))
    draft.replace(STATE)


def uncommitted(git: Git) -> str:
    return git("status", "--short", "--untracked-files=no")


def mark_topics(store: Store) -> None:
    commits = WORK("rev-list", "--reverse", f"-{len(entries(store))}",
                   "base..HEAD").split()
    ends = dict(zip((entry.topic for entry in entries(store)), commits))
    WORK("update-ref", "--stdin", data="".join(
        f"update refs/heads/{topic_branch(topic)} {end}\n"
        for topic, end in ends.items()).encode())
    WORK("config", "rebase.updateRefs", "true")


def work_tree() -> None:
    store, state = read_stored(), load_state()
    head = WORK("rev-parse", "HEAD") if state else ""
    edited = bool(state) and (head != state["head"] or uncommitted(WORK))

    if state.get("stored") == digest(store) and \
            state.get("omitted", "") == omissions(store) and \
            state["base"] == WORK("rev-parse", "base"):
        if edited:
            say(f"{WORK.path} has work that 'make refresh' has not stored")
        return

    say(f"Applying the series in {WORK.path}")
    tip = make_commits(WORK, "base", store)
    if edited and tip != head:
        raise SeriesError(
            f"both the stored series and {WORK.path} have changed; nothing "
            "was touched. docs/workflow.md says how to merge them.")
    # Before the first checkout is complete, there is no work to lose.
    WORK("checkout", "-q", "--no-overwrite-ignore" if state else "--force",
         "-B", "series", tip)
    mark_topics(store)
    save_state(store)


def stored_work() -> Store:
    """The commits of the work tree, whether "make refresh" has stored them or not."""
    store = read_stored()
    if load_state().get("head") == WORK("rev-parse", "HEAD"):
        return store
    return export(store)


def selected_tip() -> str:
    if TOPIC:
        return make_commits(WORK, "base", stored_work(), TOPIC)
    return WORK("rev-parse", "HEAD")


def tree() -> None:
    parse_series(read_stored()).closure(TOPIC)
    work_tree()


def topic_tree() -> None:
    path = BUILD / "linux-topic"
    if (path / ".git").exists():
        Git(path)("checkout", "-q", "--detach", selected_tip())
    else:
        WORK("worktree", "add", "-q", "-f", "--detach", str(path), selected_tip())


def refresh() -> None:
    old, state = read_stored(), load_state()
    if not state:
        raise SeriesError("there is no work tree yet; run 'make tree'")
    if state["stored"] != digest(old):
        raise SeriesError("the stored series has changed since 'make tree', "
                          "and would be overwritten; run 'make tree'")
    if WORK("branch", "--show-current") != "series":
        raise SeriesError(f"{WORK.path} is not on the branch 'series'; "
                          "is a rebase under way?")
    if uncommitted(WORK):
        raise SeriesError(f"commit these in {WORK.path} first:\n" +
                          uncommitted(WORK))

    new = export(old)
    for name in old.keys() - new.keys():
        (ROOT / name).unlink()
    changed = [name for name in new if old.get(name) != new[name]]
    for name in changed:
        path = ROOT / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(new[name].data)
        path.chmod(0o755 if new[name].executable else 0o644)
    save_state(new)
    say(f"{len(changed)} files written, {len(old.keys() - new.keys())} removed")


def read_cover_letter(topic: str) -> list[str]:
    """The subject and the text of a topic's letter, or for '' of the whole series'."""
    letter = ROOT / "patches" / topic / COVER_LETTER
    return letter.read_text("utf-8-sig").split("\n\n", 1)


def format_patches(out: Path, commits: str, topic: str) -> None:
    author = WORK("log", "-1", "--format=%an%n%ae").split("\n")
    names = WORK("-c", f"user.name={author[0]}", "-c", f"user.email={author[1]}",
                 "format-patch", "--cover-letter", "--no-signature",
                 "--zero-commit", "-o", str(out), commits).split("\n")
    subject, blurb = read_cover_letter(topic)
    letter = Path(names[0])
    # "git am *.patch" would stop at a letter, which has no diff.
    letter.with_suffix(".txt").write_text(
        letter.read_text().replace("*** SUBJECT HERE ***", subject)
        .replace("*** BLURB HERE ***", blurb.rstrip()))
    letter.unlink()
    say(f"{len(names) - 1} patches and a cover letter are in {out}")


def series() -> None:
    out, tip = BUILD / "series", selected_tip()
    shutil.rmtree(out, ignore_errors=True)
    format_patches(out, f"base..{tip}", TOPIC)
    if TOPIC:
        own = sum(entry.topic == TOPIC for entry in entries(stored_work()))
        format_patches(out / TOPIC, f"{tip}~{own}..{tip}", TOPIC)


def topics() -> None:
    store = read_stored()
    patches = entries(store)
    rows = [("TOPIC", "PATCHES", "REQUIRES", "SUBJECT")] + [
        (topic, str(sum(entry.topic == topic for entry in patches)),
         ",".join(required) or "-", read_cover_letter(topic)[0])
        for topic, required in parse_series(store).topics.items()]
    widths = [max(map(len, column)) for column in zip(*rows)]
    for row in rows:
        print(" ".join(map(str.ljust, row, widths)).rstrip())
    for kind, files, added, removed in count_lines(store) if BACKPORT else []:
        say(f"Only on {BACKPORT}: {files} {kind}, "
            f"which add {added} lines and remove {removed}")


def apply(kernel_dir: str) -> None:
    kernel = Git(Path(kernel_dir).expanduser().resolve())
    store = read_stored()
    if not kernel_dir or not (kernel.path / ".git").exists():
        raise SeriesError("KERNEL_SRC= must name the top of a git checkout "
                          "of Linux, because the series becomes commits")
    found = ".".join(re.findall(r"^(?:VERSION|PATCHLEVEL) = (\d+)$",
                                kernel("show", "HEAD:Makefile"), re.M))
    wanted = release_line(store)
    if found != wanted:
        raise SeriesError(f"{kernel.path} is Linux {found or 'of no version'}; "
                          f"the series is for {wanted}.y")
    if uncommitted(kernel):
        raise SeriesError(f"{kernel.path} has uncommitted changes:\n" +
                          uncommitted(kernel))
    tip = make_commits(kernel, "HEAD", store, TOPIC)
    count = kernel("rev-list", "--count", f"HEAD..{tip}")
    kernel("merge", "-q", "--ff-only", "--no-overwrite-ignore", tip)
    say(f"{count} commits added to {kernel.path}")


def main(arguments: list[str]) -> None:
    match arguments:
        case ["tree"]:
            tree()
        case ["topic-tree"]:
            topic_tree()
        case ["tip"]:
            print(selected_tip())
        case ["topics"]:
            topics()
        case ["refresh"]:
            refresh()
        case ["series"]:
            series()
        case ["apply", kernel_dir]:
            apply(kernel_dir)
        case _:
            raise SeriesError(f"usage: {__doc__}")


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except (SeriesError, OSError, UnicodeError) as error:
        sys.exit(f"error: {error}")
