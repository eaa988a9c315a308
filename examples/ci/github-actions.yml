# Copy to .github/workflows/deploy.yml, with deploy.sh and prune.sh at the top of the repository.
# Limit the environments `production-plan` and `production` to the default branch, require a review
# for the second, and set these secrets:
#
#   Of the repository     READER_KUBECONFIG, READER_AWS_ACCESS_KEY_ID, READER_AWS_SECRET_ACCESS_KEY
#                         BRANCH_KUBECONFIG, BRANCH_AWS_ACCESS_KEY_ID, BRANCH_AWS_SECRET_ACCESS_KEY,
#                         BRANCH_PASSPHRASE
#   Of both environments  PRODUCTION_KUBECONFIG, PRODUCTION_AWS_ACCESS_KEY_ID,
#                         PRODUCTION_AWS_SECRET_ACCESS_KEY, PRODUCTION_AGE_KEY
#
# The reader may only read production's namespace and state, and the branch account not even that.
name: deploy

on:
  push: {branches: ["**"]}
  pull_request:
  delete:
  schedule: [{cron: "17 3 * * *"}]

permissions: {contents: read}

env:
  AWS_REGION: eu-west-1
  KUBECONFIG: /tmp/kubeconfig

jobs:
  preview:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    container: &image registry.example.com/tools/isoform # your own image, with isoform, sh and git
    env: &reader
      ISOFORM_BACKEND: s3://example-state/production
      ISOFORM_STACK: production
      KUBECONFIG_TEXT: ${{ secrets.READER_KUBECONFIG }}
      AWS_ACCESS_KEY_ID: ${{ secrets.READER_AWS_ACCESS_KEY_ID }}
      AWS_SECRET_ACCESS_KEY: ${{ secrets.READER_AWS_SECRET_ACCESS_KEY }}
    steps:
      - uses: actions/checkout@v4
      # In a container, the checkout belongs to another user than the one who runs git.
      - &prepare
        run: |
          printenv KUBECONFIG_TEXT > "$KUBECONFIG"
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: isoform preview --markdown >> "$GITHUB_STEP_SUMMARY"

  plan:
    if: github.event_name == 'push' && github.ref_name == github.event.repository.default_branch
    environment: production-plan
    runs-on: ubuntu-latest
    container: *image
    env: &production
      ISOFORM_BACKEND: s3://example-state/production
      ISOFORM_STACK: production
      ISOFORM_AGE_KEY: ${{ secrets.PRODUCTION_AGE_KEY }}
      KUBECONFIG_TEXT: ${{ secrets.PRODUCTION_KUBECONFIG }}
      AWS_ACCESS_KEY_ID: ${{ secrets.PRODUCTION_AWS_ACCESS_KEY_ID }}
      AWS_SECRET_ACCESS_KEY: ${{ secrets.PRODUCTION_AWS_SECRET_ACCESS_KEY }}
    steps:
      - uses: actions/checkout@v4
      - *prepare
      - run: isoform preview --out production.plan
      - uses: actions/upload-artifact@v4
        with: {name: plan, path: production.plan, retention-days: 1}

  production:
    needs: plan
    environment: production
    runs-on: ubuntu-latest
    container: *image
    env: *production
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: {name: plan}
      - *prepare
      - run: exec isoform up --plan production.plan --yes --lock-timeout 15m --timeout 45m

  drift:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-latest
    container: *image
    env: *reader
    steps:
      - uses: actions/checkout@v4
      - *prepare
      - run: isoform preview --expect-no-changes

  branch:
    if: github.event_name == 'push' && github.ref_name != github.event.repository.default_branch
    runs-on: ubuntu-latest
    container: *image
    env: &branch
      ISOFORM_BACKEND: s3://example-state/branches
      ISOFORM_PASSPHRASE: ${{ secrets.BRANCH_PASSPHRASE }}
      KUBECONFIG_TEXT: ${{ secrets.BRANCH_KUBECONFIG }}
      AWS_ACCESS_KEY_ID: ${{ secrets.BRANCH_AWS_ACCESS_KEY_ID }}
      AWS_SECRET_ACCESS_KEY: ${{ secrets.BRANCH_AWS_SECRET_ACCESS_KEY }}
    steps:
      - uses: actions/checkout@v4
      - *prepare
      - run: exec ./deploy.sh "$GITHUB_REF_NAME"

  prune:
    if: github.event_name == 'delete' || github.event_name == 'schedule'
    runs-on: ubuntu-latest
    container: *image
    env: *branch
    steps:
      - uses: actions/checkout@v4
      - *prepare
      - run: ./prune.sh
