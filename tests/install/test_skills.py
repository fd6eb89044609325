import pytest

from brake.install import skills


@pytest.fixture
def folder(machine):
    return machine.project / ".claude" / "skills"


def test_init_adds_every_skill_and_off_removes_them(brake, folder):
    brake("init")
    for name, text in skills.SKILLS.items():
        assert (folder / name / "SKILL.md").read_text().startswith(text)
    brake("off")
    assert not folder.exists()


@pytest.mark.parametrize(
    "theirs",
    [
        "project/.claude/skills/brake/SKILL.md",
        "project/.claude/commands/brake.md",
        ".claude/skills/brake/SKILL.md",
    ],
)
def test_a_users_own_is_neither_overwritten_nor_hidden(brake, machine, folder, theirs):
    path = machine.home / theirs
    path.parent.mkdir(parents=True)
    path.write_text("mine")
    assert "a /brake of your own" in brake("init")
    assert set(folder.glob("brake/*")) <= {path}
    brake("off")
    assert path.read_text() == "mine"


def test_a_skill_that_was_edited_is_the_users(brake, folder):
    brake("init")
    skill = folder / "brake" / "SKILL.md"
    edited = skill.read_text() + "And be brief.\n"
    skill.write_text(edited)
    brake("init")
    brake("off")
    assert skill.read_text() == edited


def test_an_earlier_versions_skill_is_upgraded(brake, folder, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setitem(skills.SKILLS, "brake", "older words\n")
        brake("init")
    brake("init")
    assert (folder / "brake" / "SKILL.md").read_text().startswith(skills.SKILLS["brake"])
