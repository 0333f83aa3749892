# Which SLS files each device gets. docs/guide/states.md shows how to run this on the lab.
base:
  '*':
    - base
  'G@role:router':
    - routing
