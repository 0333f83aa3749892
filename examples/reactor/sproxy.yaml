# Add a roster, or copy these keys and folders into a folder that `sproxyctl lab` wrote.
beacons:
  inotify:
    - files:
        templates/ntp.j2:
          mask: [modify]
  napalm:
    - tgt: router*
    - interval: 30
    - net.interfaces:
        '*':  # also matches ports that are shut, and those that are down when the server starts
          is_up: false

reactor:
  - salt/beacon/*/inotify/*/templates/ntp.j2:
      - salt://reactor/ntp.sls
  - salt/beacon/*/napalm/*/net.interfaces:
      - salt://reactor/link_down.sls
