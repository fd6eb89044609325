"""`brake off`"""

import os

import click

from brake.base.errors import BrakeError
from brake.base.text import printable
from brake.cli.managed import off_managed
from brake.config.roots import find_root
from brake.install.cache_lifetime import lifetime_changes, undo_lifetimes
from brake.install.current import runtimes_folder
from brake.install.editor import SettingsEditor
from brake.install.path_command import path_commands, remove_path_command
from brake.install.presence import is_managed, own_plugins
from brake.install.purge import data_paths, purge
from brake.install.record import InstallRecord
from brake.install.registry import installs, known_scopes
from brake.install.scope import Scope
from brake.install.setup import Removal, uninstall
from brake.install.status_line.edits import line_not_restored


@click.command()
@click.option("--user", is_flag=True, help="Undo `brake init --user`.")
@click.option("--managed", is_flag=True, help="Undo `brake init --managed`.")
@click.option("--all", "everywhere", is_flag=True, help="Every project, and your own settings.")
@click.option("--purge", "with_data", is_flag=True, help="With --all: ask, then delete the data.")
def command(user: bool, managed: bool, everywhere: bool, with_data: bool) -> None:
    """Take brake out of Claude Code's settings.

    Your status line comes back. The config, the receipts and the ledger stay, unless you purge.

    \b
    Examples:
      brake off
      brake off --user
      brake off --all --purge
    """
    if managed and (user or everywhere or with_data):
        raise click.UsageError("--managed goes with no other flag.")
    if managed:
        off_managed()
        return
    _off_for_user(user=user, everywhere=everywhere, with_data=with_data)
    if is_managed():
        click.echo("brake is still on, through the managed settings of your administrator.")


def _off_for_user(*, user: bool, everywhere: bool, with_data: bool) -> None:
    launch_dir = os.getcwd()
    project = Scope.of_project(find_root(launch_dir))
    if everywhere:
        _off_everywhere(project, launch_dir, with_data=with_data)
        return
    if with_data:
        raise click.UsageError("The data is shared by every project, so --purge needs --all.")
    scopes = [Scope.of_user() if user else project]
    if user:
        scopes += [each for each in installs() if not each.root and each.id != scopes[0].id]
    _say_of_runtime(_off_each(scopes, launch_dir)[-1])
    if not user and any(other.root is None for other in installs()):
        click.echo("brake is still on here, as in every project. `brake off --user` ends that.")


def _off_everywhere(project: Scope, launch_dir: str, *, with_data: bool) -> None:
    roots = sorted({scope.root for scope in (project, *known_scopes()) if scope.root})
    doomed = data_paths(roots) if with_data else []
    if doomed:
        click.echo(
            "This deletes your limits, receipts, team keys, team charges not yet sent, and the "
            "record of spend, which Claude Code's transcripts rebuild only in part. They are in:"
        )
        for folder in dict.fromkeys(map(os.path.dirname, doomed)):
            click.echo(f"  {printable(folder)}")
        click.confirm("Take brake out and delete them?", abort=True)
    for path in path_commands():
        remove_path_command(path)
        click.echo(f"Removed the command {printable(path)}.")
    here = [project] if os.path.exists(project.records[0]) else []
    scopes = {scope.id: scope for scope in (*here, *installs())}
    removals = _off_each(list(scopes.values()) or [Scope.of_user()], launch_dir, purges=with_data)
    for plugin in own_plugins(launch_dir):
        click.echo(f"The plugin is still on. Type `/plugin uninstall {printable(plugin)}`.")
    if not doomed:
        _say_of_runtime(removals[-1])
        return
    for folder in removals[-1].vanished:
        click.echo(f"{printable(folder)} is gone. If it has moved, run `brake off` there.")
    if left := purge(data_paths(roots)):
        raise BrakeError(f"These could not be deleted: {', '.join(left)}")
    click.echo("Deleted brake's data.")


def _off_each(scopes: list[Scope], launch_dir: str, *, purges: bool = False) -> list[Removal]:
    """One broken file does not keep the others on."""
    removals, faults = [], []
    for scope in scopes:
        try:
            removals.append(_off(scope, launch_dir, kept=not purges))
        except (BrakeError, OSError) as error:
            if len(scopes) == 1 and not purges:
                raise
            faults.append(str(error))
    if faults:
        nothing = " No data was deleted." * purges
        raise BrakeError("\n".join([*faults, f"Mend that, and run this again.{nothing}"]))
    return removals


def _off(scope: Scope, launch_dir: str, *, kept: bool = True) -> Removal:
    _undo_lifetimes(scope)
    record = InstallRecord.read(scope)
    removal = uninstall(scope, launch_dir)
    if removal.other_machines:
        click.echo(
            f"brake is off on this machine. {printable(scope.settings)} keeps the hooks of "
            f"{printable(', '.join(removal.other_machines))}; `brake off{scope.flag}` once more "
            "removes those too."
        )
        if not scope.root:
            click.echo("The status line is your own again; `brake init --user` there adds brake's.")
    elif removal.had_entries:
        remark = " Config and receipts are kept." * kept
        click.echo(f"brake is out of {printable(scope.settings)}.{remark}")
    else:
        click.echo(f"brake was not in {printable(scope.settings)}.")
    if earlier := line_not_restored(SettingsEditor(scope.settings), record):
        click.echo(f"The status line has been changed. Before brake it was: {printable(earlier)}")
    if not installs():
        # `suggest --apply` may have written to settings that never had brake's hooks.
        for change in lifetime_changes():
            _undo_lifetimes(change.scope)
    return removal


def _undo_lifetimes(scope: Scope) -> None:
    for setting in undo_lifetimes(scope):
        click.echo(f"Put {setting} back as it was in {printable(scope.settings)}.")


def _say_of_runtime(removal: Removal) -> None:
    if removal.removed_runtime:
        click.echo("Removed the runtime, which nothing uses now.")
    elif removal.runtime_users:
        click.echo(f"The runtime stays for {printable(', '.join(removal.runtime_users))}.")
    elif removal.vanished and os.path.exists(runtimes_folder()):
        click.echo(
            f"The runtime stays for {printable(', '.join(removal.vanished))}, which may have "
            f"moved. If that is gone for good, delete {printable(runtimes_folder())}."
        )
