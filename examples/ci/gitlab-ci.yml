# Copy to .gitlab-ci.yml, in a repository whose config folder is network/. It needs the variables
# SPROXY_IMAGE, NETWORK_PASSWORD and COMMENT_TOKEN (a project access token with the api scope), and
# a schedule. A merge request's code runs with that password, so give it a read-only account.
# For the merge, set SPROXY_KEY, and a NETWORK_PASSWORD that can commit, as protected variables of
# the environment `changes`; and have the runner keep the folder /state between jobs.
# Mark the secrets as masked. A protected variable does not reach an ordinary merge request.
default:
  image:
    name: $SPROXY_IMAGE
    entrypoint: [""]

lab:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - sproxy -c network --lab '*' state.apply --report junit:lab.xml
  artifacts:
    when: always
    reports: {junit: lab.xml}

diff:
  needs: [lab]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  tags: [network] # a runner that can reach the devices
  script:
    - sproxy -c network '*' state.apply --save-plan diff.json --report markdown:diff.md --report html:diff.html
  artifacts:
    when: always
    paths: [diff.json, diff.md, diff.html]

comment:
  needs: [diff]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      when: always
  image:
    name: curlimages/curl
    entrypoint: [""]
  script:
    - test -f diff.md || exit 0
    - >-
      curl --fail --silent --show-error --output /dev/null
      --header "PRIVATE-TOKEN: $COMMENT_TOKEN" --data-urlencode body@diff.md
      "$CI_API_V4_URL/projects/$CI_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes"

reviewed:
  rules: &merged
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  image:
    name: curlimages/curl
    entrypoint: [""]
  script:
    - |
      get() {
        curl --fail --silent --show-error --location --header "PRIVATE-TOKEN: $COMMENT_TOKEN" \
          "$CI_API_V4_URL/projects/$CI_PROJECT_ID/$1"
      }
      iid=$(get "repository/commits/$CI_COMMIT_SHA/merge_requests" | grep -o '"iid": *[0-9]*' | head -n 1 | tr -dc 0-9)
      mkdir -p reviewed
      get "jobs/artifacts/refs%2Fmerge-requests%2F$iid%2Fhead/raw/diff.json?job=diff" >reviewed/diff.json
  artifacts:
    paths: [reviewed/diff.json]

apply:
  needs: [reviewed]
  rules: *merged
  tags: [network]
  environment: changes
  resource_group: changes
  variables:
    SPROXY_CACHEDIR: /state
  script:
    - sproxy -c network --apply-plan reviewed/diff.json --atomic --comment "$CI_COMMIT_SHA"

drift:
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  tags: [network]
  script:
    - sproxy -c network '*' state.apply --test --fail-on-change --report junit:drift.xml
  artifacts:
    when: always
    reports: {junit: drift.xml}

checks:
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  tags: [network]
  script:
    - sproxy -c network '*' check.all --report junit:checks.xml
  artifacts:
    when: always
    reports: {junit: checks.xml}
