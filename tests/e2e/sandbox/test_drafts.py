"""`--draft` and the `draft` commands, with the real git."""

import json
import os
import signal

import pytest

from harness import wait_until
from harness.runner import OBEY, ask

IDENTITY = "[user]\nname = Ada\nemail = ada@example.com\n"
LISTING = ("find . -path ./.git -prune -o -type f -printf '%p %m ' -exec cksum {} ';' "
           "-o -printf '%p %y %l\\n' | sort")


def host(runner, script, **options):
    return runner.outside("sh", "-ec", script, **options).stdout


def work(runner, script, *flags, name="try", **options):
    return runner.shell(f"set -e; {script}", "--repo", "--draft", name, *flags, **options).stdout


def draft(runner, *words, **options):
    return runner.outside(runner.program, "draft", *words, **options)


def changes(runner, *paths, **options):
    output = draft(runner, "diff", "--names", "try", *paths, **options).stdout
    return [" ".join(line.split()) for line in output.splitlines()]


def make_project(runner):
    runner.write(".gitconfig", IDENTITY)
    for path in "a", "b", "src/c", "src/deep/d":
        runner.write(f"project/{path}", f"{path}\n")
    runner.write("project/.gitignore", "*.log\n.env\n")
    host(runner, "git init -q -b main; git add -A; git commit -qm first")
    return runner


@pytest.fixture
def project(runner):
    return make_project(runner)


def test_the_host_keeps_its_files_and_a_later_run_continues(each_runner):
    runner = make_project(each_runner)
    everything = "find . -type f -exec cksum {} + | sort"
    before = host(runner, everything)
    work(runner, "rm -rf ./* ./.git 2>/dev/null || echo left >note")
    assert host(runner, everything) == before
    assert work(runner, "ls") == "note\n"
    assert work(runner, "ls", name="other") == "a\nb\nsrc\n"
    assert "applied nothing" in draft(runner, "apply", "try", status=1).stderr
    assert [line.split()[0] for line in draft(runner, "list").stdout.splitlines()] == [
        "other", "try"]
    draft(runner, "discard", "try")
    assert work(runner, "ls") == "a\nb\nsrc\n" and host(runner, everything) == before


def test_drafts_run_side_by_side_and_each_has_one_user(project):
    first, second = (project.hold(OBEY, "--draft", name) for name in ("try", "other"))
    assert ask(first, "echo one >a; cat a") == "one" and ask(second, "cat a") == "a"
    assert "in use" in project.run("--draft=try", "true", status=125).stderr
    for command in "apply", "discard":
        assert "in use" in draft(project, command, "try", status=1).stderr
    assert draft(project, "list").stdout.count("in use") == 2
    assert changes(project) == ["Files:", "modified a"]


def test_every_kind_of_change_is_shown_and_applied(project):
    host(project, "mkdir old same; touch old/x same/kept same/gone; ln -s a link; ln -s a moved")
    inside = work(project, "echo more >>a; chmod +x b; echo x >x.log; rm -r old src/deep link;"
                           "touch src/deep; mkdir link; ln -sfn b moved; echo go >.envrc;"
                           "rm -r same; mkdir same; touch same/kept src/c;" + LISTING)
    assert changes(project) == [
        "Files that your tools would run:", "added .envrc (run by direnv)",
        "Files:", "modified a", "mode b (mode 755, was 644)", "modified link/ (was a link)",
        "modified moved -> b", "deleted old/", "deleted old/x", "deleted same/gone",
        "modified src/deep (was a folder)", "deleted src/deep/d", "added x.log"]
    patch = draft(project, "diff", "try").stdout
    assert patch.index("+++ .envrc\n+go\n") < patch.index("+++ a\n@@ -1 +1,2 @@\n a\n+more\n")
    assert "direnv would run" in draft(project, "apply", "try").stderr
    assert host(project, LISTING) == inside == work(project, LISTING)
    assert changes(project) == []


def test_terminal_controls_stay_text(project):
    work(project, r"""printf 'a\tb\033[2J\r\342\200\256\n\0c' >>a; printf '\0' >b
                      ln -s "$(printf '\033]0;')" "$(printf 'x\n\033[A')"; git add a
                      git commit -qm "$(printf '\033[1m')" """)
    output = draft(project, "diff", "try").stdout
    assert all(c in "\t\n" or " " <= c <= "~" for c in output)
    for text in ("+a\tb\\x1b[2J\\x0d\\xe2\\x80\\xae\n+\\x00c", r"x\x0a\x1b[A -> \x1b]0;",
                 r"\x1b[1m", "the file is binary"):
        assert text in output


