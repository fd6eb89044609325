# Finds brake with shell builtins alone, since this runs before every tool call.
# Sets `state`, brake's state folder, and `runtime`, which is empty if none is installed.

state=${BRAKE_HOME:-${XDG_DATA_HOME:-$HOME/.local/share}/brake}
if [ -z "$BRAKE_HOME" ]; then
  if [ "$OS" = Windows_NT ]; then
    state=${LOCALAPPDATA:-$HOME/AppData/Local}/brake
  elif [ -d /System/Library/CoreServices ]; then
    state="$HOME/Library/Application Support/brake"
  fi
fi

runtime=$state/runtime/current/brake
if [ ! -x "$runtime" ]; then
  runtime=
elif [ -d "${runtime%/*}/lib" ]; then
  # Made from source. Without a `#!` line the shell would try to run it, and exit 2: a refusal.
  read -r first <"$runtime"
  case $first in '#!'*) ;; *) runtime= ;; esac
fi

missing="The brake plugin cannot find the brake program, so no budget is in force. Download it \
from the releases of this plugin's repository, or build it there with 'python3 build/release.py', \
then run 'brake init --user'."

# Replaces this shell with brake. Returns only if there is none.
become_brake() {
  if [ -n "$runtime" ]; then
    exec "$runtime" "$@"
  elif command -v brake >/dev/null; then
    exec brake "$@"
  fi
}
