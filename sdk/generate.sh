#!/bin/sh
# Writes the Rust and C bindings from wit/. With --check it writes nothing, and fails if they are
# stale. The first run builds wit-bindgen, into target/.
set -eu
cd "$(dirname "$0")"
mode=${1-}
out=$(mktemp -d)
trap 'rm -r "$out"' EXIT

# Generated Rust calls into the `wit-bindgen` crate, so the two have one version.
version=$(sed -n '/^name = "wit-bindgen"$/{n;s/version = "\(.*\)"/\1/p;}' ../providers/Cargo.lock)
tool=../target/wit-bindgen
cargo install --quiet --locked --debug --root $tool "wit-bindgen-cli@$version" \
    --no-default-features --features c,rust --config profile.dev.debug=false

$tool/bin/wit-bindgen rust ../wit --out-dir "$out" \
    --pub-export-macro --export-macro-name export_world \
    --additional-derive-attributes PartialEq --additional-derive-attributes Clone
# An instance serves one call, so freeing its reply would only cost code and time.
sed '/export_name = "cabi_post_/,+3d' "$out/provider.rs" |
    rustfmt --edition 2024 >"$out/bindings.rs"

set --
for name in types report system http cluster files cache exec lifecycle; do
    set -- "$@" --rename "isoform:provider/$name@0.1.0=wit_$name"
done
$tool/bin/wit-bindgen c ../wit --out-dir "$out" --no-object-file --rename-world wit "$@"

for file in rust/src/bindings.rs c/wit.c c/wit.h; do
    if [ "$mode" != --check ]; then
        cp "$out/${file##*/}" $file
    elif ! cmp -s "$out/${file##*/}" $file; then
        echo "sdk/$file is stale: run sdk/generate.sh" >&2
        exit 1
    fi
done
