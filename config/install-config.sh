#!/bin/sh
# SPDX-License-Identifier: MIT
# Usage: install-config.sh SAMPLE DIRECTORY
# Installs the main file unless the operator has one: install_data() would overwrite it.
set -eu

target=${DESTDIR:-}$2/reliefd.ini

if [ -e "$target" ] || [ -L "$target" ]; then
        echo "Keeping $target"
else
        install -D -m 644 "$1" "$target"
        echo "Installed $target. reliefd changes nothing until it says: mode = enforce"
fi
