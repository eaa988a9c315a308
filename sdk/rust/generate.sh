#!/bin/sh
# Writes src/bindings.rs from wit/. Needs: cargo install wit-bindgen-cli@0.61.1
set -eu
cd "$(dirname "$0")"
out=$(mktemp -d)
trap 'rm -r "$out"' EXIT
wit-bindgen rust ../../wit --out-dir "$out" --pub-export-macro --export-macro-name export_world \
    --additional-derive-attributes PartialEq --additional-derive-attributes Clone
{
    echo "// Made by generate.sh from wit/ with checksum $(cat ../../wit/*.wit | cksum)."
    # An instance serves one call, so freeing its reply would only cost code and time.
    sed '/export_name = "cabi_post_/,+3d' "$out/provider.rs"
} >src/bindings.rs
