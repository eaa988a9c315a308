#!/bin/sh
# Writes wit.c and wit.h from wit/. Needs: cargo install wit-bindgen-cli@0.61.1
set -eu
cd "$(dirname "$0")"
out=$(mktemp -d)
trap 'rm -r "$out"' EXIT
for name in types report system http cluster files cache exec lifecycle; do
    set -- "$@" --rename "isoform:provider/$name@0.1.0=wit_$name"
done
wit-bindgen c ../../wit --out-dir "$out" --no-object-file --rename-world wit "$@"
for file in wit.c wit.h; do
    {
        echo "// Made by generate.sh from wit/ with checksum $(cat ../../wit/*.wit | cksum)."
        cat "$out/$file"
    } >$file
done
