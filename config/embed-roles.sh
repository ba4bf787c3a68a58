#!/bin/sh
# SPDX-License-Identifier: MIT
# Usage: embed-roles.sh INSTALL_DIR ROLE.ini...
# Prints the C source that config/roles.h declares.
set -eu

install_dir=$1
shift

echo '#include "config/roles.h"'
echo 'const ShippedRole shipped_roles[] = {'
for file; do
        name=$(basename "$file" .ini)
        printf '{ "%s", "%s", ""\n' "$name" "$install_dir/$name.ini"
        od -An -v -to1 "$file" | sed 's/ /\\/g; s/.*/"&"/'
        echo '},'
done
echo '};'
echo "const size_t n_shipped_roles = $#;"
