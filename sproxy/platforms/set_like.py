"""The config language of Junos, as far as VyOS shares it."""

from sproxy.platforms.definition import Meaning, Named

MEANING = Meaning(
    negation="delete ",
    settings=(
        r"set (?:system (?:host-name|domain-name|time-zone)|snmp (?:location|contact)"
        r"|routing-options router-id"
        r"|(?:interfaces|protocols bgp)(?: [^\s\"']+)*? (?:description|mtu|peer-as))(?= |$)",
    ),
    named=(
        Named(r"set policy-options prefix-list (\S+)", r"prefix-list(?:-filter)? "),
        Named(r"set policy-options community (\S+)", r" community "),
        Named(r"set policy-options policy-statement (\S+)", r"(?:import|export|from policy) "),
        Named(r"set firewall (?:family \S+ )?filter (\S+)", r" filter (?:in|out)put"),
        Named(r"set vlans (\S+)", r" vlan members "),
    ),
    ordered_lines=r"set .*?\b(?:(?:filter|policy-statement) \S+ term|to-zone \S+ policy|import"
    r"|rule-set \S+ rule|export|(?:name|tacplus|radius)-server|authentication-order)(?= )",
)
