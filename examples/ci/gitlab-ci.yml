# Copy to .gitlab-ci.yml, with deploy.sh and prune.sh beside it. Set these CI/CD variables, the
# kubeconfigs with the type File, and add a pipeline schedule on the default branch.
#
#   For all branches   READER_KUBECONFIG, READER_AWS_ACCESS_KEY_ID, READER_AWS_SECRET_ACCESS_KEY
#                      BRANCH_KUBECONFIG, BRANCH_AWS_ACCESS_KEY_ID, BRANCH_AWS_SECRET_ACCESS_KEY,
#                      BRANCH_PASSPHRASE
#   Protected          PRODUCTION_KUBECONFIG, PRODUCTION_AWS_ACCESS_KEY_ID,
#                      PRODUCTION_AWS_SECRET_ACCESS_KEY, PRODUCTION_AGE_KEY
#
# The reader may only read production's namespace and state, and the branch account not even that.

default:
  image: registry.example.com/tools/isoform # your own image, with isoform, sh and git
  retry: {max: 2, when: [runner_system_failure]}

variables:
  AWS_REGION: eu-west-1

.reader: &reader
  ISOFORM_BACKEND: s3://example-state/production
  ISOFORM_STACK: production
  KUBECONFIG: $READER_KUBECONFIG
  AWS_ACCESS_KEY_ID: $READER_AWS_ACCESS_KEY_ID
  AWS_SECRET_ACCESS_KEY: $READER_AWS_SECRET_ACCESS_KEY

.production: &production
  ISOFORM_BACKEND: s3://example-state/production
  ISOFORM_STACK: production
  ISOFORM_AGE_KEY: $PRODUCTION_AGE_KEY
  KUBECONFIG: $PRODUCTION_KUBECONFIG
  AWS_ACCESS_KEY_ID: $PRODUCTION_AWS_ACCESS_KEY_ID
  AWS_SECRET_ACCESS_KEY: $PRODUCTION_AWS_SECRET_ACCESS_KEY

.branch: &branch
  ISOFORM_BACKEND: s3://example-state/branches
  ISOFORM_PASSPHRASE: $BRANCH_PASSPHRASE
  KUBECONFIG: $BRANCH_KUBECONFIG
  AWS_ACCESS_KEY_ID: $BRANCH_AWS_ACCESS_KEY_ID
  AWS_SECRET_ACCESS_KEY: $BRANCH_AWS_SECRET_ACCESS_KEY

stages: [preview, deploy]

preview:
  stage: preview
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables: *reader
  script:
    - isoform preview --markdown > preview.md
  artifacts: {expose_as: preview, paths: [preview.md], when: always}

plan:
  stage: preview
  rules: &default-branch
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  variables: *production
  script:
    - isoform preview --out production.plan
  artifacts: {paths: [production.plan], expire_in: 1 day}

production:
  stage: deploy
  rules: *default-branch
  when: manual
  needs: [plan]
  variables: *production
  script:
    - isoform up --plan production.plan --yes --lock-timeout 15m --timeout 45m
  environment: production

drift:
  stage: preview
  rules: &schedule
    - if: $CI_PIPELINE_SOURCE == "schedule"
  variables: *reader
  script:
    - isoform preview --expect-no-changes

branch:
  stage: deploy
  rules:
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH && $CI_COMMIT_BRANCH != $CI_DEFAULT_BRANCH
  variables: *branch
  script:
    - ./deploy.sh "$CI_COMMIT_BRANCH"
  environment: {name: review/$CI_COMMIT_REF_SLUG}

prune:
  stage: deploy
  rules: *schedule
  needs: []
  variables: *branch
  script:
    - ./prune.sh
