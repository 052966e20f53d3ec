# Runs a controller's suites in four shards. Set the variable ROLLCHECK_IMAGE to an image built from
# rollcheck's Dockerfile, with kustomize or helm added if your profile installs with one.
stages: [build, test, gate]

build:
  stage: build
  image: golang:1.25
  script:
    - go build -o bin/manager .
  artifacts:
    paths: [bin/manager]

rollcheck:
  stage: test
  image: $ROLLCHECK_IMAGE
  parallel: 4
  variables:
    ROLLCHECK_CACHE_DIR: $CI_PROJECT_DIR/.cache/rollcheck
  cache:
    key: rollcheck
    paths: [.cache/rollcheck]
  script:
    - rollcheck run --profile cloneset --controller-bin bin/manager --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL" --out "shard-$CI_NODE_INDEX"
  # The gate speaks for all the shards, and refuses if one has left no report.
  allow_failure: true
  artifacts:
    when: always
    paths: [shard-*]

gate:
  stage: gate
  image: $ROLLCHECK_IMAGE
  dependencies: [rollcheck]
  script:
    - rollcheck merge shard-* --out results
  artifacts:
    when: always
    expose_as: rollcheck
    paths: [results/]
    reports:
      junit: results/junit.xml
