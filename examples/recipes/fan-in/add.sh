#!/bin/sh
# Two jobs measure a folder, and a third reports once both have succeeded.
# Usage: add.sh FOLDER TARGET
FOLDER=$(cd "$1" && pwd) TARGET=$2 matins apply "$(dirname "$0")/jobs.toml"
