"""`brake completion`."""

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

_SHELLS = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}


@click.command()
@click.argument("shell", type=click.Choice(list(_SHELLS), case_sensitive=False))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the script that completes brake's commands in a shell.

    \b
    Examples:
      brake completion bash > ~/.local/share/bash-completion/completions/brake
      brake completion zsh > ~/.brake.zsh    # then source it in ~/.zshrc, after compinit
      brake completion fish > ~/.config/fish/completions/brake.fish
    """
    completer = _SHELLS[shell](context.find_root().command, {}, "brake", "_BRAKE_COMPLETE")
    click.echo(completer.source())
