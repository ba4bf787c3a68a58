#!/bin/sh
# SPDX-License-Identifier: MIT
# Usage: make-page.sh LOWDOWN NAME SECTION SOURCE SUMMARY SYNOPSIS DOC_DIR
# Prints a page of docs/ as a man page, so that there is one text to keep true.
set -eu

{
        printf '# NAME\n\n%s - %s\n\n# SYNOPSIS\n\n%s\n\n# DESCRIPTION\n' "$2" "$5" "$6"
        # Without its title and its links' targets. Tables are too wide for a terminal, so rows become paragraphs.
        sed -E -e 1d -e 's/^#(#+ )/\1/' -e 's/\[([^][]*)\]\([^)]*\)/\1/g' "$4" | awk -F ' *[|] *' '
                !/^[|]/ { in_table = 0; print; next }
                !in_table { in_table = 1; split($0, heading); next }
                /^[|]---/ { next }
                {
                        term = $2 == "" ? term : $2
                        printf "%s\n:", term
                        for (i = 3; i < NF; i++)
                                if ($i != "")
                                        printf " %s%s%s", (NF > 4 && i < NF - 1 ? heading[i] ": " : ""), $i, ($i ~ /[.?]$/ ? "" : ".")
                        printf "\n\n"
                }'
        printf '\n# SEE ALSO\n\nreliefd(8), reliefd.ini(5), reliefctl(1), relief-gateway(8), and the pages in %s/docs.\n' "$7"
} | "$1" -s -Tman --out-no-smarty --parse-no-autolink --parse-no-super -M "title=$2" -M "section=$3" -M source=reliefd
