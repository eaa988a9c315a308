#!/bin/sh
# Deploys a branch to a stack of its own: ./deploy.sh feature/login
set -eu

# The prefix tells these stacks from those that prune.sh must never touch.
stack="branch/${1:?name the branch}"

isoform stack select "$stack" --create
# With exec, the runner's SIGTERM reaches Isoform, which then records its work and unlocks.
exec isoform up --stack "$stack" --yes --lock-timeout 15m --timeout 45m
