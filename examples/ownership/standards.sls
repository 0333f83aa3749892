# Each state owns its lines: whatever else a device has there is removed.
{% set junos = grains.os == "junos" %}
{% set acl = {
    "ios": "ip access-list extended EDGE",
    "eos": "ip access-list EDGE",
    "junos": "firewall family inet filter EDGE",
}[grains.os] %}

ntp:
  netconfig.managed:
    - template_name: salt://templates/ntp.j2
    - servers: [192.0.2.250, 192.0.2.251]
    - owns: {{ "system ntp server" if junos else "ntp server" }}
    - aggregate: true

syslog:
  netconfig.managed:
    - template_name: salt://templates/syslog.j2
    - collectors: [192.0.2.240]
    - owns: {{ "system syslog host" if junos else "logging host" }}
    - aggregate: true

snmp:
  netconfig.managed:
    - template_name: salt://templates/snmp.j2
    - community: example-read  # keep a real one behind sdb://
    - owns: {{ "snmp community" if junos else "snmp-server community" }}
    - aggregate: true

edge:
  netconfig.managed:
    - template_name: salt://templates/edge.j2
    - heading: {{ acl }}
    - managers: [192.0.2.10, 192.0.2.11]
    - owns: {{ acl }}
    - aggregate: true
