# SPDX-License-Identifier: GPL-2.0
"""series.py tree|refresh|series|apply KERNEL_DIR: move the series about."""
import hashlib
import json
import re
import shutil
import sys
from pathlib import Path

from series_store import (COVER_LETTER, SERIES, Git, SeriesError, Store,
                          export_commits, make_commits, parse_series,
                          read_store)

ROOT = Path(__file__).resolve().parent.parent
WORK = Git(ROOT / "build/linux")
# What both sides held when they last agreed
STATE = WORK.path / ".git/series-state"


def say(message: str) -> None:
    print("==", message, file=sys.stderr)


def digest(store: Store) -> str:
    return hashlib.sha256(repr(sorted(store.items())).encode()).hexdigest()


def load_state() -> dict[str, str]:
    return dict(json.loads(STATE.read_text())) if STATE.exists() else {}


def save_state(store: Store) -> None:
    draft = STATE.with_suffix(".new")
    draft.write_text(json.dumps({"stored": digest(store),
                                 "base": WORK("rev-parse", "base"),
                                 "head": WORK("rev-parse", "HEAD")}))
    draft.replace(STATE)


def uncommitted(git: Git) -> str:
    return git("status", "--short", "--untracked-files=no")


def tree() -> None:
    store, state = read_store(ROOT), load_state()
    head = WORK("rev-parse", "HEAD") if state else ""
    edited = bool(state) and (head != state["head"] or uncommitted(WORK))

    if state.get("stored") == digest(store) and \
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
    save_state(store)


def refresh() -> None:
    old, state = read_store(ROOT), load_state()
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

    version, _ = parse_series(old[SERIES].data.decode("utf-8-sig"))
    new = export_commits(WORK, "base", version)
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


def series() -> None:
    out = ROOT / "build/series"
    shutil.rmtree(out, ignore_errors=True)
    author = WORK("log", "-1", "--format=%an%n%ae").split("\n")
    names = WORK("-c", f"user.name={author[0]}", "-c", f"user.email={author[1]}",
                 "format-patch", "--cover-letter", "--no-signature",
                 "--zero-commit", "-o", str(out), "base").split("\n")
    subject, blurb = (ROOT / COVER_LETTER).read_text().split("\n\n", 1)
    letter = Path(names[0])
    # "git am *.patch" would stop at a letter, which has no diff.
    letter.with_suffix(".txt").write_text(
        letter.read_text().replace("*** SUBJECT HERE ***", subject)
        .replace("*** BLURB HERE ***", blurb.rstrip()))
    letter.unlink()
    say(f"{len(names) - 1} patches and a cover letter are in {out}")


def apply(kernel_dir: str) -> None:
    kernel = Git(Path(kernel_dir).expanduser().resolve())
    store = read_store(ROOT)
    if not kernel_dir or not (kernel.path / ".git").exists():
        raise SeriesError("KERNEL_SRC= must name the top of a git checkout "
                          "of Linux, because the series becomes commits")
    found = ".".join(re.findall(r"^(?:VERSION|PATCHLEVEL) = (\d+)$",
                                kernel("show", "HEAD:Makefile"), re.M))
    version, entries = parse_series(store[SERIES].data.decode("utf-8-sig"))
    wanted = version.rsplit(".", 1)[0]
    if found != wanted:
        raise SeriesError(f"{kernel.path} is Linux {found or 'of no version'}; "
                          f"the series is for {wanted}.y")
    if uncommitted(kernel):
        raise SeriesError(f"{kernel.path} has uncommitted changes:\n" +
                          uncommitted(kernel))
    kernel("merge", "-q", "--ff-only", "--no-overwrite-ignore",
           make_commits(kernel, "HEAD", store))
    say(f"{len(entries)} commits added to {kernel.path}")


def main(arguments: list[str]) -> None:
    match arguments:
        case ["tree"]:
            tree()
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
