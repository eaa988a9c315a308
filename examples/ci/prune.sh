#!/bin/sh
# Destroys and removes the stack of every branch that `origin` no longer has.
set -eu

# Stacks first: a branch that is pushed and deployed meanwhile is then not taken for a dead one.
stacks=$(isoform stack ls)
heads=$(git ls-remote --heads origin)
branches=$(printf '%s\n' "$heads" | cut -f2 | cut -d/ -f3-)

failed=0
while IFS= read -r stack; do
  case $stack in branch/*) ;; *) continue ;; esac
  if printf '%s\n' "$branches" | grep -qxF -- "${stack#branch/}"; then continue; fi
  isoform destroy --stack "$stack" --yes --lock-timeout 15m </dev/null &&
    isoform stack rm "$stack" </dev/null || failed=1
done <<END
$stacks
END
exit $failed
