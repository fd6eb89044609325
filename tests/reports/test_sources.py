import pytest

from brake.reports.projects import project_transcripts
from support.transcripts import Transcript, folder_name


def launched_in(machine, folder):
    transcript = machine.transcript(project=folder)
    transcript.append("queue-operation", cwd=None)
    transcript.spend(1)
    return transcript.path


@pytest.mark.parametrize(
    ("folder", "belongs"),
    [
        pytest.param("project", True, id="the root"),
        pytest.param("project/src/api", True, id="a subfolder"),
        pytest.param("project/.claude/worktrees/fix", True, id="a worktree of Claude Code's"),
        pytest.param("project/données 🚀", True, id="a subfolder with other letters"),
        pytest.param("project-two", False, id="a sibling whose name looks like a subfolder's"),
        pytest.param("projects", False, id="a sibling with a longer name"),
        pytest.param(".", False, id="the parent"),
    ],
)
def test_a_project_has_the_sessions_launched_in_it(machine, folder, belongs):
    path = launched_in(machine, machine.home / folder)

    assert project_transcripts(str(machine.project)) == [str(path.parent)] * belongs


def test_a_worktree_elsewhere_belongs_to_its_repository(machine):
    worktree = machine.home / "hotfix"
    link = machine.project / ".git" / "worktrees" / "hotfix" / "gitdir"
    link.parent.mkdir(parents=True)
    link.write_text(f"{worktree / '.git'}\n")
    path = launched_in(machine, worktree)

    assert project_transcripts(str(machine.project)) == [str(path.parent)]


def test_projects_that_share_a_folder_name_each_get_their_own_files(machine):
    ours, theirs = (launched_in(machine, machine.home / name) for name in ("项目", "测试"))

    assert ours.parent == theirs.parent
    assert project_transcripts(str(machine.home / "项目")) == [str(ours)]


def test_transcripts_that_moved_with_their_project_still_count(machine):
    folder = machine.projects / folder_name(machine.project)
    Transcript(folder / "s1.jsonl", "s1", machine.home / "old-place").spend(1)

    assert project_transcripts(str(machine.project)) == [str(folder)]


def test_a_long_path_is_found_under_its_shortened_name(machine):
    deep = machine.home / ("d" * 200)
    folders = [machine.projects / f"{folder_name(deep)[:200]}-{tag}" for tag in ("1x", "2y")]
    Transcript(folders[0] / "s1.jsonl", "s1", deep / "ours").spend(1)
    Transcript(folders[1] / "s2.jsonl", "s2", deep / "theirs").spend(1)

    assert project_transcripts(str(deep / "ours")) == [str(folders[0])]
