{% if data['data']['key'].startswith('GigabitEthernet') %}
label the port:
  local.net.load_config:
    - tgt: {{ data['id'] }}
    - args:
        - save: false # or it would also save whatever took the port down
        - text: |
            interface {{ data['data']['key'] }}
             description seen down at {{ data['_stamp'][:16] }} UTC
{% endif %}
