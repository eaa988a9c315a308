# Copy to .github/workflows/deploy.yml, with deploy.sh and prune.sh at the top of the repository.
#
# Set these as repository secrets: ISOFORM_PASSPHRASE, AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY
# and KUBECONFIG_TEXT. Require a review for the environment `production`.
name: deploy

on:
  push: {branches: ["**"]}
  pull_request:
  delete:
  schedule: [{cron: "17 3 * * *"}]

permissions: {contents: read}

env:
  ISOFORM_BACKEND: s3://example-state/isoform
  ISOFORM_PASSPHRASE: ${{ secrets.ISOFORM_PASSPHRASE }}
  AWS_ACCESS_KEY_ID: ${{ secrets.AWS_ACCESS_KEY_ID }}
  AWS_SECRET_ACCESS_KEY: ${{ secrets.AWS_SECRET_ACCESS_KEY }}
  AWS_REGION: eu-west-1
  KUBECONFIG: /tmp/kubeconfig
  KUBECONFIG_TEXT: ${{ secrets.KUBECONFIG_TEXT }}

jobs:
  preview:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    container: registry.example.com/tools/isoform # your own image, with isoform, sh and git
    steps:
      - uses: actions/checkout@v4
      - run: printenv KUBECONFIG_TEXT > "$KUBECONFIG"
      - run: isoform preview --stack production --markdown >> "$GITHUB_STEP_SUMMARY"

  branch:
    if: github.event_name == 'push' && github.ref_name != github.event.repository.default_branch
    runs-on: ubuntu-latest
    container: registry.example.com/tools/isoform
    steps:
      - uses: actions/checkout@v4
      - run: printenv KUBECONFIG_TEXT > "$KUBECONFIG"
      - run: exec ./deploy.sh "$GITHUB_REF_NAME"

  plan:
    if: github.event_name == 'push' && github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-latest
    container: registry.example.com/tools/isoform
    steps:
      - uses: actions/checkout@v4
      - run: printenv KUBECONFIG_TEXT > "$KUBECONFIG"
      - run: isoform stack select production --create
      - run: isoform preview --stack production --out production.plan
      - uses: actions/upload-artifact@v4
        with: {name: plan, path: production.plan, retention-days: 1}

  production:
    needs: plan
    environment: production
    runs-on: ubuntu-latest
    container: registry.example.com/tools/isoform
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: {name: plan}
      - run: printenv KUBECONFIG_TEXT > "$KUBECONFIG"
      - run: exec isoform up --stack production --plan production.plan --yes --lock-timeout 15m --timeout 45m

  prune:
    if: github.event_name == 'delete' || github.event_name == 'schedule'
    runs-on: ubuntu-latest
    container: registry.example.com/tools/isoform
    steps:
      - uses: actions/checkout@v4
      - run: printenv KUBECONFIG_TEXT > "$KUBECONFIG"
      # In a container, the checkout belongs to another user than the one who runs git.
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: ./prune.sh
