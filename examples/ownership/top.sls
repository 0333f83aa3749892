# docs/guide/review-and-apply.md shows how to run this on the lab.
base:
  '*':
    - standards