def test_content_cannot_be_hidden_from_the_diff(project):
    work(project, r"""echo committed >>a; git commit -qam tidy; git show @~:a >a
                      printf '\0\nsourced\n' >.envrc""")
    output = draft(project, "diff", "try").stdout
    assert "\n+committed\n" in output and "\n+sourced\n" in output


def test_a_deletion_can_be_applied_in_parts(project):
    host(project, "touch src/deep/e")
    work(project, "rm -r src")
    draft(project, "apply", "try", "src/c", "src/deep/d")
    draft(project, "apply", "try")
    assert host(project, "ls") == "a\nb\n"


def test_some_paths_can_be_applied(project):
    work(project, "echo 1 >a; echo 2 >src/c; mkdir -p src/new; touch src/new/e src/new/f")
    draft(project, "apply", "try", "new/e", "../a", cwd=project.work / "src")
    assert changes(project) == ["Files:", "modified src/c", "added src/new/f"]
    host(project, "echo later >a")
    assert work(project, "cat a; echo 3 >src/new/e") == "later\n"
    draft(project, "apply", "try")
    assert host(project, "cat a src/c src/new/e src/new/f") == "later\n2\n3\n"
    assert "no change at typo" in draft(project, "apply", "try", "typo", status=1).stderr
    assert "outside the project" in draft(project, "apply", "try", "..", status=1).stderr


@pytest.mark.parametrize("during", [False, True])
@pytest.mark.parametrize("in_draft, on_host, path", [
    ("echo 1 >>a", "echo 2 >>a", "a"),
    ("echo 1 >>a", "rm a", "a"),
    ("echo 1 >new", "echo 2 >new", "new"),
    ("rm a", "echo 2 >>a", "a"),
    ("rm -r src", "echo 2 >src/deep/new", "src/deep/new"),
    ("rm -r src", "mv ../notes src", "src/notes/old"),
    ("rm -r src", "mv src ../was; mv ../notes src", "src/old"),
])
def test_a_file_that_the_host_changed_is_not_overwritten(project, during, in_draft, on_host, path):
    project.write("notes/old")
    process = project.hold(OBEY, "--draft=try")
    assert ask(process, f"{in_draft}; echo 1 >b; echo done") == "done"
    if not during:
        process.communicate()
    host(project, on_host)
    if during:
        process.communicate()
    before = host(project, LISTING)
    assert f"conflict: {path} " in draft(project, "apply", "try", status=1).stderr
    assert host(project, LISTING) == before
    draft(project, "apply", "--force", "try", path)
    draft(project, "apply", "try")
    assert host(project, LISTING) == work(project, LISTING)


def test_only_changes_that_the_draft_has_not_seen_conflict(project):
    work(project, "echo 1 >b; echo 1 >src/c")
    host(project, "echo host >>a; cp -r src ../copy")
    work(project, "echo draft >>a")
    host(project, "mv src ../old; mv ../copy src")
    assert changes(project) == ["Files:", "modified a", "modified b",
                                "modified src/c (conflict: changed on the host meanwhile)"]


def test_a_killed_run_loses_nothing(project):
    process = project.hold("echo 1 >a; echo 1 >b; echo up; sleep 60", "--draft=try")
    process.kill()
    process.wait()
    host(project, "echo 2 >b")
    wait_until(lambda: "in use" not in draft(project, "list").stdout, "the draft to be free")
    work(project, "true")
    assert changes(project) == [
        "Files:", "modified a", "modified b (conflict: changed on the host meanwhile)"]


def test_no_link_is_followed(project):
    outside = project.write("outside/c", "private\n").parent
    host(project, f"ln -s {outside} door; ln -s {outside}/c file; ln {outside}/c hard")
    work(project, f"rm -r door file src; mkdir door; echo 1 >door/c; echo 1 >file;"
                  f"ln -s {outside} src; chmod 777 hard")
    assert "private" not in draft(project, "diff", "try").stdout
    # bubblewrap would follow the draft's link, if it were told to pin or mask these paths.
    assert work(project, "cat src/c || echo no", "--hide=src/deep/d") == "no\n"
    assert "replaced" in project.run("--draft=try", "--rw=src", "true", status=125).stderr
    draft(project, "apply", "try")
    assert host(project, f"cd {outside}; ls; cat c; stat -c %a c") == "c\nprivate\n644\n"
    assert host(project, "cat door/c file; readlink src") == f"1\n1\n{outside}\n"


