"""The config language of Junos, as far as VyOS shares it."""

from sproxy.platforms.definition import Meaning

MEANING = Meaning(
    negation="delete ",
    settings=(r"set system host-name(?= |$)",),
    ordered_lines=r"set .*?\b(?:(?:filter|policy-statement) \S+ term|to-zone \S+ policy|import"
    r"|export|(?:name|tacplus|radius)-server|authentication-order)(?= )",
)
