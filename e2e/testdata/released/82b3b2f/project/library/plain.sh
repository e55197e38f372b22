#!/bin/sh
# WANT_JSON
printf '{"given": %s}\n' "$(cat "$1")"
