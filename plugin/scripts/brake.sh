#!/bin/sh
# Runs brake with these arguments, wherever it is installed.

. "${0%/*}/find.sh"
become_brake "$@"
echo "$missing" >&2
exit 1
