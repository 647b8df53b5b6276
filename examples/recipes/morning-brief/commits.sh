#!/usr/bin/env bash
# Monday's brief covers the weekend.
days=$(($(date +%u) == 1 ? 3 : 1))
git -C "$REPOSITORY" log --since="$days days ago" --no-merges --format='%h %an: %s'