def test_hooks_configuration_and_placeholders_are_never_applied(project):
    project.write("project/.env", "SESSION_SECRET=8f2c9d0e4b7a41c6a95e3d1f7b08c2e4\n")
    host(project, "git config core.hooksPath tools/hooks; git config include.path ../shared.cfg")
    work(project, "cp .env .env.local; echo $API_KEY >key; git init -q sub;"
                  "git init -q --bare bare;"
                  "mkdir -p tools/hooks; touch tools/hooks/pre-commit shared.cfg src/.GIT ok;"
                  "mkfifo pipe; truncate -s 1T sparse; chmod 4755 ok",
         "--dotenv=.env", "--sandbox=agent")
    errors = draft(project, "apply", "try").stderr
    for path in (".env.local", "key", "sub/.git", "bare/config", "bare/hooks", "bare/HEAD", "pipe",
                 "tools/hooks", "shared.cfg", "src/.GIT", "sparse"):
        assert f"left out {path}:" in errors and not os.path.lexists(project.work / path)
    assert host(project, "stat -c %a ok") == "755\n"


def test_a_draft_cannot_be_made_unreadable_or_undeletable(each_runner):
    runner = make_project(each_runner)
    work(runner, "mkdir shut; echo 1 >shut/file; chmod 0 shut/file shut; /usr/bin/python3 -c '\n"
                 "import os\nfor _ in range(1500): os.mkdir(\"deep\"); os.chdir(\"deep\")';"
                 "chmod 0 .")
    assert "its path is too long" in draft(runner, "diff", "try").stdout
    draft(runner, "apply", "try", "shut")
    assert (runner.work / "shut/file").read_text() == "1\n"
    draft(runner, "discard", "try")
    assert not list(runner.state.glob("projects/*/drafts-1/*"))


@pytest.mark.parametrize("call, count", [("unlinkat", 3), ("renameat", 1), ("renameat", 4),
                                         ("syncfs", 1), ("unlinkat", 10)])
def test_an_interrupted_application_can_be_repeated(project, call, count):
    wanted = work(project, "echo 1 >a; rm -r b src/deep; mkdir b; touch b/x b/y src/deep;"
                           "git add -A; git commit -qm second;" + LISTING)
    project.outside("strace", "-o/dev/null", f"-einject={call}:signal=KILL:when={count}",
                    project.program, "draft", "apply", "try", status=-signal.SIGKILL)
    draft(project, "apply", "try")
    assert host(project, LISTING) == wanted
    assert host(project, "git status --short; git log --format=%s") == "second\nfirst\n"


@pytest.mark.parametrize("folder", ["project", "tree"])
def test_commits_are_applied_with_their_branch(project, folder):
    where = {"cwd": project.home / folder}
    host(project, "git worktree add -q ../tree")
    host(project, "echo staged >b; git add b; mkdir hooks; git config core.hooksPath ../ran;"
                  "mkdir ../ran; printf '#!/bin/sh\\ntouch ~/hooked' >../ran/reference-transaction;"
                  "chmod +x ../ran/*", **where)
    work(project, "git switch -qc agent/fix; echo 1 >a; git commit -qm fix a; echo 2 >src/c",
         **where)
    objects = host(project, "git count-objects; git branch")
    shown = changes(project, **where)
    assert "Commits on agent/fix:" in shown and "M a" in shown
    assert host(project, "git count-objects; git branch") == objects
    draft(project, "apply", "try", **where)
    assert host(project, "git status -sb; git log --format=%s; git fsck", **where) == (
        "## agent/fix\nM  b\n M src/c\nfix\nfirst\n")
    assert not (project.home / "hooked").exists()


def test_commits_on_a_branch_that_has_moved_are_kept_for_a_merge(project):
    work(project, "echo 1 >a; git commit -qam mine; touch loose")
    work(project, "echo 1 >b; git commit -qam theirs", name="other")
    draft(project, "apply", "other")
    assert "draft/try/main" in draft(project, "apply", "try", status=1).stderr
    assert host(project, "git status --short; git merge -q draft/try/main") == ""
    draft(project, "apply", "try")
    assert host(project, "cat a b; git status --short") == "1\n1\n?? loose\n"


