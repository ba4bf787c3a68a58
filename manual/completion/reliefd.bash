# shellcheck shell=bash
# SPDX-License-Identifier: MIT

_reliefd() {
        if [[ $3 == --config ]]; then
                compopt -o default
        else
                mapfile -t COMPREPLY < <(compgen -W "--config --dry-run --check --undo --no-commands --version --help" -- "$2")
        fi
}

complete -F _reliefd reliefd
