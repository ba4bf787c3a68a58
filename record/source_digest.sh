#!/bin/sh
# SPDX-License-Identifier: MIT
# Prints C that names all that the layout and the meaning of a checkpoint depend on.
# Usage: source_digest.sh SOURCE_ROOT CPU_FAMILY
set -eu

cd "$1"
digest=$({
        echo "$2"
        find policy common/model -name '*.[ch]' | LC_ALL=C sort | xargs cat
} | sha256sum | cut -c 1-16)
printf '#include "record/checkpoint.h"\nconst char policy_source_digest[] = "%s";\n' "$digest"