def test_the_commits_of_an_earlier_draft_of_that_name_stay(project):
    for subject in "one", "two":
        work(project, f"echo {subject} >a; git commit -qam {subject}")
        host(project, "git commit -q --allow-empty -m host")
        for _ in range(2):
            draft(project, "apply", "try", status=1)
        draft(project, "discard", "try")
    assert host(project, "git branch --list 'draft/*' --format='%(subject)'") == "one\ntwo\n"


@pytest.mark.parametrize("script, cause", [
    ("mkdir hooks; touch hooks/pre-push", "they change hooks/pre-push"),
    ("git init -q --bare bare", "they change bare/HEAD"),
    ("echo $API_KEY >a", "they put a placeholder into a file"),
])
def test_commits_with_what_is_never_applied_move_no_branch(project, script, cause):
    host(project, "git config core.hooksPath hooks")
    work(project, f"{script}; git add -A; git commit -qm second", "--sandbox=agent")
    assert cause in draft(project, "diff", "try").stdout
    for then in "true", "git switch -q draft/try/main", None:
        assert cause in draft(project, "apply", "try", status=1).stderr
        assert host(project, "git status -sb; git log --format=%s") == "## main\nfirst\n"
        if then:
            work(project, then)
    host(project, "git merge -q draft/try/main")
    draft(project, "apply", "try")


def test_a_new_branch_cannot_stand_in_for_a_remote_one(project):
    host(project, "git update-ref refs/remotes/origin/main HEAD")
    work(project, "git branch origin/main $(git commit-tree -m other -p @ @^{tree})")
    assert "draft/try/origin/main" in draft(project, "apply", "try").stderr
    assert host(project, "git log --format=%s origin/main") == "first\n"


def test_the_first_commit_of_a_repository_is_applied(runner):
    runner.write(".gitconfig", IDENTITY)
    host(runner, "git init -q -b main")
    work(runner, "echo 1 >a; git add a; git commit -qm first")
    assert "A a" in changes(runner)
    draft(runner, "apply", "try")
    assert host(runner, "git status -sb; git log --format=%s") == "## main\nfirst\n"


def test_a_draft_s_commit_does_not_undo_a_later_one_of_the_host(project):
    host(project, "git branch gone; git pack-refs --all")
    work(project, "echo x >x; git add x")
    host(project, "echo h >h; git add h; git commit -qm host; git branch -qD gone")
    work(project, "git commit -qm draft")
    draft(project, "apply", "try", status=1)
    assert host(project, "git merge -q draft/try/main; git ls-files h x; git branch") == (
        "h\nx\n  draft/try/main\n* main\n")


def test_a_draft_without_commits_applies_to_a_rewritten_history(project):
    work(project, "git status; echo 1 >a")
    host(project, "git commit -q --amend -m other")
    draft(project, "apply", "try")
    assert host(project, "git branch; git status --short") == "* main\n M a\n"


def test_a_commit_that_git_would_refuse_from_a_remote_is_refused(project):
    work(project, r"""tree=$(printf '100644 blob %s\t.git\n' $(git rev-parse :a) | git mktree)
                      git branch bad $(git commit-tree -m bad $tree); touch new""")
    assert "hasDotgit" in draft(project, "apply", "try", status=1).stderr
    assert host(project, "git branch; git status --short") == "* main\n"


def test_without_overlayfs_nothing_runs(project):
    """The kernel takes no overlay as an upper layer."""
    script = ("mkdir -p ../l ../u ../w $0; mount -t overlay -o userxattr,lowerdir=../l,"
              'upperdir=../u,workdir=../w none $0; exec "$@"')
    result = project.outside("unshare", "-rm", "sh", "-ec", script, project.state / "projects",
                             project.program, "run", "--draft=try", "touch", "ran", status=125)
    assert "overlayfs" in result.stderr and not (project.work / "ran").exists()


def test_wrong_names_and_versions_are_errors(project):
    assert "a draft's name" in project.run("--draft=../x", "true", status=125).stderr
    assert "has no draft try" in draft(project, "diff", "try", status=1).stderr
    assert "needs the paths" in draft(project, "apply", "--force", "try", status=2).stderr
    work(project, "touch new")
    [bases] = project.state.glob("projects/*/drafts-1/try/bases.json")
    bases.write_text(json.dumps(json.loads(bases.read_text()) | {"version": 2}))
    assert "version 2" in draft(project, "apply", "try", status=1).stderr
