# Copy to .gitlab-ci.yml, with deploy.sh and prune.sh beside it.
#
# Set these as masked CI/CD variables: ISOFORM_PASSPHRASE, AWS_ACCESS_KEY_ID and
# AWS_SECRET_ACCESS_KEY; and KUBECONFIG as a variable of the type File.
# Add a pipeline schedule on the default branch for `prune`.

default:
  image: registry.example.com/tools/isoform # your own image, with isoform, sh and git
  retry: {max: 2, when: [runner_system_failure]}

variables:
  ISOFORM_BACKEND: s3://example-state/isoform
  AWS_REGION: eu-west-1

stages: [preview, deploy]

preview:
  stage: preview
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - isoform preview --stack production --markdown > preview.md
  artifacts: {expose_as: preview, paths: [preview.md], when: always}

branch:
  stage: deploy
  rules:
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH && $CI_COMMIT_BRANCH != $CI_DEFAULT_BRANCH
  script:
    - ./deploy.sh "$CI_COMMIT_BRANCH"
  environment: {name: review/$CI_COMMIT_REF_SLUG}

plan:
  stage: preview
  rules: &default-branch
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - isoform stack select production --create
    - isoform preview --stack production --out production.plan
  artifacts: {paths: [production.plan], expire_in: 1 day}

production:
  stage: deploy
  rules: *default-branch
  when: manual
  needs: [plan]
  script:
    - isoform up --stack production --plan production.plan --yes --lock-timeout 15m --timeout 45m
  environment: production

prune:
  stage: deploy
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  script:
    - ./prune.sh
