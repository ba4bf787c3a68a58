#!/bin/sh
# SPDX-License-Identifier: MIT
# Usage: link-test.sh NM ARCHIVE...
# Fails if the archives together need anything but pure functions of libc: no I/O, no clock, no other module.
set -eu

nm=$1
shift

pure='(__)?(mem(chr|cmp|cpy|mem|move|rchr|set)|str(casecmp|chr|chrnul|rchr|cmp|ncmp|len|nlen|spn|cspn|str)|snprintf|llabs)(_chk)?'
allocation='calloc|free'
compiler='__(asan|ubsan|gcov|sanitizer|stack_chk|popcount|aeabi).*|_GLOBAL_OFFSET_TABLE_'

symbols=$("$nm" -P -g "$@")
if ! echo "$symbols" | grep -q '^policy_step T'; then
        echo "policy_step is not defined in: $*" >&2
        exit 1
fi

echo "$symbols" | awk -v allowed="^($pure|$allocation|$compiler)\$" '
        $2 == "U" || $2 == "w" { needed[$1] = 1; next }
        { defined[$1] = 1 }
        END {
                for (name in needed) {
                        if (!(name in defined) && name !~ allowed) {
                                print "policy and the model must not use " name
                                failed = 1
                        }
                }
                exit failed
        }' >&2
