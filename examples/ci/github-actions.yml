# Copy to .github/workflows/network.yml, in a repository whose config folder is network/.
# It needs the variable SPROXY_IMAGE, and three environments with the secret NETWORK_PASSWORD:
#   production  A pull request's code runs with its secret, so use an account that cannot commit.
#   changes     For the merge. Allow only the default branch, and add the secret SPROXY_KEY.
#   monitoring  For the nightly run, which must not wait for one. Allow only the default branch.
# For a private image, add `credentials:` to each `container:`.
name: network

on:
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  lab:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    container:
      image: ${{ vars.SPROXY_IMAGE }}
      options: --user root # the runner's workspace is not the image's user's
    steps:
      - uses: actions/checkout@v4
      - run: sproxy -c network --lab '*' state.apply --report junit:lab.xml
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with: {name: lab, path: lab.xml}

  diff:
    needs: lab
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: self-hosted # a runner that can reach the devices
    environment: production
    container:
      image: ${{ vars.SPROXY_IMAGE }}
      options: --user root
    env:
      NETWORK_PASSWORD: ${{ secrets.NETWORK_PASSWORD }}
    steps:
      - uses: actions/checkout@v4
      - run: sproxy -c network '*' state.apply --save-plan diff.json --report markdown:diff.md --report html:diff.html
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with: {name: diff, path: diff.*}

  comment:
    needs: diff
    if: ${{ !cancelled() && needs.diff.result != 'skipped' }}
    runs-on: ubuntu-latest
    permissions:
      pull-requests: write
    env:
      GH_TOKEN: ${{ github.token }}
      NUMBER: ${{ github.event.pull_request.number }}
    steps:
      - uses: actions/download-artifact@v4
        with: {name: diff}
      - run: gh pr comment "$NUMBER" --repo "$GITHUB_REPOSITORY" --body-file diff.md

  reviewed:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    permissions:
      actions: read
      pull-requests: read
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - run: |
          head=$(gh api "repos/$GITHUB_REPOSITORY/commits/$GITHUB_SHA/pulls" --jq '.[0].head.sha')
          run=$(gh run list --repo "$GITHUB_REPOSITORY" --workflow network.yml --commit "$head" \
            --event pull_request --status success --json databaseId --jq '.[0].databaseId')
          gh run download "$run" --repo "$GITHUB_REPOSITORY" --name diff --dir reviewed
      - uses: actions/upload-artifact@v4
        with: {name: reviewed, path: reviewed/diff.json}

  apply:
    needs: reviewed
    runs-on: self-hosted
    environment: changes
    concurrency: changes
    container:
      image: ${{ vars.SPROXY_IMAGE }}
      options: --user root
      volumes: ["sproxy-state:/state"] # the journal must outlive the job
    env:
      NETWORK_PASSWORD: ${{ secrets.NETWORK_PASSWORD }}
      SPROXY_KEY: ${{ secrets.SPROXY_KEY }}
      SPROXY_CACHEDIR: /state
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: {name: reviewed, path: reviewed}
      - run: sproxy -c network --apply-plan reviewed/diff.json --atomic --comment "$GITHUB_SHA"

  drift:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: self-hosted
    environment: monitoring
    container:
      image: ${{ vars.SPROXY_IMAGE }}
      options: --user root
    env:
      NETWORK_PASSWORD: ${{ secrets.NETWORK_PASSWORD }}
    steps:
      - uses: actions/checkout@v4
      - run: sproxy -c network '*' state.apply --test --fail-on-change --report junit:drift.xml
      - run: sproxy -c network '*' check.all --report junit:checks.xml
        if: ${{ !cancelled() }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with: {name: drift, path: "*.xml"}
