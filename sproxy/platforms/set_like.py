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
    accounts=(
        r"set system login user (\S+) (?:class|level) ",
        r"set system login user (\S+) authentication ",
        r"set system (root)-authentication ",
    ),
    open_paths=r" (?:unit|family|term|filter|group|neighbor|area|user|server|peer|host|file|route"
    r"|rule|rule-set|policy|policy-statement|prefix-list|community|address|interface"
    r"|(?:from-zone|route-filter|prefix-list-filter|source-address-filter)(?: \S+)?|to-zone"
    r"|then community (?:add|set|delete))$",
    ordered_lines=r"set .*?\b(?:(?:filter|policy-statement) \S+ term|to-zone \S+ policy|import"
    r"|rule-set \S+ rule|export|(?:name|tacplus|radius)-server|authentication-order)(?= )",
)
