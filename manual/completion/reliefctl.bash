# shellcheck shell=bash
# SPDX-License-Identifier: MIT

_reliefctl() {
        local -A words_after=(
                [diagnose]="" [top]="" [sizes]="" [status]="" [resume]="" [reload]=""
                [trace]="--for" [pause]="--for" [release]="--for"
                [doctor]="--config"
                [setup]="--yes --enforce --prevent --role --protect --batch" [run]=""
                [incidents]="--directory --summary --for"
                [explain]="--directory last"
                [replay]="--directory --config last"
        )
        local word words="${!words_after[*]} --version --help"

        case $3 in
        --config) compopt -o default && return ;;
        --directory) compopt -o dirnames && return ;;
        --role)
                mapfile -t COMPREPLY < <(compgen -W "server database build container-host kubernetes desktop" -- "$2")
                return
                ;;
        --) mapfile -t COMPREPLY < <(compgen -c -- "$2") && return ;;
        --for | --protect | --batch) return ;;
        esac
        for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
                if [[ $word =~ ^[a-z]+$ && -v words_after[$word] ]]; then
                        words=${words_after[$word]}
                        break
                fi
        done
        mapfile -t COMPREPLY < <(compgen -W "$words --json" -- "$2")
}

complete -F _reliefctl reliefctl
