# The plugin's hook. It is sourced, to spare a second shell.

. "$CLAUDE_PLUGIN_ROOT/scripts/find.sh"

# A hook from `brake init` leaves this note when it runs (see brake.hooks.beside_plugin).
# While it is about this session and its settings file is unchanged, that hook does the work.
note=$state/wired/$CLAUDE_PID
if [ -n "$runtime" ] && [ -f "$note" ] && { read -r session && read -r settings; } <"$note"; then
  if [ "$session" = "$CLAUDE_CODE_SESSION_ID" ] && [ -f "$settings" ] && [ "$note" -nt "$settings" ]; then
    exit 0
  fi
fi

become_brake hook

if grep -E '"hook_event_name": ?"SessionStart"' | grep -qE '"source": ?"(startup|resume|fork)"'; then
  printf '{"systemMessage": "%s"}\n' "$missing"
fi
exit 0
